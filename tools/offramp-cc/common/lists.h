// Lists of LLVM's values, and maps.
#pragma once

#include "common/compiler.h"

#include <llvm-c/Core.h>

// Zero is the empty list; otherwise NULL follows the last value.
struct values {
  LLVMValueRef *at;
  size_t count, capacity;
};
void values_add(struct values *list, LLVMValueRef value);
bool values_contain(const struct values *list, LLVMValueRef value);

#define FOR_EACH(name, list)                                                                       \
  for (LLVMValueRef name, *name##_at = (list).at; name##_at && ((name) = *name##_at); name##_at++)

// These are copies, so the module may change during a walk.
struct values instructions_of(LLVMValueRef function);
struct values calls_of(LLVMValueRef function);
struct values users_of(LLVMValueRef value);
struct values operands_of(LLVMValueRef value);

// From pointers to pointers. Zero is the empty map.
struct map {
  struct map_entry {
    const void *key;
    void *value;
  } *entries;
  size_t count, capacity;
};
void *map_get(const struct map *map, const void *key);
void map_put(struct map *map, const void *key, void *value);
