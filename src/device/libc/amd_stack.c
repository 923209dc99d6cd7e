// An item's stack on an AMD GPU, for gpu/amd_stack.c. Frames grow up from the start of the item's
// private memory. Variable-length arrays grow down from its end, below a word that says how far.
#include <stdint.h>

#define INLINE __attribute__((always_inline))
#define PRIVATE __attribute__((address_space(5)))

INLINE static uint32_t last_word(void) {
  enum { PRIVATE_SEGMENT_SIZE = 6 }; // the word of the dispatch packet
  const __attribute__((address_space(4))) uint32_t *packet = __builtin_amdgcn_dispatch_ptr();
  return (packet[PRIVATE_SEGMENT_SIZE] & -4U) - (HAS_ARRAYS ? 4 : 0);
}

// Without flat scratch, the stack's registers count the bytes of the whole wave. The barrier
// keeps the scheduler, which cannot see what is read, from reading ahead of the function's
// prologue.
#define ADDRESS_IN(name)                                                                           \
  ({                                                                                               \
    uint32_t value;                                                                                \
    __builtin_amdgcn_sched_barrier(0);                                                             \
    __asm__ volatile("s_mov_b32 %0, " name : "=s"(value));                                         \
    HAS_FLAT_SCRATCH ? value : value / __builtin_amdgcn_wavefrontsize();                           \
  })
INLINE static uint32_t start_of_frame(void) { return ADDRESS_IN("s33"); }
INLINE static uint32_t end_of_frame(void) { return ADDRESS_IN("s32"); }

INLINE static PRIVATE volatile uint32_t *lowest_array(void) {
  return (PRIVATE volatile uint32_t *)last_word();
}

INLINE PRIVATE void *stack_save(void) { return (PRIVATE void *)*lowest_array(); }
INLINE void stack_restore(PRIVATE void *saved) { *lowest_array() = (uint32_t)saved; }

// Returns 0, though the optimiser cannot tell.
INLINE uint32_t stack_begin(void) {
  *lowest_array() = last_word();
  uint32_t zero;
  __asm__("s_mov_b32 %0, 0" : "=s"(zero));
  return zero;
}

INLINE static void check(uint32_t end) {
  if (end > last_word() || (HAS_ARRAYS && end > *lowest_array()))
    __builtin_trap();
}

INLINE void stack_check(void) { check(end_of_frame()); }
// Before a function calls itself, since the new call saves registers ahead of its own check. So
// does a small function that it calls in turn, such as malloc.
INLINE void stack_check_next(void) {
  enum { SMALL_FRAME = 256 };
  check(2 * end_of_frame() - start_of_frame() + SMALL_FRAME);
}

INLINE PRIVATE void *stack_allocate(uint64_t count, uint64_t each, uint64_t alignment) {
  uint32_t top = *lowest_array(), array = (uint32_t)((top - count * each) & -alignment);
  if ((each && count > top / each) || array < end_of_frame())
    __builtin_trap();
  *lowest_array() = array;
  return (PRIVATE void *)array;
}
