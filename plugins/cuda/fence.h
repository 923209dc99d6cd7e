// Fences, which are CUDA events, and waiting for them. See `plugin_stream_ops` for the operations.
#pragma once

#include "device.h"

struct plugin_fence {
  struct spare spare;
  struct plugin_device *root;
  CUevent event;
  struct clock_base *base; // if it is timed
  enum { FENCE_OURS, FENCE_ADOPTED, FENCE_BORROWED } origin;
  struct plugin_stream *stream; // NULL unless we recorded it
  uint64_t steps;               // of that stream, before it
  struct print_ticket ticket;
};

ol_result_t cuda_fence_record(struct plugin_stream *stream, bool is_timed,
                              struct plugin_fence **out_fence);
void cuda_fence_release(struct plugin_fence *fence);
ol_result_t cuda_fence_query(struct plugin_fence *fence, enum progress *out_progress);
ol_result_t cuda_fence_sync(struct plugin_fence *fence);
ol_result_t cuda_fence_span(struct plugin_fence *before, struct plugin_fence *after,
                            uint64_t *out_start, uint64_t *out_end);
ol_native_handle_t cuda_fence_native(struct plugin_fence *fence);
ol_result_t cuda_fence_create_done(struct plugin_device *device, struct plugin_fence **out_fence);
ol_result_t cuda_fence_import(struct plugin_device *device, ol_native_handle_t native,
                              bool is_owned, struct plugin_fence **out_fence);

// Paces a loop that polls: `for (struct cuda_wait wait = {0}; !done(); cuda_pause(root, &wait))`.
struct cuda_wait {
  uint64_t polls, start, elapsed;
};

void cuda_pause(struct plugin_device *root, struct cuda_wait *wait);

// The result to report when `call` has found that work is done or has failed.
ol_result_t cuda_work_ended(struct plugin_device *root, CUresult status, const char *call);
