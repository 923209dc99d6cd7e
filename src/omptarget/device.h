// OpenMP's devices: which of the runtime's get a number, and which one a construct means.
#pragma once

#include "base/list.h"
#include "omptarget/range_index.h"
#include "omptarget/report.h"
#include "omptarget/vector.h"

#include <pthread.h>
#include <stdatomic.h>

// A further copy of the pointer through which code reaches a `link` variable. Each image has one.
struct mirror {
  uintptr_t host;
  char *address;
};

// A device lasts for ever.
struct device {
  ol_device_handle_t handle;
  ol_platform_backend_t backend;
  char *name, *uid;
  bool reaches_host_memory;
  // Written under the lock of the numbering, before the device is published.
  int number;           // or -1
  const char *left_out; // why it has none

  atomic_bool has_allocated; // for a routine, which loads no image

  // Set when a tool hears of it.
  atomic_bool is_met;
  struct trace *trace;
  struct device *next_met;

  pthread_mutex_t load_lock;  // held while images are loaded
  atomic_uint loaded_version; // the `libraries_version` that `modules` reflects
  struct list modules;        // guarded by libraries_lock
  // Of a GPU. Set under load_lock, before its first image is loaded.
  uint32_t lanes, compute_units;

  // Of the CPU: its images' omp_get_device_num, once made; and its indirect functions.
  atomic_uintptr_t number_routine;
  pthread_rwlock_t indirect_lock; // no other is taken under it
  struct indirect_entry *indirect;
  atomic_size_t indirect_count; // may be read without the lock

  pthread_mutex_t lock;   // guards the rest, and every mapping
  pthread_cond_t settled; // a construct gave up the mappings that it owned
  struct range_index mappings;
  struct range_map kernels;
  uint64_t pass;     // counts the steps of constructs
  unsigned owners;   // constructs that own mappings
  bool is_contended; // a construct has had to wait for another
  VECTOR(ol_queue_handle_t, 8) idle_queues;
  VECTOR(struct mirror, 1) mirrors;
  VECTOR(struct range, 1) read_only; // the host's segments, as of this `libraries_version`:
  unsigned read_only_version;
  void *checked_updates; // a tsearch tree of the directives whose source has been read
};

// What tags ordinary host memory in a copy. Set by `devices_open`.
extern ol_device_handle_t host_handle;

static inline bool device_is_cpu(const struct device *device) {
  return device->backend == OL_PLATFORM_BACKEND_HOST;
}

// Like `must`. A GPU's fault ends whichever call comes next, so each of them names the device.
static inline void must_on(const struct device *device, ol_result_t result,
                           const struct location *location, const char *action) {
  if (result)
    FATAL(location, "cannot %s on device %d (%s): %s", action, device->number, device->name,
          result->Details);
}

// A set of backends has this bit for each.
enum {
  NVIDIA_GPUS = 1 << OL_PLATFORM_BACKEND_CUDA,
  AMD_GPUS = 1 << OL_PLATFORM_BACKEND_AMDGPU,
  ALL_GPUS = NVIDIA_GPUS | AMD_GPUS,
};

// Starts the runtime once, unless offloading is disabled, and opens the drivers of these GPUs.
void devices_open(unsigned gpus);
// Makes the context of an NVIDIA GPU now, if there is just one and the library has an image for it.
struct library;
void devices_wake_only_gpu(const struct library *library);

// Numbers are given when first asked for, and a device keeps its own. So the count, which is also
// the number of the initial device, grows only if a library with a new kind of image is loaded.
int device_count(void);
// `number` is below a count that `device_count` has returned.
struct device *device_at(int number);

// The device of a construct, or NULL for the initial device. Ends the program if there is none.
struct device *device_of_construct(const struct location *location, int64_t number);
// Likewise for a routine, which returns false instead, after a warning.
bool device_of_routine(const char *routine, int number, struct device **out_device);

static inline ol_device_handle_t device_handle(const struct device *device) {
  return device ? device->handle : host_handle;
}

// Ends the program if the query fails.
void device_query(ol_device_handle_t handle, ol_device_info_t name, size_t size, void *out_value);

// Calls `visit` for every device that has a number. Opens nothing.
void devices_visit(void (*visit)(struct device *, void *), void *argument);

// A queue that nobody else uses until it is given back, idle. Caller holds device->lock.
ol_queue_handle_t device_take_queue(struct device *device);
void device_return_queue(struct device *device, ol_queue_handle_t queue);
