// The imports that tell of accesses to memory.
//
// An access must stay within the object that its base points into, so an index that leads into a
// neighbour is found too. An item that makes a bad access ends there, and the others go on.
#include "base/arithmetic.h"
#include "core/check/kernel/run.h"

static bool holds(uintptr_t begin, size_t whole, uintptr_t address, size_t size) {
  return size <= whole && address - begin <= whole - size;
}

static bool object_holds(struct object_range object, uintptr_t address, size_t size) {
  return holds(object.begin, object.end - object.begin, address, size);
}

static size_t alignment_of(uint64_t site) {
  return (size_t)1 << (site >> SITE_ALIGNMENT_SHIFT & SITE_ALIGNMENT_MASK);
}

// Returns only if that kind of report is ignored.
__attribute__((cold)) static void refuse(struct run *run, enum report_kind kind,
                                         struct object_range object, uintptr_t address, size_t size,
                                         uint64_t site) {
  if (!report_is_wanted(kind))
    return;
  struct finding_key key = {kind, object.space, site, 0};
  if (!finding_is_old(run, key))
    finding_report(run, key, run->item, "%s %s%s", site & SITE_WRITES ? "writes" : "reads",
                   describe_bytes(object, address, size).text,
                   kind == REPORT_ALIGNMENT
                       ? phrase(", but needs a multiple of %zu", alignment_of(site)).text
                       : "");
  run->has_lost_item = true;
  item_end(run);
}

// The object to judge an access by. A base just past one object is often the start of the next.
static struct object_range object_for(const struct run *run, uintptr_t address, size_t size,
                                      uintptr_t base) {
  struct object_range from = object_at(run, base);
  bool is_bound = from.space >= SPACE_ALLOCATION && object_holds(from, base, 0);
  if (base == address || (is_bound && object_holds(from, address, size)))
    return from;
  struct object_range at = object_at(run, address);
  return is_bound && !(at.space >= SPACE_ALLOCATION && at.end == base) ? from : at;
}

static struct recent_object remember(struct object_range object, uintptr_t base) {
  size_t size = object.end - object.begin;
  if (object.space == SPACE_UNKNOWN) // it has no bounds, so any offset from this base will do
    return (struct recent_object){0, UINTPTR_MAX, base, 1, object.space};
  bool has_base = object_holds(object, base, 1);
  return (struct recent_object){object.begin, size, has_base ? object.begin : base,
                                has_base ? size : 1, object.space};
}

__attribute__((noinline)) static enum space look_up(struct run *run, struct recent_object *recent,
                                                    uintptr_t address, size_t size, uintptr_t base,
                                                    uint64_t site) {
  struct object_range object = object_for(run, address, size, base);
  if (object.space == SPACE_FREED)
    refuse(run, REPORT_FREED, object, address, size, site);
  else if (object.space >= SPACE_ALLOCATION && !object_holds(object, address, size))
    refuse(run, REPORT_BOUNDS, object, address, size, site);
  else if (object.space != SPACE_PRIVATE && object.space != SPACE_STACK)
    *recent = remember(object, base);
  return object.space;
}

void checked_fence(void) {
  struct run *run = current_run;
  if (!run)
    return;
  struct group *group = run->group;
  run->released_at = run_grow(run, run->released_at, group->serial, &run->released_capacity,
                              sizeof *run->released_at);
  run->released_at[group->serial] = group->warps[run->item->warp].released_at = ++run->time;
}

void checked_access(const void *pointer, uint64_t size, const void *base, const void *new_bytes,
                    uint64_t site) {
  struct run *run = current_run;
  if (!run || !size)
    return;
  uintptr_t address = (uintptr_t)pointer;
  run->item->site = site;
  // Before the access is recorded, so that nothing comes between the record and the access.
  if (site & SITE_OBSERVES)
    item_poll(run);
  struct recent_object *recent = &run->recent[site_serial(site) % COUNT_OF(run->recent)];
  enum space space = recent->space;
  if (!holds(recent->begin, recent->size, address, size) ||
      (uintptr_t)base - recent->first_base >= recent->base_count)
    space = look_up(run, recent, address, size, (uintptr_t)base, site);
  if (address & (alignment_of(site) - 1))
    refuse(run, REPORT_ALIGNMENT, object_at(run, address), address, size, site);
  if (space == SPACE_PRIVATE || space == SPACE_STACK || space == SPACE_CONSTANT ||
      (space != SPACE_LOCAL && !run->finds_races))
    return;

  // Flags between groups are often volatile. In local memory that is the old way to do without a
  // barrier in a warp, which needs the lanes to run in step.
  if (site & SITE_VOLATILE && space != SPACE_LOCAL)
    site |= SITE_ATOMIC;
  if (site & SITE_RELEASES)
    checked_fence();
  bool observes = site & SITE_OBSERVES && site & SITE_ATOMIC;
  shadow_access(run, address, size, new_bytes, site, space == SPACE_LOCAL);
  if (observes)
    run->item->observed_at = ++run->time;
}

void checked_private_access(uint64_t offset, uint64_t size, uint64_t whole, const char *name,
                            uint64_t site) {
  bool is_inside = !size || holds(0, whole, offset, size);
  if ((!is_inside || offset & (alignment_of(site) - 1)) && current_run)
    refuse(current_run, is_inside ? REPORT_ALIGNMENT : REPORT_BOUNDS,
           (struct object_range){0, whole, SPACE_PRIVATE, name}, offset, size, site);
}

void checked_lend(const void *pointer) {
  struct run *run = current_run;
  uintptr_t address = (uintptr_t)pointer;
  if (!run || address - (uintptr_t)run->group->local_memory >= run->local_size)
    return;
  struct object_range object = object_at(run, address);
  if (object_holds(object, address, 1))
    shadow_give(run, address, object.end - address);
}

void checked_renew(const void *address, uint64_t size) {
  if (current_run && current_run->finds_races && address)
    shadow_forget(current_run, (uintptr_t)address, size);
}
