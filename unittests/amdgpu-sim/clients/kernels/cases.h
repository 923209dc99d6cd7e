// What the GPU's and the CPU's builds of the cases share.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum { GROUPS = 4, GROUP_SIZE = 128, ITEMS = GROUPS * GROUP_SIZE };

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef _Float16 f16;
typedef float f32;
typedef double f64;
typedef u8 u8x4 __attribute__((vector_size(4)));
typedef u16 u16x2 __attribute__((vector_size(4)));
typedef i16 i16x2 __attribute__((vector_size(4)));
typedef f16 f16x2 __attribute__((vector_size(4)));
typedef f32 f32x2 __attribute__((vector_size(8)));

// One value, for each type that a case can ask for.
union value {
  u64 u64;
  u8 u8;
  u16 u16;
  u32 u32;
  i8 i8;
  i16 i16;
  i32 i32;
  i64 i64;
  f16 f16;
  f32 f32;
  f64 f64;
  u8x4 u8x4;
  u16x2 u16x2;
  i16x2 i16x2;
  f16x2 f16x2;
  f32x2 f32x2;
};

// A work-item's three operands, as integers and as each floating type.
struct operands {
  union value integer[3], f16[3], f32[3], f64[3];
};

#define OPERANDS_OF(in, type)                                                                      \
  _Generic((type){0},                                                                              \
      f16: (in)->f16,                                                                              \
      f16x2: (in)->f16,                                                                            \
      f32: (in)->f32,                                                                              \
      f32x2: (in)->f32,                                                                            \
      f64: (in)->f64,                                                                              \
      default: (in)->integer)

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static inline u32 collatz_steps(u32 x) {
  u32 steps = 0;
  for (; x > 1; steps++)
    x = x % 2 ? 3 * x + 1 : x / 2;
  return steps;
}

static inline u32 choose(u32 selector, u32 a, u32 b) {
  switch (selector % 8) {
  case 0:
    return a / (b | 1);
  case 1:
    return collatz_steps(a % 64);
  case 2:
  case 5:
    return b;
  default:
    return a ^ selector;
  }
}

// Small enough to stay in registers, which are then indexed.
static inline u32 index_array(u32 a, u32 b, u32 c) {
  u32 array[16];
  for (u32 i = 0; i < 16; i++)
    array[i] = a * i;
  array[b % 16] = c;
  return array[c % 16];
}

static inline i32 index_bytes(u32 a, u32 b, u32 c) {
  i8 bytes[300];
  i16 shorts[100];
  for (u32 i = 0; i < 300; i++)
    shorts[i / 3] = (i16)(b * i), bytes[i] = (i8)(a * i);
  return bytes[b % 300] + shorts[c % 100];
}

static inline u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

static inline u32 call_indirectly(u32 a, u32 b) {
  static u32 (*const functions[])(u32) = {fibonacci, collatz_steps};
  return functions[a % 2](b % 8);
}

// Defines a function for each row of cases.def.
#define DEFINE_CASE(attributes, name, In, Out, result)                                             \
  attributes u64 name(const struct operands *in) {                                                 \
    const union value *values = OPERANDS_OF(in, In);                                               \
    In a = values[0].In, b = values[1].In, c = values[2].In;                                       \
    union value out = {0};                                                                         \
    (void)b, (void)c;                                                                              \
    out.Out = (Out)(result);                                                                       \
    return out.u64;                                                                                \
  }
