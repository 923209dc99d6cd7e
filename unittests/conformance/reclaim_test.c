// Which freed blocks unfinished commands hold, and for how long.
#include "basic.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK = 4 << 20 }; // a whole slab, so a pool's size counts its blocks

static ol_usm_pool_handle_t new_pool(void) {
  ol_usm_pool_handle_t pool;
  OK(olCreateUSMPool(default_context(device), NULL, &pool));
  return pool;
}

static uint32_t *new_block(ol_usm_pool_handle_t pool) {
  void *block = NULL;
  OK(olUSMDeviceAlloc(NULL, device, NULL, pool, BLOCK, &block));
  return block;
}

// The freed blocks that the pool cannot give back.
static size_t count_held(ol_usm_pool_handle_t pool) {
  OK(olTrimUSMPool(pool, 0));
  return INFO(size_t, olGetUSMPoolInfo, pool, OL_USM_POOL_INFO_BYTES_CACHED) / BLOCK;
}

// Blocks come back on a thread of the runtime, but never too many.
static void await_held(ol_usm_pool_handle_t pool, size_t expected) {
  uint64_t deadline = monotonic_ns() + 30000000000;
  while (count_held(pool) > expected && monotonic_ns() < deadline)
    usleep(1000);
  assert_int_equal(count_held(pool), expected);
}

static size_t blocks_after_churn(ol_usm_pool_handle_t pool) {
  for (int i = 0; i < 50; i++) {
    void *block = NULL;
    if (olUSMDeviceAlloc(NULL, device, NULL, pool, BLOCK, &block) ||
        olMemFill(NULL, block, 1, "", 64) || olMemFree(block))
      return SIZE_MAX;
  }
  size_t cached = SIZE_MAX;
  olGetUSMPoolInfo(pool, OL_USM_POOL_INFO_BYTES_CACHED, sizeof cached, &cached);
  return cached / BLOCK;
}

TEST(blocked_work_holds_older_blocks_and_no_younger_one) {
  skip_in_checking_mode();
  ol_usm_pool_handle_t pool = new_pool();
  uint32_t *older = new_block(pool);
  struct gate *gate = block_queue(queue);
  step(queue, older, 0, 1);
  OK(olMemFree(older));
  assert_int_equal(blocks_after_churn(pool), 2);
  assert_int_equal(count_held(pool), 1);
  open_gate(gate);
  await_held(pool, 0);
  OK(olReleaseUSMPool(pool));
}

static void churn(void *pool_then_count) {
  *(size_t *)pool_then_count = blocks_after_churn(*(ol_usm_pool_handle_t *)pool_then_count);
}

TEST(a_host_function_does_not_hold_what_it_allocates) {
  skip_in_checking_mode();
  ol_usm_pool_handle_t pool = new_pool();
  size_t pool_then_count = (size_t)pool;
  OK(olLaunchHostFunction(queue, churn, &pool_then_count));
  OK(olSyncQueue(queue));
  assert_int_equal(pool_then_count, 1);
  OK(olReleaseUSMPool(pool));
}

TEST(a_copy_or_a_fill_holds_only_what_it_names) {
  skip_in_checking_mode();
  ol_usm_pool_handle_t pool = new_pool();
  struct gate *gate = block_queue(queue);
  uint32_t *named[] = {new_block(pool), new_block(pool), new_block(pool)};
  uint32_t *bystander = new_block(pool);
  OK(olMemcpy(queue, named[0], device, named[1], device, 64));
  OK(olMemFill(queue, named[2], 1, "", 64));
  OK(olMemFree(bystander));
  assert_int_equal(count_held(pool), 0);
  for (size_t i = 0; i < 3; i++)
    OK(olMemFree(named[i]));
  assert_int_equal(count_held(pool), 3);
  open_gate(gate);
  await_held(pool, 0);
  OK(olReleaseUSMPool(pool));
}

TEST(work_that_is_enqueued_after_a_free_does_not_hold_the_block) {
  skip_in_checking_mode();
  ol_usm_pool_handle_t pool = new_pool();
  uint32_t *block = new_block(pool);
  struct gate *before = block_queue(queue);
  OK(olMemFree(block));
  block_queue(queue);
  open_gate(before);
  await_held(pool, 0);
  OK(olReleaseUSMPool(pool));
}

// Against the rule itself: a block is held while any gate that it has lived through is shut.
TEST(a_block_is_held_exactly_by_the_work_of_its_lifetime) {
  skip_in_checking_mode();
  enum { QUEUES = 6, BLOCKS = 8 };
  for (uint64_t seed = 1; seed <= 10; seed++) {
    uint64_t random = seed;
    ol_usm_pool_handle_t pool = new_pool();
    ol_queue_handle_t queues[QUEUES];
    struct gate *gates[QUEUES];
    uint32_t *blocks[BLOCKS];
    unsigned holders[BLOCKS] = {0}, live = 0, shut = 0, made = 0, blocked = 0;
    while (made < BLOCKS || blocked < QUEUES) {
      if (random_below(&random, 2) && made < BLOCKS) {
        blocks[made] = new_block(pool);
        live |= 1U << made++;
      } else if (blocked < QUEUES) {
        gates[blocked] = block_queue(queues[blocked] = new_queue(device, 0));
        for (size_t i = 0; i < made; i++)
          holders[i] |= (live >> i & 1) << blocked;
        shut |= 1U << blocked++;
      }
      size_t victim = random_below(&random, BLOCKS);
      if (live >> victim & 1) {
        OK(olMemFree(blocks[victim]));
        live &= ~(1U << victim);
      }
    }
    for (size_t i = 0; i < BLOCKS; i++)
      OK(live >> i & 1 ? olMemFree(blocks[i]) : OL_SUCCESS);
    while (shut) {
      size_t opened = random_below(&random, QUEUES);
      if (!(shut >> opened & 1))
        continue;
      open_gate(gates[opened]);
      OK(olSyncQueue(queues[opened]));
      OK(olDestroyQueue(queues[opened]));
      shut &= ~(1U << opened);
      size_t held = 0;
      for (size_t i = 0; i < BLOCKS; i++)
        held += (holders[i] & shut) != 0;
      await_held(pool, held);
    }
    OK(olReleaseUSMPool(pool));
  }
}

static ol_native_handle_t need_native_stream(void) {
  ol_native_handle_t stream = 0;
  if (olGetQueueNativeHandle(queue, &stream))
    SKIP("this backend has no native streams");
  return stream;
}

// A second queue on the same stream stands for the application's own work.
static ol_queue_handle_t borrow_stream(void) {
  ol_queue_handle_t borrower;
  OK(olCreateQueueWithNativeHandle(device, need_native_stream(), false, NULL, &borrower));
  return borrower;
}

TEST(work_on_an_exposed_stream_holds_every_block) {
  skip_in_checking_mode();
  ol_queue_handle_t application = borrow_stream();
  ol_usm_pool_handle_t pool = new_pool();
  uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0);
  launch(application, "await_flag", (void *)&flag, sizeof flag);
  uint32_t *block = new_block(pool);
  OK(olMemFree(block));
  uint32_t *next = new_block(pool);
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  assert_ptr_not_equal(next, block);
  OK(olMemFree(next));
  await_held(pool, 0);
  OK(olSyncQueue(application));
  OK(olDestroyQueue(application));
  OK(olReleaseUSMPool(pool));
}

TEST(a_host_function_does_not_wait_for_later_work_on_an_exposed_stream) {
  ol_queue_handle_t application = borrow_stream();
  uint32_t *earlier = new_word(OL_ALLOC_TYPE_HOST, 0), *later = new_word(OL_ALLOC_TYPE_HOST, 0);
  static sem_t called; // outlives a failure
  sem_init(&called, 0, 0);
  launch(queue, "await_flag", (void *)&earlier, sizeof earlier);
  OK(olLaunchHostFunction(queue, post, &called));
  launch(application, "await_flag", (void *)&later, sizeof later);
  __atomic_store_n(earlier, 1, __ATOMIC_RELEASE);
  int late = sem_timedwait(&called, &(struct timespec){.tv_sec = time(NULL) + 20});
  __atomic_store_n(later, 1, __ATOMIC_RELEASE);
  assert_int_equal(late, 0);
  OK(olSyncQueue(application));
  OK(olDestroyQueue(application));
}
