// Where operations run: an HSA queue, or ROCr's copy engines. The schedule's lock guards them.
#pragma once

#include "operation.h"

// The most operations in flight on a leased queue, and on any other engine. Each has a signal, and
// a process has 4,096 that can wake a thread. By the figures of CUDA_STREAM_DEPTH, which are an
// H100's and not an AMD GPU's, these are within 3% and 4% of a deep stream.
enum { AMDGPU_LEASED_QUEUE_LOAD = 128, AMDGPU_COMMON_ENGINE_LOAD = 32 };

struct engine {
  struct list link;            // in the schedule, while it can take work
  struct plugin_device *owner; // the GPU, or the sub-device to whose compute units it is confined
  hsa_queue_t *queue;          // NULL until it is needed, and for copies
  enum stream_priority priority;
  // A leased queue has the work of one stream at a time, and runs it in order. Any other engine
  // takes work from all streams, but only such as need not wait.
  bool is_leased;
  struct list in_flight; // operations, oldest first
  unsigned load, capacity;
  struct list starved; // streams that wait for room
  uint64_t written;    // the queue's write index, if the doorbell has yet to be rung for it; else 0
};

ol_result_t engine_create_queue(struct engine *engine,
                                void (*on_error)(hsa_status_t, hsa_queue_t *, void *gpu));
// Stops whatever runs there.
void engine_destroy_queue(struct engine *engine);
// Starts an operation that has its signal and its gates. The GPU may not look at its packets until
// `engine_ring` has rung the doorbell, which does nothing if there are no new ones.
ol_result_t engine_start(struct engine *engine, struct operation *operation);
void engine_ring(struct engine *engine);
// When an operation that has just finished ran, by now_ns().
void engine_read_times(const struct operation *operation, uint64_t *out_start, uint64_t *out_end);
