// What offramp-cc's warps/ and the code that it calls agree on.
#pragma once

#include <stdint.h>

// Where a lane is: at a barrier, __syncwarp, a vote, a shuffle or its end.
enum turn_kind { TURN_BARRIER, TURN_WAIT, TURN_VOTE, TURN_READ, TURN_END };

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
