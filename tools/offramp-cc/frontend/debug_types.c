#include "frontend/debug_types.h"

LLVMMetadataRef part_of(LLVMContextRef context, LLVMMetadataRef node, unsigned index) {
  LLVMValueRef value = node ? LLVMMetadataAsValue(context, node) : NULL;
  unsigned count = value ? LLVMGetMDNodeNumOperands(value) : 0;
  if (index >= count)
    return NULL;
  LLVMValueRef *parts = (LLVMValueRef *)allocate(count * sizeof *parts);
  LLVMGetMDNodeOperands(value, parts);
  return parts[index] ? LLVMValueAsMetadata(parts[index]) : NULL;
}

LLVMMetadataRef parameter_type(LLVMValueRef function, unsigned index) {
  enum { TYPE_OF_SUBPROGRAM = 4, TYPES_OF_SUBROUTINE = 5 };
  LLVMContextRef context = LLVMGetValueContext(function);
  LLVMMetadataRef type = part_of(context, LLVMGetSubprogram(function), TYPE_OF_SUBPROGRAM);
  // The result comes first.
  return part_of(context, part_of(context, type, TYPES_OF_SUBROUTINE), index + 1);
}
