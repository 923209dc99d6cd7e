// What offramp-cc's warps/ and the code that it calls agree on.
#pragma once

#include <stdint.h>

// Where a lane is.
enum turn_kind {
  TURN_BARRIER,
  TURN_WAIT, // CUDA's __syncwarp
  TURN_VOTE,
  TURN_READ,
  TURN_PAUSE,  // OpenMP: in a loop that waits for another thread
  TURN_GATHER, // OpenMP: just before a shuffle, which stays in the copy
  TURN_END
};

// How OpenMP's runtime marks its code. The assembly is only a comment.
// On AMD a kernel that has the first takes turns, and the mark's operand then becomes true.
#define MARK_OF_WAIT "// waits for a thread"
#define MARK_OF_LANES_IN_STEP "; needs its lanes in step"
#define WAIT_FOR_THREAD "__offramp_omp_wait_for_thread" // a function that has the first
// A sleep of this length is a pause in a kernel that takes turns for another reason.
enum { PAUSE_LENGTH = 1 };

// The start of a lane's frame. `value` is the call's operand, and then its result.
struct turn {
  uint32_t stop, kind, mask, value, source;
};

// For the message of a failure.
struct turn_places {
  const char *rule, *function;
  struct {
    const char *file;
    uint64_t line;
  } of_stop[];
};
