// In place of flang's front end, which the driver runs for the host and then for each device.
#include "openmp/openmp.h"

#include <string.h>

static bool compile_for_host(struct tool_run *run) {
  const char *messages, *output = run->command.at[run->output];
  bool is_done = try_tool(&run->compilation, &run->command, &messages), is_changed;
  fputs(messages, stderr);
  // flang says so, but goes on, and passes the whole array.
  if (strstr(messages, "stride cannot be specified on an array section"))
    return report_error("flang cannot pass on a section that has a step; update its elements in a "
                        "loop, or copy them to an array of their own");
  if (!is_done || !bitcode_mentions(output, "__tgt_target"))
    return is_done;
  return mend_hlfir(run, &is_changed) &&
         (!is_changed || run_tool(&run->compilation, &run->command));
}

// flang optimises before we could mend anything, so this has it write its bitcode as it is.
// `lanes` is 0 for the CPU.
static bool write_mended_bitcode(const struct tool_run *run, const char *bitcode, unsigned lanes) {
  struct words flang = {0};
  for (size_t i = 0; i < run->command.count; i++) {
    const char *word = run->command.at[i];
    words_append(&flang, i == run->output                ? bitcode
                         : matches(word, "-S -emit-obj") ? "-emit-llvm-bc"
                                                         : word);
  }
  WORDS_ADD(&flang, "-mllvm", "-opt-bisect-limit=0", "-mllvm", "-opt-bisect-verbose=false");
  if (!run_tool(&run->compilation, &flang))
    return false;
  LLVMContextRef context = create_context();
  LLVMModuleRef module = read_bitcode(context, bitcode, run->command.at[run->output]);
  if (module)
    pass_on_chunks(module);
  if (module && lanes)
    mend_fortran(module, lanes);
  bool is_mended = module && write_bitcode(module, bitcode);
  LLVMContextDispose(context);
  return is_mended;
}

// flang has no link-time optimisation for NVIDIA. So clang optimises the bitcode as it would for C.
static bool compile_for_gpu(const struct tool_run *run, const char *triple, const char *arch) {
  const char *bitcode = scratch_file("fortran.bc"), *level = value_with(&run->command, "-O");
  struct words clang = {0};
  WORDS_ADD(&clang, llvm_tool("clang"), format("--target=%s", triple), "-nogpulib", "-w", "-flto",
            format("-%s=%s", *triple == 'n' ? "march" : "mcpu", arch),
            format("-O%s", level ? level : "0"), "-mllvm", NO_OPENMP_OPTIMISER, "-c", "-emit-llvm",
            bitcode, "-o", run->command.at[run->output]);
  return write_mended_bitcode(run, bitcode, matches(arch, "gfx9*") ? 64 : 32) &&
         run_tool(&run->compilation, &clang);
}

static bool compile_for_cpu(struct tool_run *run) {
  const char *bitcode = scratch_file("fortran.bc");
  if (!write_mended_bitcode(run, bitcode, 0))
    return false;
  run->command.at[run->command.count - 2] = "ir";
  run->command.at[run->command.count - 1] = bitcode;
  return run_real_tool(run);
}

bool compile_fortran(struct tool_run *run) {
  const struct words *command = &run->command;
  if (!run->output || !words_match(command, "-S -emit-llvm-bc -emit-obj"))
    return run_real_tool(run);
  // The last words are "-x LANGUAGE FILE".
  bool is_source = matches(command->at[command->count - 2], "f95*"), is_changed = false;
  if (is_source && !words_match(command, "-fopenmp-is-target-device"))
    return words_match(command, "-emit-llvm-bc") ? compile_for_host(run) : run_real_tool(run);

  // The host's code shows whether the file has a region, or a loop that a region could call.
  const char *host = is_source ? value_after(command, "-fopenmp-host-ir-file-path") : NULL;
  if (host && (bitcode_mentions(host, "__tgt_target") || bitcode_mentions(host, "_static_init")) &&
      !mend_hlfir(run, &is_changed))
    return false;
  const char *triple = value_after(command, "-triple"), *arch = value_after(command, "-target-cpu");
  if (triple && arch && matches(triple, "nvptx* amdgcn*") &&
      words_match(command, "-S -emit-llvm-bc"))
    return compile_for_gpu(run, triple, arch);
  if (words_match(command, "-fopenmp-is-target-device")) {
    struct words rest = run->command; // "-fc1" stays first, and the file last
    run->command = (struct words){0};
    WORDS_ADD(&run->command, rest.at[0], rest.at[1], "-mllvm", NO_OPENMP_OPTIMISER);
    words_add(&run->command, rest.at + 2, rest.count - 2);
    run->output += 2;
  }
  return is_changed ? compile_for_cpu(run) : run_real_tool(run);
}
