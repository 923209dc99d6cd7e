#include "core/memory/pinning.h"

#include "base/stale_pins.h"
#include "base/thread.h"
#include "core/memory/slab.h"
#include "core/queue/queue.h"

#include <stdlib.h>

struct pin {
  struct range range; // in the platform's `pins`
  struct range alias; // in `aliases` if it differs from `range`
  struct device *device;
  struct list registrations; // that it serves, ended ones included
  struct stale_pin stale;
  struct drain end; // `run` is set once nothing is left to serve
  bool is_pinned;
  bool is_lost; // the driver has let go of it, and refused to pin it again
};

struct registration {
  struct resource resource;
  struct range range; // in the platform's `registrations` until it ends
  struct device *device;
  size_t users;
  struct pin *pin; // NULL if the memory needs none, or until a renewal
  struct list link;
  bool is_direct; // the device reaches its present pages, so copies need no staging
  struct drain renewal;
  uint64_t end;            // the number of its end
  struct list ended_link;  // in `ended`
  struct list ending_link; // in `ending`; guarded by map_lock alone
};

// Registering is serialised by the first lock, which covers the driver calls and the fields above.
// The maps, and what copies read of a registration, change under both. So copies need only
// read-lock the second.
static pthread_mutex_t registration_lock;
static struct sharded_lock map_lock;
static struct range_map aliases;
static atomic_size_t entry_count;                     // pins and registrations in the maps
static struct list ended = LIST_INITIALIZER(ended);   // GPUs' that are still held, the latest first
static struct list ending = LIST_INITIALIZER(ending); // whose end some queues have yet to hear of
static struct range changing; // where the driver may have a pin that is not in the maps
static atomic_uint changes;   // how often that has grown
static atomic_uint renewals;  // that have yet to run

static struct pin *find_pin(const struct platform *platform, struct range range) {
  struct range *found = range_map_overlapping(&platform->pins, range);
  return found ? CONTAINER_OF(found, struct pin, range) : NULL;
}

static struct registration *find_registration(const struct platform *platform, struct range range) {
  struct range *found = range_map_overlapping(&platform->registrations, range);
  return found ? CONTAINER_OF(found, struct registration, range) : NULL;
}

// `rest` is a part of one page. Under a registration in use, that page cannot have been replaced.
static struct pin *find_old_page(const struct platform *platform, struct range rest) {
  if (rest.begin == rest.end)
    return NULL;
  const struct registration *registration = find_registration(platform, rest);
  return registration && registration->is_direct ? NULL : find_pin(platform, rest);
}

// The driver maps a page once for all its pins, so a stale pin also keeps an old page in place for
// a range that has only other bytes of it.
static struct pin *find_stale_neighbour(const struct platform *platform, struct range range) {
  struct range pages = whole_pages(range);
  struct pin *before = find_old_page(platform, (struct range){pages.begin, range.begin});
  return before ? before : find_old_page(platform, (struct range){range.end, pages.end});
}

// A pin that must go before the range can be pinned.
static struct pin *find_obstacle(const struct platform *platform, struct range range) {
  struct pin *overlapping = find_pin(platform, range);
  return overlapping ? overlapping : find_stale_neighbour(platform, range);
}

static struct registration *registration_of(struct list *link) {
  return CONTAINER_OF(link, struct registration, link);
}

static char *alias_of(const struct registration *registration, uintptr_t address) {
  const struct pin *pin = registration->pin;
  return (char *)(pin ? pin->alias.begin + (address - pin->range.begin) : address);
}

//===-- For copies --------------------------------------------------------------------------===//

char *pinned_alias(struct platform *platform, struct range range,
                   struct resource **out_registration) {
  // A copy through any pin would wait at the gate, and so for the kernels of other queues.
  if (!entry_count || (renewals && platform->plugin->release_waits))
    return NULL;
  char *alias = NULL;
  sharded_read_lock(&map_lock);
  struct registration *found = find_registration(platform, range);
  if (found && found->is_direct && range_contains(found->range, range) &&
      resource_try_retain(&found->resource)) {
    alias = alias_of(found, range.begin);
    *out_registration = &found->resource;
  }
  sharded_read_unlock(&map_lock);
  return alias;
}

static bool driver_knows(const struct platform *platform, struct range range) {
  const struct plugin_memory_ops *ops = platform->plugin->memory;
  return platform->device_count && ops->is_pinned_or_managed &&
         ops->is_pinned_or_managed((const void *)range.begin);
}

// What the maps say of a range.
struct status {
  bool has_pin;       // or may have one by the time the driver is asked
  bool is_registered; // or was so lately that some queues have yet to hear of its end
};

static struct status status_of(const struct platform *platform, struct range range) {
  struct status status = {false, false};
  if (!entry_count)
    return status;
  sharded_read_lock(&map_lock);
  status.has_pin = find_pin(platform, range) || range_overlaps(changing, range);
  status.is_registered = find_registration(platform, range);
  FOR_LIST (node, &ending) {
    const struct registration *registration = CONTAINER_OF(node, struct registration, ending_link);
    status.is_registered |= range_overlaps(registration->range, range);
  }
  sharded_read_unlock(&map_lock);
  return status;
}

// What the driver knows and the maps do not, the application has pinned. If a pin of ours has come
// in between, that may be the one that the driver knows, so this looks again.
static bool is_pinned_on(const struct platform *platform, struct range range) {
  for (;;) {
    unsigned seen = changes;
    struct status status = status_of(platform, range);
    if (status.is_registered || status.has_pin || !driver_knows(platform, range))
      return status.is_registered;
    if (changes == seen)
      return true;
  }
}

bool pinned_for_a_gpu(struct range range) {
  for (struct platform *const *platform = platforms_known(); *platform; platform++) {
    if (!platform_is_host(*platform) && is_pinned_on(*platform, range))
      return true;
  }
  return false;
}

// Only a renewal leaves a range that is held without a pin. Caller holds map_lock.
static bool may_be_held(struct range range) {
  bool has_pin = false;
  for (struct platform *const *platform = platforms_known(); *platform; platform++)
    has_pin |= find_pin(*platform, range) != NULL;
  return has_pin || renewals;
}

bool pinned_until(struct range range, uint64_t end) {
  bool is_found = false;
  sharded_read_lock(&map_lock);
  for (struct list *node = may_be_held(range) ? ended.next : &ended; node != &ended;
       node = node->next) {
    const struct registration *registration = CONTAINER_OF(node, struct registration, ended_link);
    if (registration->end < end || (is_found = range_overlaps(registration->range, range)))
      break;
  }
  sharded_read_unlock(&map_lock);
  return is_found;
}

bool pinned_in_part(struct platform *platform, struct range range) {
  struct status status = status_of(platform, range);
  return status.has_pin || status.is_registered || (renewals && pinned_until(range, 0)) ||
         driver_knows(platform, range);
}

char *pinned_original(const void *address) {
  uintptr_t original = (uintptr_t)address;
  if (entry_count) {
    sharded_read_lock(&map_lock);
    const struct range *alias = range_map_at(&aliases, address);
    if (alias)
      original += CONTAINER_OF(alias, struct pin, alias)->range.begin - alias->begin;
    sharded_read_unlock(&map_lock);
  }
  return (char *)original;
}

//===-- Pins; the caller holds registration_lock --------------------------------------------===//

static bool has_alias(const struct pin *pin) { return pin->alias.begin != pin->range.begin; }

static void begin_change(struct range range) {
  sharded_write_lock(&map_lock);
  changing = changing.end ? range_union(changing, range) : range;
  changes++;
  sharded_write_unlock(&map_lock);
}

static void end_change(void) {
  sharded_write_lock(&map_lock);
  changing = (struct range){0};
  sharded_write_unlock(&map_lock);
}

// `pin` may be NULL.
static void set_pin(struct registration *registration, struct pin *pin, bool is_direct) {
  list_remove(&registration->link);
  if (pin)
    list_append(&pin->registrations, &registration->link);
  sharded_write_lock(&map_lock);
  registration->pin = pin;
  registration->is_direct = is_direct;
  sharded_write_unlock(&map_lock);
}

// The pin is in the maps until the driver has let go, so that no copy hands the range to the
// driver.
static void unpin(struct pin *pin) {
  if (!pin->is_pinned)
    return;
  pin->is_pinned = false;
  // The alias goes first, since its addresses are free for other memory from then on.
  sharded_write_lock(&map_lock);
  if (has_alias(pin) && range_map_overlapping(&aliases, pin->alias) == &pin->alias)
    range_map_remove(&aliases, &pin->alias);
  sharded_write_unlock(&map_lock);
  if (!pin->is_lost)
    pin->device->plugin->memory->unpin(pin->device->driver_device, (void *)pin->range.begin);
  sharded_write_lock(&map_lock);
  if (find_pin(pin->device->platform, pin->range) == pin)
    range_map_remove(&pin->device->platform->pins, &pin->range);
  sharded_write_unlock(&map_lock);
  entry_count--;
  stale_pin_remove(&pin->stale);
}

// Its registrations are left with none.
static void discard(struct pin *pin) {
  FOR_LIST (node, &pin->registrations)
    set_pin(registration_of(node), NULL, false);
  unpin(pin);
  if (!pin->end.run)
    free(pin);
}

static ol_result_t create_pin(struct device *device, struct range range, struct pin **out_pin) {
  struct pin *pin = malloc(sizeof *pin);
  if (!pin)
    return out_of_memory();
  *pin = (struct pin){.range = range, .device = device, .is_pinned = true};
  list_init(&pin->registrations);
  stale_pin_init(&pin->stale, range);
  void *alias;
  ol_result_t result = device->plugin->memory->pin(device->driver_device, (void *)range.begin,
                                                   range_size(range), &alias);
  if (result) {
    free(pin);
    return result;
  }
  pin->alias = (struct range){(uintptr_t)alias, (uintptr_t)alias + range_size(range)};
  entry_count++;
  sharded_write_lock(&map_lock);
  bool is_mapped = range_map_insert(&device->platform->pins, &pin->range) &&
                   (!has_alias(pin) || range_map_insert(&aliases, &pin->alias));
  sharded_write_unlock(&map_lock);
  if (!is_mapped) {
    discard(pin);
    return out_of_memory();
  }
  *out_pin = pin;
  return OL_SUCCESS;
}

static ol_result_t pin_alone(struct registration *registration) {
  struct pin *pin = NULL;
  TRY(create_pin(registration->device, registration->range, &pin));
  set_pin(registration, pin, true);
  return OL_SUCCESS;
}

// Whether a command may yet use it. One that has been unmapped is not, or the application has
// erred.
static bool is_needed(const struct registration *registration) {
  return registration->resource.references && range_is_mapped(registration->range);
}

static bool serves_any(const struct pin *pin) {
  FOR_LIST (node, &pin->registrations) {
    if (is_needed(registration_of(node)))
      return true;
  }
  return false;
}

//===-- Renewing ----------------------------------------------------------------------------===//

static void gather(struct registration *registration, struct list *needed, struct range *span) {
  set_pin(registration, NULL, false);
  if (!is_needed(registration))
    return;
  list_append(needed, &registration->link);
  *span = range_union(*span, registration->range);
}

// Pins the range of a pin that covers the newcomer again, if that can be done. Unlike `renew`, this
// takes the same time however many registrations the pin serves.
static bool renew_in_place(struct registration *newcomer) {
  struct pin *pin = find_pin(newcomer->device->platform, newcomer->range);
  if (!pin || pin->end.run || !range_contains(pin->range, newcomer->range) ||
      !range_is_mapped(pin->range) || find_stale_neighbour(pin->device->platform, pin->range))
    return false;
  const struct plugin_memory_ops *ops = pin->device->plugin->memory;
  void *address = (void *)pin->range.begin, *alias;
  ops->unpin(pin->device->driver_device, address);
  pin->is_lost = ops->pin(pin->device->driver_device, address, range_size(pin->range), &alias);
  if (!pin->is_lost)
    set_pin(newcomer, pin, true);
  return !pin->is_lost;
}

// Replaces the pins in a new registration's way by one that also serves their registrations.
// The streams are dry, and the gate is closed. Caller holds registration_lock.
static void renew(struct registration *newcomer) {
  struct list needed = LIST_INITIALIZER(needed);
  struct range span = newcomer->range;
  entry_count++; // so that copies look at `changing` even when the last pin has gone
  begin_change(span);
  gather(newcomer, &needed, &span);
  for (struct pin *old; (old = find_obstacle(newcomer->device->platform, span));) {
    FOR_LIST (node, &old->registrations)
      gather(registration_of(node), &needed, &span);
    begin_change(old->range);
    discard(old);
  }
  struct pin *pin = NULL;
  if (!list_empty(&needed) && !create_pin(newcomer->device, span, &pin) &&
      needed.next != needed.previous)
    stale_pin_add(&pin->stale); // parts of it will end before the whole
  FOR_LIST (node, &needed) {
    struct registration *registration = registration_of(node);
    set_pin(registration, pin, pin != NULL);
    if (!pin && registration->users) // some of the span cannot be pinned
      pin_alone(registration);
    if (pin && !registration->users)
      stale_pin_add(&pin->stale);
  }
  end_change();
  entry_count--;
}

static void on_renewal(struct drain *drain) {
  struct registration *registration = CONTAINER_OF(drain, struct registration, renewal);
  pthread_mutex_lock(&registration_lock);
  // One that has ended is held by this renewal, and perhaps by kernels that wait at the gate.
  if (!registration->is_direct && (registration->users || registration->resource.references > 1) &&
      !renew_in_place(registration))
    renew(registration);
  pthread_mutex_unlock(&registration_lock);
  drain_open_gate();
  renewals--;
  resource_release(&registration->resource);
}

//===-- Ending ------------------------------------------------------------------------------===//

static void on_pin_end(struct drain *drain) {
  struct pin *pin = CONTAINER_OF(drain, struct pin, end);
  pthread_mutex_lock(&registration_lock);
  unpin(pin);
  pthread_mutex_unlock(&registration_lock);
  free(pin);
}

static void release(struct resource *resource) {
  struct registration *registration = CONTAINER_OF(resource, struct registration, resource);
  pthread_mutex_lock(&registration_lock);
  struct pin *pin = registration->pin;
  set_pin(registration, NULL, false);
  sharded_write_lock(&map_lock);
  list_remove(&registration->ended_link);
  sharded_write_unlock(&map_lock);
  bool was_last = pin && list_empty(&pin->registrations);
  if (was_last)
    pin->end.run = on_pin_end;
  pthread_mutex_unlock(&registration_lock);
  if (was_last)
    drain_for_driver(registration->device, &pin->end);
  free(registration);
}

// Caller holds registration_lock.
static void unlist(struct registration *registration) {
  sharded_write_lock(&map_lock);
  range_map_remove(&registration->device->platform->registrations, &registration->range);
  sharded_write_unlock(&map_lock);
  entry_count--;
  if (registration->pin)
    stale_pin_add(&registration->pin->stale);
}

// Caller holds registration_lock. It is among the ending first, so that a copy never misses it.
static void end_registration(struct registration *registration) {
  if (!device_is_host(registration->device)) {
    entry_count++;
    sharded_write_lock(&map_lock);
    list_prepend(&ending, &registration->ending_link);
    sharded_write_unlock(&map_lock);
  }
  unlist(registration);
}

// A queue that knows of one end takes every later one as its own too (see `pinned_until`). So the
// queues must hear of ends in the order of their numbers.
static void announce_end(struct registration *registration) {
  static pthread_mutex_t announcing_lock;
  static uint64_t end_count;
  pthread_mutex_lock(&announcing_lock);
  sharded_write_lock(&map_lock);
  registration->end = ++end_count;
  list_prepend(&ended, &registration->ended_link);
  sharded_write_unlock(&map_lock);
  queues_note_ended_registration(&registration->resource, registration->device->platform,
                                 registration->end);
  pthread_mutex_unlock(&announcing_lock);
  sharded_write_lock(&map_lock);
  list_remove(&registration->ending_link);
  sharded_write_unlock(&map_lock);
  entry_count--;
}

ol_result_t api_mem_unregister(struct device *device, void *address) {
  uintptr_t original = (uintptr_t)pinned_original(address);
  pthread_mutex_lock(&registration_lock);
  struct registration *found =
      find_registration(device->platform, (struct range){original, original + 1});
  bool has_ended = found && --found->users == 0;
  if (has_ended)
    end_registration(found);
  pthread_mutex_unlock(&registration_lock);
  if (!found)
    return fail(OL_ERRC_INVALID_ARGUMENT, "%p is not registered with %s", address,
                device->plugin->name);
  if (has_ended && !device_is_host(device))
    announce_end(found);
  if (has_ended)
    reclaim_registration(&found->resource, device->platform);
  return OL_SUCCESS;
}

void pinning_stop(void) {
  for (struct platform *const *platform = platforms_known(); *platform; platform++) {
    for (struct registration *left;
         (left = find_registration(*platform, (struct range){0, UINTPTR_MAX}));) {
      unlist(left);
      release(&left->resource);
    }
  }
}

//===-- Registering; the caller holds registration_lock -------------------------------------===//

// For a driver that gives each pin an alias of its own, which earlier commands may have.
static ol_result_t pin_or_share(struct registration *registration) {
  struct range range = registration->range;
  struct pin *stale;
  while ((stale = find_pin(registration->device->platform, range)) && !serves_any(stale))
    discard(stale);
  if (!stale)
    return pin_alone(registration);
  if (!range_contains(stale->range, range))
    return fail(OL_ERRC_INVALID_ARGUMENT,
                "the %zu bytes at %p partly overlap the %zu at %p, which stay pinned for commands "
                "that were enqueued while those were registered; wait for these commands first",
                range_size(range), (void *)range.begin, range_size(stale->range),
                (void *)stale->range.begin);
  set_pin(registration, stale, false);
  return OL_SUCCESS;
}

static ol_result_t provide_pin(struct registration *registration) {
  struct device *device = registration->device;
  struct range range = registration->range;
  if (!device->plugin->release_waits)
    return pin_or_share(registration);
  if (!find_obstacle(device->platform, range))
    return pin_alone(registration);
  if (!range_is_mapped(range))
    return fail(OL_ERRC_INVALID_ARGUMENT, "the %zu bytes at %p are not memory that can be pinned",
                range_size(range), (void *)range.begin);
  TRY(drain_close_gate(device));
  renewals++;
  resource_try_retain(&registration->resource);
  registration->renewal.run = on_renewal;
  return OL_SUCCESS;
}

static ol_result_t add_registration(struct device *device, struct range range, bool needs_pin,
                                    struct registration **out_registration) {
  static const struct resource_class class = {release, 0};
  struct registration *registration = malloc(sizeof *registration);
  if (!registration)
    return out_of_memory();
  *registration =
      (struct registration){.range = range, .device = device, .users = 1, .is_direct = !needs_pin};
  resource_init(&registration->resource, &class);
  list_init(&registration->link);
  list_init(&registration->ended_link);
  list_init(&registration->ending_link);
  sharded_write_lock(&map_lock);
  bool is_listed = range_map_insert(&device->platform->registrations, &registration->range);
  sharded_write_unlock(&map_lock);
  entry_count += is_listed;
  ol_result_t result = !is_listed ? out_of_memory() : needs_pin ? provide_pin(registration) : NULL;
  if (result && is_listed)
    unlist(registration);
  if (result)
    free(registration);
  else
    *out_registration = registration;
  return result;
}

static ol_result_t add_user(struct registration *registration, struct range range) {
  if (!range_contains(registration->range, range))
    return fail(OL_ERRC_INVALID_ARGUMENT,
                "the %zu bytes at %p partly overlap the %zu bytes registered at %p",
                range_size(range), (void *)range.begin, range_size(registration->range),
                (void *)registration->range.begin);
  registration->users++;
  return OL_SUCCESS;
}

static bool has_stale_pin(const struct platform *platform, struct range range) {
  sharded_read_lock(&map_lock);
  bool has_one = find_obstacle(platform, range) && !find_registration(platform, range);
  sharded_read_unlock(&map_lock);
  return has_one;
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
  bool needs_pin =
      device->plugin->memory->pin && !(is_known && known.root->platform == device->platform);
  if (needs_pin && has_stale_pin(device->platform, range))
    reclaim_collect_all();

  pthread_mutex_lock(&registration_lock);
  struct registration *found = find_registration(device->platform, range), *added = NULL;
  ol_result_t result =
      found ? add_user(found, range) : add_registration(device->root, range, needs_pin, &added);
  if (found ? !result : added != NULL)
    *out_alias = alias_of(found ? found : added, range.begin);
  bool needs_renewal = added && added->renewal.run;
  pthread_mutex_unlock(&registration_lock);
  if (needs_renewal)
    drain_for_driver(device, &added->renewal);
  return result;
}
