// For kernels that run_kernels.c launches.
#pragma once

#include <assert.h>
#include <gpuintrin.h>

#ifdef __cplusplus
#define KERNEL(name) extern "C" __gpu_kernel void name(unsigned *data, unsigned *more, int is_wrong)
#else
#define KERNEL(name) __gpu_kernel void name(unsigned *data, unsigned *more, int is_wrong)
#endif

enum { ITEMS = 64, WORDS = 128 };

#define ITEM __gpu_thread_id_x()
#define GROUP __gpu_block_id_x()
#define ID (GROUP * ITEMS + ITEM)
#define ALL_LANES (~(uint64_t)0)
#define BARRIER_UNLESS(is_missing) ((is_missing) ? (void)0 : __gpu_sync_threads())
