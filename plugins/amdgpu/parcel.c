#include "amdgpu.h"

#include <stdlib.h>

// So that the arguments of two launches never share a cache line.
enum { AMDGPU_PARCEL_MIN = CACHE_LINE };

_Static_assert(AMDGPU_PARCEL_MIN << (PARCEL_CLASSES - 1) == AMDGPU_PARCEL_CHUNK,
               "the last class is a chunk");

// One allocation of the driver's, cut into parcels of one size.
struct parcel_chunk {
  struct parcel_chunk *next;
  struct parcel parcels[];
};

static ol_result_t make_chunk(struct parcel_store *store, unsigned size_class, size_t size,
                              size_t count, struct parcel_chunk **out_chunk) {
  struct parcel_chunk *chunk = malloc(sizeof *chunk + count * sizeof(struct parcel));
  if (!chunk)
    return out_of_memory();
  char *bytes;
  ol_result_t result = amdgpu_allocate_shared(store->pool, size * count, (void **)&bytes);
  if (result) {
    free(chunk);
    return result;
  }
  for (size_t i = 0; i < count; i++) {
    struct parcel *next = i + 1 < count ? &chunk->parcels[i + 1] : NULL;
    chunk->parcels[i] = (struct parcel){bytes + i * size, next, size_class, 1};
  }
  *out_chunk = chunk;
  return OL_SUCCESS;
}

static void free_chunk(struct parcel_chunk *chunk) {
  rocr.amd_memory_pool_free(chunk->parcels[0].bytes);
  free(chunk);
}

// Caller holds store->lock.
static ol_result_t restock(struct parcel_store *store, unsigned size_class) {
  size_t size = (size_t)AMDGPU_PARCEL_MIN << size_class;
  struct parcel_chunk *chunk;
  TRY(make_chunk(store, size_class, size, AMDGPU_PARCEL_CHUNK / size, &chunk));
  chunk->next = store->chunks;
  store->chunks = chunk;
  store->spares[size_class] = chunk->parcels;
  return OL_SUCCESS;
}

ol_result_t parcel_take(struct parcel_store *store, size_t size, struct parcel **out_parcel) {
  if (size > AMDGPU_PARCEL_CHUNK) {
    struct parcel_chunk *chunk;
    TRY(make_chunk(store, PARCEL_CLASSES, size, 1, &chunk));
    *out_parcel = chunk->parcels;
    return OL_SUCCESS;
  }
  unsigned size_class = 0;
  while ((size_t)AMDGPU_PARCEL_MIN << size_class < size)
    size_class++;
  pthread_mutex_lock(&store->lock);
  ol_result_t result = store->spares[size_class] ? OL_SUCCESS : restock(store, size_class);
  if (!result) {
    *out_parcel = store->spares[size_class];
    store->spares[size_class] = (*out_parcel)->next;
  }
  pthread_mutex_unlock(&store->lock);
  return result;
}

void parcel_return(struct parcel_store *store, struct parcel *parcel) {
  if (!parcel)
    return;
  if (parcel->size_class == PARCEL_CLASSES) {
    if (--parcel->users == 0)
      free_chunk(CONTAINER_OF(parcel, struct parcel_chunk, parcels));
    return;
  }
  pthread_mutex_lock(&store->lock);
  parcel->next = store->spares[parcel->size_class];
  store->spares[parcel->size_class] = parcel;
  pthread_mutex_unlock(&store->lock);
}

void parcel_store_empty(struct parcel_store *store) {
  for (struct parcel_chunk *chunk; (chunk = store->chunks);) {
    store->chunks = chunk->next;
    free_chunk(chunk);
  }
  *store = (struct parcel_store){.pool = store->pool};
}
