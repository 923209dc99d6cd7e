// Shared virtual memory, as it is without XNACK: a GPU reaches the process's own pages once it has
// been given access to them. The caller holds the engine's lock.
#pragma once

#include "driver/memory.h"

// An ioctl, which returns an errno.
int svm_set_attributes(struct kfd_ioctl_svm_args *request);

// The pages around `address` that `gpu` can reach, or NULL. The next call overwrites the answer.
const struct buffer *svm_find(unsigned gpu, uint64_t address);

// The process has unmapped these addresses, and is using them for something else.
void svm_forget(struct range range);
