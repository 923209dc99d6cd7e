// Random graphs of dependencies between queues, and the order that they really run in.
//
// Each queue has a word, and each of its commands changes that word in a way that shows the order.
// A queue that waits for another's event then takes in the value that the other had at that event.
#include "basic.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { QUEUES = 8, NODES = 300, SEEDS = 3 };

struct node {
  ol_event_handle_t event;
  uint32_t *snapshot, expected; // of the queue's word
  uint32_t *word, *inbox;
  atomic_uint calls;
  atomic_bool was_early;
  sem_t *called;
};

static void mix_in(void *argument) {
  const struct node *node = argument;
  *node->word = *node->word * 31 + *node->inbox;
}

static void on_complete(ol_event_handle_t event, ol_event_status_t status, void *argument) {
  (void)event;
  struct node *node = argument;
  node->was_early = status != OL_EVENT_STATUS_COMPLETE || *node->snapshot != node->expected;
  node->calls++;
  sem_post(node->called);
}

static void run_graph(uint64_t seed) {
  print_message("seed %lu\n", seed);
  // Pinned memory of the device under test, which it and the host both reach.
  uint32_t *memory = allocate(OL_ALLOC_TYPE_HOST, (2 * QUEUES + NODES) * sizeof *memory);
  uint32_t *words = memory, *inboxes = words + QUEUES, *snapshots = inboxes + QUEUES;
  uint32_t model[QUEUES];
  ol_queue_handle_t queues[QUEUES];
  ol_device_handle_t owners[QUEUES];
  for (uint32_t q = 0; q < QUEUES; q++) {
    owners[q] = q % 4 == 3 ? host : device;
    queues[q] = new_queue(owners[q], q == 1 ? OL_QUEUE_FLAG_PROFILING_ENABLE : 0);
    words[q] = model[q] = q;
    kernel_on(owners[q], "multiply_add");
  }
  struct node *nodes = calloc(NODES, sizeof *nodes);
  sem_t called;
  sem_init(&called, 0, 0);

  for (uint32_t i = 0; i < NODES; i++) {
    size_t q = random_below(&seed, QUEUES);
    struct node *node = &nodes[i];
    *node = (struct node){
        .snapshot = &snapshots[i], .word = &words[q], .inbox = &inboxes[q], .called = &called};
    if (i && random_below(&seed, 2)) {
      struct node *earlier = &nodes[i - 1 - random_below(&seed, i < 12 ? i : 12)];
      OK(olWaitEvents(queues[q], &earlier->event, 1));
      OK(olMemcpy(queues[q], node->inbox, host, earlier->snapshot, host, sizeof(uint32_t)));
      OK(olLaunchHostFunction(queues[q], mix_in, node));
      model[q] = model[q] * 31 + earlier->expected;
    } else {
      // A wait that only a kernel follows can be left to the device.
      if (i && random_below(&seed, 2))
        OK(olWaitEvents(queues[q], &nodes[i - 1].event, 1));
      OK(multiply_add(queues[q], owners[q], kernel_on(owners[q], "multiply_add"),
                      (struct multiply_add_arguments){node->word, 1, 7, i}));
      model[q] = model[q] * 7 + i;
    }
    OK(olMemcpy(queues[q], node->snapshot, host, node->word, host, sizeof(uint32_t)));
    node->expected = model[q];
    node->event = new_event(queues[q]);
    OK(olSetEventCallback(node->event, OL_EVENT_STATUS_COMPLETE, on_complete, node));
    if (!random_below(&seed, 40))
      OK(olSyncEvent(nodes[random_below(&seed, i + 1)].event));
  }

  for (size_t i = 0; i < NODES; i++)
    await(&called);
  for (size_t q = 0; q < QUEUES; q++) {
    OK(olSyncQueue(queues[q]));
    OK(olDestroyQueue(queues[q]));
    assert_int_equal(words[q], model[q]);
  }
  for (size_t i = 0; i < NODES; i++) {
    assert_int_equal(nodes[i].calls, 1);
    assert_false(nodes[i].was_early);
    OK(olReleaseEvent(nodes[i].event));
  }
  free(nodes);
}

TEST(random_graphs_over_eight_queues_run_in_dependency_order) {
  for (uint64_t seed = 1; seed <= SEEDS; seed++)
    run_graph(seed);
}
