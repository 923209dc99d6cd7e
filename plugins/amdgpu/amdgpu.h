// The AMDGPU plugin's devices, and what its files offer each other.
#pragma once

#include "formats/amdgpu_metadata.h"
#include "formats/gpu_heap.h"
#include "printer.h"
#include "schedule.h"

enum {
  MAX_GPUS = 64,
  MAX_TARGETS = 4,
  // The scratch memory that a wave of 64 can address, for each of its items.
  MAX_PRIVATE_SEGMENT = 131056,
  // Added to each item's frame if the compiler cannot bound its stack. Every item in flight gets as
  // much, so it is small; olSetDeviceLimit changes it.
  DEFAULT_STACK_SIZE = 16 * KIB,
  // As HIP promises.
  ALLOCATION_ALIGNMENT = 256,
};

// Constant from `start` on, but for what `open` sets and what guards itself.
struct plugin_device {
  struct plugin_device *gpu; // itself, unless it is a sub-device
  uint32_t first_unit, compute_units;
  struct queue_set queues;

  // A sub-device has none of the rest.
  hsa_agent_t agent;
  uint32_t node;    // the kernel driver's number for it, which outlasts ROCr's handles
  hsa_agent_t host; // the nearest CPU
  struct amdgpu_target targets[MAX_TARGETS]; // its own, and any generic ones that ROCr lists
  size_t target_count;
  hsa_amd_memory_pool_t device_pool, host_pool;
  bool has_own_memory;
  size_t local_memory;
  hsa_agent_t peers[MAX_GPUS]; // the GPUs that can reach its memory, itself included
  uint32_t peer_count;

  bool is_open; // changed under amdgpu_system.lock
  _Atomic uint32_t stack_size;
  struct printer printer;
  size_t heap_size;     // guarded, as `heap` is, by the lock in limits.c
  struct gpu_heap heap; // zero until a program needs it
  struct plugin_program *own_program;
  struct plugin_kernel *copy_kernel, *fill_kernel;
  struct parcel_store parcels;
  struct schedule schedule;
};

// Constant from `start` to `stop`.
extern struct amdgpu_system {
  pthread_mutex_t lock; // taken to change the list, which ROCr's event thread reads
  struct plugin_device *gpus[MAX_GPUS];
  hsa_agent_t agents[MAX_GPUS];
  uint32_t gpu_count;
  bool has_svm;
} amdgpu_system;

struct plugin_kernel {
  struct plugin_device *device;
  const struct kernel_metadata *metadata;
  uint64_t descriptor;
};

extern const struct plugin_device_ops amdgpu_device_ops;
extern const struct plugin_memory_ops amdgpu_memory_ops;
extern const struct plugin_stream_ops amdgpu_stream_ops;
extern const struct plugin_program_ops amdgpu_program_ops;

// agents.c
ol_result_t amdgpu_find_gpus(void);
void amdgpu_forget_gpus(void);
// The way from an agent to a pool.
struct link {
  bool exists;
  hsa_amd_memory_pool_link_info_t first_hop;
};
hsa_status_t amdgpu_find_link(hsa_agent_t agent, hsa_amd_memory_pool_t pool, struct link *out_link);

// info.c
ol_result_t amdgpu_query(struct plugin_device *device, ol_device_info_t name,
                         struct answer *answer);
ol_result_t amdgpu_read_limits(const struct plugin_device *device,
                               struct device_limits *out_limits);
// Sub-devices have a multiple of this many compute units.
uint32_t amdgpu_partition_step(const struct plugin_device *gpu);

// limits.c
ol_result_t amdgpu_set_limit(struct plugin_device *device, ol_device_limit_t limit, size_t value);
ol_result_t amdgpu_get_limit(struct plugin_device *device, ol_device_limit_t limit,
                             size_t *out_value);
// The heap of the GPU's kernels. The first call makes it, with `clear` to zero device memory.
ol_result_t amdgpu_heap(struct plugin_device *device,
                        ol_result_t (*clear)(struct plugin_device *device, void *address,
                                             size_t size),
                        struct gpu_heap *out_heap);
void amdgpu_free_heap(struct plugin_device *device);

// memory.c
// Host memory that every GPU can reach.
ol_result_t amdgpu_allocate_shared(hsa_amd_memory_pool_t pool, size_t size, void **out_address);
bool amdgpu_can_reach(const struct plugin_device *device, struct region region);
// Whether the driver can move this MANAGED memory about.
bool amdgpu_can_migrate(const void *address);
ol_result_t amdgpu_advise(struct plugin_device *device, const struct transfer *advice);

// launch.c and transfer.c. These turn a command into operations, at the end of `plan`. The caller
// discards the plan after a failure.
ol_result_t amdgpu_plan_launch(const struct launch *launch, const void *arguments, size_t size,
                               struct list *plan);
ol_result_t amdgpu_plan_transfer(struct plugin_stream *stream, const struct command *command,
                                 struct list *plan);

// launch.c
// The vector registers of one SIMD, for waves of 64, and how many a wave gets at a time.
struct register_file {
  uint32_t registers, granule;
};
struct register_file amdgpu_register_file(const struct plugin_device *device);
ol_result_t amdgpu_best_group_items(struct plugin_kernel *kernel, size_t dynamic_local_memory,
                                    size_t *out_items);
ol_result_t amdgpu_resident_groups(struct plugin_device *device, struct plugin_kernel *kernel,
                                   uint32_t group_items, size_t dynamic_local_memory,
                                   uint32_t *out_count);

// own_kernels.c
ol_result_t amdgpu_load_own_kernels(struct plugin_device *device);
