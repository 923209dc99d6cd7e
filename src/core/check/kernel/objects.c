// What an address belongs to.
#include "base/arithmetic.h"
#include "core/check/blocks.h"
#include "core/check/kernel/fiber.h"
#include "core/check/kernel/run.h"
#include "core/memory/slab.h"

#include <stdlib.h>

enum {
  PAGE = 4 * KIB,
  // On each side of a local variable, so that a pointer which has left it is still taken for its.
  LOCAL_GAP = 256,
};

static size_t local_size(const struct run *run, size_t number) {
  return number ? run->kernel->locals[number].size : run->launch.dynamic_local_memory;
}

bool objects_lay_out_locals(struct run *run) {
  const struct checked_kernel *kernel = run->kernel;
  run->local_offsets = calloc(kernel->local_count, sizeof *run->local_offsets);
  for (size_t i = 0; run->local_offsets && i < kernel->local_count; i++) {
    if (!kernel->locals[i].name)
      continue;
    run->local_offsets[i] = round_up(run->local_size + LOCAL_GAP, kernel->locals[i].alignment);
    run->local_size = run->local_offsets[i] + local_size(run, i) + LOCAL_GAP;
  }
  return run->local_offsets;
}

static struct object_range local_at(const struct run *run, uintptr_t address) {
  struct object_range found = {0};
  for (size_t i = 0; i < run->kernel->local_count; i++) {
    const char *name = run->kernel->locals[i].name;
    uintptr_t begin = (uintptr_t)run->group->local_memory + run->local_offsets[i];
    if (name && (!found.begin || begin - LOCAL_GAP <= address))
      found =
          (struct object_range){begin, begin + local_size(run, i), SPACE_LOCAL, i ? name : NULL};
  }
  return found;
}

// The latest that has the address, or else that ends there.
static struct object_range private_at(const struct item *item, uintptr_t address) {
  struct object_range found = {address, address, SPACE_STACK, NULL};
  for (size_t i = item->private_count; i--;) {
    const struct object_range *variable = &item->privates[i];
    if (address - variable->begin < variable->end - variable->begin)
      return *variable;
    if (address == variable->end)
      found = *variable;
  }
  return found;
}

struct object_range object_at(const struct run *run, uintptr_t address) {
  const struct fiber_stack *stack = run->item ? run->item->stack : NULL;
  if (stack && address >= (uintptr_t)stack->bottom && address < (uintptr_t)stack->top)
    return private_at(run->item, address);
  if (address - (uintptr_t)run->group->local_memory < run->local_size)
    return local_at(run, address);

  struct range block;
  enum lookup lookup = slabs_find_usable((const void *)address, &block);
  if (lookup == ADDRESS_LIVE)
    return (struct object_range){block.begin, block.end, SPACE_ALLOCATION, NULL};
  if (lookup == ADDRESS_NOT_IN_USE)
    return (struct object_range){address, address, SPACE_FREED, NULL};

  for (size_t i = 0; i < run->kernel->variable_count; i++) {
    const struct checked_variable *variable = &run->kernel->variables[i];
    uintptr_t begin = (uintptr_t)variable->address;
    if (address - begin < variable->size)
      return (struct object_range){begin, begin + variable->size,
                                   variable->is_constant ? SPACE_CONSTANT : SPACE_VARIABLE,
                                   variable->name};
  }
  uintptr_t page = address / PAGE * PAGE;
  return (struct object_range){page, page + PAGE, SPACE_UNKNOWN, NULL};
}

// OFFRAMP_CHECK knows more of an allocation, and of one that was freed.
static struct phrase describe_in_slab(struct object_range object, uintptr_t address) {
  struct phrase text =
      object.space == SPACE_FREED
          ? phrase("%#lx, which was freed or never allocated", address)
          : phrase("offset %ld of an allocation of %lu bytes at %#lx",
                   (long)(address - object.begin), object.end - object.begin, object.begin);
  pthread_mutex_lock(&check_lock);
  const struct checked_block *block = block_at(object.begin);
  if (block)
    text = block_describe_address(block, address);
  pthread_mutex_unlock(&check_lock);
  return text;
}

static struct phrase describe_address(struct object_range object, uintptr_t address) {
  if (object.space == SPACE_ALLOCATION || object.space == SPACE_FREED)
    return describe_in_slab(object, address);
  if (object.space < SPACE_ALLOCATION)
    return phrase("%#lx, in %s memory", address,
                  object.space == SPACE_STACK ? "private" : "ordinary");
  long offset = (long)(address - object.begin);
  size_t size = object.end - object.begin;
  if (!object.name)
    return phrase("offset %ld of dynamic local memory (DynSharedMemory is %zu)", offset, size);
  return phrase("offset %ld of %svariable '%s' (%zu bytes)", offset,
                object.space == SPACE_LOCAL     ? "local "
                : object.space == SPACE_PRIVATE ? "private "
                                                : "",
                object.name, size);
}

struct phrase describe_bytes(struct object_range object, uintptr_t address, size_t size) {
  return phrase("%zu byte%s at %s", size, size == 1 ? "" : "s",
                describe_address(object, address).text);
}

//===-- Imports -----------------------------------------------------------------------------===//

void *checked_local(uint32_t number) {
  const struct run *run = current_run;
  return run ? run->group->local_memory + run->local_offsets[number] : NULL;
}

static enum space space_of(const void *pointer) {
  return current_run ? object_at(current_run, (uintptr_t)pointer).space : SPACE_UNKNOWN;
}

bool checked_is_local(const void *pointer) { return space_of(pointer) == SPACE_LOCAL; }

bool checked_is_private(const void *pointer) {
  enum space space = space_of(pointer);
  return space == SPACE_PRIVATE || space == SPACE_STACK;
}

void checked_add_private(const void *address, uint64_t size, const char *name) {
  struct run *run = current_run;
  if (!run)
    return;
  struct item *item = run->item;
  struct object_range added = {(uintptr_t)address, (uintptr_t)address + size, SPACE_PRIVATE, name};
  // A variable-length array in a loop takes the place of the last round's.
  while (item->private_count && item->privates[item->private_count - 1].name == name &&
         item->privates[item->private_count - 1].begin < added.end)
    item->private_count--;
  item->privates = run_grow(run, item->privates, item->private_count, &item->private_capacity,
                            sizeof *item->privates);
  item->privates[item->private_count++] = added;
}

uint64_t checked_count_privates(void) { return current_run ? current_run->item->private_count : 0; }

void checked_restore_privates(uint64_t count) {
  if (current_run)
    current_run->item->private_count = smaller(count, current_run->item->private_count);
}
