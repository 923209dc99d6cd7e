// What clang's and flang's kernels have in common: an environment, local memory and names.
#include "openmp/openmp.h"

#include <ctype.h>
#include <string.h>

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

// A kernel's name ends in its line, and a construct's function is named after the one around it.
const char *place_of(LLVMValueRef function) {
  const char *file = LLVMGetSourceFileName(LLVMGetGlobalParent(function), &(size_t){0});
  const char *name = name_of(function), *line = NULL, *end = strstr(name, "omp_outlined");
  for (const char *at = name; starts_with(name, "__omp_offloading_") && (at = strstr(at, "_l"));
       at++)
    line = isdigit(at[2]) ? at + 2 : line;
  if (line)
    return format("%s:%.*s", file, (int)strspn(line, "0123456789"), line);
  if (end && end <= name + 1)
    return format("%s, in a task", file);
  return format("%s, in '%s'", file,
                readable_name(end ? format("%.*s", (int)(end - name - 1), name) : name));
}
