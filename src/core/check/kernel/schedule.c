#include "core/check/kernel/schedule.h"

#include "base/arithmetic.h"
#include "core/check/kernel/fiber.h"
#include "core/check/kernel/run.h"
#include "core/check/names.h"
#include "core/check/signals.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// No more groups are started beside those that poll, but in a cooperative launch. A stack takes two
// mappings, and a process may have about 65,000.
enum { MAX_ACTIVE_ITEMS = 8192 };

enum { ID_LANE = 12 }; // the index that follows the words of a struct host_position

#define LIST_IMPORT(result, name, parameters)                                                      \
  {CHECKED_IMPORT_PREFIX #name, (uintptr_t)checked_##name},
const struct host_import checked_imports[] = {CHECKED_IMPORTS(LIST_IMPORT){0}};

//===-- Items -------------------------------------------------------------------------------===//

uint32_t checked_id(uint32_t index) {
  const struct run *run = current_run;
  if (!run)
    return index >= 6 && index < ID_LANE;
  if (index < 6)
    return index < 3 ? run->item->id[index] : run->group->id[index - 3];
  if (index == ID_LANE)
    return run->item->lane;
  ol_dimensions_t size = index < 9 ? run->launch.group_size : run->launch.group_count;
  return index % 3 == 0 ? size.x : index % 3 == 1 ? size.y : size.z;
}

void checked_exit(uint64_t site) {
  (void)site;
  if (!current_run)
    __builtin_trap();
  checked_returns();
  item_end(current_run);
}

void checked_trap(uint64_t site) {
  struct run *run = current_run;
  if (!run)
    __builtin_trap();
  if (strcmp(run->name, HOST_IMAGE_INIT) == 0)
    run_abort(run, fail(OL_ERRC_BACKEND_FAILURE, "a constructor of the program trapped"));
  run_abort(run, fail(OL_ERRC_BACKEND_FAILURE, "kernel '%s' trapped in %s, %s, at %s", run->name,
                      describe_group(run, run->group->serial).text,
                      describe_item(run, run->item->index).text, describe_line(run, site).text));
}

static void start_item(void) {
  struct run *run = current_run;
  run->kernel->item(run->arguments);
  item_end(run);
}

static void drop_stack(struct run *run, struct item *item) {
  if (item->stack) {
    item->stack->next = run->spare_stacks;
    run->spare_stacks = item->stack;
  }
  item->stack = NULL;
}

static inline void resume(struct run *run, struct item *item) {
  if (item->state == ITEM_NEW) {
    item->stack = run->spare_stacks;
    if (item->stack) {
      run->spare_stacks = item->stack->next;
    } else if (!(item->stack = fiber_stack_take(run->kernel->stack))) {
      run_stop(run, fail(OL_ERRC_OUT_OF_RESOURCES, "no room for the stacks of checked kernel '%s'",
                         run->name));
      return;
    }
    item->context = fiber_prepare(item->stack, start_item);
  }
  run->item = item;
  fiber_switch(&run->scheduler, item->context);
  run->item = NULL;
  if (item->state == ITEM_ENDED)
    drop_stack(run, item);
}

//===-- Groups ------------------------------------------------------------------------------===//

// Runs a warp until its lanes have ended or are at a barrier, or some poll. Returns the set of
// 1 << state for those that it leaves behind.
static unsigned run_warp(struct run *run, uint32_t first) {
  struct item *lanes = &run->group->items[first];
  uint32_t count = (uint32_t)smaller(run->kernel->lanes, run->item_count - first);
  for (;;) {
    unsigned states = 0;
    for (struct item *item = lanes; item < lanes + count && !run->is_over; item++) {
      if (item->state <= ITEM_READY)
        resume(run, item);
      states |= 1U << item->state;
    }
    if (!(states & 1 << ITEM_AT_LANES) || run->is_over)
      return states;
    meet_lanes(run, lanes, count, &run->group->warps[lanes->warp]);
    if (states & 1 << ITEM_READY)
      return states;
  }
}

// Returns whether it has ended. Otherwise it polls, or the launch is over.
static bool take_turn(struct run *run, struct group *group) {
  run->turns = run_grow(run, run->turns, run->turn_count, &run->turn_capacity, sizeof *run->turns);
  if (run->is_over)
    return false;
  if (!run->turn_count || run->turns[run->turn_count - 1].serial != group->serial) {
    group->resumed_at = ++run->time;
    run->turns[run->turn_count++] = (struct turn){run->time, group->serial};
  }
  if (!group->started_at) {
    group->started_at = run->time;
    group->barrier_at = ++run->time;
  }
  run->group = group;
  for (;;) {
    unsigned states = 0;
    for (uint32_t first = 0; first < run->item_count; first += run->kernel->lanes)
      states |= run_warp(run, first);
    if (run->is_over || states & 1 << ITEM_READY)
      return false;
    if (!(states & 1 << ITEM_AT_BARRIER)) {
      shadow_report_early_reads(run);
      return true;
    }
    meet_at_barrier(run);
  }
}

static void set_id(uint32_t id[3], uint64_t index, ol_dimensions_t size) {
  id[0] = (uint32_t)(index % size.x);
  id[1] = (uint32_t)(index / size.x % size.y);
  id[2] = (uint32_t)(index / size.x / size.y);
}

static struct group *create_group(const struct run *run) {
  enum { PAGE = 4 * KIB };
  size_t alignment = PAGE; // so that no cell of the shadow is shared with other memory
  for (size_t i = 0; i < run->kernel->local_count; i++)
    alignment = larger(alignment, run->kernel->locals[i].alignment);
  struct group *group = calloc(1, sizeof *group + run->item_count * sizeof *group->items);
  if (!group ||
      !(group->local_memory = aligned_alloc(alignment, round_up(run->local_size + 1, alignment)))) {
    free(group);
    return NULL;
  }
  memset(group->local_memory, 0xff, run->local_size);
  for (uint32_t i = 0; i < run->item_count; i++) {
    group->items[i].index = i;
    group->items[i].warp = i / run->kernel->lanes;
    group->items[i].lane = i % run->kernel->lanes;
    set_id(group->items[i].id, i, run->launch.group_size);
  }
  return group;
}

// The times that an earlier group has left in it are too old to matter.
static void start_group(struct run *run) {
  struct group *group = run->spare_groups;
  if (group) {
    run->spare_groups = group->next;
  } else if (!(group = create_group(run))) {
    run_stop(run, out_of_memory());
    return;
  }
  group->serial = run->groups_started++;
  group->started_at = 0;
  set_id(group->id, group->serial, run->launch.group_count);
  for (struct item *item = group->items; item < group->items + run->item_count; item++) {
    item->state = ITEM_NEW;
    item->has_returned = false;
    item->polls = 0;
    item->private_count = 0;
    item->observed_at = 0;
  }
  group->next = run->active;
  run->active = group;
}

static void run_grid(void *argument) {
  struct run *run = argument;
  ol_dimensions_t count = run->launch.group_count;
  uint64_t total = (uint64_t)count.x * count.y * count.z;
  while (run->groups_ended < total && !run->is_over) {
    uint64_t active_items = (run->groups_started - run->groups_ended) * run->item_count;
    if (run->groups_started < total &&
        (active_items < MAX_ACTIVE_ITEMS || run->launch.is_cooperative))
      start_group(run);
    for (struct group **link = &run->active, *group; (group = *link) && !run->is_over;) {
      if (!take_turn(run, group)) {
        run->is_over |= run->has_lost_item; // it may be waiting for that one
        link = &group->next;
        continue;
      }
      *link = group->next;
      group->next = run->spare_groups;
      run->spare_groups = group;
      run->groups_ended++;
    }
  }
}

//===-- Launches ----------------------------------------------------------------------------===//

static void destroy_groups(struct run *run, struct group *list) {
  for (struct group *group; (group = list); free(group)) {
    list = group->next;
    for (struct item *item = group->items; item < group->items + run->item_count; item++) {
      drop_stack(run, item);
      free(item->privates);
    }
    free(group->local_memory);
  }
}

static void destroy(struct run *run) {
  destroy_groups(run, run->active);
  destroy_groups(run, run->spare_groups);
  fiber_stacks_return(run->spare_stacks);
  shadow_destroy(run);
  free(run->turns);
  free(run->released_at);
  free(run->local_offsets);
  free(run);
}

static void report_fault(struct run *run, struct fault fault) {
  if (run->item)
    finding_report(run,
                   (struct finding_key){REPORT_FAULT, (unsigned)fault.signal, run->item->site, 0},
                   run->item, "%s, at or just after that line", fault_describe(fault).text);
  run_stop(run, fail(OL_ERRC_BACKEND_FAILURE, "kernel '%s' faulted", run->name));
}

ol_result_t checked_kernel_run(const char *name, const void *entry, const struct command *command) {
  struct run *run = calloc(1, sizeof *run), *outer = current_run;
  if (!run)
    return out_of_memory();
  ol_dimensions_t size = command->launch.group_size;
  run->kernel = ((checked_kernel_entry *)entry)();
  run->name = lasting_kernel_name(name);
  run->arguments = command->data;
  run->launch = command->launch;
  run->finds_races = report_is_wanted(REPORT_RACE);
  run->pairs_any_calls = run->kernel->size > offsetof(struct checked_kernel, pairs_any_calls) &&
                         run->kernel->pairs_any_calls;
  run->item_count = size.x * size.y * size.z;
  if (!objects_lay_out_locals(run) || !shadow_start(run))
    run_stop(run, out_of_memory());

  signals_start();
  current_run = run;
  struct fault fault = signals_catch(run_grid, run);
  current_run = outer;
  if (fault.signal)
    report_fault(run, fault);
  if (run->kernel->prints)
    fflush(stdout);
  ol_result_t result = run->error;
  destroy(run);
  return result;
}

void checked_kernels_stop(void) {
  fiber_stacks_free();
  shadow_free_spares();
}
