// A CUDA device, and what the plugin's files share about it.
#pragma once

#include "base/spares.h"
#include "driver.h"
#include "printer.h"

enum { CUDA_ALIGNMENT = 256 }; // of every allocation

// Constant once open, but for the atomics, the spares and what a lock below guards.
struct plugin_device {
  struct plugin_device *root;
  CUdevice handle;
  unsigned architecture; // 90 for sm_90
  unsigned sm_count;
  struct spares streams[PRIORITY_COUNT];

  // Of a root, once it is open.
  CUcontext context;
  int priorities[PRIORITY_COUNT];
  size_t max_pitch, local_memory;
  bool takes_hints; // on managed memory
  atomic_bool has_faulted;
  _Atomic uint64_t peers_enabled; // a bit for each device that we have asked to reach directly
  struct spares fences[2];        // by whether they are timed
  struct spares write_buffers;
  CUstream idle_stream; // never has more than an event on it

  struct sync_word *sync_words; // pinned, or NULL; see sync.h
  _Atomic uint64_t taken_words; // a bit for each

  pthread_mutex_t clock_lock; // guards `clock_base`
  struct clock_base *clock_base;

  pthread_mutex_t fill_lock; // serialises loading the next two
  CUmodule fill_module;
  _Atomic(CUfunction) fill_kernel;

  struct chain_cache *chains; // NULL if launches are not batched
  struct printer printer;

  // Of a sub-device. Its streams are the green context's, and all else is the root's.
  CUgreenCtx green;
  pthread_mutex_t green_lock; // taken to make or end a stream: the driver has no lock for that
  unsigned granule_count;
  CUdevResource granules[];
};

static inline ol_result_t cuda_attribute(const struct plugin_device *device,
                                         CUdevice_attribute attribute, int *out_value) {
  return CU(DeviceGetAttribute, out_value, attribute, device->handle);
}

ol_result_t cuda_query(struct plugin_device *device, ol_device_info_t name, struct answer *answer);
ol_result_t cuda_create_device(size_t index, struct plugin_device **out_device);

// fill.c
// Whether a fill runs as a kernel, ours or the driver's.
bool cuda_fill_is_kernel(const struct command *command);
// The root's context is current for these two. The first does nothing if it is loaded already.
ol_result_t cuda_load_fill_kernel(struct plugin_device *root);
ol_result_t cuda_submit_fill(struct plugin_stream *stream, const struct command *command);

// partition.c
// How many parts a device can have at most, or 0 if the driver has no green contexts.
ol_result_t cuda_count_granules(const struct plugin_device *device, unsigned *out_count);
ol_result_t cuda_partition(struct plugin_device *device,
                           const ol_device_partition_property_t *properties, size_t property_count,
                           struct plugin_device ***out_parts, size_t *out_part_count);
ol_result_t cuda_open_part(struct plugin_device *part);

// limits.c
ol_result_t cuda_set_limit(struct plugin_device *device, ol_device_limit_t limit, size_t value);
ol_result_t cuda_get_limit(struct plugin_device *device, ol_device_limit_t limit,
                           size_t *out_value);

extern const struct plugin_device_ops cuda_device_ops;
extern const struct plugin_memory_ops cuda_memory_ops;
extern const struct plugin_stream_ops cuda_stream_ops;
extern const struct plugin_program_ops cuda_program_ops;
