// Runs the analyses in order, and refuses the kernels that cannot be cut.
#include "host/analysis/analysis.h"

void analyze(struct cfg *cfg) {
  cfg->has_divergent_barriers = cfg->has_lane_cuts || cfg->has_lone_items;
  find_post_dominators(cfg);
  find_uniformity(cfg);
  find_recomputed_values(cfg);
}

// These two give the reason why a kernel cannot be cut, or NULL.
static const char *find_unsupported_code(LLVMValueRef item) {
  FOR_EACH (instruction, instructions_of(item)) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if (opcode == LLVMInvoke)
      return "it uses exceptions";
    if (opcode == LLVMIndirectBr || opcode == LLVMCallBr)
      return "it has a computed goto or an asm goto";
    LLVMValueRef callee = callee_of(instruction);
    if (callee && !LLVMIsDeclaration(callee) && function_effects(callee) & EFFECT_BARRIER)
      return format("'%s' has %s and cannot be inlined, as with variable arguments, a "
                    "computed goto or setjmp",
                    source_name(callee), name_of_wait(callee));
  }
  return NULL;
}

static const char *find_unsupported_memory(const struct cfg *cfg) {
  FOR_NODES (node, cfg->nodes)
    FOR_EACH (value, node->body)
      if (LLVMIsAAllocaInst(value) && !is_static_alloca(value) && node->reaches_cut)
        return "it has a variable-length array or an alloca() before a barrier or a lane operation";
  return NULL;
}

bool analyze_kernels(struct program *program) {
  bool is_possible = true;
  FOR_KERNELS (kernel, program) {
    const char *reason = find_unsupported_code(kernel->item);
    if (!reason) {
      kernel->cfg = build_cfg(kernel->item, (struct cuts){.at_lanes = true});
      analyze(kernel->cfg);
      reason = find_unsupported_memory(kernel->cfg);
    }
    if (reason)
      is_possible = report_error("kernel '%s' cannot run on the host: %s", kernel->name, reason);
  }
  return is_possible;
}
