// After clang's front end has compiled a file for the host, through plugin.c. If clang loses a fact
// of one of the file's directives, the file is preprocessed, rewritten and compiled again. Its
// lines stay the same, so its regions keep the names that the devices' images have for them.
#include "openmp/preprocessed.h"

#include <stdlib.h>
#include <string.h>

// Both sets of options take the next word with them.
#define OUTPUT_OPTIONS "-o -load -dependency-file -MT -serialize-diagnostic-file"
#define PREPROCESSOR_OPTIONS "-D -U -include -imacros -include-pch"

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
  for (size_t i = 0; i < command.count; i++)
    if (matches(command.at[i], "-emit-llvm-bc"))
      command.at[i] = "-E";
  words_extend(&command, options);
  WORDS_ADD(&command, "-dD", "-x", input[0], input[1], "-o", path);
  const char *text = run_tool(&run->compilation, &command) ? read_file(path, NULL) : NULL;
  *out_lines = split_lines(text ? text : "");
  return text;
}

static bool compile_again(const struct tool_run *run, bool is_later) {
  const char *source = run->command.at[run->command.count - 1], *text = scratch_file("source.i");
  bool is_cxx = starts_with(run->command.at[run->command.count - 2], "c++");
  struct words options = {0};
  struct source_lines lines, plain;
  if (!preprocess(run, &options, &lines))
    return false;
  if (!rewrite_directives(&lines, is_cxx, is_later))
    return true;
  if (has_misplaced_region(&lines)) {
    if (!hide_line_directives(&options, source, &lines) || !preprocess(run, &options, &plain))
      return false;
    place_regions(&lines, &plain);
  }
  confine_macros(&lines);
  struct words compile = command_without(run, OUTPUT_OPTIONS " " PREPROCESSOR_OPTIONS);
  // Debug information then names the file of the first line marker, and not ours.
  WORDS_ADD(&compile, "-main-file-name", strrchr(text, '/') + 1);
  // With -undef, a variable named `linux` is not taken for that macro.
  WORDS_ADD(&compile, "-undef", "-x", is_cxx ? "c++-cpp-output" : "cpp-output", text, "-o",
            run->command.at[run->output]);
  return write_text(text, join_lines(&lines)) && run_tool(&run->compilation, &compile);
}

// For a struct that has no mapper but a member with one, clang writes a mapper itself, and gives
// its members only the map type of the file's first such clause. They are the implicit ones. A
// mapper keeps just the part of a member's type that its caller has, so `tofrom` is right for all.
static void widen_implicit_members(const char *text, FILE *out) {
  enum { TO_AND_FROM = 0x3, IMPLICIT = 0x200 };
  static const char start_of_type[] = " = add nuw i64 ";
  bool is_in_mapper = false;
  for (char *rest = (char *)text, *line; (line = strsep(&rest, "\n"));) {
    if (starts_with(line, "define "))
      is_in_mapper = strstr(line, "@.omp_mapper.") || strstr(line, "@\".omp_mapper.");
    char *number = is_in_mapper ? strstr(line, start_of_type) : NULL, *end = NULL;
    long type = number ? strtol(number += strlen(start_of_type), &end, 10) : 0;
    if (type & IMPLICIT)
      fprintf(out, "%.*s%ld%s\n", (int)(number - line), line, type | TO_AND_FROM, end);
    else
      fprintf(out, "%s\n", line);
  }
}

// By the driver's own front end, since our LLVM may be unable to read its bitcode.
static bool convert_ir(const struct tool_run *run, const char *action, const char *from,
                       const char *to) {
  struct words command = {0};
  WORDS_ADD(&command, run->driver, "-cc1", "-triple", value_after(&run->command, "-triple"), action,
            "-disable-llvm-passes", "-w", "-x", "ir", from, "-o", to);
  return run_tool(&run->compilation, &command);
}

static bool mend_mappers(const struct tool_run *run) {
  const char *bitcode = run->command.at[run->output], *path = scratch_file("host.ll");
  const char *text = convert_ir(run, "-emit-llvm", bitcode, path) ? read_file(path, NULL) : NULL;
  if (!text)
    return false;
  struct text mended;
  widen_implicit_members(text, text_open(&mended));
  return write_text(path, text_close(&mended)) && convert_ir(run, "-emit-llvm-bc", path, bitcode);
}

bool follow_front_end(struct tool_run *run) {
  const struct words *command = &run->command;
  if (!run->output || !words_match(command, "-emit-llvm-bc") ||
      words_match(command, "-fopenmp-is-target-device") ||
      !matches(command->at[command->count - 2], "c c++ cpp-output c++-cpp-output"))
    return true;
  const char *output = command->at[run->output];
  if (!bitcode_mentions(output, "__tgt_"))
    return true;
  bool is_later;
  if (!ask_is_later(run, &is_later))
    return false;
  if ((is_later || bitcode_mentions(output, "__tgt_target_data_update")) &&
      !compile_again(run, is_later))
    return false;
  return !bitcode_mentions(output, ".omp_mapper.") || mend_mappers(run);
}
