// Links a device's image. The real linker still finds the libraries' members and optimises the
// whole program. But first each file is checked and completed, and the code is generated as for a
// kernel.
#include "gpu/gpu.h"
#include "openmp/openmp.h"
#include "warps/openmp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

//===-- The files ---------------------------------------------------------------------------===//

// In an OpenMP program the C library has its plain names.
static void use_math_library(LLVMModuleRef module) {
  call_math_functions(module);
  FOR_FUNCTIONS (function, module) {
    if (!starts_with(name_of(function), LIBRARY_PREFIX))
      continue;
    const char *name = format("%s", name_of(function) + strlen(LIBRARY_PREFIX));
    LLVMValueRef declared = LLVMGetNamedFunction(module, name);
    if (declared)
      LLVMReplaceAllUsesWith(function, declared);
    else
      set_name(function, name);
  }
}

static void complete_gpu_module(LLVMModuleRef module, const LLVMModuleRef *all, size_t count,
                                bool has_indirect) {
  use_math_library(module);
  pack_long_argument_lists(module);
  describe_private_variables(module);
  protect_recursive_variables(module, all, count);
  leave_thread_ids_to_guards(module);
  if (has_indirect)
    look_up_indirect_calls(module);
  if (matches(LLVMGetTarget(module), "nvptx*"))
    allow_large_reducing_teams(module);
  run_own_passes(module, "sroa"); // a variable that is left then needs its place in memory
  keep_serial_code_right(module);
  make_variables_opaque(module);
  suspend_inference(module);
}

// Takes the linked program, which OpenMP's optimiser has finished with.
static bool finish_bitcode(const struct compilation *compilation, LLVMContextRef context,
                           const char *bitcode) {
  LLVMModuleRef module = read_bitcode(context, bitcode, bitcode);
  if (!module)
    return false;
  delete_hints(module);
  resume_inference(module);
  if (compilation->target.family == FAMILY_AMD) {
    struct words flags = {0};
    add_gpu_dialect(compilation, &amd, &flags);
    if (!let_threads_wait(compilation, module, &flags))
      return false;
  } else {
    guard_barriers(module);
  }
  return write_bitcode(module, bitcode);
}

// Puts changed copies in the command in place of its bitcode, and finds the target's family.
static bool prepare_files(struct tool_run *run, LLVMContextRef context) {
  size_t count = run->command.count;
  LLVMModuleRef *modules = (LLVMModuleRef *)allocate(count * sizeof(void *)), last = NULL;
  bool is_right = true, has_indirect = false, has_detach = false;
  for (size_t i = 1; i < count; i++) {
    const char *path = run->command.at[i];
    if (i == run->output || !is_bitcode_file(path))
      continue;
    if (!(modules[i] = read_bitcode(context, path, path)))
      return report_error("LLVM " OFFRAMP_LLVM_VERSION " cannot read '%s'; if a later clang has "
                          "compiled it with -g, add -Xarch_device -g0",
                          path);
    last = modules[i] = consult_original(modules[i], path);
    is_right &= last != NULL;
    has_indirect |= last && has_indirect_functions(last);
    has_detach |= last && LLVMGetNamedFunction(last, "__kmpc_task_allow_completion_event");
  }
  if (!is_right || !last)
    return is_right;
  const char *triple = LLVMGetTarget(last);
  move_held_variables(modules, count);
  if (is_for_gpu(last)) {
    run->compilation.target.family = *triple == 'n' ? FAMILY_NVIDIA : FAMILY_AMD;
    for (size_t i = 1; i < count; i++)
      if (modules[i])
        complete_gpu_module(modules[i], modules, count, has_indirect);
    mark_busy_waits(modules, count);
    words_append(&run->command, resource(format("openmp/%s/guards.bc", triple)));
    if (has_detach)
      words_append(&run->command, resource(format("openmp/%s/detach.bc", triple)));
  } else {
    words_append(&run->command, "-plugin-opt=" NO_OPENMP_OPTIMISER);
  }
  for (size_t i = 1; is_right && i < count; i++)
    if (modules[i])
      is_right = write_bitcode(modules[i], run->command.at[i] = scratch_file("file.o"));
  return is_right;
}

//===-- Generating code ---------------------------------------------------------------------===//

// Has the real linker write `path` and stop, as `option` says.
static bool link_up_to(const struct tool_run *run, const char *option, const char *path) {
  struct words linker = {0};
  for (size_t i = 0; i < run->command.count; i++)
    if (!matches(run->command.at[i], "*-lto-emit-*"))
      words_append(&linker, i == run->output ? path : run->command.at[i]);
  words_append(&linker, option);
  // At -O0, all of each library member that it takes would be compiled. Above that, the usual
  // passes leave empty barriers and the runtime's state. These take them out: a triad then has 66
  // instructions of PTX, and not 113.
  static const char last_passes[] =
      "openmp-opt,function(instcombine<no-verify-fixpoint>,gvn,simplifycfg),openmp-opt";
  // The passes of -O1 inline nothing, and leave all regions behind one recursive function.
  int level = run->compilation.optimization == '1' ? '2' : run->compilation.optimization;
  words_append(&linker, format("--lto-newpm-passes=lto<O%c>,%s", level,
                               level == '0' ? "globaldce" : last_passes));
  // The back end does this again, and a stack's checks are still to come.
  if (run->compilation.target.family == FAMILY_AMD)
    words_append(&linker, "--plugin-opt=-amdgpu-enable-lower-module-lds=false");
  const char *messages;
  bool is_done = try_linker(&run->compilation, &linker, &messages);
  // It says so of each `simd` loop, though a GPU's threads are its vector lanes.
  char *rest = (char *)format("%s", messages);
  for (const char *line; (line = strsep(&rest, "\n")) && (rest || *line);)
    if (!strstr(line, ": loop not vectorized: "))
      fprintf(stderr, "%s\n", line);
  return is_done;
}

// Takes the result of a tool that finds what the image lacks, and returns it.
static bool tell_completion(bool is_done, const char *messages) {
  fputs(messages, stderr);
  if (!is_done && (strcasestr(messages, "undefined") || strstr(messages, "Unresolved")))
    report_error("a GPU's image is linked alone, so it has neither the host's functions nor the "
                 "declare-target variables and functions of a shared library; link that one's "
                 "objects in, or declare its variable with 'link'");
  return is_done;
}

// `object` has all that was bitcode, so the libraries add only what never was.
static bool finish_link(const struct tool_run *run, const char *object) {
  struct words linker = {0};
  WORDS_ADD(&linker, run->command.at[0], object);
  for (size_t i = 1; i < run->command.count; i++)
    if (i == run->output || !is_bitcode_file(run->command.at[i]))
      words_append(&linker, run->command.at[i]);
  const char *messages;
  bool is_done = try_tool(&run->compilation, &linker, &messages);
  return tell_completion(is_done, messages);
}

// Gives the compilation what the linker's command says of the code.
static void take_options(struct tool_run *run) {
  struct compilation *compilation = &run->compilation;
  const struct words *command = &run->command;
  const char *level = value_with(command, "-plugin-opt=O"), *arch = value_after(command, "-arch");
  compilation->optimization = level ? *level : '2';
  words_append(&compilation->options, "-w"); // the linker has given the warnings
  if (compilation->optimization < '2')
    words_append(&compilation->options, format("-O%c", compilation->optimization));
  compilation->target.arch = arch ? arch : value_with(command, "-plugin-opt=mcpu=");
  for (size_t i = 1; i < command->count; i++) {
    const char *word = command->at[i];
    if (matches(command->at[i - 1], "-mllvm"))
      WORDS_ADD(&compilation->options, "-mllvm", word);
    else if (matches(word, "*-plugin-opt=-*") && !matches(word, "*=-mattr=*"))
      WORDS_ADD(&compilation->options, "-mllvm", strchr(word, '=') + 1);
    char *rest = matches(word, "*=-mattr=*") ? (char *)format("%s", strrchr(word, '=') + 1) : NULL;
    for (const char *feature; (feature = strsep(&rest, ","));) {
      if (matches(feature, "+ptx*"))
        words_append(&compilation->options, format("--cuda-feature=%s", feature));
      else if (matches(feature, "?xnack ?sramecc"))
        compilation->target.arch =
            format("%s:%s%c", compilation->target.arch, feature + 1, *feature);
    }
  }
}

static bool has_only_bitcode(const struct tool_run *run) {
  for (size_t i = 1; i < run->command.count; i++) {
    const char *word = run->command.at[i];
    if (i != run->output && matches(word, "-l* *.a *.o *.cubin") && !matches(word, "-lompdevice") &&
        !is_bitcode_file(word))
      return false;
  }
  return true;
}

// A whole program needs no linker, and takes fewer registers: 32 for a dot product, and not 41.
static bool assemble_ptx(const struct tool_run *run, const char *ptx, bool is_whole) {
  const struct compilation *compilation = &run->compilation;
  const char *toolkit = value_with(&run->command, "--cuda-path=");
  const char *cubin = is_whole ? run->command.at[run->output] : scratch_file("program.cubin");
  struct words ptxas = {0};
  WORDS_ADD(&ptxas, toolkit ? format("%s/bin/ptxas", toolkit) : "ptxas", "--gpu-name",
            compilation->target.arch, ptx, "-o", cubin);
  if (!is_whole)
    words_append(&ptxas, "-c");
  // ptxas cannot keep debug information in optimised code.
  if (compilation->optimization == '0')
    words_append(&ptxas, words_match(&run->command, "-g") ? "-g" : "-O0");
  if (compilation->verbose)
    words_append(&ptxas, "-v");
  const char *messages;
  bool is_done = try_tool(compilation, &ptxas, &messages);
  // ptxas 13.0 crashes on some whole programs that it can assemble for the linker.
  if (!is_done && is_whole && strstr(messages, "ended by a signal"))
    return assemble_ptx(run, ptx, false);
  return tell_completion(is_done, messages) && (is_whole || finish_link(run, cubin));
}

static bool generate_code(struct tool_run *run, LLVMContextRef context, const char *path) {
  const struct compilation *compilation = &run->compilation;
  struct gpu_program program = {.bitcode = scratch_file("program.bc")};
  if (!link_up_to(run, "--lto-emit-llvm", program.bitcode) ||
      !finish_bitcode(compilation, context, program.bitcode))
    return false;
  if (compilation->target.family == FAMILY_NVIDIA)
    return make_ptx(compilation, &program, path);
  add_gpu_dialect(compilation, &amd, &program.flags);
  return make_amd_object(compilation, context, &program, path);
}

static bool link_in(struct tool_run *run, LLVMContextRef context) {
  // A later linker may have bitcode that our LLVM cannot read. Then only its PTX can be mended.
  bool is_later;
  if (!ask_is_later(run, &is_later))
    return false;
  if (is_later && matches(run->command.at[0], "*nvlink*"))
    run->compilation.target.family = FAMILY_NVIDIA;
  if (!is_later && !prepare_files(run, context))
    return false;
  enum family family = run->compilation.target.family;
  if (family == FAMILY_HOST || !run->output || words_match(&run->command, "-r --relocatable"))
    return run_real_tool(run);
  take_options(run);
  if (words_match(&run->command, "*-lto-emit-llvm"))
    return run_real_tool(run) &&
           (is_later || finish_bitcode(&run->compilation, context, run->command.at[run->output]));

  bool wants_text = words_match(&run->command, "*-lto-emit-asm");
  if (wants_text && family == FAMILY_AMD)
    return run_real_tool(run);
  const char *code = wants_text ? run->command.at[run->output] : scratch_file("program.o");
  if (!(is_later ? link_up_to(run, "--lto-emit-asm", code) && mend_narrow_stores(code)
                 : generate_code(run, context, code)))
    return false;
  return wants_text || (family == FAMILY_AMD ? finish_link(run, code)
                                             : assemble_ptx(run, code, has_only_bitcode(run)));
}

bool link_image(struct tool_run *run) {
  LLVMContextRef context = create_context();
  bool is_linked = link_in(run, context);
  LLVMContextDispose(context);
  return is_linked;
}
