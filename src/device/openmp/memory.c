// Memory for variables that other threads may reach, and OpenMP's allocators.
#include "runtime.h"

#include <stdlib.h>
#include <string.h>

//===-- Shared variables --------------------------------------------------------------------===//

// Each thread has a small stack in shared memory, and what does not fit there goes on the heap.
// The main thread of a generic kernel has the most to share.
enum { ALIGNMENT = 16, MAIN_STACK_SIZE = 1024 };

alignas(ALIGNMENT) static SHARED char stacks[SHARED_STACKS_SIZE];
static SHARED uint8_t stack_depths[MAX_THREADS]; // in units of the alignment

static size_t units_of(size_t size) { return size ? (size - 1) / ALIGNMENT + 1 : 1; }

void *heap_allocate(size_t size) {
  void *block = malloc(size);
  if (!block)
    REFUSE("the heap has room for tasks and shared variables; raise LIBOMPTARGET_HEAP_SIZE");
  return block;
}

void *stack_push(size_t size) {
  uint32_t start = 0, room = MAIN_STACK_SIZE / ALIGNMENT;
  if (!is_generic || thread_id() != main_thread_id()) {
    start = is_generic ? room : 0;
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a block has a thread
    room = (uint32_t)smaller((SHARED_STACKS_SIZE / ALIGNMENT - start) / thread_limit(), room);
    start += thread_id() * room;
  }
  uint32_t depth = state() & HAS_STACK ? stack_depths[thread_id()] : 0;
  if (units_of(size) <= room - depth) {
    set_state(state() | HAS_STACK);
    stack_depths[thread_id()] = (uint8_t)(depth + units_of(size));
    return (char *)&stacks[(size_t)(start + depth) * ALIGNMENT];
  }
  return heap_allocate(units_of(size) * ALIGNMENT);
}

void stack_pop(void *block, size_t size) {
  if (__gpu_is_ptr_local(block))
    stack_depths[thread_id()] -= (uint8_t)units_of(size);
  else
    free(block);
}

INLINE void *__kmpc_alloc_shared(size_t size) {
  if (!is_generic && !(state() & LEVEL))
    set_state(state() | HAS_TEAM_PRIVATES);
  return stack_push(size);
}

INLINE void __kmpc_free_shared(void *block, size_t size) { stack_pop(block, size); }

// offramp-cc puts these in a function that may call itself.
void *__offramp_omp_alloc_shared(size_t size) {
  keep_generic();
  return stack_push(size);
}
void __offramp_omp_free_shared(void *block, size_t size) { stack_pop(block, size); }

void *llvm_omp_target_dynamic_shared_alloc(void) {
  alignas(ALIGNMENT) extern __gpu_local char dynamic_memory[] OURS(dynamic_memory);
  return (char *)dynamic_memory;
}

//===-- Allocators --------------------------------------------------------------------------===//

// Every memory space is the heap. Each thread of a kernel may make an allocator, so a handle is
// the traits themselves. Only an allocator with a pool or a fallback allocator is a pointer.
struct allocator {
  size_t alignment, pool_size, used;
  omp_uintptr_t fallback;
  omp_allocator_handle_t fallback_allocator;
};

enum { PACKED = 1 << 16, FALLBACK_SHIFT = 8, LAST_PACKED = 2 * PACKED - 1 };

// Comes just before each block.
struct header {
  void *start;
  size_t size;
  omp_allocator_handle_t allocator;
};

static struct allocator *record_of(omp_allocator_handle_t handle) {
  return handle > LAST_PACKED ? (struct allocator *)handle : NULL;
}

static struct allocator traits_of(omp_allocator_handle_t handle) {
  if (record_of(handle))
    return *record_of(handle);
  if (handle < PACKED)
    return (struct allocator){.alignment = 1, .fallback = omp_atv_null_fb};
  return (struct allocator){.alignment = (size_t)1 << (uint8_t)handle,
                            .fallback = (uint8_t)(handle >> FALLBACK_SHIFT)};
}

omp_allocator_handle_t omp_init_allocator(omp_memspace_handle_t, int count,
                                          omp_alloctrait_t traits[]) {
  struct allocator allocator = {.alignment = 1, .fallback = omp_atv_default_mem_fb};
  for (const omp_alloctrait_t *trait = traits; trait < traits + count; trait++) {
    if (trait->value == omp_atv_default)
      continue;
    if (trait->key == omp_atk_alignment)
      allocator.alignment = trait->value;
    else if (trait->key == omp_atk_pool_size)
      allocator.pool_size = trait->value;
    else if (trait->key == omp_atk_fallback)
      allocator.fallback = trait->value;
    else if (trait->key == omp_atk_fb_data)
      allocator.fallback_allocator = trait->value;
  }
  if (__builtin_popcountll(allocator.alignment) != 1)
    return omp_null_allocator;
  if (!allocator.pool_size && allocator.fallback != omp_atv_allocator_fb)
    return PACKED | (omp_uintptr_t)(uint8_t)allocator.fallback << FALLBACK_SHIFT |
           (omp_uintptr_t)__builtin_ctzll(allocator.alignment);
  struct allocator *record = malloc(sizeof *record);
  if (record)
    *record = allocator;
  return (omp_uintptr_t)record;
}

void omp_destroy_allocator(omp_allocator_handle_t handle) { free(record_of(handle)); }

// Returns whether the allocator's pool, if it has one, holds what is then in use.
static bool count_in_pool(omp_allocator_handle_t handle, size_t change) {
  struct allocator *record = record_of(handle);
  return !record || !record->pool_size ||
         __scoped_atomic_add_fetch(&record->used, change, __ATOMIC_RELAXED,
                                   __MEMORY_SCOPE_DEVICE) <= record->pool_size;
}

static void *try_allocator(omp_allocator_handle_t handle, size_t alignment, size_t size) {
  size_t padded;
  if (__builtin_add_overflow(size, sizeof(struct header) + alignment, &padded))
    return NULL;
  char *start = count_in_pool(handle, size) ? malloc(padded) : NULL;
  if (!start) {
    count_in_pool(handle, -size);
    return NULL;
  }
  char *block = __builtin_align_up(start + sizeof(struct header), alignment);
  ((struct header *)block)[-1] = (struct header){start, size, handle};
  return block;
}

void *omp_aligned_alloc(size_t alignment, size_t size, omp_allocator_handle_t handle) {
  keep_generic();
  if (!size)
    return NULL;
  alignment = alignment > ALIGNMENT ? alignment : ALIGNMENT;
  for (handle = handle ? handle : omp_get_default_allocator();;) {
    struct allocator traits = traits_of(handle);
    alignment = alignment > traits.alignment ? alignment : traits.alignment;
    void *block = try_allocator(handle, alignment, size);
    if (block || traits.fallback == omp_atv_null_fb)
      return block;
    if (traits.fallback == omp_atv_abort_fb)
      REFUSE("an allocator with abort_fb has the memory that is asked of it");
    handle =
        traits.fallback == omp_atv_allocator_fb ? traits.fallback_allocator : omp_default_mem_alloc;
  }
}

void omp_free(void *block, omp_allocator_handle_t) {
  keep_generic();
  if (!block)
    return;
  struct header header = ((struct header *)block)[-1];
  count_in_pool(header.allocator, -header.size);
  free(header.start);
}

void *omp_aligned_calloc(size_t alignment, size_t count, size_t each,
                         omp_allocator_handle_t handle) {
  size_t size;
  void *block = omp_aligned_alloc(
      alignment, __builtin_mul_overflow(count, each, &size) ? SIZE_MAX : size, handle);
  return block ? memset(block, 0, size) : NULL;
}

void *omp_alloc(size_t size, omp_allocator_handle_t handle) {
  return omp_aligned_alloc(1, size, handle);
}

void *omp_calloc(size_t count, size_t each, omp_allocator_handle_t handle) {
  return omp_aligned_calloc(1, count, each, handle);
}

void *omp_realloc(void *old, size_t size, omp_allocator_handle_t handle, omp_allocator_handle_t) {
  if (!old)
    return omp_alloc(size, handle);
  struct header header = ((struct header *)old)[-1];
  void *block = omp_alloc(size, handle ? handle : header.allocator);
  if (block)
    memcpy(block, old, smaller(size, header.size));
  if (block || !size)
    omp_free(old, header.allocator);
  return block;
}

// For the allocate and uses_allocators clauses.
void *__kmpc_aligned_alloc(int32_t, size_t alignment, size_t size, void *handle) {
  void *block = omp_aligned_alloc(alignment, size, (omp_uintptr_t)handle);
  if (size && !block)
    REFUSE("the heap has room for an allocate clause; raise LIBOMPTARGET_HEAP_SIZE");
  return block;
}
void *__kmpc_alloc(int32_t gtid, size_t size, void *handle) {
  return __kmpc_aligned_alloc(gtid, 1, size, handle);
}
void __kmpc_free(int32_t, void *block, void *handle) { omp_free(block, (omp_uintptr_t)handle); }
void *__kmpc_init_allocator(int32_t, void *space, int32_t count, omp_alloctrait_t *traits) {
  return (void *)omp_init_allocator((omp_uintptr_t)space, count, traits);
}
void __kmpc_destroy_allocator(int32_t, void *handle) {
  omp_destroy_allocator((omp_uintptr_t)handle);
}
