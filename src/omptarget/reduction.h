// The memory through which the teams of a kernel reduce, with our device runtime. A launch leaves
// it ready for the next, so each kernel keeps a spare and mostly nothing has to be uploaded.
#pragma once

#include "omptarget/device.h"

struct reduction {
  char *block, *slots; // the slots are the kernel's first argument
  uint64_t teams, size;
};

typedef struct reduction *_Atomic spare_reduction;

// For one launch on `queue`.
struct reduction *reduction_take(spare_reduction *spare, const struct device *device,
                                 ol_queue_handle_t queue, uint64_t teams, size_t slot_size);
// Once that launch has ended.
void reduction_give_back(spare_reduction *spare, struct reduction *reduction);
// Takes NULL too.
void reduction_free(struct reduction *reduction);
