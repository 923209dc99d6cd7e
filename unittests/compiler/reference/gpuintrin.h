// <gpuintrin.h> in the simplest way: a thread for each item, and one group at a time.
#pragma once

#include <offload/OffloadAPI.h>
#include <stdint.h>

#define __gpu_kernel static
#define __gpu_local

extern uint32_t dynamic_words[];

uint32_t __gpu_thread_id(int axis);
uint32_t __gpu_block_id(int axis);
uint32_t __gpu_num_threads(int axis);
uint32_t __gpu_num_blocks(int axis);
// Waits for every item that has not ended, at whichever barrier.
void __gpu_sync_threads(void);
_Noreturn void __gpu_exit(void);

typedef void reference_kernel(uint32_t *out, const uint32_t *in, uint32_t n);
void run_with_threads(reference_kernel *kernel, const ol_kernel_launch_size_args_t *shape,
                      uint32_t *out, const uint32_t *in, uint32_t n);

// Kernels that were compiled into the test list themselves.
void add_reference(const char *name, reference_kernel *kernel);
#define ADD_REFERENCE(name)                                                                        \
  static reference_kernel name;                                                                    \
  __attribute__((constructor)) static void add_##name(void) { add_reference(#name, name); }
