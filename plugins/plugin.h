// What a backend gives the core: four constant tables over its driver.
//
// The core owns all policy: ordering, lifetime, pools, staging, callbacks and validation. So a
// plugin may take every argument as checked, and every object as alive for as long as the device
// uses it. Any operation may be called from any thread, and must leave that thread's driver state
// as it was. An operation marked optional may be NULL.
#pragma once

#include "base/answer.h"
#include "base/macros.h"
#include "formats/container.h"

enum {
  // How long to wait for a thread that is unloading a program: 13 us if it has no destructors.
  UNLOAD_PATIENCE_SECONDS = 2,
  // The largest WRITE. The CUDA driver copies a pageable source of this size to its command buffer.
  CAPTURE_MAX = 64 * KIB,
  // Host threads share copies and fills in such units. Copies of 256 KiB and of 4 MiB,
  // 64 KiB: 15 and 66 us, 256 KiB: 9 and 69 us, 1 MiB: 9 and 129 us.
  HOST_MEMORY_UNIT = 256 * KIB,
  // The most commands in a batch. On an H100 a kernel in a chain of 8: 1.22 us, 16: 1.15 us, 32:
  // 1.12 us, 64: 1.10 us. With more, a full cache of CUDA's chains would outgrow the driver's room.
  BATCH_COMMANDS = 40,
  // Where it can, the core makes batches of a multiple of this, so that few lengths occur.
  BATCH_STEP = 8,
  // A command with more data than this goes alone. It keeps a queue's batch at 21 KiB.
  BATCH_DATA_BYTES = 2 * KIB,
};

// Each plugin completes these types for itself.
struct plugin_device;
struct plugin_stream; // commands that run in order
struct plugin_fence;  // a point in a stream
struct plugin_program;
struct plugin_kernel;

//===-- Devices -----------------------------------------------------------------------------===//

// What the core checks calls against.
struct device_limits {
  ol_dimensions_t group_size;
  ol_dimensions_t group_count;
  uint64_t items_per_side; // group size x group count, along one side
  uint32_t group_items;
  size_t local_memory;
  // The rest is by ol_alloc_type_t.
  size_t allocation_size[OL_ALLOC_TYPE_LAST];
  size_t page_size[OL_ALLOC_TYPE_LAST]; // the driver's unit of allocation
  size_t alignment;                     // what users expect of any allocation
};

// An index for tables of device queries, with no gap between LLVM's enumerators and ours.
#define DEVICE_INFO_SLOT(name)                                                                     \
  ((name) < OL_DEVICE_INFO_LAST ? (name)                                                           \
                                : (name) - OL_DEVICE_INFO_ARCHITECTURE + OL_DEVICE_INFO_LAST)

struct plugin_device_ops {
  // Prepares a device for its first use, which is where a driver context is made. It is tried again
  // after a failure. Only `query`, `partition`, `native` and `rank` are called on a device that is
  // not open. A sub-device is opened after its parent.
  ol_result_t (*open)(struct plugin_device *device, struct device_limits *out_limits);
  // Ends a device, open or not, after all its streams, programs and sub-devices.
  void (*destroy)(struct plugin_device *device);
  // OL_ERRC_UNSUPPORTED if the property has no meaning here, which is true of none of LLVM 22.1's.
  // What is the same on every backend is never asked; see the table in
  // src/core/device/device_info.c.
  ol_result_t (*query)(struct plugin_device *device, ol_device_info_t name, struct answer *answer);
  // Optional. Makes every part of a split, not open, in an array that the core frees. The same
  // request gives the same parts. This should be cheap: the core destroys those that it does not
  // need. The request agrees with the device's answers about partitions and compute units, and
  // names a domain other than NEXT_PARTITIONABLE. OL_ERRC_INVALID_SIZE if the sizes cannot be had.
  ol_result_t (*partition)(struct plugin_device *device,
                           const ol_device_partition_property_t *properties, size_t property_count,
                           struct plugin_device ***out_parts, size_t *out_part_count);
  // Optional. Asked only of root devices.
  ol_native_handle_t (*native)(struct plugin_device *device);
  // Optional.
  ol_result_t (*native_context)(struct plugin_device *device, void **out_context);
};

//===-- Memory ------------------------------------------------------------------------------===//

// Memory belongs to root devices. HOST memory is reached by every device of the platform.
struct allocation_request {
  ol_alloc_type_t type;
  size_t size;
  size_t alignment; // a wish: the core asks again with padding if it is not met
  bool write_combined;
};

struct plugin_memory_ops {
  // OL_ERRC_OUT_OF_RESOURCES makes the core empty its caches and try again.
  ol_result_t (*allocate)(struct plugin_device *device, const struct allocation_request *request,
                          void **out_address);
  void (*free)(struct plugin_device *device, ol_alloc_type_t type, void *address);
  // Optional. Pins host memory for every device of the platform, which know it as `out_alias`.
  ol_result_t (*pin)(struct plugin_device *device, void *address, size_t size, void **out_alias);
  void (*unpin)(struct plugin_device *device, void *address);
  // Optional. Whether `address`, which the core did not allocate, is in the device's own memory.
  bool (*is_device_memory)(struct plugin_device *device, const void *address);
  // Optional. Whether the application has had the driver pin or manage `address`.
  bool (*is_pinned_or_managed)(const void *address);

  // Optional, all three or none. The plugin's *cache* is DEVICE memory that it holds only for
  // speed. The most that it may hold now.
  size_t (*cached_bytes)(struct plugin_device *device);
  // These two may wait for running kernels, as `free` and the next `allocate` may. The second takes
  // back what it can of what the first gave up, and is quick if that is nothing.
  void (*empty_cache)(struct plugin_device *device);
  void (*restore_cache)(struct plugin_device *device);
};

//===-- Commands ----------------------------------------------------------------------------===//

enum command_kind {
  COMMAND_LAUNCH,   // `data` is the arguments, without tail padding
  COMMAND_COPY,     // between memory of this platform, pinned memory included
  COMMAND_WRITE,    // `data`, of at most CAPTURE_MAX bytes, goes to `target`, in one row
  COMMAND_FILL,     // `data` is the pattern; the width is a multiple of it
  COMMAND_PREFETCH, // of MANAGED memory; `flags` is ol_usm_migration_flags_t
  COMMAND_ADVISE,   // on MANAGED memory; `flags` is ol_usm_advice_flags_t
};

// One side of a memory command.
struct region {
  char *address;
  size_t pitch;
  struct plugin_device *owner; // the open root device whose memory it is; NULL for host memory
};

struct launch {
  struct plugin_kernel *kernel;
  ol_dimensions_t group_count, group_size;
  uint32_t dynamic_local_memory;
  bool is_cooperative; // its groups must all run at once, and `resident_groups` says that they can
};

// `height` rows of `width` bytes. Neither is 0.
struct transfer {
  struct region target, source;
  size_t width, height;
  uint32_t flags;
};

struct command {
  enum command_kind kind;
  bool is_awaited;   // the submitting thread will sync the stream next
  uint64_t position; // the core's number for it, which `failed_position` gives back
  // Valid only during `submit`, and not aligned.
  const void *data;
  size_t data_size;
  union {
    struct launch launch;
    struct transfer transfer;
  };
};

//===-- Streams -----------------------------------------------------------------------------===//

enum stream_priority { PRIORITY_HIGH, PRIORITY_NORMAL, PRIORITY_LOW, PRIORITY_COUNT };

struct stream_options {
  enum stream_priority priority;
  bool is_timed; // commands will be timed; on any stream, a timed fence can be its own span
  // To wrap a stream that the application made.
  bool is_imported, is_owned;
  ol_native_handle_t native;
};

// Which commands a device wants to be given together, as a batch.
enum batching {
  BATCHING_NONE,
  // Those that the core has in hand at once: a graph's, and those that were deferred.
  BATCHING_AT_HAND,
  // Also those that the application enqueues in quick succession, once there are very many. The
  // core holds them back for some microseconds, and a thread spins meanwhile.
  BATCHING_LONG_BURSTS,
  // The same from a burst's start, so a batch must save much. Even a lone launch is given as a
  // batch.
  BATCHING_BURSTS,
};

enum progress { PROGRESS_PENDING, PROGRESS_RUNNING, PROGRESS_DONE };

// An error from a query or a sync means that the work has failed and is over. A sync spins briefly
// and then sleeps. On one stream the core makes one `submit`, `record`, `wait_for`, `recover` or
// `run_native` at a time, but may query and sync from any number of threads meanwhile. Work is done
// only once what it printed is written out. A query waits for neither, so it may be made under a
// lock.
struct plugin_stream_ops {
  // How many launches a stream takes before `submit` might block. The core counts other work
  // in launches too, and defers what does not fit. 0 if there is no limit.
  unsigned depth;
  // Whether a COPY of one row may come from ordinary memory that is not pinned, which `submit`
  // reads before it returns. Only a dry stream is given one, so `submit` may wait for it.
  bool uploads_pageable;

  ol_result_t (*create)(struct plugin_device *device, const struct stream_options *options,
                        struct plugin_stream **out_stream);
  // Its work is done and its fences are released.
  void (*destroy)(struct plugin_stream *stream);
  // Never waits for earlier work. The command proceeds with no further call.
  ol_result_t (*submit)(struct plugin_stream *stream, const struct command *command);
  // Asked once, just after `open`.
  enum batching (*open_batches)(struct plugin_device *device);
  // Whether a command may go in a batch. It may then be put off, so a refusal should be unlikely.
  // It is a launch that is not cooperative, or a COPY, WRITE or FILL within the device's own DEVICE
  // and HOST allocations. In a batch it must wait for nothing that it would not wait for alone.
  bool (*can_batch)(const struct plugin_stream *stream, const struct command *command);
  // As `submit`, for 1 to BATCH_COMMANDS such commands, of which the first is a launch. An error
  // gives how many were taken before it.
  ol_result_t (*submit_batch)(struct plugin_stream *stream, const struct command *commands,
                              size_t count, size_t *out_taken);
  // These two are about all that was submitted before the call.
  ol_result_t (*query)(struct plugin_stream *stream, bool *out_done);
  ol_result_t (*sync)(struct plugin_stream *stream);
  // Optional. Writes out the output for which queries of the device have said that finished work is
  // pending. Returns whether asking again can tell more.
  bool (*await_output)(struct plugin_device *device);
  // Optional. After a command has failed, a stream skips all later ones. This ends those that it
  // has, as failed, and makes it run new ones again if the device can go on.
  void (*recover)(struct plugin_stream *stream);
  // Optional. The position of the command that failed, or 0 if none has since `recover`.
  uint64_t (*failed_position)(struct plugin_stream *stream);

  ol_result_t (*record)(struct plugin_stream *stream, bool is_timed,
                        struct plugin_fence **out_fence);
  // The fence may still be pending, and a stream may still be waiting for it.
  void (*fence_release)(struct plugin_fence *fence);
  // RUNNING is about the command before the fence, and may be skipped.
  ol_result_t (*fence_query)(struct plugin_fence *fence, enum progress *out_progress);
  ol_result_t (*fence_sync)(struct plugin_fence *fence);
  // Optional: without it the core polls. Has `notify` called when the fence is done, perhaps at
  // once. It is asked once per fence. `notify` only hands off, so the plugin may hold its locks.
  void (*fence_notify)(struct plugin_fence *fence, void (*notify)(void *), void *argument);
  // When the work between two finished, timed fences of a stream began and ended, by now_ns(). They
  // may be one fence.
  ol_result_t (*fence_span)(struct plugin_fence *before, struct plugin_fence *after,
                            uint64_t *out_start, uint64_t *out_end);
  // Optional: without it the core defers the stream's later work. Makes later commands wait
  // for a fence of the same root device, in a way that holds up no other stream.
  ol_result_t (*wait_for)(struct plugin_stream *stream, struct plugin_fence *fence);

  // Optional, as a pair.
  ol_native_handle_t (*native)(struct plugin_stream *stream);
  ol_result_t (*run_native)(struct plugin_stream *stream, ol_native_command_cb_t callback,
                            void *user_data);
  // Optional, all three or none.
  ol_native_handle_t (*fence_native)(struct plugin_fence *fence);
  ol_result_t (*fence_create_done)(struct plugin_device *device, struct plugin_fence **out_fence);
  ol_result_t (*fence_import)(struct plugin_device *device, ol_native_handle_t native,
                              bool is_owned, struct plugin_fence **out_fence);
};

//===-- Programs ----------------------------------------------------------------------------===//

struct symbol_info {
  // Of a variable.
  void *address;
  size_t size;
  // Of a kernel, which lasts as long as its program.
  struct plugin_kernel *kernel;
  size_t argument_size;      // up to the end of the last parameter
  size_t max_argument_size;  // more than that only if the parameters are not known
  size_t argument_alignment; // no parameter has a greater one; 0 if that is not known
  size_t local_memory;
  uint32_t group_items;
  uint32_t lanes;
  ol_dimensions_t required_group_size; // all 0 if it runs with any
};

struct plugin_program_ops {
  // How well an image suits the device, higher being better, or an OL_ERRC_INVALID_BINARY whose
  // text says why it does not. Nothing about the image has been checked.
  ol_result_t (*rank)(struct plugin_device *device, const struct image *image, unsigned *out_rank);
  // Loads an image that has a rank, and runs its constructors. Its bytes are now aligned, are
  // followed by a NUL, and last until `unload`. The device is a root; its sub-devices run the
  // program too.
  ol_result_t (*load)(struct plugin_device *device, const struct image *image,
                      struct plugin_program **out_program);
  // Runs the destructors. No work of the program is pending.
  void (*unload)(struct plugin_program *program);
  // OL_ERRC_NOT_FOUND if there is none. Asked once for each symbol, one at a time for a program.
  ol_result_t (*find)(struct plugin_program *program, const char *name, ol_symbol_kind_t kind,
                      struct symbol_info *out_info);
  // Names each of the user's symbols of a kind, until `visit` returns false. `visit` calls `find`.
  ol_result_t (*list)(struct plugin_program *program, ol_symbol_kind_t kind,
                      bool (*visit)(const char *name, void *), void *argument);
  ol_result_t (*best_group_items)(struct plugin_kernel *kernel, size_t dynamic_local_memory,
                                  size_t *out_items);
  // How many such groups an open device, or sub-device, can run at once. OL_ERRC_UNSUPPORTED if it
  // has no cooperative launch.
  ol_result_t (*resident_groups)(struct plugin_device *device, struct plugin_kernel *kernel,
                                 uint32_t group_items, size_t dynamic_local_memory,
                                 uint32_t *out_count);
  // Optional, in place of reading the image. False past the last parameter, or if it is not known.
  bool (*locate_parameter)(struct plugin_kernel *kernel, size_t index, size_t *out_offset,
                           size_t *out_size);
  // Optional, as a pair. Of an open root device; OL_ERRC_UNSUPPORTED for a limit that it lacks.
  ol_result_t (*set_limit)(struct plugin_device *device, ol_device_limit_t limit, size_t value);
  ol_result_t (*get_limit)(struct plugin_device *device, ol_device_limit_t limit,
                           size_t *out_value);
};

//===-- The plugin --------------------------------------------------------------------------===//

struct plugin {
  const char *name, *vendor;
  ol_platform_backend_t backend;
  // Whether `free`, `unpin` and `unload` wait for running kernels. The core then calls them when
  // the streams are dry. Such a driver must give memory the same alias whenever it is pinned.
  bool release_waits;

  // Opens the driver. An error says why there are no devices and what to do about it, and leaves
  // nothing to stop.
  ol_result_t (*start)(size_t *out_device_count);
  // Makes one of the root devices.
  ol_result_t (*create_device)(size_t index, struct plugin_device **out_device);
  // Optional. Every device has been destroyed. `start` may be called again.
  void (*stop)(void);

  const struct plugin_device_ops *device;
  const struct plugin_memory_ops *memory;
  const struct plugin_stream_ops *stream;
  const struct plugin_program_ops *program;
};

extern const struct plugin cuda_plugin, amdgpu_plugin, host_plugin;

struct host_import {
  const char *name;
  uintptr_t address;
};

// What the checking mode does for the host plugin. It is constant while the runtime is up.
extern struct host_checks {
  // NULL while the mode is off. Calls `run`, which runs a kernel, and turns a fault into an error.
  ol_result_t (*guard)(const char *name, bool is_plain, ol_result_t (*run)(const void *),
                       const void *argument);
  // For the kernels of `offramp-cc --check`, always: what their images import, up to a NULL name,
  // and what runs a whole launch, given the kernel's entry.
  const struct host_import *imports;
  ol_result_t (*run)(const char *name, const void *entry, const struct command *launch);
} host_checks;

// The plugins of this build, the host's last, and then NULL.
extern const struct plugin *const plugins[];
