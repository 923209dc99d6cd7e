// Every header that the manual lists compiles for both vendors, as do objects with destructors.
// RUN: %{cc} --arch=sm_80,gfx90a -std=c++20 -Wall -Wextra -Werror %s -o %t
// RUN: %{show} %t sm_80 | FileCheck %s
// RUN: %{cc} --arch=sm_80 -std=c++20 -DNDEBUG %s -o %t
// RUN: %{show} %t sm_80 | not grep -i assert
// CHECK-DAG: __offramp_print_buffer
// CHECK-DAG: nvptx$device$fini
#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cfloat>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <concepts>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <gpuintrin.h>
#include <initializer_list>
#include <limits>
#include <new>
#include <numbers>
#include <numeric>
#include <optional>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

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
  std::printf("%" PRId64 " %" PRIx8 "\n", INT64_MAX, std::uint8_t{1});
  std::span<float, 4> all(values, 4);
  *values = std::accumulate(all.begin(), all.end(), std::numbers::pi_v<float>) * global.sides;
}
