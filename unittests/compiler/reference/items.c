#include "items.h"
#include "gpuintrin.h"

#include <stdlib.h>
#include <ucontext.h>

enum { MAX_ITEMS = 1024, STACK_SIZE = 512 << 10 };

uint32_t dynamic_words[MAX_ITEMS];

static struct item {
  ucontext_t context;
  void *stack;
  uint32_t position[3];
  bool has_ended;
} items[MAX_ITEMS], *running;

static struct launch {
  void (*item)(void *data);
  void *data;
  uint32_t group[3], size[3], count[3];
} launch;

static ucontext_t scheduler;

uint32_t __gpu_thread_id(int axis) { return running->position[axis]; }
uint32_t __gpu_block_id(int axis) { return launch.group[axis]; }
uint32_t __gpu_num_threads(int axis) { return launch.size[axis]; }
uint32_t __gpu_num_blocks(int axis) { return launch.count[axis]; }
void __gpu_sync_threads(void) { swapcontext(&running->context, &scheduler); }

void __gpu_exit(void) {
  running->has_ended = true;
  setcontext(&scheduler);
  abort();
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
  item->has_ended = false;
}

// Takes the item to its next barrier, and tells whether it ended on the way.
static bool ends_in_turn(struct item *item) {
  running = item;
  swapcontext(&scheduler, &item->context);
  return running->has_ended;
}

static uint32_t in_order(uint32_t index, uint32_t count, enum item_order order) {
  return order == ITEMS_FORWARDS ? index : count - 1 - index;
}

void run_items(void (*item)(void *data), void *data, const ol_kernel_launch_size_args_t *shape,
               enum item_order order) {
  ol_dimensions_t size = shape->GroupSize, count = shape->NumGroups;
  launch = (struct launch){item, data, {0}, {size.x, size.y, size.z}, {count.x, count.y, count.z}};
  uint32_t groups = count.x * count.y * count.z, group_size = size.x * size.y * size.z;
  for (uint32_t group = 0; group < groups; group++) {
    split(in_order(group, groups, order), launch.count, launch.group);
    for (uint32_t i = 0; i < group_size; i++)
      prepare(&items[i], in_order(i, group_size, order));
    for (uint32_t living = group_size; living;)
      for (uint32_t i = 0; i < group_size; i++)
        living -= !items[i].has_ended && ends_in_turn(&items[i]);
  }
}
