#include "core/memory/place.h"

#include "core/memory/pinning.h"
#include "core/memory/slab.h"

static struct device *ask_drivers(const void *address) {
  for (struct platform *const *platform = platforms_known(); *platform; platform++) {
    const struct plugin_memory_ops *ops = (*platform)->plugin->memory;
    for (size_t i = 0; ops->is_device_memory && i < (*platform)->device_count; i++) {
      struct device *device = (*platform)->devices[i];
      if (ops->is_device_memory(device->driver_device, address))
        return device;
    }
  }
  return NULL;
}

ol_result_t place_locate(const void *address, size_t pitch, struct shape shape, struct device *tag,
                         struct place *out_place) {
  *out_place = (struct place){.address = (char *)address, .pitch = pitch};
  size_t extent;
  uintptr_t end;
  if (__builtin_mul_overflow(pitch, shape.height - 1, &extent) ||
      __builtin_add_overflow(extent, shape.width, &extent) ||
      __builtin_add_overflow((uintptr_t)address, extent, &end))
    return fail(OL_ERRC_INVALID_SIZE, "%zu x %zu bytes at %p run past the end of the address space",
                shape.height, shape.width, address);
  out_place->extent = extent;

  struct allocation known;
  enum lookup lookup = slabs_acquire(address, &known);
  if (lookup == ADDRESS_NOT_IN_USE)
    return fail(OL_ERRC_INVALID_ARGUMENT, "%p was freed, or is past the end of an allocation",
                address);
  if (lookup == ADDRESS_LIVE) {
    out_place->block = known.resource;
    out_place->gpu = device_is_host(known.root) ? NULL : known.root;
    out_place->type = known.type;
    if (end > (uintptr_t)known.base + known.size)
      return fail(OL_ERRC_INVALID_SIZE, "%zu bytes at offset %zu leave an allocation of %zu bytes",
                  extent, (size_t)(out_place->address - known.base), known.size);
    return OL_SUCCESS;
  }

  out_place->address = pinned_original(address);
  if (!tag && out_place->address == address)
    tag = ask_drivers(address);
  if (tag && !device_is_host(tag) && out_place->address == address) {
    out_place->gpu = tag->root;
    out_place->type = OL_ALLOC_TYPE_DEVICE;
    return device_open(tag->root);
  }
  return OL_SUCCESS;
}

void place_release(const struct place *place) {
  if (place->block)
    resource_release(place->block);
  if (place->registration)
    resource_release(place->registration);
}

struct resource **place_name(const struct place *place, struct resource **end) {
  if (place->block)
    *end++ = place->block;
  if (place->registration)
    *end++ = place->registration;
  *end = NULL;
  return end;
}

struct place_identity place_identify(const void *address) {
  bool is_ours = slabs_look_up(address, &(struct allocation){0}) == ADDRESS_LIVE;
  return (struct place_identity){address, is_ours ? reclaim_new_time() : 0};
}

bool place_was_freed(struct place_identity identity) {
  struct allocation known;
  if (!identity.seen_at)
    return false;
  if (slabs_acquire(identity.address, &known) != ADDRESS_LIVE)
    return true;
  bool is_another = known.resource->birth >= identity.seen_at;
  resource_release(known.resource);
  return is_another;
}

bool place_reach(struct platform *platform, struct place *place, struct region *out_region) {
  *out_region = place_region(place);
  if (platform_is_host(platform)) {
    out_region->owner = NULL;
    return !place->gpu || place->type != OL_ALLOC_TYPE_DEVICE;
  }
  if (place->gpu && place->gpu->platform == platform)
    return true;
  char *alias = place_is_on_gpu(place)
                    ? NULL
                    : pinned_alias(platform, place_range(place), &place->registration);
  if (alias)
    out_region->address = alias;
  return alias;
}
