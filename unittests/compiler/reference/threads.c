#include "gpuintrin.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>

enum { MAX_ITEMS = 1024, STACK_SIZE = 512 << 10 };

uint32_t dynamic_words[MAX_ITEMS];

static struct launch {
  reference_kernel *kernel;
  uint32_t *out, n;
  const uint32_t *in;
  uint32_t group[3], size[3], count[3];
} launch;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static unsigned living, waiting, round_number; // guarded by lock

static _Thread_local uint32_t item[3];
static _Thread_local jmp_buf item_end;

uint32_t __gpu_thread_id(int axis) { return item[axis]; }
uint32_t __gpu_block_id(int axis) { return launch.group[axis]; }
uint32_t __gpu_num_threads(int axis) { return launch.size[axis]; }
uint32_t __gpu_num_blocks(int axis) { return launch.count[axis]; }
void __gpu_exit(void) { longjmp(item_end, 1); }

static void release_if_all_wait(void) {
  if (waiting != living)
    return;
  waiting = 0;
  round_number++;
  pthread_cond_broadcast(&released);
}

void __gpu_sync_threads(void) {
  pthread_mutex_lock(&lock);
  unsigned mine = round_number;
  waiting++;
  release_if_all_wait();
  while (round_number == mine)
    pthread_cond_wait(&released, &lock);
  pthread_mutex_unlock(&lock);
}

static void split(uint32_t index, const uint32_t size[3], uint32_t out_position[3]) {
  out_position[0] = index % size[0];
  out_position[1] = index / size[0] % size[1];
  out_position[2] = index / size[0] / size[1];
}

static void *run_item(void *index) {
  split((uint32_t)(uintptr_t)index, launch.size, item);
  if (!setjmp(item_end))
    launch.kernel(launch.out, launch.in, launch.n);
  pthread_mutex_lock(&lock);
  living--;
  release_if_all_wait();
  pthread_mutex_unlock(&lock);
  return NULL;
}

void run_with_threads(reference_kernel *kernel, const ol_kernel_launch_size_args_t *shape,
                      uint32_t *out, const uint32_t *in, uint32_t n) {
  ol_dimensions_t size = shape->GroupSize, count = shape->NumGroups;
  launch = (struct launch){
      kernel, out, n, in, {0}, {size.x, size.y, size.z}, {count.x, count.y, count.z}};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_SIZE);
  for (uint32_t group = 0; group < count.x * count.y * count.z; group++) {
    split(group, launch.count, launch.group);
    pthread_t threads[MAX_ITEMS];
    unsigned items = living = size.x * size.y * size.z;
    for (uintptr_t i = 0; i < items; i++)
      if (pthread_create(&threads[i], &attributes, run_item, (void *)i) != 0)
        abort();
    for (unsigned i = 0; i < items; i++)
      pthread_join(threads[i], NULL);
  }
  pthread_attr_destroy(&attributes);
}
