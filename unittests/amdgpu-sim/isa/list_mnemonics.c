// Asks LLVM's disassembler for the name of every opcode, and prints them as a C table. So the
// simulator's tables go by name, and it needs no LLVM in the process that it runs in.
#include "base/macros.h"
#include "isa/format.h"

#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>
#include <stdio.h>
#include <string.h>

// Some instructions decode only with a vector register here, or with certain bits set.
static const uint64_t operands[] = {0, 0x100, 0x10000000000, 0x0402010000000000,
                                    0x1800010000004000};

static void print_mnemonic(LLVMDisasmContextRef disassembler, enum format format, uint32_t opcode) {
  uint32_t word = formats[format].match | opcode << formats[format].opcode_shift;
  for (size_t i = 0; i < COUNT_OF(operands) && format_of(word) == format; i++) {
    uint64_t bits = word | operands[i];
    char text[256];
    if (!LLVMDisasmInstruction(disassembler, (uint8_t *)&bits, sizeof bits, 0, text, sizeof text))
      continue;
    const char *name = strtok(text, " \t");
    size_t length = strlen(name);
    if (strstr(name, "_e32") || strstr(name, "_e64"))
      length -= strlen("_e32");
    printf("    [%d][%u] = \"%.*s\",\n", format, opcode, (int)length, name);
    return;
  }
}

int main(void) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUDisassembler();
  LLVMDisasmContextRef disassembler =
      LLVMCreateDisasmCPU("amdgcn-amd-amdhsa", "gfx90a", NULL, 0, NULL, NULL);
  if (!disassembler) {
    fputs("this LLVM cannot disassemble for gfx90a\n", stderr);
    return 1;
  }
  puts("#include \"isa/format.h\"\n\nconst char *const mnemonics[FORMAT_COUNT][OPCODE_LIMIT] = {");
  for (enum format format = 0; format < FORMAT_COUNT; format++)
    for (uint32_t opcode = 0; opcode < 1u << formats[format].opcode_width; opcode++)
      print_mnemonic(disassembler, format, opcode);
  puts("};");
  LLVMDisasmDispose(disassembler);
  return fclose(stdout) != 0;
}
