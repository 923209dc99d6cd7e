#include "gpu/gpu.h"
#include "warps/warps.h"

bool add_gpu_images(const struct compilation *compilation, struct kernel_file *file) {
  const struct vendor *vendor = compilation->target.family == FAMILY_NVIDIA ? &nvidia : &amd;
  struct gpu_program program = {.bitcode = scratch_file("program.bc")};
  add_gpu_dialect(compilation, vendor, &program.flags);
  WORDS_ADD(&program.flags, "-ffreestanding", "-fvisibility=protected");
  LLVMContextRef context = create_context();
  LLVMModuleRef module = compile_sources(compilation, context, &program.flags);
  bool complete = module && let_lanes_wait(compilation, module, &program.flags) &&
                  complete_program(compilation, vendor, module, &program.flags, &program.math) &&
                  (compilation->optimization == '0' ? write_bitcode
                                                    : write_for_optimizer)(module, program.bitcode);
  LLVMContextDispose(context);
  return complete && vendor->add_images(compilation, &program, file);
}
