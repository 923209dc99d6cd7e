// What the OpenMP library shares with the device runtime in a GPU's image: ours, or LLVM's.
#pragma once

#include <stdint.h>

enum kernel_mode {
  MODE_BARE = 0,
  MODE_GENERIC = 1,
  MODE_SPMD = 2,
  MODE_GENERIC_MADE_SPMD = 3,
  MODE_SPMD_WITHOUT_LOOP = 6,
};

// The start of `KERNEL_kernel_environment`, which the compiler writes.
struct kernel_environment {
  uint8_t has_state_machine, may_nest, mode;
  int32_t min_threads, max_threads, min_teams, max_teams;
  int32_t reduction_size, reduction_length; // clang 23 has no length: a slot for each team
};
enum { KERNEL_ENVIRONMENT_SIZE_OF_CLANG_23 = 40 };

// offramp-cc makes a parallel region with more arguments take them as one array.
enum { MAX_REGION_ARGUMENTS = 64 };

// Our runtime's stacks of shared variables, in local memory. A team's threads divide them, and
// what does not fit goes on the heap. A kernel that shares no variable so has none.
enum { SHARED_STACKS_SIZE = 4096 };

// offramp-cc lets a loop that reduces across teams on NVIDIA have this many threads in a team.
enum { MOST_REDUCING_THREADS = 512 };

// The library fills in a variable of one of these names, which also tells whose runtime it is.
#define OWN_DEVICE_ENVIRONMENT "__offramp_device_environment"
#define LLVM_DEVICE_ENVIRONMENT "__omp_rtl_device_environment"

// From a function's address on the host to that on the device.
struct indirect_call {
  uintptr_t from, to;
};

struct device_environment {
  uint32_t debug_kind, device_count, device_number, dynamic_memory;
  uint64_t clock_frequency;
  struct indirect_call *indirect_calls; // sorted
  uint64_t indirect_call_count, hardware_parallelism;
  uint32_t default_teams, default_threads; // only in ours; 0 if the user has set none
};

// With LLVM's runtime, the first parameter of a kernel that reduces across teams points to this.
struct launch_environment {
  uint32_t counters[2];
  void *reduction_buffer;
};

// With ours it points to a slot for each team. Below the first slot lie 32-bit counters, one for
// each node of a tree over the teams. They start as zero and each launch leaves them so.
enum { REDUCTION_FAN_IN = 32 }; // for each thread that combines a node's children

static inline uint64_t reduction_counter_count(uint64_t teams) {
  enum { MOST_LEVELS = 7 }; // each may have a node that is not full
  return teams / (REDUCTION_FAN_IN - 1) + MOST_LEVELS;
}
