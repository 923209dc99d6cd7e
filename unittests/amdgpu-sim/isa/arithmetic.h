// Small functions for the expressions in scalar.def and vector.def.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

// The C type in which an expression sees each `enum type`.
typedef uint32_t type_NONE, type_U16, type_U32, type_BIT;
typedef int32_t type_I16, type_I32;
typedef uint64_t type_U64;
typedef int64_t type_I64;
typedef float type_F16, type_F32;
typedef double type_F64;

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MEDIAN(a, b, c) MAX(MIN(a, b), MIN(MAX(a, b), c))

#define REINTERPRET(from, to, value)                                                               \
  ((union {                                                                                        \
    from source;                                                                                   \
    to result;                                                                                     \
  }){value})                                                                                       \
      .result

static inline float half_of(uint32_t bits) { return REINTERPRET(uint16_t, _Float16, bits); }
static inline uint32_t half_bits(float x) { return REINTERPRET(_Float16, uint16_t, (_Float16)x); }
static inline float float_of(uint32_t bits) { return REINTERPRET(uint32_t, float, bits); }
static inline uint32_t float_bits(float x) { return REINTERPRET(float, uint32_t, x); }
static inline double double_of(uint64_t bits) { return REINTERPRET(uint64_t, double, bits); }
static inline uint64_t double_bits(double x) { return REINTERPRET(double, uint64_t, x); }

static inline uint64_t ones(unsigned count) {
  return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

static inline int64_t sign_extend(uint64_t x, unsigned width) {
  return !width ? 0 : width < 64 ? (int64_t)(x << (64 - width)) >> (64 - width) : (int64_t)x;
}

static inline uint64_t reverse_bits(uint64_t x) {
  x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
  x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
  return __builtin_bswap64((x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f));
}

// These two give -1 if no bit is set.
static inline int lowest_one(uint64_t x) { return x ? __builtin_ctzll(x) : -1; }
static inline int leading_zeros(uint64_t x, int width) {
  return x ? __builtin_clzll(x) - (64 - width) : -1;
}

static inline int leading_signs(int64_t x, int width) {
  return leading_zeros(x < 0 ? ~x : x, width);
}
