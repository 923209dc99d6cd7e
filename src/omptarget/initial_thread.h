// A target region starts a new initial thread. On the CPU its code calls the host's libomp, which
// knows a thread by its identity. So a caller that is in a team lends the region to a plain thread.
#pragma once

#include <offload/OffloadAPI.h>

// Returns the result of `run`, called on a thread that is in no team: the caller's, if it is one.
ol_result_t initial_thread_run(ol_result_t (*run)(void *), void *argument);
