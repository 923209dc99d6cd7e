#include "items.h"
#include "gpuintrin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { MAX_ITEMS = 1024, STACK_SIZE = 512 << 10 };

uint32_t dynamic_words[MAX_ITEMS];

static struct item {
  ucontext_t context;
  void *stack;
  uint32_t position[3];
  enum { READY, AT_BARRIER, AT_LANES, ENDED } state;
  // Of its call of `meet_lanes`.
  uint64_t mask, value, members, *values;
} items[MAX_ITEMS], *running;

static struct launch {
  void (*item)(void *data);
  void *data;
  uint32_t group[3], size[3], count[3];
  uint32_t lanes, item_count;
} launch;

static ucontext_t scheduler;

uint32_t __gpu_thread_id(int axis) { return running->position[axis]; }
uint32_t __gpu_block_id(int axis) { return launch.group[axis]; }
uint32_t __gpu_num_threads(int axis) { return launch.size[axis]; }
uint32_t __gpu_num_blocks(int axis) { return launch.count[axis]; }
uint32_t __gpu_num_lanes(void) { return launch.lanes; }
uint32_t __gpu_lane_id(void) { return (uint32_t)(running - items) % launch.lanes; }

void __gpu_sync_threads(void) {
  running->state = AT_BARRIER;
  swapcontext(&running->context, &scheduler);
}

uint64_t meet_lanes(uint64_t mask, uint64_t value, uint64_t out_values[64]) {
  running->state = AT_LANES;
  running->mask = mask;
  running->value = value;
  running->values = out_values;
  swapcontext(&running->context, &scheduler);
  return running->members;
}

void __gpu_exit(void) {
  running->state = ENDED;
  setcontext(&scheduler);
  abort();
}

// Ends the item's call of `meet_lanes`, and its partners', if they are all there.
static void try_meeting(uint32_t index) {
  uint32_t first = index - index % launch.lanes;
  uint64_t mask = items[index].mask, members = 0, values[64] = {0};
  for (uint32_t lane = 0; lane < launch.lanes && first + lane < launch.item_count; lane++) {
    const struct item *other = &items[first + lane];
    if (!(mask >> lane & 1) || other->state == ENDED)
      continue;
    if (other->state != AT_LANES || other->mask != mask)
      return;
    members |= (uint64_t)1 << lane;
    values[lane] = other->value;
  }
  for (uint64_t left = members; left; left &= left - 1) {
    struct item *member = &items[first + __builtin_ctzll(left)];
    member->state = READY;
    member->members = members;
    memcpy(member->values, values, sizeof values);
  }
}

static void split(uint32_t index, const uint32_t size[3], uint32_t out_position[3]) {
  out_position[0] = index % size[0];
  out_position[1] = index / size[0] % size[1];
  out_position[2] = index / size[0] / size[1];
}

static void run_item(void) {
  launch.item(launch.data);
  __gpu_exit();
}

static void prepare(struct item *item, uint32_t index) {
  item->stack = item->stack ? item->stack : malloc(STACK_SIZE);
  if (!item->stack || getcontext(&item->context) != 0)
    abort();
  item->context.uc_stack = (stack_t){.ss_sp = item->stack, .ss_size = STACK_SIZE};
  makecontext(&item->context, run_item, 0);
  split(index, launch.size, item->position);
  item->state = READY;
}

static uint32_t in_order(uint32_t index, uint32_t count, enum item_order order) {
  return order == ITEMS_FORWARDS ? index : count - 1 - index;
}

// Takes each item that can go on to its next stop, and tells whether there was any.
static bool take_turns(enum item_order order) {
  bool has_moved = false;
  for (uint32_t turn = 0; turn < launch.item_count; turn++) {
    uint32_t index = in_order(turn, launch.item_count, order);
    running = &items[index];
    if (running->state == AT_LANES)
      try_meeting(index);
    if (running->state == READY) {
      swapcontext(&scheduler, &running->context);
      has_moved = true;
    }
  }
  return has_moved;
}

// No item can go on. Tells whether any had not ended.
static bool open_barrier(void) {
  bool is_any = false;
  for (struct item *item = items; item < items + launch.item_count; item++) {
    if (item->state == AT_LANES) {
      fprintf(stderr, "item %td waits for lanes that never come\n", item - items);
      abort();
    }
    if (item->state == AT_BARRIER) {
      item->state = READY;
      is_any = true;
    }
  }
  return is_any;
}

void run_items(void (*item)(void *data), void *data, const ol_kernel_launch_size_args_t *shape,
               uint32_t lanes, enum item_order order) {
  ol_dimensions_t size = shape->GroupSize, count = shape->NumGroups;
  launch = (struct launch){item,
                           data,
                           {0},
                           {size.x, size.y, size.z},
                           {count.x, count.y, count.z},
                           lanes,
                           size.x * size.y * size.z};
  uint32_t groups = count.x * count.y * count.z;
  for (uint32_t group = 0; group < groups; group++) {
    split(in_order(group, groups, order), launch.count, launch.group);
    for (uint32_t i = 0; i < launch.item_count; i++)
      prepare(&items[i], i);
    while (take_turns(order) || open_barrier())
      ;
  }
}
