// The call of the API that a thread is in. The entry layer keeps it, and any layer may read it.
#pragma once

#include "base/api_types.h"

#include <offload/OffloadAPI.h>
#include <stdatomic.h>

struct call {
  const struct api_function *function;
  const ol_code_location_t *location;
  struct call *outer;  // a call further up this thread's stack, which called user code
  atomic_uint *inside; // where this call is counted, if it is
  uint64_t start;      // if it is for the timeline
  bool is_traced, is_checked;
  bool is_watched;        // by any of the three
  bool had_device_memory; // if it is checked; see check/protection.h
};

extern _Thread_local struct call *current_call; // NULL outside any
