// The C library's headers compile as C++ for every device, as do objects with destructors.
// standards.test has the rest of the C++ library.
// RUN: for standard in 17 20 23; do \
// RUN:   %{cc} --arch=host,sm_80,gfx90a -std=c++$standard -Wall -Wextra -Werror %s -o %t || exit 1; \
// RUN: done
// RUN: %{show} %t sm_80 | FileCheck %s
// RUN: %{cc} --arch=sm_80 -std=c++20 -DNDEBUG %s -o %t
// RUN: %{show} %t sm_80 | not grep -i assert
// CHECK-DAG: __offramp_print_buffer
// CHECK-DAG: nvptx$device$fini
#include <assert.h>
#include <cassert>
#include <cfloat>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <float.h>
#include <gpuintrin.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <new>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <type_traits>

static_assert(std::is_same_v<decltype(std::exp(1.0F)), float>);
static_assert(std::is_same_v<decltype(std::exp(1)), double>);
static_assert(std::is_same_v<decltype(std::fma(1.0F, 1, 1.0F)), double>);
static_assert(std::is_same_v<decltype(std::ldexp(1.0F, 1)), float>);
static_assert(std::is_same_v<decltype(std::lround(1.0F)), long>);

struct shape {
  int sides = 3;
  virtual ~shape() { sides = 0; }
};
shape global;

extern "C" __gpu_kernel void check(float *values) {
  assert(std::isfinite(*values));
  std::printf("%" PRId64 " %" PRIx8 " %" PRIuFAST16 "\n", INT64_MAX, std::uint8_t{1},
              UINT_FAST16_MAX);
  *values *= (float)global.sides;
}
