// The host's end of the ring through which printf and assert leave a GPU.
#pragma once

#include "formats/gpu_print_buffer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

// Zero is a reader without a buffer.
struct gpu_print_reader {
  struct gpu_print_buffer *_Atomic buffer;
  uint64_t capacity;    // out of kernels' reach
  pthread_mutex_t lock; // held to change the next two or the host's words of the buffer
  _Atomic uint64_t reported_drops, last_end;
};

// Prepares `memory`, which has `size` bytes and lasts until the last flush.
void gpu_print_attach(struct gpu_print_reader *reader, void *memory, size_t size);

// False if a flush would have nothing to do.
static inline bool gpu_print_is_pending(const struct gpu_print_reader *reader) {
  const struct gpu_print_buffer *buffer = reader->buffer;
  return buffer && (__atomic_load_n(&buffer->positioned, __ATOMIC_ACQUIRE) !=
                        __atomic_load_n(&buffer->released, __ATOMIC_ACQUIRE) ||
                    __atomic_load_n(&buffer->dropped, __ATOMIC_ACQUIRE) != reader->reported_drops);
}

// Whether a record has been started since the last flush.
static inline bool gpu_print_has_grown(const struct gpu_print_reader *reader) {
  const struct gpu_print_buffer *buffer = reader->buffer;
  return buffer && __atomic_load_n(&buffer->positioned, __ATOMIC_ACQUIRE) != reader->last_end;
}

// Writes out every record that is whole. Any thread may call it at any time. It waits for the
// standard streams, but never for a kernel.
void gpu_print_flush(struct gpu_print_reader *reader);
