// What clang's and flang's kernels have in common: an environment, local memory and names.
#include "formats/openmp_device.h"
#include "openmp/openmp.h"

#include <ctype.h>
#include <stdlib.h>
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

// Without a clause clang allows 128 threads. With no bound for ptxas, a kernel that needs many
// registers still gets them, and the library finds how large its teams can be.
void allow_large_reducing_teams(LLVMModuleRef module) {
  enum { THREADS_WITHOUT_CLAUSE = 128 };
  static const char *const bounds[] = {"nvvm.maxntid", "omp_target_thread_limit"};
  FOR_FUNCTIONS (function, module) {
    LLVMValueRef environment = environment_of(function);
    if (!environment || kernel_setting(environment, SETTING_MODE) != MODE_SPMD ||
        !kernel_setting(environment, SETTING_REDUCTION_SIZE) ||
        kernel_setting(environment, SETTING_MAX_THREADS) != THREADS_WITHOUT_CLAUSE)
      continue;
    change_setting(environment, SETTING_MAX_THREADS, MOST_REDUCING_THREADS);
    for (size_t i = 0; i < COUNT_OF(bounds); i++)
      LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, bounds[i],
                                       strlen(bounds[i]));
  }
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
long line_of_region(LLVMValueRef function) {
  const char *name = name_of(function);
  long line = 0;
  for (const char *at = name; starts_with(name, "__omp_offloading_") && (at = strstr(at, "_l"));
       at++)
    line = isdigit(at[2]) ? strtol(at + 2, NULL, 10) : line;
  return line;
}

const char *place_of(LLVMValueRef function) {
  const char *file = LLVMGetSourceFileName(LLVMGetGlobalParent(function), &(size_t){0});
  const char *name = name_of(function), *end = strstr(name, "omp_outlined");
  if (line_of_region(function))
    return format("%s:%ld", file, line_of_region(function));
  if (end && end <= name + 1)
    return format("%s, in a task", file);
  return format("%s, in '%s'", file,
                readable_name(end ? format("%.*s", (int)(end - name - 1), name) : name));
}
