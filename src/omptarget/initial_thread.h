// A target region starts a new initial thread. On the CPU its code calls the host's libomp, which
// knows a thread by its identity. So a caller that is in a team lends the region to a plain thread.
#pragma once

#include <offload/OffloadAPI.h>

struct initial_task {
  ol_result_t (*run)(void *);
  void *argument;
  bool may_set_controls; // it may change ICVs, which must not outlast it
  bool may_have_limit;   // its construct may have a `thread_limit`
};

// Runs the task on `count` threads at once that are in no team, and returns the first failure. The
// caller is one of them if it can be.
ol_result_t initial_threads_run(size_t count, const struct initial_task *task);
