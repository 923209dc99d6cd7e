// Blocks are allocated, used and freed while a queue stays blocked. It may keep those that are
// older than its commands and those that it names, and all others must come back.
#include "model.h"

#include <time.h>
#include <unistd.h>

enum { BLOCK = 2 * MIB, MAX_OLDER = 3, ROUNDS = 8 }; // a block is a whole slab

static size_t count_held(ol_usm_pool_handle_t pool) {
  size_t bytes;
  OK(olTrimUSMPool(pool, 0));
  OK(olGetUSMPoolInfo(pool, OL_USM_POOL_INFO_BYTES_CACHED, sizeof bytes, &bytes));
  return bytes / BLOCK;
}

// Other threads' commands hold blocks too, but only for a while.
static size_t await_held(ol_usm_pool_handle_t pool, size_t most) {
  for (time_t end = time(NULL) + PATIENCE_SECONDS; count_held(pool) > most && time(NULL) < end;)
    usleep(500);
  return count_held(pool);
}

void churn_behind_gate(struct player *player) {
  size_t device = any_device(player), blocked_device = any_device(player);
  ol_device_handle_t owner = devices.all[device];
  ol_context_handle_t context;
  ol_usm_pool_handle_t pool;
  OK(olCreateContext(1, &owner, &context));
  OK(olCreateUSMPool(context, NULL, &pool));
  ol_queue_handle_t queue = new_queue(player, device), blocked = new_queue(player, blocked_device);
  void *older[MAX_OLDER], *block;
  size_t held = below(player, MAX_OLDER + 1);
  for (size_t i = 0; i < held; i++)
    OK(olUSMDeviceAlloc(context, owner, NULL, pool, BLOCK, &older[i]));
  sem_t *gate = shut_gate(blocked);
  launch_one(blocked, blocked_device, tools[blocked_device].trap_if, &(uint32_t){0}, 4);
  for (size_t i = 0; i < held; i++)
    OK(olMemFree(older[i]));

  for (size_t round = 0; round < ROUNDS; round++) {
    OK(olUSMDeviceAlloc(context, owner, NULL, pool, BLOCK, &block));
    uint32_t use = below(player, 6);
    held += use == 0;
    OK(use < 3 ? olMemFill(use ? queue : blocked, block, 1, "", 64)
               : multiply_add(queue, owner, tools[device].multiply_add, block, 1, 0, 0));
    OK(olMemFree(block));
  }
  MUST(await_held(pool, held) == held);
  open_gate(gate);
  close_queue(queue);
  close_queue(blocked);
  OK(olReleaseUSMPool(pool));
  OK(olDestroyContext(context));
}
