// What the parts of the model test share. Each thread is a player, which makes random moves.
#pragma once

#include "support.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

enum { THREADS = 4, QUEUES = 4, BLOCKS = 6, MAX_DEVICES = 16, KIB = 1 << 10, MIB = 1 << 20 };
// How long something that needs no help may take, on a loaded machine.
enum { PATIENCE_SECONDS = 60 };

struct block {
  uint32_t *address, *mirror, count;
  size_t device;
  ol_event_handle_t last;
};

struct player {
  uint64_t random;
  struct lane {
    ol_queue_handle_t queue;
    size_t device;
  } lanes[QUEUES];
  struct block blocks[BLOCKS];
  ol_program_handle_t programs[MAX_DEVICES];
  ol_symbol_handle_t kernels[MAX_DEVICES];
  ol_queue_handle_t dead_queue;
  ol_event_handle_t dead_event;
  ol_symbol_handle_t dead_kernel;
  unsigned failures_heard[MAX_DEVICES]; // of each shared queue, as its last sync there began
};

extern struct devices devices;
extern atomic_long calls_owed; // host functions and callbacks that have yet to run

static inline uint32_t below(struct player *player, uint32_t limit) {
  player->random = player->random * 6364136223846793005 + 1442695040888963407;
  return (uint32_t)(player->random >> 33) % limit;
}

static inline struct lane *any_lane(struct player *player) {
  return &player->lanes[below(player, QUEUES)];
}

static inline size_t any_device(struct player *player) {
  return below(player, (uint32_t)devices.count);
}

static inline bool is_gpu(size_t device) { return devices.all[device] != devices.host; }

//===-- model_tools.c -----------------------------------------------------------------------===//

// Each device's kernels, which stay loaded from `load_tools` to the end of the seed.
extern struct tools {
  ol_symbol_handle_t multiply_add, await_flag, trap_if;
} tools[MAX_DEVICES];
void load_tools(void);

ol_queue_handle_t new_queue(struct player *player, size_t device);
void close_queue(ol_queue_handle_t queue);
// Makes `queue` wait for the work that `other` has now.
void follow_queue(ol_queue_handle_t queue, ol_queue_handle_t other);
void launch_one(ol_queue_handle_t queue, size_t device, ol_symbol_handle_t kernel,
                const void *argument, size_t size);
// On either side of the sizes at which a copy changes its route, and at most MAX_SIZE.
enum { MAX_SIZE = 3 * MIB };
size_t any_size(struct player *player);
void scribble(struct player *player, char *bytes, size_t size);

// A host function that blocks its queue. The test fails if it is not opened in time.
sem_t *shut_gate(ol_queue_handle_t queue);
// Takes NULL too.
void open_gate(sem_t *gate);

// A kernel that runs until it is stopped. A real driver's frees wait for running kernels, so it
// also stops by itself after a moment.
struct spinner;
struct spinner *start_spinner(ol_queue_handle_t queue, size_t device);
// Takes NULL too.
void stop_spinner(struct spinner *spinner);

//===-- The moves ---------------------------------------------------------------------------===//

// model_blocks.c
void start_blocks(struct player *player);
void end_blocks(struct player *player);
void fill_block(struct player *player);
void copy_block(struct player *player);
void launch_on_block(struct player *player);
void verify_block(struct player *player);
void change_block(struct player *player);
void change_lane(struct player *player);
void make_mistakes(struct player *player);
void overlap(struct player *player);
// model_races.c
void race(struct player *player);
// model_sources.c
void round_trip(struct player *player);
// model_pins.c
void use_pins(struct player *player);
// model_failures.c
void create_shared_queues(void);
void sync_shared_queues(void);
void share_failures(struct player *player);
void learn_of_failure_late(struct player *player);
void leave_failure_unseen(struct player *player);
// model_holds.c
void churn_behind_gate(struct player *player);
