#include "core/pinning.h"

#include "core/slab.h"
#include "support/thread.h"

#include <stdlib.h>

struct pin {
  struct range range;
  struct range alias; // in `aliases` if it differs from `range`
  struct device *device;
  bool needs_unpin;    // false if the memory was reachable anyway
  atomic_size_t users; // 0 while its end waits for earlier work
  bool is_mapped;
  struct deferred deferred;
};

// Registering is serialised by the first lock, which covers the driver calls and the fields of a
// pin. The maps change under both, so copies need only read-lock the second.
static pthread_mutex_t registration_lock;
static struct sharded_lock map_lock;
static struct range_map aliases;
static atomic_size_t pin_count;

static bool has_alias(const struct pin *pin) { return pin->alias.begin != pin->range.begin; }

static struct pin *pin_of(struct range *range) {
  return range ? CONTAINER_OF(range, struct pin, range) : NULL;
}

char *pinned_alias(struct platform *platform, const void *address, size_t size) {
  if (!pin_count)
    return NULL;
  struct range wanted = {(uintptr_t)address, (uintptr_t)address + size};
  char *alias = NULL;
  sharded_read_lock(&map_lock);
  const struct pin *pin = pin_of(range_map_at(&platform->pins, address));
  if (pin && pin->users && range_contains(pin->range, wanted))
    alias = (char *)(pin->alias.begin + (wanted.begin - pin->range.begin));
  sharded_read_unlock(&map_lock);
  return alias;
}

bool pinned_for_a_gpu(struct range range) {
  for (struct platform *const *platform = platforms_known(); *platform; platform++) {
    const struct plugin_memory_ops *ops = (*platform)->plugin->memory;
    if ((*platform)->device_count && ops->knows && ops->knows((const void *)range.begin))
      return true;
  }
  if (!pin_count)
    return false;
  bool is_pinned = false;
  sharded_read_lock(&map_lock);
  for (struct platform *const *platform = platforms_known(); *platform; platform++)
    is_pinned |= !platform_is_host(*platform) && range_map_overlapping(&(*platform)->pins, range);
  sharded_read_unlock(&map_lock);
  return is_pinned;
}

char *pinned_original(const void *address) {
  uintptr_t original = (uintptr_t)address;
  if (pin_count) {
    sharded_read_lock(&map_lock);
    const struct range *alias = range_map_at(&aliases, address);
    if (alias)
      original += CONTAINER_OF(alias, struct pin, alias)->range.begin - alias->begin;
    sharded_read_unlock(&map_lock);
  }
  return (char *)original;
}

// Caller holds registration_lock, here and in the next two.
static void unpin(struct pin *pin) {
  if (pin->is_mapped) {
    sharded_write_lock(&map_lock);
    range_map_remove(&pin->device->platform->pins, &pin->range);
    if (has_alias(pin) && range_map_overlapping(&aliases, pin->alias) == &pin->alias)
      range_map_remove(&aliases, &pin->alias);
    sharded_write_unlock(&map_lock);
    pin_count--;
  }
  if (pin->needs_unpin)
    pin->device->plugin->memory->unpin(pin->device->driver_device, (void *)pin->range.begin);
  pin->is_mapped = pin->needs_unpin = false;
}

static ol_result_t add_pin(struct device *device, struct range range, bool is_reachable,
                           struct pin **out_pin) {
  struct pin *pin = malloc(sizeof *pin);
  if (!pin)
    return out_of_memory();
  *pin = (struct pin){.range = range, .device = device, .users = 1};
  void *alias = (void *)range.begin;
  size_t size = range_size(range);
  ol_result_t result = OL_SUCCESS;
  if (!is_reachable && device->plugin->memory->pin) {
    result = device->plugin->memory->pin(device->driver_device, alias, size, &alias);
    pin->needs_unpin = !result;
  }
  if (!result) {
    pin->alias = (struct range){(uintptr_t)alias, (uintptr_t)alias + size};
    sharded_write_lock(&map_lock);
    pin->is_mapped = range_map_insert(&device->platform->pins, &pin->range);
    if (!pin->is_mapped || (has_alias(pin) && !range_map_insert(&aliases, &pin->alias)))
      result = out_of_memory();
    sharded_write_unlock(&map_lock);
    pin_count += pin->is_mapped;
  }
  if (result) {
    unpin(pin);
    free(pin);
    return result;
  }
  *out_pin = pin;
  return OL_SUCCESS;
}

static ol_result_t add_user(struct device *device, struct range range, bool is_reachable,
                            struct pin **out_pin) {
  struct range_map *pins = &device->platform->pins;
  struct pin *pin;
  while ((pin = pin_of(range_map_overlapping(pins, range))) && !pin->users) {
    // The memory may have been freed and mapped anew since, so the old pin cannot serve.
    pthread_mutex_unlock(&registration_lock);
    epoch_settle();
    pthread_mutex_lock(&registration_lock);
    pin = pin_of(range_map_overlapping(pins, range));
    if (pin && !pin->users)
      unpin(pin);
  }
  if (!pin)
    return add_pin(device, range, is_reachable, out_pin);
  if (!range_contains(pin->range, range))
    return fail(OL_ERRC_INVALID_ARGUMENT,
                "the %zu bytes at %p partly overlap the %zu bytes registered at %p",
                range_size(range), (void *)range.begin, range_size(pin->range),
                (void *)pin->range.begin);
  pin->users++;
  *out_pin = pin;
  return OL_SUCCESS;
}

ol_result_t api_mem_register(struct device *device, void *address, size_t size,
                             ol_memory_register_flags_t flags, void **out_alias) {
  (void)flags;
  struct range range = {(uintptr_t)address, (uintptr_t)address + size};
  if (range.end <= range.begin)
    return fail(OL_ERRC_INVALID_SIZE, "cannot register %zu bytes at %p", size, address);
  struct allocation known;
  bool is_known = slabs_look_up(address, &known) == ADDRESS_LIVE;
  if (is_known && known.type == OL_ALLOC_TYPE_DEVICE && !device_is_host(known.root))
    return fail(OL_ERRC_INVALID_ARGUMENT, "%p is a GPU's own memory, not the host's", address);
  if (is_known && size > known.size - (size_t)((char *)address - known.base))
    return fail(OL_ERRC_INVALID_SIZE, "the %zu bytes at %p leave their allocation", size, address);
  TRY(device_open(device));

  struct pin *pin = NULL;
  pthread_mutex_lock(&registration_lock);
  ol_result_t result =
      add_user(device->root, range, is_known && known.root->platform == device->platform, &pin);
  if (pin)
    *out_alias = (void *)(pin->alias.begin + (range.begin - pin->range.begin));
  pthread_mutex_unlock(&registration_lock);
  return result;
}

static void end_pin(struct deferred *deferred) {
  struct pin *pin = CONTAINER_OF(deferred, struct pin, deferred);
  pthread_mutex_lock(&registration_lock);
  unpin(pin);
  pthread_mutex_unlock(&registration_lock);
  free(pin);
}

ol_result_t api_mem_unregister(struct device *device, void *address) {
  pthread_mutex_lock(&registration_lock);
  struct pin *pin = pin_of(range_map_at(&device->platform->pins, pinned_original(address)));
  size_t users = pin && pin->users ? pin->users-- : 0;
  pthread_mutex_unlock(&registration_lock);
  if (!users)
    return fail(OL_ERRC_INVALID_ARGUMENT, "%p is not registered with %s", address,
                device->plugin->name);
  if (users == 1) {
    pin->deferred.run = end_pin;
    epoch_defer_promptly(&pin->deferred);
  }
  return OL_SUCCESS;
}

void pinning_stop(void) {
  for (struct platform *const *platform = platforms_known(); *platform; platform++) {
    for (struct pin *pin; (pin = pin_of(range_map_any(&(*platform)->pins)));)
      end_pin(&pin->deferred);
  }
}
