// Waiting for all that a stream has been given.
//
// While the stream is busy, the quickest way is to have it write a word of pinned memory, and to
// watch that word. On an H100 an event is seen 0.7 us later.
#pragma once

#include "device.h"

// The root's context is current for these two. Without words, a sync uses an event.
void cuda_sync_words_open(struct plugin_device *root);
void cuda_sync_words_close(struct plugin_device *root);

// See `plugin_stream_ops`.
ol_result_t cuda_stream_sync(struct plugin_stream *stream);
