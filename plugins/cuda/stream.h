// Streams, and the commands that go on them.
#pragma once

#include "device.h"

// CAPTURE_MAX bytes of device memory. Freeing them would wait for every stream, so they are kept.
struct relay {
  struct spare spare;
  CUdeviceptr address;
};

// Only `submit` touches `outbox` and `relay` while the stream is in use, and the core makes one at
// a time.
struct plugin_stream {
  struct spare spare;
  struct plugin_device *device, *root;
  CUstream handle;
  enum stream_priority priority;
  bool is_borrowed;
  atomic_bool is_exposed; // the application has had it, so it is not reused
  char *outbox;           // CAPTURE_MAX pageable bytes, once something has been written
  struct relay *relay;    // once something has been written to managed memory

  // Its launches and waits, which are what output can come from: how many it has been given, and
  // how many are known to have finished and had their output written.
  _Atomic uint64_t steps, written_steps;
  pthread_mutex_t ticket_lock; // guards the next two, which are for queries of the whole stream
  struct print_ticket ticket;
  uint64_t ticket_steps;
};

// Call after giving the stream a launch or a wait. The core gives it one at a time, and a query
// that sees the count needs only to see what came before.
static inline void cuda_count_step(struct plugin_stream *stream) {
  atomic_store_explicit(&stream->steps, stream->steps + 1, memory_order_release);
}

ol_result_t cuda_submit(struct plugin_stream *stream, const struct command *command);

// The root's context is current for this.
ol_result_t cuda_launch(struct plugin_stream *stream, CUfunction function,
                        const struct launch *shape, const void *arguments, size_t size);

void cuda_drop_spare_streams(struct plugin_device *device);
