// Launching through CUDA graphs, which costs a fraction of cuLaunchKernel.
//
// A *chain* is a graph of one or more kernels in a row. Each GPU keeps those for the sequences that
// it has seen often, and gives their nodes new arguments and grids before each launch. A small
// copy or fill that would be a kernel anyway becomes a launch of our own, since a graph is quick
// only while all its nodes are kernels. Commands that have no chain go the plain way. Three traits
// of the driver, all seen on an H100, shape the cache:
//
// - It has room for so many graphs, and making more room waits for every running kernel and blocks
//   every other thread's launches. So all of the cache's places are filled with placeholders as
//   the GPU is opened, and a new chain replaces one that is not running. The room of destroyed
//   graphs stays taken, until an allocation finds no other.
// - Changing a node's kernel costs six times what new arguments do, so a chain's kernels stay.
// - Launches of one graph run one after another, so a chain serves one stream at a time.
#pragma once

#include "device.h"

// See `plugin_stream_ops` for these three.
enum batching cuda_open_batches(struct plugin_device *device);
bool cuda_can_batch(const struct plugin_stream *stream, const struct command *command);
ol_result_t cuda_submit_batch(struct plugin_stream *stream, const struct command *commands,
                              size_t count, size_t *out_taken);

// See `plugin_memory_ops` for these three.
size_t cuda_chains_bytes(struct plugin_device *root);
void cuda_chains_empty(struct plugin_device *root);
void cuda_chains_restore(struct plugin_device *root);

// The root's context is current for these. Each does nothing if it has no cache.
void cuda_chains_forget_stream(struct plugin_stream *stream);
// `kernels` is a program's list. None of them is pending.
void cuda_chains_forget_kernels(struct plugin_device *root, struct plugin_kernel *kernels);
// Launches none of its present chains again.
void cuda_chains_retire(struct plugin_device *root);
void cuda_chains_close(struct plugin_device *root);
