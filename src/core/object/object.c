#include "core/object/object.h"

#include "base/thread.h"
#include "plugin.h"

#include <stdlib.h>
#include <string.h>

// A slot's state:  generation:32 | kind:4 | valid:1 | permanent:1 | references:26
// A handle:        generation:32 | kind:4 | index:28
enum { KIND_SHIFT = 28, GENERATION_SHIFT = 32, CHUNK_SLOTS = 256, MAX_CHUNKS = 1 << 16 };
#define VALID ((uint64_t)1 << 27)
#define PERMANENT ((uint64_t)1 << 26)
#define REFERENCES (PERMANENT - 1)
#define INDEX (((uint64_t)1 << KIND_SHIFT) - 1)
#define IDENTITY (~INDEX)

// Slots have a cache line each: every call writes the state of its queue.
struct slot {
  alignas(CACHE_LINE) _Atomic uint64_t state;
  struct object *object;  // written only while the slot has no references
  struct slot *next_free; // guarded by its shard's lock
  uint32_t index, shard;
};

// Chunks are never freed, so that generations go on counting across olShutDown.
static _Atomic(struct slot *) chunks[MAX_CHUNKS];
static atomic_uint chunk_count;
static struct shard {
  alignas(CACHE_LINE) pthread_mutex_t lock;
  struct slot *free;
} shards[SHARD_COUNT];

// Threads that launch one kernel on their own queues would still share its count: eight of them
// took twice as long. So a reference to a symbol is parked by its thread's shard in place of
// being dropped, and the next call takes it from there. Only a valid handle has parked references.
enum { PARKING_PLACES = CACHE_LINE / sizeof(void *) };
static struct {
  alignas(CACHE_LINE) _Atomic(struct slot *) places[PARKING_PLACES];
} parking[SHARD_COUNT];

static const struct {
  const char *name;
  ol_errc_t invalid;
} kinds[] = OBJECT_KINDS;

// Caller holds shard->lock.
static ol_result_t add_chunk(struct shard *shard) {
  struct slot *chunk = aligned_alloc(CACHE_LINE, CHUNK_SLOTS * sizeof *chunk);
  if (!chunk)
    return out_of_memory();
  unsigned number = chunk_count;
  while (number < MAX_CHUNKS && !atomic_compare_exchange_weak(&chunk_count, &number, number + 1))
    continue;
  if (number == MAX_CHUNKS) {
    free(chunk);
    return fail(OL_ERRC_OUT_OF_RESOURCES, "all %d handles are in use", MAX_CHUNKS * CHUNK_SLOTS);
  }
  for (uint32_t i = 0; i < CHUNK_SLOTS; i++) {
    chunk[i] = (struct slot){.state = (uint64_t)1 << GENERATION_SHIFT,
                             .next_free = i + 1 < CHUNK_SLOTS ? &chunk[i + 1] : NULL,
                             .index = number * CHUNK_SLOTS + i,
                             .shard = (uint32_t)(shard - shards)};
  }
  shard->free = chunk;
  chunks[number] = chunk;
  return OL_SUCCESS;
}

ol_result_t object_create(const struct object_class *class, size_t size, void *out_object) {
  struct object *object = calloc(1, size);
  if (!object)
    return out_of_memory();

  struct shard *shard = &shards[thread_shard()];
  pthread_mutex_lock(&shard->lock);
  ol_result_t result = shard->free ? OL_SUCCESS : add_chunk(shard);
  struct slot *slot = shard->free;
  if (slot)
    shard->free = slot->next_free;
  pthread_mutex_unlock(&shard->lock);
  if (!slot) {
    free(object);
    return result;
  }

  uint64_t identity = slot->state | (uint64_t)class->kind << KIND_SHIFT;
  *object = (struct object){
      .class = class, .slot = slot, .handle = (void *)(identity | slot->index), .users = 1};
  slot->object = object;
  slot->state = identity | 1;
  memcpy(out_object, (void *)&object, sizeof(void *));
  return OL_SUCCESS;
}

static void destroy(struct object *object) {
  struct slot *slot = object->slot;
  object->class->destroy(object);

  uint32_t generation = (uint32_t)(slot->state >> GENERATION_SHIFT) + 1;
  slot->state = (uint64_t)generation << GENERATION_SHIFT;
  slot->object = NULL;
  if (!generation) // it would repeat old handles, so it is never used again
    return;
  struct shard *shard = &shards[slot->shard];
  pthread_mutex_lock(&shard->lock);
  slot->next_free = shard->free;
  shard->free = slot;
  pthread_mutex_unlock(&shard->lock);
}

static void drop_reference(struct slot *slot) {
  if ((slot->state-- & REFERENCES) == 1)
    destroy(slot->object);
}

static _Atomic(struct slot *) *parking_place(unsigned shard, const struct slot *slot) {
  return &parking[shard].places[slot->index % PARKING_PLACES];
}

// Takes over a parked reference. It is to the slot's present object, which may be a later one than
// the caller had in mind.
static bool unpark(unsigned shard, struct slot *slot) {
  _Atomic(struct slot *) *place = parking_place(shard, slot);
  return *place == slot && atomic_compare_exchange_strong(place, &slot, NULL);
}

__attribute__((noinline)) static void park(struct slot *slot) {
  unsigned shard = thread_shard();
  struct slot *displaced = atomic_exchange(parking_place(shard, slot), slot);
  // Park and look again: either this sees the handle end, or object_close sees the reference.
  if (!(slot->state & VALID) && unpark(shard, slot))
    drop_reference(slot);
  if (displaced)
    drop_reference(displaced);
}

void *object_publish(void *object) {
  struct object *header = object;
  void *handle = header->handle;
  header->slot->state |= VALID | (header->is_permanent ? PERMANENT : 0);
  return handle;
}

void *object_publish_permanent(void *object) {
  ((struct object *)object)->is_permanent = true;
  return object_publish(object);
}

bool object_close(void *object) {
  struct object *header = object;
  if (!(atomic_fetch_and(&header->slot->state, ~VALID) & VALID))
    return false;
  // None of these is the last: the handle's own reference goes below.
  for (unsigned shard = 0; header->class->kind == OBJECT_SYMBOL && shard < SHARD_COUNT; shard++) {
    if (unpark(shard, header->slot))
      drop_reference(header->slot);
  }
  if (header->class->close)
    header->class->close(object);
  object_release(object);
  return true;
}

void object_dispose(void *object) { destroy(object); }

ol_result_t object_refuse(const void *handle, enum object_kind kind, const char *name) {
  if (!handle)
    return fail(OL_ERRC_INVALID_NULL_HANDLE, "%s is NULL", name);
  // The handle's value stays out of the text, or each stale handle would make a new error.
  bool is_right_kind = ((uintptr_t)handle >> KIND_SHIFT & 0xf) == kind;
  return fail(kinds[kind].invalid, "%s is not a live %s: %s", name, kinds[kind].name,
              is_right_kind ? "it was destroyed, or was never made by this runtime"
                            : "it is another kind of handle, or no handle at all");
}

static bool is_handle_of(uint64_t state, uint64_t handle) {
  return (state & (IDENTITY | VALID)) == ((handle & IDENTITY) | VALID);
}

static struct object *take_counted(struct slot *slot, uint64_t handle) {
  for (uint64_t state = slot->state; is_handle_of(state, handle);) {
    if (state & PERMANENT || atomic_compare_exchange_weak(&slot->state, &state, state + 1))
      return slot->object;
  }
  return NULL;
}

// Not inlined, so that other kinds pay for none of its registers.
__attribute__((noinline)) static struct object *take_parked(struct slot *slot, uint64_t handle) {
  if (!unpark(thread_shard(), slot))
    return take_counted(slot, handle);
  if (is_handle_of(slot->state, handle))
    return slot->object;
  drop_reference(slot);
  return NULL;
}

void *object_take(const void *handle, enum object_kind kind) {
  uint64_t bits = (uintptr_t)handle, index = bits & INDEX;
  struct slot *chunk = index / CHUNK_SLOTS < MAX_CHUNKS ? chunks[index / CHUNK_SLOTS] : NULL;
  if (!chunk || (bits >> KIND_SHIFT & 0xf) != kind)
    return NULL;
  struct slot *slot = &chunk[index % CHUNK_SLOTS];
  return kind == OBJECT_SYMBOL ? take_parked(slot, bits) : take_counted(slot, bits);
}

void *object_retain(void *object) {
  struct object *header = object;
  if (!header->is_permanent)
    header->slot->state++;
  return object;
}

bool object_try_retain(void *object) {
  struct slot *slot = ((struct object *)object)->slot;
  uint64_t state = slot->state;
  while ((state & REFERENCES) && !atomic_compare_exchange_weak(&slot->state, &state, state + 1))
    continue;
  return state & REFERENCES;
}

void object_release(void *object) {
  struct object *header = object;
  if (!header || header->is_permanent)
    return;
  if (header->class->kind == OBJECT_SYMBOL)
    park(header->slot);
  else
    drop_reference(header->slot);
}

bool object_release_unless_last(void *object) {
  struct slot *slot = ((struct object *)object)->slot;
  uint64_t state = slot->state;
  while ((state & REFERENCES) > 1 && !atomic_compare_exchange_weak(&slot->state, &state, state - 1))
    continue;
  return (state & REFERENCES) > 1;
}

ol_result_t objects_acquire(const void *const *handles, size_t count, enum object_kind kind,
                            const char *name, void *out_objects) {
  void **objects = (void **)calloc(count ? count : 1, sizeof *objects);
  if (!objects)
    return out_of_memory();
  for (size_t i = 0; i < count; i++) {
    ol_result_t result = object_acquire(handles[i], kind, name, (void *)&objects[i]);
    if (result) {
      objects_release(objects, i);
      return result;
    }
  }
  memcpy(out_objects, (void *)&objects, sizeof objects);
  return OL_SUCCESS;
}

void objects_release(void **objects, size_t count) {
  for (size_t i = 0; i < count; i++)
    object_release(objects[i]);
  free((void *)objects);
}

static ol_result_t already_ended(const struct object *object) {
  enum object_kind kind = object->class->kind;
  return fail(kinds[kind].invalid, "the %s was destroyed already", kinds[kind].name);
}

ol_result_t object_destroy_handle(void *object) {
  return object_close(object) ? OL_SUCCESS : already_ended(object);
}

// Returns the count before the change, which is not made if that is 0.
static unsigned change_users(struct object *object, int change) {
  unsigned users = object->users;
  while (users && !atomic_compare_exchange_weak(&object->users, &users, users + (unsigned)change))
    continue;
  return users;
}

ol_result_t object_add_user(void *object) {
  return change_users(object, 1) ? OL_SUCCESS : already_ended(object);
}

ol_result_t object_drop_user(void *object, bool *out_was_last) {
  unsigned before = change_users(object, -1);
  *out_was_last = before == 1;
  return before ? OL_SUCCESS : already_ended(object);
}

// Counts the handles of a kind that are not permanent, and perhaps ends them.
static size_t sweep(enum object_kind kind, bool closes) {
  size_t count = 0;
  for (unsigned number = 0; number < chunk_count; number++) {
    struct slot *chunk = chunks[number];
    for (size_t i = 0; chunk && i < CHUNK_SLOTS; i++) {
      uint64_t state = chunk[i].state;
      if ((state & (VALID | PERMANENT)) != VALID || (state >> KIND_SHIFT & 0xf) != kind)
        continue;
      count++;
      if (closes)
        object_close(chunk[i].object);
    }
  }
  return count;
}

size_t objects_count(enum object_kind kind) { return sweep(kind, false); }
void objects_close_all(enum object_kind kind) { sweep(kind, true); }
