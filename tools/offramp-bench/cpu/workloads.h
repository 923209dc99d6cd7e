// The kernels of the CPU rows, with their grids and inputs. Each is kernels/NAME.c.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_ARRAYS = 5, MAX_NUMBERS = 4 };

struct array {
  uint32_t words; // 0 after the last array
  // Gives a word of an input, from its index, a random word and `limit`.
  uint32_t (*fill)(uint32_t index, uint32_t random, uint32_t limit);
  uint32_t limit;
};

// How two runtimes' outputs may differ.
enum tolerance {
  EXACT,
  ROUNDED, // they are floats, and compilers fuse and approximate as they choose
  // Floats or integers that were chosen by comparing floats. A few can be anything.
  ROUNDED_CHOICES,
  INTEGER_CHOICES,
};

struct workload {
  const char *name;
  uint32_t grid[2], group[2]; // in items; the grid is rounded up to whole groups
  enum tolerance tolerance;
  // The kernel's parameters. The first is its only output, and starts as zeros.
  struct array arrays[MAX_ARRAYS];
  uint32_t numbers[MAX_NUMBERS]; // 0 after the last
};

// The first is the launch rows', which adds 1 to its output.
extern const struct workload workloads[];
extern const size_t workload_count;
// Some of the same kernels, on inputs that an interpreter gets through.
extern const struct workload small_workloads[];
extern const size_t small_workload_count;

bool outputs_agree(const struct workload *workload, const uint32_t *one, const uint32_t *other);
