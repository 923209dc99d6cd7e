// Barriers and lane operations.
//
// A meeting waits for every item that it names and that has not ended. An item that has left by a
// `return` statement or by __gpu_exit is excused, as on a GPU. One that merely went past the
// meeting, to the kernel's end, is a mistake, but at most of CUDA's lane operations.
#include "base/arithmetic.h"
#include "core/check/kernel/run.h"

#include <string.h>

// After this many turns in which some lanes only polled, the others stop waiting for them to catch
// up, since they may be what those wait for.
enum { MAX_POLLING_TURNS = 32 };

enum variant { WENT_PAST, IS_ELSEWHERE, HAS_OTHER_MASK, IS_NOT_NAMED };

static bool went_past(const struct item *item) {
  return item->state == ITEM_ENDED && !item->has_returned;
}

// `absent` is an item that `waiting` names, but that does not meet it.
static void report_absence(struct run *run, const struct item *waiting, const struct item *absent) {
  bool is_barrier = waiting->state == ITEM_AT_BARRIER;
  enum variant variant = absent->state == ITEM_ENDED     ? WENT_PAST
                         : absent->site == waiting->site ? HAS_OTHER_MASK
                                                         : IS_ELSEWHERE;
  // The host lets any two barriers meet.
  struct finding_key key = {is_barrier && variant == IS_ELSEWHERE ? REPORT_PORTABILITY
                                                                  : REPORT_BARRIER,
                            variant, waiting->site, variant == IS_ELSEWHERE ? absent->site : 0};
  if (run->has_lost_item || finding_is_old(run, key))
    return;
  struct phrase meeting = is_barrier ? phrase("a barrier")
                                     : phrase("a lane operation with the mask %#lx", waiting->mask);
  struct phrase instead = variant == WENT_PAST ? phrase("has come to the kernel's end without it")
                          : variant == HAS_OTHER_MASK
                              ? phrase("is there with the mask %#lx", absent->mask)
                              : phrase("waits at %s at %s",
                                       absent->state == ITEM_AT_LANES ? "a lane operation"
                                       : is_barrier                   ? "another"
                                                                      : "a barrier",
                                       describe_line(run, absent->site).text);
  finding_report(run, key, waiting, "waits at %s, but %s %s", meeting.text,
                 describe_item(run, absent->index).text, instead.text);
}

//===-- Barriers ----------------------------------------------------------------------------===//

void checked_barrier(uint64_t site) {
  struct run *run = current_run;
  if (!run)
    return;
  run->item->site = site;
  run->item->has_returned = false;
  item_pause(run, ITEM_AT_BARRIER);
}

void checked_returns(void) {
  if (current_run)
    current_run->item->has_returned = true;
}

void meet_at_barrier(struct run *run) {
  struct group *group = run->group;
  struct item *items = group->items, *end = items + run->item_count;
  const struct item *first = NULL, *past = NULL, *elsewhere = NULL;
  uint64_t observed_at = 0;
  for (struct item *item = items; item < end; item++) {
    observed_at = larger(observed_at, item->observed_at);
    if (went_past(item) && !past)
      past = item;
    if (item->state != ITEM_AT_BARRIER)
      continue;
    first = first ? first : item;
    if (item->site != first->site && !elsewhere)
      elsewhere = item;
  }
  if (first && (past || elsewhere))
    report_absence(run, first, past ? past : elsewhere);
  shadow_report_early_reads(run);
  for (struct item *item = items; item < end; item++) {
    item->observed_at = observed_at;
    if (item->state == ITEM_AT_BARRIER)
      item->state = ITEM_READY;
  }
  group->barrier_at = ++run->time;
}

bool checked_await_grid(void) {
  struct run *run = current_run;
  if (!run || !run->launch.is_cooperative)
    return false;
  ol_dimensions_t count = run->launch.group_count;
  uint64_t before = run->grid_barrier_at;
  if (++run->grid_arrivals == (uint64_t)count.x * count.y * count.z) {
    run->grid_arrivals = 0;
    run->grid_barrier_at = ++run->time;
  }
  while (run->grid_barrier_at == before) {
    if (run->groups_ended)
      run_abort(run, fail(OL_ERRC_BACKEND_FAILURE,
                          "a group of kernel '%s' ended while others were at the grid's barrier",
                          run->name));
    item_pause(run, ITEM_READY);
  }
  return true;
}

//===-- Lanes -------------------------------------------------------------------------------===//

// NOLINTBEGIN(bugprone-macro-parentheses): `lane` is declared here
#define FOR_LANES(lane, set)                                                                       \
  for (uint64_t lane##_rest = (set), lane;                                                         \
       lane##_rest && (lane = (uint64_t)__builtin_ctzl(lane##_rest), true);                        \
       lane##_rest &= lane##_rest - 1)
// NOLINTEND(bugprone-macro-parentheses)

// A mask of 0 names nobody: the lanes that come along meet.
static uint64_t join(enum lane_operation operation, uint64_t mask, uint32_t source, uint32_t value,
                     uint64_t site) {
  struct run *run = current_run;
  if (!run)
    return value;
  struct item *item = run->item;
  struct finding_key key = {REPORT_BARRIER, IS_NOT_NAMED, site, 0};
  mask &= UINT64_MAX >> (MAX_LANES - run->kernel->lanes);
  if (mask && !(mask >> item->lane & 1)) {
    if (!finding_is_old(run, key))
      finding_report(run, key, item, "is lane %u, but passes a lane operation the mask %#lx",
                     item->lane, mask);
    mask = 0;
  }
  item->site = site;
  item->operation = operation;
  item->mask = mask;
  item->source = source % MAX_LANES;
  item->value = value;
  if (mask)
    item->has_returned = false;
  item_pause(run, ITEM_AT_LANES);
  return item->value;
}

uint64_t checked_ballot(uint64_t mask, uint32_t holds, uint64_t site) {
  return join(LANES_BALLOT, mask, 0, holds != 0, site);
}

uint32_t checked_shuffle(uint64_t mask, uint32_t lane, uint32_t value, uint64_t site) {
  return (uint32_t)join(LANES_SHUFFLE, mask, lane, value, site);
}

void checked_sync_lanes(uint64_t mask, uint64_t site) { join(LANES_SYNC, mask, 0, 0, site); }
void checked_converge(uint64_t site) { join(LANES_CONVERGE, 0, 0, 0, site); }

// Each member learns what any of them knew, and what the named lanes did that have ended.
static void order_lanes(struct run *run, struct item *lanes, uint64_t members, uint64_t named,
                        enum lane_order order) {
  if ((uint64_t)__builtin_popcountl(named) == run->kernel->lanes) {
    run->group->warps[lanes->warp].ordered_at[order] = run->time;
    return;
  }
  uint64_t known[MAX_LANES] = {0};
  FOR_LANES (lane, named)
    known[lane] = run->time;
  FOR_LANES (lane, members) {
    for (size_t i = 0; i < run->kernel->lanes; i++)
      known[i] = larger(known[i], lanes[lane].ordered_at[order][i]);
  }
  FOR_LANES (lane, members)
    memcpy(lanes[lane].ordered_at[order], known, run->kernel->lanes * sizeof *known);
}

static void complete(struct run *run, struct item *lanes, uint64_t members) {
  const struct item *first = &lanes[__builtin_ctzl(members)];
  uint64_t values[MAX_LANES] = {0}, votes = 0;
  uint64_t observed_at = 0;
  FOR_LANES (lane, members) {
    values[lane] = lanes[lane].value;
    votes |= (lanes[lane].value & 1) << lane;
    observed_at = larger(observed_at, lanes[lane].observed_at);
  }
  FOR_LANES (lane, members) {
    lanes[lane].value = first->operation == LANES_BALLOT ? votes : values[lanes[lane].source];
    lanes[lane].state = ITEM_READY;
    if (first->mask)
      lanes[lane].observed_at = observed_at;
  }
  run->time++;
  if (first->mask)
    order_lanes(run, lanes, members, first->mask, ORDER_OF_READS);
  if (first->mask && first->operation == LANES_SYNC)
    order_lanes(run, lanes, members, first->mask, ORDER_OF_WRITES);
}

static uint64_t companions(const struct run *run, const struct item *lanes, uint64_t waiting,
                           const struct item *item) {
  uint64_t members = 0;
  FOR_LANES (lane, waiting) {
    bool is_alike = run->pairs_any_calls && item->mask
                        ? lanes[lane].operation == item->operation
                        : site_serial(lanes[lane].site) == site_serial(item->site);
    members |= (uint64_t)(is_alike && lanes[lane].mask == item->mask) << lane;
  }
  return members;
}

// The waiting lane that is the furthest behind in the program.
static const struct item *hindmost(const struct item *lanes, uint64_t among) {
  const struct item *found = &lanes[__builtin_ctzl(among)];
  FOR_LANES (lane, among)
    if (site_serial(lanes[lane].site) < site_serial(found->site))
      found = &lanes[lane];
  return found;
}

// CUDA lets any lane end first, and leaves undefined only what a shuffle reads from it.
static void report_lanes_gone_past(struct run *run, const struct item *lanes, uint64_t members,
                                   uint64_t past) {
  if (!run->pairs_any_calls) {
    report_absence(run, &lanes[__builtin_ctzl(members)], &lanes[__builtin_ctzl(past)]);
    return;
  }
  FOR_LANES (lane, members) {
    if (lanes[lane].operation == LANES_SHUFFLE && past >> lanes[lane].source & 1) {
      report_absence(run, &lanes[lane], &lanes[lanes[lane].source]);
      return;
    }
  }
}

void meet_lanes(struct run *run, struct item *lanes, uint32_t count, struct warp *warp) {
  uint64_t waiting = 0, unmasked = 0, live = 0, past = 0, polling = 0;
  for (uint32_t lane = 0; lane < count; lane++) {
    enum item_state state = lanes[lane].state;
    waiting |= (uint64_t)(state == ITEM_AT_LANES) << lane;
    unmasked |= (uint64_t)(state == ITEM_AT_LANES && !lanes[lane].mask) << lane;
    live |= (uint64_t)(state != ITEM_ENDED) << lane;
    past |= (uint64_t)went_past(&lanes[lane]) << lane;
    polling |= (uint64_t)(state == ITEM_READY) << lane;
  }
  bool has_met = false;
  for (uint64_t left = waiting & ~unmasked, members; left; left &= ~members) {
    const struct item *first = &lanes[__builtin_ctzl(left)];
    members = companions(run, lanes, left, first);
    if (first->mask & live & ~members)
      continue;
    if (first->mask & past)
      report_lanes_gone_past(run, lanes, members, first->mask & past);
    complete(run, lanes, members);
    has_met = true;
  }
  if (has_met || !waiting || (polling && (!unmasked || ++warp->polling_turns < MAX_POLLING_TURNS)))
    return;

  // Lanes that name nobody go on now. If there are none, the warp is stuck.
  warp->polling_turns = 0;
  const struct item *first = hindmost(lanes, unmasked ? unmasked : waiting);
  uint64_t members = companions(run, lanes, waiting, first);
  if (!unmasked)
    report_absence(run, first, &lanes[__builtin_ctzl(first->mask & live & ~members)]);
  complete(run, lanes, members);
}
