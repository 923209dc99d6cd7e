// <gpuintrin.h> in the simplest way: a stack for each item, and one item at a time.
#pragma once

#include <stdint.h>

#define __gpu_kernel static
#define __gpu_local

// A library of kernels finds these in the program that loads it.
#pragma GCC visibility push(default)
extern uint32_t dynamic_words[];

uint32_t __gpu_thread_id(int axis);
uint32_t __gpu_block_id(int axis);
uint32_t __gpu_num_threads(int axis);
uint32_t __gpu_num_blocks(int axis);
// Waits for every item that has not ended, at whichever barrier.
void __gpu_sync_threads(void);
_Noreturn void __gpu_exit(void);

uint32_t __gpu_num_lanes(void);
uint32_t __gpu_lane_id(void);
// Waits until each lane of the mask has ended or has called this with the same mask. Returns those
// that called it, and gives their values by lane. The others' are 0.
uint64_t meet_lanes(uint64_t mask, uint64_t value, uint64_t out_values[64]);
#pragma GCC visibility pop

#include "lanes.h"

typedef void reference_kernel(uint32_t *out, const uint32_t *in, uint32_t n);

// Kernels that were compiled into the test list themselves.
void add_reference(const char *name, reference_kernel *kernel);
#define ADD_REFERENCE(name)                                                                        \
  static reference_kernel name;                                                                    \
  __attribute__((constructor)) static void add_##name(void) { add_reference(#name, name); }
