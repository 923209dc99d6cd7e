#include "gpu/gpu.h"

#include <unistd.h>

const char *first_existing(const struct words *paths) {
  for (size_t i = 0; i < paths->count; i++)
    if (access(paths->at[i], F_OK) == 0)
      return paths->at[i];
  return NULL;
}

LLVMValueRef next_instruction(LLVMValueRef function, LLVMValueRef instruction) {
  if (instruction && LLVMGetNextInstruction(instruction))
    return LLVMGetNextInstruction(instruction);
  LLVMBasicBlockRef block = instruction
                                ? LLVMGetNextBasicBlock(LLVMGetInstructionParent(instruction))
                                : LLVMGetFirstBasicBlock(function);
  return block ? LLVMGetFirstInstruction(block) : NULL;
}

bool add_gpu_images(const struct compilation *compilation, struct kernel_file *file) {
  const struct vendor *vendor = compilation->target.family == FAMILY_NVIDIA ? &nvidia : &amd;
  struct words flags = {0};
  WORDS_ADD(&flags, format("--target=%s", vendor->triple), "-ffreestanding", "-nogpulib",
            "-nostdlibinc", "-isystem", resource("gpu/include"), "-fno-exceptions", "-fno-rtti",
            "-fvisibility=protected", "-Qunused-arguments");
  // A long double then has the host's size, so structs keep their layout and check_types sees it.
  WORDS_ADD(&flags, "-Xclang", "-mlong-double-128");
  vendor->select_target(compilation, &flags);

  // Nothing is optimised until the program is whole.
  struct words front = {0}, math = {0};
  words_extend(&front, &flags);
  WORDS_ADD(&front, "-Xclang", "-disable-llvm-passes");
  const char *bitcode = scratch_file("program.bc");
  LLVMContextRef context = create_context();
  LLVMModuleRef module = compile_sources(compilation, context, &front);
  bool complete = module && complete_program(compilation, vendor, module, &front, &math) &&
                  write_bitcode(module, bitcode);
  LLVMContextDispose(context);
  if (!complete)
    return false;

  struct words clang = {0};
  WORDS_ADD(&clang, llvm_tool("clang"), "-O2");
  words_extend(&clang, &flags);
  words_extend(&clang, &compilation->options);
  for (size_t i = 0; i < math.count; i++)
    WORDS_ADD(&clang, "-Xclang", "-mlink-builtin-bitcode", "-Xclang", math.at[i]);
  words_append(&clang, bitcode);
  return vendor->add_images(compilation, &clang, file);
}
