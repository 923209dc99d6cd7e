// Finds missing fences and barrier bits. Simulated memory has no caches, so this keeps track of
// the bytes that real ones could be hiding, and stops the run when somebody relies on those.
#pragma once

#include "base/list.h"
#include "gpu/byte_set.h"
#include "gpu/engine.h"

#include <hsa/hsa.h>

// What one running kernel has touched.
struct footprint {
  struct list node;
  const struct queue *queue;
  uint64_t index; // Of its packet.
  hsa_fence_scope_t release;
  struct byte_set written; // Kept only if `release` is not of system scope.
  // What kernels of the same queue touched while this one was running too.
  struct byte_set read_by_others, written_by_others;
};

// A packet starts with its acquire fence, and ends with its release fence.
void coherence_acquire(unsigned gpu, hsa_fence_scope_t scope);
void coherence_release(unsigned gpu, hsa_fence_scope_t scope);

// The host may now believe that it sees what `gpu` wrote. Its reads cannot be watched, so host
// memory that was not released is garbled until the GPU next starts a packet.
void coherence_show_host(unsigned gpu);

void coherence_begin(struct footprint *kernel);
void coherence_end(struct footprint *kernel);

// Whether any access of this kernel could matter. It stays true or false for a whole turn.
bool coherence_watches(const struct footprint *kernel);

// For accesses that are neither atomic nor volatile.
void coherence_read(struct footprint *kernel, struct range range, bool coarse);
void coherence_write(struct footprint *kernel, struct range range, bool coarse);

// For the fences among a kernel's instructions.
void coherence_kernel_acquires(struct footprint *kernel, hsa_fence_scope_t scope);
void coherence_kernel_releases(struct footprint *kernel);

// A copy engine reads or writes coarse-grained memory.
void coherence_copy(const struct queue *queue, struct range range, bool writes);

void coherence_host_wrote(unsigned gpu, struct range range);
void coherence_forget(struct range range);
