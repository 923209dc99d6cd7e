// Three faults of LLVM 22's AMD back end, which no option turns off:
// - It moves a free instruction, such as a cast, out of an `else` block if it feeds a phi. Unless
//   the branches are a plain if and else, other paths then get a wrong value.
// - It may make two loops of one that has two ways back. It then takes the lanes that have left the
//   inner one in different rounds to hold the same values.
// - Where it gives a loop with several entries a single one, it loses the values that a branch
//   between two of them passes on.
// Its earlier passes make such shapes themselves. So it is stopped just ahead of those faults, and
// restarted on changed code if there is any.
#include "gpu/gpu.h"

#include <llvm-c/IRReader.h>
#include <string.h>

static const char last_safe_pass[] = "amdgpu-unify-divergent-exit-nodes";

// The terminator of the only block that leads to `block`, or NULL.
static LLVMValueRef only_branch_to(LLVMBasicBlockRef block) {
  LLVMUseRef use = LLVMGetFirstUse(LLVMBasicBlockAsValue(block));
  return use && !LLVMGetNextUse(use) ? LLVMIsABranchInst(LLVMGetUser(use)) : NULL;
}

// Whether `block` is an `if` without an `else`, or one side of two that alone meet at `phi`.
static bool is_plain_side(LLVMBasicBlockRef block, LLVMValueRef phi) {
  LLVMValueRef branch = only_branch_to(block);
  if (!branch || !LLVMIsConditional(branch))
    return false;
  LLVMBasicBlockRef other = LLVMGetSuccessor(branch, LLVMGetSuccessor(branch, 0) == block);
  return other == LLVMGetInstructionParent(phi) ||
         (LLVMCountIncoming(phi) == 2 && only_branch_to(other) &&
          LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(other)) == 1 &&
          LLVMGetIncomingBlock(phi, LLVMGetIncomingBlock(phi, 0) == block) == other);
}

static bool is_in(LLVMValueRef value, LLVMBasicBlockRef block) {
  return LLVMIsAInstruction(value) && LLVMGetInstructionParent(value) == block;
}

static bool may_move(LLVMValueRef value, LLVMBasicBlockRef block) {
  if (!is_in(value, block) || LLVMIsAPHINode(value) || LLVMIsALoadInst(value) ||
      LLVMIsABinaryOperator(value) || LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(block)) != 1)
    return false;
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    if (is_in(LLVMGetOperand(value, (unsigned)i), block))
      return false;
  return true;
}

// A `freeze` costs nothing, and cannot move above its operand. Tells whether it added any.
static bool pin_values(LLVMModuleRef module) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  bool is_changed = false;
  FOR_FUNCTIONS (function, module)
    for (LLVMValueRef phi = NULL; (phi = next_instruction(function, phi));)
      for (unsigned i = 0; LLVMIsAPHINode(phi) && i < LLVMCountIncoming(phi); i++) {
        LLVMValueRef value = LLVMGetIncomingValue(phi, i);
        LLVMBasicBlockRef block = LLVMGetIncomingBlock(phi, i);
        if (!may_move(value, block) || is_plain_side(block, phi))
          continue;
        LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(block));
        LLVMSetOperand(phi, i, LLVMBuildFreeze(builder, value, ""));
        is_changed = true;
      }
  LLVMDisposeBuilder(builder);
  return is_changed;
}

// By the names that the passes below give them.
static size_t count_loop_mendings(LLVMModuleRef module) {
  size_t count = 0;
  FOR_FUNCTIONS (function, module)
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
      count += matches(LLVMGetBasicBlockName(block), "irr.guard* *.backedge* *.outer*");
  return count;
}

// Gives each loop one way in and one way back. Tells whether any had more.
static bool simplify_loops(LLVMModuleRef module) {
  size_t before = count_loop_mendings(module);
  run_own_passes(module, ONE_WAY_INTO_LOOPS ",loop-simplify");
  return count_loop_mendings(module) != before;
}

// A stopped back end writes YAML, whose first document is the module as text.
static LLVMModuleRef read_stopped(LLVMContextRef context, const char *path) {
  const char *text = read_file(path, NULL), *start = text ? strchr(text, '\n') : NULL;
  const char *end = start ? strstr(start, "\n...\n") : NULL;
  LLVMModuleRef module = NULL;
  char *message = NULL;
  if (!end || LLVMParseIRInContext(
                  context, LLVMCreateMemoryBufferWithMemoryRangeCopy(start, end - start, "program"),
                  &module, &message))
    report_error("internal error: cannot read what the back end wrote: %s",
                 message ? message : "there is no module");
  LLVMDisposeMessage(message);
  return module;
}

bool protect_branches(const struct compilation *compilation, LLVMContextRef context,
                      const char *bitcode, struct words *clang) {
  const char *stopped = scratch_file("stopped.mir");
  struct words stop = {0};
  words_extend(&stop, clang);
  WORDS_ADD(&stop, "-w", "-mllvm", format("-stop-after=%s", last_safe_pass), "-S", "-o", stopped);
  LLVMModuleRef module = run_tool(compilation, &stop) ? read_stopped(context, stopped) : NULL;
  if (!module)
    return false;
  bool has_pins = pin_values(module);
  if (!simplify_loops(module) && !has_pins)
    return true;
  pin_values(module); // beside the new blocks
  // Only where it is needed, since a restarted back end has less alias analysis.
  WORDS_ADD(clang, "-mllvm", format("-start-after=%s", last_safe_pass));
  return write_bitcode(module, bitcode);
}
