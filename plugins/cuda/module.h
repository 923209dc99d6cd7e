// Loading CUDA modules and launching their kernels, for users' programs and for our fill kernel.
#pragma once

#include "device.h"
#include "formats/cuda_image.h"

// A kernel is often launched with a few sizes of group in turn, as for the levels of a reduction.
enum { ACCEPTED_SHAPES = 4 };

struct plugin_kernel {
  struct plugin_kernel *next; // of its program
  struct plugin_device *device;
  CUfunction function;
  _Atomic uint64_t best_items, resident_groups; // the driver's last answers; see program.c
  // These are for chain.c.
  _Atomic uint64_t accepted_shapes[ACCEPTED_SHAPES]; // of its latest plain launches, or 0
  atomic_uint accepted_count;
  atomic_bool avoids_graphs;
  bool is_unloading; // guarded by the cache's lock
};

// What the driver may refuse a kernel for, as one number that is not 0. A side of a group is at
// most 1,024, and its depth 64.
static inline uint64_t cuda_shape_of(const struct command *command) {
  const struct launch *launch = &command->launch;
  ol_dimensions_t items = launch->group_size;
  return items.x | items.y << 11 | items.z << 22 | (uint64_t)launch->dynamic_local_memory << 29 |
         (uint64_t)command->data_size << 49;
}

static inline bool cuda_has_accepted(const struct plugin_kernel *kernel, uint64_t shape) {
  for (size_t i = 0; i < ACCEPTED_SHAPES; i++) {
    if (kernel->accepted_shapes[i] == shape)
      return true;
  }
  return false;
}

static inline size_t cuda_max_argument_size(const struct plugin_device *device) {
  return device->architecture >= 70 && cuda.version >= 12010 ? 32764 : 4096;
}

ol_result_t cuda_choose_code(const struct plugin_device *device, const void *image, size_t size,
                             struct cuda_choice *out_choice);
// Loads a checked image into the current context. An error has the compiler's log in it.
ol_result_t cuda_load_module(const void *image, CUmodule *out_module);
// The root's context is current for this.
ol_result_t cuda_launch(struct plugin_stream *stream, CUfunction function,
                        const struct launch *shape, const void *arguments, size_t size);
