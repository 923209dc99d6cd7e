// The floating-point mode of a program's code. It is the default one, as on a GPU, whatever the
// thread that runs the code has chosen; and what the code sets or raises does not reach the thread.
#pragma once

#include <stdint.h>
#include <xmmintrin.h>

// Round to nearest, keep subnormals, and trap on nothing.
enum { DEFAULT_SSE_MODE = 0x1f80, DEFAULT_X87_MODE = 0x37f };

struct fp_mode {
  uint32_t sse;
  uint16_t x87;
};

static inline uint16_t x87_mode_get(void) {
  uint16_t mode;
  __asm__ volatile("fnstcw %0" : "=m"(mode));
  return mode;
}

// A raised flag would trap as soon as a mode unmasked it.
static inline void x87_mode_set(uint16_t mode) { __asm__ volatile("fnclex; fldcw %0" ::"m"(mode)); }

// Returns the thread's own mode.
static inline struct fp_mode fp_mode_enter(void) {
  struct fp_mode own = {_mm_getcsr(), x87_mode_get()};
  if ((own.sse & ~_MM_EXCEPT_MASK) != DEFAULT_SSE_MODE)
    _mm_setcsr(DEFAULT_SSE_MODE);
  if (own.x87 != DEFAULT_X87_MODE)
    x87_mode_set(DEFAULT_X87_MODE);
  return own;
}

// Writing the SSE register with what it holds is quicker than reading it.
static inline void fp_mode_leave(struct fp_mode own) {
  _mm_setcsr(own.sse);
  if (x87_mode_get() != own.x87)
    x87_mode_set(own.x87);
}
