// Usage: offramp-model [SEED [SECONDS]]
// Random valid and invalid calls from several threads on every device, compared with a model. It
// runs one seed, and then the following ones until the time is up.
//
// Each thread has its own blocks, whose contents it mirrors, and its own queues. A command on a
// block first waits for the block's last event, so the mirror can be updated at once. Besides, all
// threads use and destroy a few common objects with no care at all, which may fail but only in the
// right way.
#include "support.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

enum { THREADS = 4, STEPS = 1500, QUEUES = 4, BLOCKS = 6, COMMON = 3 };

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
  ol_program_handle_t programs[16];
  ol_symbol_handle_t kernels[16];
  ol_queue_handle_t dead_queue;
  ol_event_handle_t dead_event;
  ol_symbol_handle_t dead_kernel;
};

static struct devices devices;
static _Atomic(ol_queue_handle_t) common_queues[COMMON];
static _Atomic(ol_event_handle_t) common_events[COMMON];
static _Atomic(ol_symbol_handle_t) common_kernel;
static _Atomic(ol_program_handle_t) common_program;
static atomic_long calls_owed; // host functions and callbacks that have yet to run

static uint32_t below(struct player *player, uint32_t limit) {
  player->random = player->random * 6364136223846793005 + 1442695040888963407;
  return (uint32_t)(player->random >> 33) % limit;
}

static struct lane *any_lane(struct player *player) {
  return &player->lanes[below(player, QUEUES)];
}

static void renew_lane(struct player *player, struct lane *lane) {
  if (lane->queue)
    OK(olDestroyQueue(player->dead_queue = lane->queue));
  lane->device = below(player, (uint32_t)devices.count);
  ol_queue_desc_t desc = {sizeof desc, .Flags = below(player, 6)};
  OK(olCreateQueueWithDesc(devices.all[lane->device], &desc, &lane->queue));
}

static void follow(ol_queue_handle_t queue, struct block *block) {
  if (block->last)
    OK(queue ? olWaitEvents(queue, &block->last, 1) : olSyncEvent(block->last));
}

static void mark(struct player *player, ol_queue_handle_t queue, struct block *block) {
  if (block->last)
    OK(olReleaseEvent(player->dead_event = block->last));
  block->last = NULL;
  if (queue)
    OK(olCreateEvent(queue, &block->last));
}

static ol_queue_handle_t any_queue_or_none(struct player *player) {
  return below(player, 8) ? any_lane(player)->queue : NULL;
}

static void fill_range(struct player *player, struct block *block, uint32_t begin, uint32_t end) {
  ol_queue_handle_t queue = any_queue_or_none(player);
  uint32_t word = below(player, 1000);
  follow(queue, block);
  OK(olMemFill(queue, block->address + begin, sizeof word, &word, (end - begin) * sizeof word));
  mark(player, queue, block);
  for (uint32_t i = begin; i < end; i++)
    block->mirror[i] = word;
}

static void drop_block(struct player *player, struct block *block) {
  if (block->address)
    OK(olMemFree(block->address));
  mark(player, NULL, block);
  free(block->mirror);
}

static void renew_block(struct player *player, struct block *block) {
  drop_block(player, block);
  block->count = 1 + below(player, below(player, 16) ? 300 : 40000);
  block->device = below(player, (uint32_t)devices.count);
  block->mirror = malloc(block->count * sizeof(uint32_t));
  OK(olMemAlloc(devices.all[block->device], below(player, OL_ALLOC_TYPE_LAST),
                block->count * sizeof(uint32_t), (void **)&block->address));
  fill_range(player, block, 0, block->count);
}

static void fill(struct player *player, struct block *block) {
  uint32_t begin = below(player, block->count);
  fill_range(player, block, begin, begin + below(player, block->count - begin + 1));
}

static void copy(struct player *player, struct block *to) {
  struct block *from = &player->blocks[below(player, BLOCKS)];
  if (from == to)
    return;
  uint32_t count = below(player, 1 + (to->count < from->count ? to->count : from->count));
  uint32_t to_start = below(player, to->count - count + !!count);
  uint32_t from_start = below(player, from->count - count + !!count);
  ol_queue_handle_t queue = any_queue_or_none(player);
  follow(queue, to);
  follow(queue, from);
  OK(olMemcpy(queue, to->address + to_start, devices.all[to->device], from->address + from_start,
              devices.all[from->device], count * sizeof(uint32_t)));
  mark(player, queue, to);
  mark(player, queue, from);
  memcpy(to->mirror + to_start, from->mirror + from_start, count * sizeof(uint32_t));
}

static void launch(struct player *player, struct block *block) {
  size_t index = block->device;
  ol_device_handle_t device = devices.all[index];
  if (!player->programs[index] || !below(player, 60)) {
    if (player->programs[index])
      OK(olDestroyProgram(player->programs[index]));
    player->dead_kernel = player->kernels[index] ? player->kernels[index] : player->dead_kernel;
    OK(load_kernel(device, "multiply_add", &player->programs[index], &player->kernels[index]));
  }
  struct lane *lane = any_lane(player);
  uint32_t addend = below(player, 100), count = block->count < 200 ? block->count : 200;
  if (lane->device != index)
    FAILS(INVALID_DEVICE,
          multiply_add(lane->queue, device, player->kernels[index], block->address, 1, 0, 0));
  ol_queue_handle_t queue = lane->device == index ? lane->queue : NULL;
  follow(queue, block);
  OK(multiply_add(queue, device, player->kernels[index], block->address, count, 3, addend));
  mark(player, queue, block);
  for (uint32_t i = 0; i < count; i++)
    block->mirror[i] = block->mirror[i] * 3 + addend;
}

struct comparison {
  size_t size;
  char bytes[]; // what was read, and then what the model has
};

static void compare(void *argument) {
  struct comparison *comparison = argument;
  MUST(memcmp(comparison->bytes, comparison->bytes + comparison->size, comparison->size) == 0);
  free(comparison);
  calls_owed--;
}

static void compare_on_event(ol_event_handle_t event, ol_event_status_t status, void *comparison) {
  (void)event;
  MUST(status == OL_EVENT_STATUS_COMPLETE);
  compare(comparison);
}

static void verify(struct player *player, struct block *block) {
  size_t size = block->count * sizeof(uint32_t);
  struct comparison *comparison = malloc(sizeof *comparison + 2 * size);
  comparison->size = size;
  memcpy(comparison->bytes + size, block->mirror, size);
  ol_queue_handle_t queue = any_queue_or_none(player);
  follow(queue, block);
  OK(olMemcpy(queue, comparison->bytes, devices.host, block->address, devices.all[block->device],
              size));
  mark(player, queue, block);
  calls_owed++;
  uint32_t how = queue ? below(player, 3) : 0;
  if (how == 1) {
    OK(olLaunchHostFunction(queue, compare, comparison));
  } else if (how == 2) {
    OK(olSetEventCallback(block->last, OL_EVENT_STATUS_COMPLETE, compare_on_event, comparison));
  } else {
    OK(queue ? olSyncQueue(queue) : OL_SUCCESS);
    compare(comparison);
  }
}

static void change_lane(struct player *player, struct block *block) {
  (void)block;
  renew_lane(player, any_lane(player));
}

static void make_mistakes(struct player *player, struct block *block) {
  ol_queue_handle_t queue = any_lane(player)->queue;
  size_t size = block->count * sizeof(uint32_t), found = 0;
  OK(olGetMemInfo((char *)block->address + size - 1, OL_MEM_INFO_SIZE, sizeof found, &found));
  MUST(found == size);
  FAILS(INVALID_ARGUMENT, olMemFree((char *)block->address + 1));
  FAILS(INVALID_SIZE, olMemFill(queue, block->address, 1, "", size + 1));
  FAILS(INVALID_EVENT, olSyncEvent((ol_event_handle_t)queue));
  if (player->dead_queue)
    FAILS(INVALID_QUEUE, olMemFill(player->dead_queue, block->address, 1, "", size));
  // A pending callback keeps a handle valid, but never its count.
  if (player->dead_event)
    FAILS(INVALID_EVENT, olRetainEvent(player->dead_event));
  if (player->dead_kernel)
    FAILS(INVALID_ARGUMENT, multiply_add(NULL, devices.host, player->dead_kernel, NULL, 1, 0, 0));
}

static bool succeeds_or_is(ol_errc_t code, ol_result_t result) {
  MUST(!result || result->Code == code || result->Code == OL_ERRC_INVALID_NULL_HANDLE);
  return !result;
}

static void pay(void *unused) {
  (void)unused;
  calls_owed--;
}

static void race(struct player *player, struct block *block) {
  (void)block;
  _Atomic(ol_queue_handle_t) *queue = &common_queues[below(player, COMMON)];
  _Atomic(ol_event_handle_t) *event = &common_events[below(player, COMMON)];
  ol_queue_handle_t new_queue;
  ol_event_handle_t new_event;
  ol_program_handle_t new_program;
  ol_symbol_handle_t new_kernel;
  switch (below(player, 8)) {
  case 0:
    OK(olCreateQueue(devices.all[below(player, (uint32_t)devices.count)], &new_queue));
    succeeds_or_is(OL_ERRC_INVALID_QUEUE, olDestroyQueue(atomic_exchange(queue, new_queue)));
    break;
  case 1:
    if (succeeds_or_is(OL_ERRC_INVALID_QUEUE, olCreateEvent(*queue, &new_event)))
      succeeds_or_is(OL_ERRC_INVALID_EVENT, olReleaseEvent(atomic_exchange(event, new_event)));
    break;
  case 2:
    calls_owed++;
    calls_owed -= !succeeds_or_is(OL_ERRC_INVALID_QUEUE, olLaunchHostFunction(*queue, pay, NULL));
    break;
  case 3:
    succeeds_or_is(OL_ERRC_INVALID_QUEUE, olSyncQueue(*queue));
    succeeds_or_is(OL_ERRC_INVALID_EVENT, olSyncEvent(*event));
    break;
  case 4:
    succeeds_or_is(OL_ERRC_INVALID_EVENT,
                   olWaitEvents(any_lane(player)->queue, &(ol_event_handle_t){*event}, 1));
    break;
  case 5:
    if (below(player, 10))
      break;
    OK(load_kernel(devices.host, "do_nothing", &new_program, &new_kernel));
    common_kernel = new_kernel;
    succeeds_or_is(OL_ERRC_INVALID_ARGUMENT,
                   olDestroyProgram(atomic_exchange(&common_program, new_program)));
    break;
  default: {
    struct lane *lane = any_lane(player);
    ol_kernel_launch_size_args_t grid = {1, {1 + below(player, 9), 1, 1}, {1, 1, 1}, 0};
    succeeds_or_is(OL_ERRC_INVALID_ARGUMENT,
                   olLaunchKernel(devices.all[lane->device] == devices.host ? lane->queue : NULL,
                                  devices.host, common_kernel, NULL, 0, &grid));
  }
  }
}

static void *play(void *argument) {
  static void (*const moves[])(struct player *, struct block *) = {
      fill,   fill,        copy,        copy,          launch, launch, launch, verify,
      verify, renew_block, change_lane, make_mistakes, race,   race,   race};
  struct player *player = argument;
  for (size_t i = 0; i < QUEUES; i++)
    renew_lane(player, &player->lanes[i]);
  for (size_t i = 0; i < BLOCKS; i++)
    renew_block(player, &player->blocks[i]);
  for (size_t step = 0; step < STEPS; step++) {
    struct block *block = &player->blocks[below(player, BLOCKS)];
    moves[below(player, sizeof moves / sizeof *moves)](player, block);
  }
  for (size_t i = 0; i < BLOCKS; i++) {
    verify(player, &player->blocks[i]);
    drop_block(player, &player->blocks[i]);
  }
  return NULL;
}

int main(int argc, char **argv) {
  uint64_t first = argc > 1 ? strtoull(argv[1], NULL, 10) : 1, seed = first;
  time_t end = time(NULL) + (argc > 2 ? strtol(argv[2], NULL, 10) : 2);
  do {
    snprintf(failure_context, sizeof failure_context, "The seed was %lu.", seed);
    OK(olInit());
    OK(list_devices(&devices));
    struct player players[THREADS] = {0};
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
      players[i].random = seed * THREADS + i;
      MUST(!pthread_create(&threads[i], NULL, play, &players[i]));
    }
    for (size_t i = 0; i < THREADS; i++)
      pthread_join(threads[i], NULL);
    OK(olShutDown());
    MUST(calls_owed == 0);
    seed++;
  } while (time(NULL) < end);
  printf("Seeds %lu to %lu agree with the model on %zu devices.\n", first, seed - 1, devices.count);
  return 0;
}
