#include "gpu/gpu.h"

bool add_gpu_images(const struct compilation *compilation, struct kernel_file *file) {
  const struct vendor *vendor = compilation->target.family == FAMILY_NVIDIA ? &nvidia : &amd;
  struct words flags = {0};
  WORDS_ADD(&flags, format("--target=%s", vendor->triple), "-ffreestanding", "-nogpulib",
            "-nostdlibinc", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics",
            "-fno-use-cxa-atexit", "-Qunused-arguments");
  if (!vendor->select_target(compilation, &flags))
    return false;

  struct words front = {0};
  words_extend(&front, &flags);
  WORDS_ADD(&front, "-Xclang", "-disable-llvm-passes");
  const char *bitcode = scratch_file("linked.bc");
  LLVMContextRef context = create_context();
  LLVMModuleRef module = compile_sources(compilation, context, &front);
  bool linked = module && write_bitcode(module, bitcode);
  LLVMContextDispose(context);
  if (!linked)
    return false;

  struct words clang = {0};
  WORDS_ADD(&clang, llvm_tool("clang"), "-O2");
  words_extend(&clang, &flags);
  words_extend(&clang, &compilation->options);
  words_append(&clang, bitcode);
  return vendor->add_images(compilation, &clang, file);
}
