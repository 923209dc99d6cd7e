// What the tests of generated code share with their kernels.
#pragma once

#include <stdint.h>

__extension__ typedef _Float16 half_float;
__extension__ typedef __int128 huge_integer;

// The bits of floating-point results, stored in pieces that are narrower than a register.
struct narrow_stores {
  double copied;
  struct __attribute__((packed)) {
    char tag;
    double wide;
    float single;
    half_float half;
  } packed;
  uint32_t word_of_wide;
  uint16_t half_of_wide, half_of_single;
  uint8_t byte_of_wide, byte_of_single, byte_of_half;
};

// Types whose alignment in C is not the one that a back end would give them.
struct __attribute__((packed)) packed_word {
  int32_t value;
};
struct __attribute__((packed)) packed_pair {
  double first, second;
};
struct __attribute__((aligned(64))) cache_line {
  int32_t first, second;
};
typedef int64_t __attribute__((aligned(4))) loose_integer;
typedef int32_t __attribute__((aligned(16))) strict_integer;
struct pair {
  int64_t first, second;
};
typedef struct pair __attribute__((aligned(32))) strict_pair;
typedef struct pair __attribute__((aligned(2))) loose_pair;
typedef struct {
  int32_t value;
} strict_word __attribute__((aligned(8)));

enum { ODD_ARGUMENT_VALUES = 14 };
