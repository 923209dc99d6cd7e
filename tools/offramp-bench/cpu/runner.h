// A runner is a process that times one kernel on one runtime. The runtimes cannot share one: each
// sizes its threads once, by the affinity that it finds, and brings an LLVM and an hwloc of its
// own.
//
// Usage: RUNNER WORKLOAD one|all streamed|synced FILE [small]
// It writes a struct runner_greeting, and the output of one launch. Then for each size_t that it
// reads, it launches that often, and writes the seconds for each as a double.
#pragma once

#include "workloads.h"

#include <err.h>

struct runner_greeting {
  char runtime[64];
};

// Its exit status if the runtime has no CPU device.
enum { RUNNER_HAS_NO_DEVICE = 77 };

struct job {
  const struct workload *workload;
  bool is_on_one_core, is_small;
  const char *file; // followed by a NUL
  size_t file_size;
  uint32_t groups[2];
  uint32_t *arrays[MAX_ARRAYS];
  size_t array_count, number_count;
};

// Each runner defines these. The working folder is the file's.
void runtime_open(const struct job *job, struct runner_greeting *out_greeting);
void runtime_launch(void);
void runtime_sync(void);
