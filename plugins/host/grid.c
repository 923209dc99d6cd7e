// Cooperative launches. Each group gets a thread of its own, and not a worker: workers that waited
// for each other could all be taken by two launches, neither of which would then be whole.
#include "program.h"

#include <stdlib.h>
#include <string.h>

struct grid {
  const struct command *command;
  uint32_t groups;
  atomic_uint arrivals;     // at the barrier
  atomic_uint rounds;       // that the barrier has opened
  atomic_bool has_lost_one; // a group has ended or cannot start, so the barrier will not open again
  struct wait_word news;    // changes after either of those
  _Atomic(ol_result_t) error;
};

struct member {
  struct grid *grid;
  uint32_t group;
  pthread_t thread;
  bool is_stranded; // at the barrier
};

static _Thread_local struct member *self;

bool host_await_grid(void) {
  if (!self)
    return false;
  struct grid *grid = self->grid;
  unsigned round = grid->rounds;
  if (++grid->arrivals == grid->groups) {
    grid->arrivals = 0;
    grid->rounds++;
    wait_word_bump(&grid->news);
  }
  for (;;) {
    uint32_t seen = grid->news.value;
    // A group that ends after this round has moved `rounds` on first.
    bool has_lost_one = grid->has_lost_one;
    if (grid->rounds != round)
      return true;
    if ((self->is_stranded = has_lost_one))
      return false;
    wait_word_await(&grid->news, seen);
  }
}

static void lose_one(struct grid *grid, ol_result_t error) {
  atomic_compare_exchange_strong(&grid->error, &(ol_result_t){OL_SUCCESS}, error);
  grid->has_lost_one = true;
  wait_word_bump(&grid->news);
}

static void *run_member(void *argument) {
  struct member *member = self = argument;
  const struct command *command = member->grid->command;
  ol_result_t error = host_launch_run(command, member->group, member->group + 1);
  self = NULL;
  if (member->is_stranded)
    error = fail(OL_ERRC_BACKEND_FAILURE,
                 "a group of kernel '%s' ended while others were at the grid's barrier",
                 command->launch.kernel->name);
  lose_one(member->grid, error);
  return NULL;
}

ol_result_t host_grid_run(const struct command *command, const cpu_set_t *cpus) {
  struct grid grid = {.command = command, .groups = (uint32_t)host_launch_units(command)};
  struct member *members = calloc(grid.groups, sizeof *members);
  if (!members)
    return out_of_memory();
  uint32_t started = 1;
  for (; started < grid.groups; started++) {
    struct member *member = &members[started];
    *member = (struct member){.grid = &grid, .group = started};
    int error = thread_start(&member->thread, "offramp-group", cpus, run_member, member);
    if (error) {
      lose_one(&grid, fail(OL_ERRC_OUT_OF_RESOURCES, "cannot start a thread for a group: %s",
                           strerrordesc_np(error)));
      break;
    }
  }
  members[0].grid = &grid;
  run_member(members);
  while (--started)
    pthread_join(members[started].thread, NULL);
  free(members);
  return grid.error;
}
