// clang takes a variable whose address escapes from __kmpc_alloc_shared, which is slow. OpenMP's
// optimiser moves it to the stack if it can tell that no other thread gets the address. Where
// another variable holds that, as a lambda or an iterator does, it must see into the holder, which
// opaque_variables.c forbids. So it is asked about a copy of the program, and we do the moving.
#include "openmp/openmp.h"

#include <llvm-c/Linker.h>
#include <stdlib.h>
#include <string.h>

// Starts the name of such a variable, and its number follows. The optimiser keeps that name and
// adds ".h2s", for "heap to stack".
#define HELD "offramp.held."

struct variables {
  LLVMValueRef *at; // NULL once it is moved
  size_t count, capacity;
};

static bool is_held(LLVMValueRef variable) {
  struct accesses accesses = find_accesses(variable, function_of(variable));
  bool is_stored = false;
  FOR_ACCESSES (access, accesses) {
    if (access->region)
      return false;
    is_stored |= access->kind == ACCESS_ESCAPE && LLVMIsAStoreInst(access->at);
  }
  return is_stored;
}

static void name_held_variables(struct variables *held, LLVMValueRef function) {
  if (LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute_kind("optnone")))
    return;
  for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
    if (!matches(callee_of(at), "__kmpc_alloc_shared") ||
        !LLVMIsAConstantInt(LLVMGetOperand(at, 0)) || !is_held(at))
      continue;
    set_name(at, format(HELD "%zu.", held->count));
    held->at =
        (LLVMValueRef *)make_room((void *)held->at, held->count, &held->capacity, sizeof(void *));
    held->at[held->count++] = at;
  }
}

static void move_to_stack(LLVMValueRef variable, unsigned alignment) {
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(variable));
  LLVMValueRef function = function_of(variable);
  for (LLVMValueRef at = next_instruction(function, NULL), next; at; at = next) {
    next = next_instruction(function, at);
    if (matches(callee_of(at), "__kmpc_free_shared") && LLVMGetOperand(at, 0) == variable)
      LLVMInstructionEraseFromParent(at);
  }
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderBefore(builder, next_instruction(function, NULL));
  uint64_t size = LLVMConstIntGetZExtValue(LLVMGetOperand(variable, 0));
  LLVMValueRef place =
      LLVMBuildAlloca(builder, LLVMArrayType2(LLVMInt8TypeInContext(context), size), "held");
  LLVMSetAlignment(place, alignment);
  LLVMPositionBuilderBefore(builder, variable);
  LLVMReplaceAllUsesWith(variable, LLVMBuildPointerCast(builder, place, LLVMTypeOf(variable), ""));
  LLVMInstructionEraseFromParent(variable);
  LLVMDisposeBuilder(builder);
}

// Takes the copy, once it is optimised.
static void move_as_in(LLVMModuleRef copy, struct variables *held) {
  FOR_FUNCTIONS (function, copy)
    for (LLVMValueRef at = NULL; (at = next_instruction(function, at));) {
      if (!LLVMIsAAllocaInst(at) || !matches(name_of(at), HELD "*.h2s*"))
        continue;
      size_t index = strtoul(name_of(at) + strlen(HELD), NULL, 10);
      if (index < held->count && held->at[index]) {
        move_to_stack(held->at[index], LLVMGetAlignment(at));
        held->at[index] = NULL;
      }
    }
}

void move_held_variables(const LLVMModuleRef *modules, size_t count) {
  struct variables held = {0};
  for (size_t i = 0; i < count; i++)
    if (modules[i] && is_for_gpu(modules[i]))
      FOR_FUNCTIONS (function, modules[i])
        name_held_variables(&held, function);
  if (!held.count)
    return;
  LLVMModuleRef copy = NULL;
  bool is_whole = true; // if not, the real linker will say why
  for (size_t i = 0; i < count && is_whole; i++) {
    if (modules[i] && copy)
      is_whole = !LLVMLinkModules2(copy, LLVMCloneModule(modules[i]));
    else if (modules[i])
      copy = LLVMCloneModule(modules[i]);
  }
  if (is_whole) {
    run_own_passes(copy, "openmp-opt");
    move_as_in(copy, &held);
  }
  LLVMDisposeModule(copy);
}
