// The header of everything that has a handle, and the table that makes handles safe to misuse.
//
// A handle is a slot's index and generation. The slot outlives its objects and holds their counts
// of references, so checking a handle and taking a reference are one atomic step.
#pragma once

#include "api_declarations.h"

#include <stdatomic.h>
#include <string.h>

struct object_class {
  enum object_kind kind;
  // Optional. The handle has just ended: drop whatever keeps the object alive in a cycle.
  void (*close)(void *object);
  // The last reference is gone. This frees the object.
  void (*destroy)(void *object);
};

struct object {
  const struct object_class *class;
  struct slot *slot;
  void *handle;      // stays as it is after it ends
  atomic_uint users; // the application's references, for kinds that it can retain
  bool is_permanent; // not counted, so that threads need not share a cache line
};

// Every `object` below points to a struct that starts with a `struct object`.

// Allocates `size` zeroed bytes with one reference, which is the caller's until `object_publish`.
ol_result_t object_create(const struct object_class *class, size_t size, void *out_object);
// Makes the handle valid, and hands it the caller's reference.
void *object_publish(void *object);
// The same, for an object that lasts until `object_dispose`.
void *object_publish_permanent(void *object);
// Ends the handle and drops its reference. Returns false if it had ended already.
bool object_close(void *object);
// Destroys a permanent object that nothing uses any more.
void object_dispose(void *object);

// The object of a valid handle, with a reference, or NULL.
void *object_take(const void *handle, enum object_kind kind);
// The error for a handle that `object_take` gave nothing for, which calls the handle `name`.
ol_result_t object_refuse(const void *handle, enum object_kind kind, const char *name)
    __attribute__((returns_nonnull, cold));

// The two above in one.
static inline ol_result_t object_acquire(const void *handle, enum object_kind kind,
                                         const char *name, void *out_object) {
  void *object = object_take(handle, kind);
  memcpy(out_object, (void *)&object, sizeof object);
  return object ? OL_SUCCESS : object_refuse(handle, kind, name);
}

void *object_retain(void *object);
// Fails if the object is being destroyed.
bool object_try_retain(void *object);
// Takes NULL too.
void object_release(void *object);
// Returns false, and keeps the reference, if it is the last.
bool object_release_unless_last(void *object);

// `object_acquire` for a list: gives a new array of objects, or takes nothing.
ol_result_t objects_acquire(const void *const *handles, size_t count, enum object_kind kind,
                            const char *name, void *out_objects);
void objects_release(void **objects, size_t count);

// What the API's destroy calls do.
ol_result_t object_destroy_handle(void *object);
// What its retain and release calls do. `out_was_last` tells when to close the object.
ol_result_t object_add_user(void *object);
ol_result_t object_drop_user(void *object, bool *out_was_last);

// How many handles of a kind `objects_close_all` would end.
size_t objects_count(enum object_kind kind);
// Ends every handle of a kind, but for permanent ones. No call may be running.
void objects_close_all(enum object_kind kind);
