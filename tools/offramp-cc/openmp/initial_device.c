// clang 22 refuses a negative constant in a `device` clause. So a -1 that the host computes is
// omp_initial_device, and a constant one stands for no clause.
#include "formats/openmp_initial_device.h"
#include "openmp/openmp.h"

bool pass_on_initial_device(LLVMModuleRef host) {
  enum { DEVICE = 1 };
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(host));
  bool is_changed = false;
  FOR_FUNCTIONS (function, host)
    for (LLVMValueRef call = NULL; (call = next_instruction(function, call));) {
      if (!matches(callee_of(call), "__tgt_target_kernel* __tgt_target_data_*") ||
          LLVMIsAConstant(LLVMGetOperand(call, DEVICE)))
        continue;
      LLVMValueRef device = LLVMGetOperand(call, DEVICE);
      LLVMTypeRef type = LLVMTypeOf(device);
      LLVMPositionBuilderBefore(builder, call);
      LLVMValueRef is_initial =
          LLVMBuildICmp(builder, LLVMIntEQ, device, LLVMConstAllOnes(type), "");
      LLVMSetOperand(call, DEVICE,
                     LLVMBuildSelect(builder, is_initial,
                                     LLVMConstInt(type, NAMED_INITIAL_DEVICE, false), device, ""));
      is_changed = true;
    }
  LLVMDisposeBuilder(builder);
  return is_changed;
}
