// Usage: offramp-model [SEED [SECONDS [MOVES]]]
// Random valid and invalid calls from several threads on every device, compared with a model. It
// runs one seed, and then the following ones until the time is up. MOVES is a shell pattern for the
// names in the table below.
#include "model.h"

#include <fnmatch.h>
#include <time.h>

enum { STEPS = 1000 };

// The weights keep the slow moves from taking all the time.
static const struct move {
  const char *name;
  void (*make)(struct player *player);
  uint32_t weight;
} moves[] = {
    {"fill", fill_block, 24},
    {"copy", copy_block, 24},
    {"launch", launch_on_block, 36},
    {"verify", verify_block, 24},
    {"block", change_block, 12},
    {"lane", change_lane, 12},
    {"mistakes", make_mistakes, 12},
    {"overlap", overlap, 4},
    {"race", race, 36},
    {"sources", round_trip, 4},
    {"pins", use_pins, 1},
    {"failures", share_failures, 12},
    {"late-failure", learn_of_failure_late, 1},
    {"holds", churn_behind_gate, 1},
};
enum { MOVES = sizeof moves / sizeof *moves };

struct devices devices;
atomic_long calls_owed;
static bool is_chosen[MOVES];
static uint32_t total_weight;

static void *play(void *argument) {
  struct player *player = argument;
  start_blocks(player);
  for (size_t step = 0; step < STEPS; step++) {
    size_t i = 0;
    for (uint32_t lot = below(player, total_weight); lot >= moves[i].weight; i++)
      lot -= moves[i].weight;
    if (is_chosen[i])
      moves[i].make(player);
  }
  end_blocks(player);
  return NULL;
}

static void run_seed(uint64_t seed) {
  snprintf(failure_context, sizeof failure_context, "The seed was %lu.", seed);
  OK(olInit());
  OK(list_devices(&devices));
  load_tools();
  create_shared_queues();
  struct player players[THREADS] = {0};
  pthread_t threads[THREADS];
  for (size_t i = 0; i < THREADS; i++) {
    players[i].random = seed * THREADS + i;
    MUST(!pthread_create(&threads[i], NULL, play, &players[i]));
  }
  for (size_t i = 0; i < THREADS; i++)
    pthread_join(threads[i], NULL);
  sync_shared_queues();
  if (seed % 4 == 0) {
    leave_failure_unseen(&players[0]);
    FAILS(BACKEND_FAILURE, olShutDown());
  } else {
    OK(olShutDown());
  }
  MUST(calls_owed == 0);
}

int main(int argc, char **argv) {
  uint64_t first = argc > 1 ? strtoull(argv[1], NULL, 10) : 1, seed = first;
  time_t end = time(NULL) + (argc > 2 ? strtol(argv[2], NULL, 10) : 2);
  bool has_moves = false;
  for (size_t i = 0; i < MOVES; i++) {
    has_moves |= is_chosen[i] = argc <= 3 || fnmatch(argv[3], moves[i].name, 0) == 0;
    total_weight += moves[i].weight;
  }
  MUST(has_moves);
  setenv("CUDA_STAND_IN_QUIRK", "keeps-shared-pages", false);
  do
    run_seed(seed++);
  while (time(NULL) < end);
  printf("Seeds %lu to %lu agree with the model on %zu devices.\n", first, seed - 1, devices.count);
  return 0;
}
