// What a running kernel shows the functions that were not inlined into it. It is private to an
// image, so it may change.
#pragma once

#include "formats/host_image.h"

enum item_status { ITEM_RUNNING, ITEM_EXITED, ITEM_TRAPPED };

struct item_state {
  struct host_position position;
  enum item_status status;
  uint32_t local_count;
  char *stack_top;
  struct item_state *outer;
  // By the number of the variable; empty if the kernel cannot reach it.
  struct local_range {
    char *start;
    uint64_t size;
  } locals[];
};
