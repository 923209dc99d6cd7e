// Arithmetic on sizes, counts and times.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

static inline uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t larger(uint64_t a, uint64_t b) { return a > b ? a : b; }
static inline uint64_t divide_up(uint64_t a, uint64_t b) { return a / b + (a % b != 0); }

// The caller sees to it that `size + unit` does not overflow.
static inline uint64_t round_up(uint64_t size, uint64_t unit) {
  return (size + unit - 1) / unit * unit;
}

// The largest power of two that divides `value`, or 0 for 0.
static inline uint64_t lowest_bit(uint64_t value) { return value & -value; }

// Makes `*number` at least `least`.
static inline void atomic_raise(_Atomic uint64_t *number, uint64_t least) {
  for (uint64_t seen = *number;
       seen < least && !atomic_compare_exchange_weak(number, &seen, least);)
    continue;
}
