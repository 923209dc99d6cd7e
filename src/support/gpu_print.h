// The host's side of printf and assert in GPU kernels. A plugin keeps one printer for each device.
//
// When it loads a program that has GPU_PRINT_VARIABLE, and before the constructors run, it stores
// there the device's address of a buffer: GPU_PRINT_BUFFER_SIZE bytes of coherent host memory,
// which all programs of the device share. It flushes before it reports any work as done or failed.
#pragma once

#include "support/gpu_print_buffer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

#define GPU_PRINT_BUFFER_SIZE (sizeof(struct gpu_print_buffer) + ((size_t)8 << 20))

// Zero is a printer without a buffer.
struct gpu_printer {
  struct gpu_print_buffer *_Atomic buffer;
  uint64_t capacity;    // out of kernels' reach
  pthread_mutex_t lock; // held to change `reported_drops` or the host's words of the buffer
  _Atomic uint64_t reported_drops;
};

// Prepares `memory`, which has `size` bytes and lasts until the last flush. Called at most once.
void gpu_print_attach(struct gpu_printer *printer, void *memory, size_t size);

// Writes out all that kernels have printed so far. Any thread may call it at any time, and it costs
// a few loads when there is nothing new. `has_faulted` says that the device's kernels were stopped,
// so that a record which is unfinished will stay so.
void gpu_print_flush(struct gpu_printer *printer, bool has_faulted);
