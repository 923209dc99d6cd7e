// What the random kernels work on. The generator's list of these arrays is in arrays.py.
#pragma once

#include <stdint.h>

typedef uint8_t u8;
typedef int8_t s8;
typedef uint16_t u16;
typedef int16_t s16;
typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;
typedef int64_t s64;
__extension__ typedef _Float16 f16;
typedef float f32;
typedef double f64;
typedef u8 u8x8 __attribute__((vector_size(8)));
typedef u32 u32x4 __attribute__((vector_size(16)));
typedef u64 u64x2 __attribute__((vector_size(16)));
typedef f32 f32x2 __attribute__((vector_size(8)));
typedef f32 f32x4 __attribute__((vector_size(16)));

enum {
  MAX_ITEMS = 512, // of a launch
  INPUTS = 2048,
  COUNTERS = 8,
  CELL_BYTES = 11,
  FLOAT_LIMIT = 1000, // no float in a variable or in memory is larger
};

// None of these has padding, whose bytes a copy could change.
struct pair {
  f32 x, y;
};
struct triple {
  u32 a, b, c;
};
struct mixed {
  u64 big;
  s32 low : 5, high : 27;
  u16 small;
  u8 byte;
  s8 tiny;
};
struct __attribute__((packed)) record {
  u8 tag;
  f64 wide;
  s16 small;
  f32 real;
  u64 big;
  f16 half;
};

// Each member's name, type and length.
#define MEMORY_ARRAYS(X)                                                                           \
  X(inputs, u32, INPUTS)                                                                           \
  X(results, u32, MAX_ITEMS)                                                                       \
  X(vectors, u32x4, MAX_ITEMS)                                                                     \
  X(bytes, u8, MAX_ITEMS)                                                                          \
  X(shorts, s16, MAX_ITEMS)                                                                        \
  X(words, u32, MAX_ITEMS)                                                                         \
  X(longs, u64, MAX_ITEMS)                                                                         \
  X(halves, f16, MAX_ITEMS)                                                                        \
  X(floats, f32, MAX_ITEMS)                                                                        \
  X(doubles, f64, MAX_ITEMS)                                                                       \
  X(pairs, struct pair, MAX_ITEMS)                                                                 \
  X(triples, struct triple, MAX_ITEMS)                                                             \
  X(mixtures, struct mixed, MAX_ITEMS)                                                             \
  X(records, struct record, MAX_ITEMS)                                                             \
  X(cells, struct cell, MAX_ITEMS)                                                                 \
  X(counts_u8, u8, COUNTERS)                                                                       \
  X(counts_s16, s16, COUNTERS)                                                                     \
  X(counts_s32, s32, COUNTERS)                                                                     \
  X(counts_u64, u64, COUNTERS)                                                                     \
  X(counts_f32, f32, COUNTERS)                                                                     \
  X(counts_f64, f64, COUNTERS)

// Holds any type at any offset.
struct cell {
  u8 bytes[CELL_BYTES];
};

struct memory {
#define DECLARE_ARRAY(name, type, length) type name[length];
  MEMORY_ARRAYS(DECLARE_ARRAY)
};

// `in` is m->inputs or a copy, `p` is m->words, `q` is p + 1, `s` is m->pairs and `f` is m->floats.
// `none` is NULL. `n` is at most the number of items, and `d` is a small number that is not zero.
#define PARAMETERS                                                                                 \
  struct memory *m, const u32 *in, u32 *p, u32 *q, struct pair *s, f32 *f, const u32 *none, u32 n, \
      u32 d, u32 zero
#define ARGUMENTS m, in, p, q, s, f, none, n, d, zero

// The reference's library lists these as `random_cases`, and ends them with a NULL kernel.
struct random_case {
  void (*kernel)(PARAMETERS);
  u32 seed, groups[3], items[3], n, d;
};
