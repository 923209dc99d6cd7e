// One side of a copy, a fill or a hint: whose memory it is, and which devices reach it.
#pragma once

#include "core/queue/queue.h"

// `height` rows of `width` bytes.
struct shape {
  size_t width, height;
  ol_command_t type;
};

struct place {
  char *address;
  size_t pitch, extent;
  struct device *gpu;   // the root GPU that it was allocated on; NULL for ordinary host memory
  ol_alloc_type_t type; // if it has one
  // Each is NULL or has a reference: one of our allocations, and the pin by which a GPU reaches it.
  struct resource *block, *registration;
};

// `tag` is where the caller says that it is, or NULL if the call does not say. Whether or not this
// succeeds, the place's references go to a queue or to `place_release`.
ol_result_t place_locate(const void *address, size_t pitch, struct shape shape, struct device *tag,
                         struct place *out_place);
void place_release(const struct place *place);
// Adds the place's references to a list for `work.named`, and returns the list's new end.
struct resource **place_name(const struct place *place, struct resource **end);

// Tells an allocation from a later one at its address, without keeping it alive.
struct place_identity {
  const void *address;
  uint64_t seen_at; // by the clock of reclaim.h; 0 if it was in none of our allocations
};

struct place_identity place_identify(const void *address);
bool place_was_freed(struct place_identity identity);

// Whether the platform's streams can touch it, and if so by which address.
bool place_reach(struct platform *platform, struct place *place, struct region *out_region);

// Whether a GPU is the natural one to touch it.
static inline bool place_is_on_gpu(const struct place *place) {
  return place->gpu && place->type != OL_ALLOC_TYPE_HOST;
}

// Whether it is in a DEVICE or HOST allocation of the device, or of its root.
static inline bool place_is_block_of(const struct place *place, const struct device *device) {
  return place->block && place->type != OL_ALLOC_TYPE_MANAGED &&
         (place->gpu ? place->gpu == device->root : device_is_host(device));
}

static inline struct range place_range(const struct place *place) {
  return (struct range){(uintptr_t)place->address, (uintptr_t)place->address + place->extent};
}

static inline struct rows place_rows(const struct place *place, struct shape shape) {
  return (struct rows){(uintptr_t)place->address, shape.width, shape.height, place->pitch};
}

static inline struct region place_region(const struct place *place) {
  return (struct region){place->address, place->pitch,
                         place_is_on_gpu(place) ? place->gpu->driver_device : NULL};
}

// Rows with no gaps are one row.
static inline struct shape shape_flatten(struct shape shape, size_t pitch, size_t other_pitch) {
  if (pitch == shape.width && other_pitch == shape.width)
    return (struct shape){shape.width * shape.height, 1, shape.type};
  return shape;
}
