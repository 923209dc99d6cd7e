// What clang's and flang's kernels have in common: an environment, and local memory.
#include "openmp/openmp.h"

// The settings are the first member of the compiler's struct.
enum { CONFIGURATION = 0, MOST_FIELDS = 16 };

static LLVMValueRef with_field(LLVMValueRef constant, unsigned index, LLVMValueRef value) {
  LLVMValueRef fields[MOST_FIELDS];
  unsigned count = LLVMCountStructElementTypes(LLVMTypeOf(constant));
  for (unsigned i = 0; i < count && i < MOST_FIELDS; i++)
    fields[i] = i == index ? value : LLVMGetAggregateElement(constant, i);
  return LLVMConstNamedStruct(LLVMTypeOf(constant), fields, count);
}

static LLVMValueRef configuration_of(LLVMValueRef environment) {
  return LLVMGetAggregateElement(LLVMGetInitializer(environment), CONFIGURATION);
}

uint64_t kernel_setting(LLVMValueRef environment, enum setting index) {
  return LLVMConstIntGetZExtValue(LLVMGetAggregateElement(configuration_of(environment), index));
}

void change_setting(LLVMValueRef environment, enum setting index, uint64_t value) {
  LLVMValueRef old = configuration_of(environment);
  LLVMTypeRef type = LLVMStructGetTypeAtIndex(LLVMTypeOf(old), index);
  LLVMSetInitializer(environment,
                     with_field(LLVMGetInitializer(environment), CONFIGURATION,
                                with_field(old, index, LLVMConstInt(type, value, false))));
}

LLVMValueRef environment_of(LLVMValueRef function) {
  return LLVMGetNamedGlobal(LLVMGetGlobalParent(function),
                            format("%s_kernel_environment", name_of(function)));
}

LLVMValueRef add_local_variable(LLVMModuleRef module, uint64_t size, unsigned alignment) {
  enum { LOCAL_ADDRESS_SPACE = 3 };
  LLVMTypeRef type = LLVMArrayType2(LLVMInt8TypeInContext(LLVMGetModuleContext(module)), size);
  LLVMValueRef local = LLVMAddGlobalInAddressSpace(module, type, "shared", LOCAL_ADDRESS_SPACE);
  LLVMSetLinkage(local, LLVMInternalLinkage);
  LLVMSetInitializer(local, LLVMGetPoison(type));
  LLVMSetAlignment(local, alignment);
  return local;
}
