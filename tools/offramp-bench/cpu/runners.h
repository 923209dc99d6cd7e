// offramp-bench's side of runner.h: starting runners, and asking them for times.
#pragma once

#include "runner.h"

#include <limits.h>
#include <stdio.h>
#include <sys/types.h>

struct errand {
  const struct workload *workload;
  bool is_on_one_core, is_streamed;
  bool is_checked; // the workload is a small one, and offramp-cc gets --check
};

struct runner {
  pid_t process;
  FILE *requests, *replies;
  struct runner_greeting greeting;
  uint32_t *output;
};

// If this fails, the runner must still be stopped.
bool runner_start(struct runner *runner, struct errand errand, const char *runtime, char *file);
// With no `folder` of kernel files, it compiles the source now, for this CPU, as the peers do.
void start_offramp(struct runner *runner, struct errand errand, const char *folder);
// Returns its status, as `waitpid` gives it.
int runner_stop(const struct runner *runner);
// A `measure`, whose state is the runner.
double runner_measure(void *state, size_t count);

void find_source(char out_path[PATH_MAX], const struct workload *workload);
