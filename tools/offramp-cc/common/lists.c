#include "common/lists.h"

void values_add(struct values *list, LLVMValueRef value) {
  list->at = (LLVMValueRef *)make_room((void *)list->at, list->count, &list->capacity,
                                       sizeof(LLVMValueRef));
  list->at[list->count++] = value;
}

bool values_contain(const struct values *list, LLVMValueRef value) {
  FOR_EACH (member, *list)
    if (member == value)
      return true;
  return false;
}

static struct values collect(LLVMValueRef function, bool only_calls) {
  struct values list = {0};
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block))
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
      if (!only_calls || LLVMIsACallInst(at))
        values_add(&list, at);
  return list;
}

struct values instructions_of(LLVMValueRef function) { return collect(function, false); }
struct values calls_of(LLVMValueRef function) { return collect(function, true); }

struct values users_of(LLVMValueRef value) {
  struct values list = {0};
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))
    values_add(&list, LLVMGetUser(use));
  return list;
}

struct values operands_of(LLVMValueRef value) {
  struct values list = {0};
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    values_add(&list, LLVMGetOperand(value, i));
  return list;
}

static struct map_entry *entry_for(const struct map *map, const void *key) {
  size_t index = (uintptr_t)key * 0x9e3779b97f4a7c15 >> 32;
  for (;; index++) {
    struct map_entry *entry = &map->entries[index & (map->capacity - 1)];
    if (!entry->key || entry->key == key)
      return entry;
  }
}

void *map_get(const struct map *map, const void *key) {
  return map->capacity ? entry_for(map, key)->value : NULL;
}

void map_put(struct map *map, const void *key, void *value) {
  if (2 * map->count >= map->capacity) {
    struct map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    larger.entries = allocate(larger.capacity * sizeof *larger.entries);
    for (size_t i = 0; i < map->capacity; i++)
      if (map->entries[i].key)
        *entry_for(&larger, map->entries[i].key) = map->entries[i];
    *map = larger;
  }
  struct map_entry *entry = entry_for(map, key);
  map->count += !entry->key;
  *entry = (struct map_entry){key, value};
}
