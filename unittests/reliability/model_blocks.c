// Each thread has its own blocks, whose contents it mirrors, and its own queues. A command on a
// block first waits for the block's last event, so the mirror can be updated at once.
#include "model.h"

#include <string.h>

static struct block *any_block(struct player *player) {
  return &player->blocks[below(player, BLOCKS)];
}

static void renew_lane(struct player *player, struct lane *lane) {
  if (lane->queue)
    OK(olDestroyQueue(player->dead_queue = lane->queue));
  lane->queue = new_queue(player, lane->device = any_device(player));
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
  block->device = any_device(player);
  block->mirror = malloc(block->count * sizeof(uint32_t));
  OK(olMemAlloc(devices.all[block->device], below(player, OL_ALLOC_TYPE_LAST),
                block->count * sizeof(uint32_t), (void **)&block->address));
  fill_range(player, block, 0, block->count);
}

void fill_block(struct player *player) {
  struct block *block = any_block(player);
  uint32_t begin = below(player, block->count);
  fill_range(player, block, begin, begin + below(player, block->count - begin + 1));
}

void copy_block(struct player *player) {
  struct block *to = any_block(player);
  struct block *from = any_block(player);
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

void launch_on_block(struct player *player) {
  struct block *block = any_block(player);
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
  // Now and then a burst, which a GPU takes in batches.
  for (uint32_t left = queue && !below(player, 8) ? 1 + below(player, 80) : 1; left; left--) {
    OK(multiply_add(queue, device, player->kernels[index], block->address, count, 3, ++addend));
    for (uint32_t i = 0; i < count; i++)
      block->mirror[i] = block->mirror[i] * 3 + addend;
  }
  mark(player, queue, block);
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

void change_lane(struct player *player) { renew_lane(player, any_lane(player)); }

void make_mistakes(struct player *player) {
  struct block *block = any_block(player);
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

void verify_block(struct player *player) { verify(player, any_block(player)); }
void change_block(struct player *player) { renew_block(player, any_block(player)); }

void overlap(struct player *player) {
  struct block *block = any_block(player);
  if (block->count < 3)
    return;
  uint32_t shift = 1 + below(player, (block->count - 1) / 2);
  uint32_t *sides[] = {block->address, block->address + shift}, up = below(player, 2);
  ol_device_handle_t device = devices.all[block->device];
  FAILS(INVALID_ARGUMENT, olMemcpy(any_queue_or_none(player), sides[up], device, sides[!up], device,
                                   (block->count - shift) * sizeof(uint32_t)));
}

void start_blocks(struct player *player) {
  for (size_t i = 0; i < QUEUES; i++)
    renew_lane(player, &player->lanes[i]);
  for (size_t i = 0; i < BLOCKS; i++)
    renew_block(player, &player->blocks[i]);
}

void end_blocks(struct player *player) {
  for (size_t i = 0; i < BLOCKS; i++) {
    verify(player, &player->blocks[i]);
    drop_block(player, &player->blocks[i]);
  }
}
