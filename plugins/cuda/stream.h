// Streams, and the commands that go on them.
#pragma once

#include "base/wait.h"
#include "device.h"

// CAPTURE_MAX bytes of device memory, through which a WRITE goes to any memory but the GPU's own.
// Freeing them would wait for every stream, so they are kept.
struct write_buffer {
  struct spare spare;
  CUdeviceptr address;
};

// Only `submit` touches `outbox` and `write_buffer` while the stream is in use, and the core makes
// one at a time.
struct plugin_stream {
  struct spare spare;
  struct plugin_device *device, *root;
  CUstream handle;
  enum stream_priority priority;
  bool is_borrowed;
  atomic_bool is_exposed;            // the application has had it, so it is not reused
  char *outbox;                      // CAPTURE_MAX pageable bytes, once something has been written
  struct write_buffer *write_buffer; // once something has been written to managed memory
  _Atomic uint64_t submitted_at;     // by now_ns(); see `cuda_note_submitted`

  // A step is a launch or a wait: the commands behind which there can be printf output. These count
  // the steps submitted, those known to have finished, and those whose output is also written.
  _Atomic uint64_t steps, finished_steps, written_steps;
  pthread_mutex_t ticket_lock; // guards the next two, which are for queries of the whole stream
  struct print_ticket ticket;
  uint64_t ticket_steps;
};

// Call after giving the stream a launch or a wait. The core gives it one at a time, and a query
// that sees the count needs only to see what came before.
static inline void cuda_count_step(struct plugin_stream *stream) {
  atomic_store_explicit(&stream->steps, stream->steps + 1, memory_order_release);
}

// The time only chooses between two ways to sync, so it is relaxed. Behind many launches that
// choice matters less than reading the clock for each.
static inline void cuda_note_submitted(struct plugin_stream *stream) {
  enum { FEW_STEPS = 8 };
  if (stream->steps - stream->finished_steps <= FEW_STEPS)
    atomic_store_explicit(&stream->submitted_at, now_ns(), memory_order_relaxed);
}

ol_result_t cuda_submit(struct plugin_stream *stream, const struct command *command);
