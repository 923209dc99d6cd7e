// Pinned memory that carries a command's arguments or data to the GPU.
#pragma once

#include "rocr.h"

#include <pthread.h>
#include <stdatomic.h>

// Parcels are cut from pinned chunks of this size, and larger ones go back to the driver after
// use. On an H100 (no AMD GPU was measured), pinning takes 0.1 ms for 64 KiB, and 1 ms for 2 MiB.
enum { AMDGPU_PARCEL_CHUNK = 128 * KIB };

struct parcel {
  char *bytes; // aligned to a page, or to its size rounded up to a power of two
  struct parcel *next;
  unsigned size_class;
  atomic_uint users; // only a parcel larger than a chunk may have more than one
};

enum { PARCEL_CLASSES = 12 };

// All zero but for the pool is empty.
struct parcel_store {
  hsa_amd_memory_pool_t pool;
  pthread_mutex_t lock; // guards the rest
  struct parcel *spares[PARCEL_CLASSES];
  struct parcel_chunk *chunks;
};

ol_result_t parcel_take(struct parcel_store *store, size_t size, struct parcel **out_parcel);
// `parcel` may be NULL.
void parcel_return(struct parcel_store *store, struct parcel *parcel);
// Every parcel has been returned.
void parcel_store_empty(struct parcel_store *store);
