// In place of clang's front end, through plugin.c. If clang would get one of a file's directives
// wrong, the file is preprocessed, rewritten and compiled again.
//
// The host's compile comes first, and its code shows what needs rewriting. A region and its line
// must be the same for the devices, whose compiles are given that code: they find the marks in it.
#include "openmp/preprocessed.h"

#include <stdlib.h>
#include <string.h>

// Both sets of options take the next word with them.
#define OUTPUT_OPTIONS "-o -load -dependency-file -MT -serialize-diagnostic-file"
#define PREPROCESSOR_OPTIONS "-D -U -include -imacros -include-pch"

#define MANDATORY "-fopenmp-offload-mandatory"

//===-- Compiling again ---------------------------------------------------------------------===//

static void replace_word(struct words *command, const char *old, const char *word) {
  for (size_t i = 0; i < command->count; i++)
    if (matches(command->at[i], old))
      command->at[i] = word;
}

// The front end's command up to its last three words, "-x LANGUAGE FILE", and without some options.
static struct words command_without(const struct tool_run *run, const char *options) {
  struct words command = {0};
  for (size_t i = 0; i + 3 < run->command.count; i++) {
    if (matches(run->command.at[i], options))
      i++;
    else if (!matches(run->command.at[i], "-MP -sys-header-deps -H -v -P"))
      words_append(&command, run->command.at[i]);
  }
  // The first run has given the warnings. Only -w silences those that a pragma turns on.
  WORDS_ADD(&command, "-Wno-everything", "-w");
  return command;
}

static bool preprocess(const struct tool_run *run, const struct words *options,
                       struct source_lines *out_lines) {
  const char *const *input = run->command.at + run->command.count - 2;
  const char *path = scratch_file("source.i");
  struct words command = command_without(run, OUTPUT_OPTIONS);
  replace_word(&command, "-emit-llvm-bc", "-E");
  words_extend(&command, options);
  WORDS_ADD(&command, "-dD", "-x", input[0], input[1], "-o", path);
  const char *text = run_tool(&run->compilation, &command) ? read_file(path, NULL) : NULL;
  *out_lines = split_lines(text ? text : "");
  if (!matches(input[0], "*cpp-output"))
    place_continued_regions(out_lines);
  return text;
}

static bool read_source(const struct tool_run *run, struct source_lines *out_lines) {
  struct words options = {0};
  struct source_lines plain;
  if (!preprocess(run, &options, out_lines))
    return false;
  confine_macros(out_lines);
  if (!has_misplaced_region(out_lines))
    return true;
  if (!hide_line_directives(&options, run->command.at[run->command.count - 1], out_lines) ||
      !preprocess(run, &options, &plain))
    return false;
  place_regions(out_lines, &plain);
  return true;
}

// `ending` follows the last line.
static bool compile_lines(const struct tool_run *run, const struct source_lines *lines, bool is_cxx,
                          const char *ending) {
  const char *path = scratch_file("source.i");
  struct words compile = command_without(run, OUTPUT_OPTIONS " " PREPROCESSOR_OPTIONS);
  // Debug information then names the file of the first line marker, and not ours.
  WORDS_ADD(&compile, "-main-file-name", strrchr(path, '/') + 1);
  // With -undef, a variable named `linux` is not taken for that macro.
  WORDS_ADD(&compile, "-undef", "-x", is_cxx ? "c++-cpp-output" : "cpp-output", path, "-o",
            run->command.at[run->output]);
  return write_text(path, format("%s%s", join_lines(lines), ending)) &&
         run_tool(&run->compilation, &compile);
}

static bool run_as_given(const struct tool_run *run) {
  const char *messages;
  bool is_done = try_as_given(run, &messages);
  fputs(messages, stderr);
  return is_done;
}

// For a file whose own text might crash the code generator. The first run only gives the warnings
// and the list of headers.
static bool compile_only_rewritten(const struct tool_run *run, struct rewriting *rewriting) {
  struct tool_run check = {.compilation = run->compilation};
  words_extend(&check.command, &run->command);
  replace_word(&check.command, "-emit-llvm-bc", "-fsyntax-only");
  struct source_lines lines;
  return run_real_tool(&check) && read_source(run, &lines) &&
         rewrite_directives(rewriting, &lines) && compile_lines(run, &lines, rewriting->is_cxx, "");
}

//===-- The host and the devices ------------------------------------------------------------===//

// With MANDATORY the host has no code for its regions, so that takes another run. `lines` are NULL
// unless they have been rewritten.
static LLVMModuleRef read_host_regions(const struct tool_run *run, LLVMContextRef context,
                                       const struct rewriting *rewriting,
                                       const struct source_lines *lines) {
  const char *const *input = run->command.at + run->command.count - 2;
  const char *path = run->command.at[run->output];
  if (words_match(&run->command, MANDATORY)) {
    struct tool_run optional = *run;
    optional.command = (struct words){0};
    words_extend(&optional.command, &run->command);
    replace_word(&optional.command, MANDATORY, "-fopenmp");
    optional.command.at[run->output] = path = scratch_file("host.bc");
    struct words command = command_without(&optional, OUTPUT_OPTIONS);
    WORDS_ADD(&command, "-x", input[0], input[1], "-o", path);
    if (!(lines ? compile_lines(&optional, lines, rewriting->is_cxx, "")
                : run_tool(&run->compilation, &command)))
      return NULL;
  }
  return read_compiled(run, context, path, rewriting->is_from_clang_23);
}

// `regions` is what `read_host_regions` has given for the output as it now is.
static bool mend_host(const struct tool_run *run, LLVMModuleRef regions) {
  const char *output = run->command.at[run->output];
  bool is_mandatory = words_match(&run->command, MANDATORY);
  LLVMModuleRef host =
      is_mandatory ? read_bitcode(LLVMGetModuleContext(regions), output, output) : regions;
  if (!host)
    return false;
  if (is_mandatory) {
    describe_parameters(host, regions);
    mend_host_loops(regions); // so that the check sees only what stays wrong
  }
  bool is_changed = pass_on_initial_device(host);
  is_changed |= mend_host_loops(host);
  return check_host_counters(regions) &&
         (!(is_changed || is_mandatory) || write_bitcode(host, output));
}

// clang crashes on the host too where a construct inside a region names one of its allocators.
static bool compile_first(const struct tool_run *run, struct rewriting *rewriting) {
  const char *messages;
  struct source_lines lines;
  bool is_done = try_as_given(run, &messages);
  if (!is_done && strstr(messages, "Stack dump:") && read_source(run, &lines) &&
      strstr(join_lines(&lines), "uses_allocators")) {
    add_mark(&rewriting->marks, MARK_OF_ALLOCATORS);
    return compile_only_rewritten(run, rewriting);
  }
  fputs(messages, stderr);
  return is_done;
}

static bool compile_for_host(const struct tool_run *run, LLVMContextRef context,
                             struct rewriting *rewriting) {
  const char *output = run->command.at[run->output];
  if (!compile_first(run, rewriting))
    return false;
  if (!bitcode_mentions(output, "__tgt_"))
    return true;
  if (!ask_is_later(run, &rewriting->is_from_clang_23))
    return false;
  LLVMModuleRef host = read_host_regions(run, context, rewriting, NULL);
  if (!host)
    return false;
  mark_passed_values(&rewriting->marks, host);
  if (LLVMGetNamedFunction(host, "__kmpc_init_allocator") &&
      words_match(&run->command, "*-targets=*nvptx* *-targets=*amdgcn*"))
    add_mark(&rewriting->marks, MARK_OF_ALLOCATORS);

  if (rewriting->is_from_clang_23 || rewriting->marks.size ||
      bitcode_mentions(output, "__tgt_target_data_update")) {
    struct source_lines lines;
    if (!read_source(run, &lines) || !rewrite_directives(rewriting, &lines))
      return false;
    add_mark(&rewriting->marks, MARK_OF_REWRITING);
    if (rewriting->is_changed &&
        !compile_lines(run, &lines, rewriting->is_cxx, rewriting->marks.bytes))
      return false;
    if (rewriting->is_changed && !rewriting->is_from_clang_23)
      host = read_host_regions(run, context, rewriting, &lines);
  }
  if (!host || (!rewriting->is_from_clang_23 && !mend_host(run, host)))
    return false;
  return !bitcode_mentions(output, ".omp_mapper.") || mend_mappers(run, output);
}

static bool compile_for_device(const struct tool_run *run, LLVMContextRef context,
                               struct rewriting *rewriting, const char *host_path) {
  const char *output = run->command.at[run->output];
  struct marks *marks = &rewriting->marks;
  if (!(marks->bytes = read_file(host_path, &marks->size)))
    return false;
  if (!has_mark(marks, "__tgt_target_kernel"))
    return run_as_given(run);
  if (!ask_is_later(run, &rewriting->is_from_clang_23) ||
      !(has_mark(marks, MARK_OF_REWRITING) ? compile_only_rewritten(run, rewriting)
                                           : run_as_given(run)))
    return false;
  // Our LLVM could neither read nor link that.
  if (rewriting->is_from_clang_23 && words_match(&run->command, "-debug-info-kind=* -Rpass*"))
    return true;
  LLVMModuleRef host = read_compiled(run, context, host_path, rewriting->is_from_clang_23);
  LLVMModuleRef device = host ? read_bitcode(context, output, output) : NULL;
  if (!device)
    return false;
  struct mending mending = {.is_right = true};
  match_parameters(&mending, device, host);
  return mending.is_right && (!mending.is_changed || write_bitcode(device, output));
}

bool compile_c(struct tool_run *run) {
  const struct words *command = &run->command;
  const char *language = command->at[command->count - 2];
  const char *host_path = value_after(command, "-fopenmp-host-ir-file-path");
  if (!run->output || is_standard_output(command->at[run->output]) ||
      !words_match(command, "-emit-llvm-bc") ||
      !matches(language, "c c++ cpp-output c++-cpp-output") ||
      (!host_path && words_match(command, "-fopenmp-is-target-device")))
    return run_as_given(run);
  struct rewriting rewriting = {.is_cxx = starts_with(language, "c++")};
  LLVMContextRef context = create_context();
  bool is_compiled = host_path ? compile_for_device(run, context, &rewriting, host_path)
                               : compile_for_host(run, context, &rewriting);
  LLVMContextDispose(context);
  return is_compiled;
}
