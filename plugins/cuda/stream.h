// Streams, and the commands that go on them.
#pragma once

#include "device.h"

// CAPTURE_MAX bytes of device memory. Freeing them would wait for every stream, so they are kept.
struct relay {
  struct spare spare;
  CUdeviceptr address;
};

// Only `submit` touches the last two while the stream is in use, and the core makes one at a time.
struct plugin_stream {
  struct spare spare;
  struct plugin_device *device, *root;
  CUstream handle;
  enum stream_priority priority;
  bool is_borrowed;
  atomic_bool is_exposed; // the application has had it, so it is not reused
  char *outbox;           // CAPTURE_MAX pageable bytes, once something has been written
  struct relay *relay;    // once something has been written to managed memory
};

ol_result_t cuda_submit(struct plugin_stream *stream, const struct command *command);

// The root's context is current for this.
ol_result_t cuda_launch(struct plugin_stream *stream, CUfunction function,
                        const struct launch *shape, const void *arguments, size_t size);

void cuda_drop_spare_streams(struct plugin_device *device);
