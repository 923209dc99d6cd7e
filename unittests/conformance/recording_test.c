// Graphs: recording a queue's commands, replaying them, and changing their launches.
#include "basic.h"

#include <string.h>

static ol_graph_handle_t end_recording(ol_queue_handle_t on) {
  ol_graph_handle_t graph = NULL;
  OK(olEndGraphRecording(on, &graph));
  return graph;
}

static void replay_and_sync(ol_graph_handle_t graph) {
  OK(olLaunchGraph(queue, graph));
  OK(olSyncQueue(queue));
}

static void add_seven(void *word) { *(uint32_t *)word += 7; }

TEST(a_graph_runs_nothing_until_it_is_replayed_and_then_runs_in_order_on_any_queue) {
  enum { LAUNCHES = 45, REPLAYS = 12 };
  uint32_t *word = new_word(OL_ALLOC_TYPE_HOST, 1), *scratch = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  uint32_t input = 0, output = 0, pattern = 5, expected = 1;
  OK(olBeginGraphRecording(queue));
  for (uint32_t i = 0; i < LAUNCHES; i++)
    step(queue, word, 3, i);
  OK(olLaunchHostFunction(queue, add_seven, word));
  step(queue, word, 5, 0);
  OK(olMemcpy(queue, scratch, device, &input, host, sizeof input));
  step(queue, scratch, 2, 1);
  OK(olMemcpy(queue, &output, host, scratch, device, sizeof output));
  OK(olMemcpy(queue, &output, host, scratch, device, 0));
  OK(olMemFill(queue, scratch, sizeof pattern, &pattern, sizeof pattern));
  ol_graph_handle_t graph = end_recording(queue);
  pattern = 0;
  OK(olSyncQueue(queue));
  assert_int_equal(*word, 1);

  ol_queue_handle_t queues[] = {queue, new_queue(device, OL_QUEUE_FLAG_PROFILING_ENABLE)};
  for (input = 0; input < REPLAYS; input++) {
    OK(olLaunchGraph(queues[input % 3 == 2], graph));
    OK(olSyncQueue(queues[input % 3 == 2]));
    for (uint32_t i = 0; i < LAUNCHES; i++)
      expected = expected * 3 + i;
    expected = (expected + 7) * 5;
    assert_int_equal(*word, expected);
    assert_int_equal(output, 2 * input + 1);
    assert_int_equal(read_word(scratch), 5);
  }
  OK(olDestroyQueue(queues[1]));
  OK(olDestroyGraph(graph));
  FAILS(INVALID_ARGUMENT, "Graph", olLaunchGraph(queue, graph));
}

TEST(a_graph_copies_and_fills_rows) {
  char *rows = allocate(OL_ALLOC_TYPE_DEVICE, 12), seen[9] = "........";
  OK(olMemcpy(queue, rows, device, "abcdefghijkl", host, 12));
  OK(olBeginGraphRecording(queue));
  OK(olMemFill2D(queue, rows + 1, 4, 1, "x", 1, 3));
  OK(olMemcpy2D(queue, seen, host, 3, rows, device, 4, 2, 3));
  ol_graph_handle_t graph = end_recording(queue);
  replay_and_sync(graph);
  assert_string_equal(seen, "ax.ex.ix");
  OK(olDestroyGraph(graph));
}

TEST(an_update_changes_later_replays_of_one_launch) {
  enum { COUNT = 128 };
  uint32_t *words =
      memset(allocate(OL_ALLOC_TYPE_HOST, sizeof(uint32_t[COUNT])), 0, sizeof(uint32_t[COUNT]));
  OK(olBeginGraphRecording(queue));
  step(queue, words, 1, 1);
  OK(olLaunchHostFunction(queue, add_seven, words));
  step(queue, words, 1, 10);
  ol_graph_handle_t graph = end_recording(queue);

  struct gate *gate = block_queue(queue);
  OK(olLaunchGraph(queue, graph));
  struct multiply_add_arguments arguments = {words, COUNT, 1, 100};
  OK(olUpdateGraphKernelLaunch(graph, 1, &arguments, sizeof arguments, NULL));
  OK(olLaunchGraph(queue, graph)); // still one group of 64
  ol_kernel_launch_size_args_t wider = grid(4, 32), empty = grid(0, 1);
  OK(olUpdateGraphKernelLaunch(graph, 1, NULL, 0, &wider));
  arguments.addend = 999;
  FAILS(INVALID_VALUE, "2 launches", olUpdateGraphKernelLaunch(graph, 2, NULL, 0, &wider));
  FAILS(INVALID_ARGUMENT, "bytes", olUpdateGraphKernelLaunch(graph, 1, &arguments, 4, NULL));
  FAILS(INVALID_SIZE, "NumGroups",
        olUpdateGraphKernelLaunch(graph, 1, &arguments, sizeof arguments, &empty));
  OK(olLaunchGraph(queue, graph));
  OK(olDestroyGraph(graph));
  open_gate(gate);
  OK(olSyncQueue(queue));
  assert_int_equal(words[0], 3 * (1 + 7) + 10 + 100 + 100);
  assert_int_equal(words[63], 200);
  assert_int_equal(words[COUNT - 1], 100);
}

TEST(a_graph_keeps_its_kernels_and_can_be_recorded_into_another) {
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  ol_program_handle_t program = load_kernels(device);
  OK(olBeginGraphRecording(queue));
  OK(multiply_add(queue, device, symbol_of(program, "multiply_add", OL_SYMBOL_KIND_KERNEL),
                  (struct multiply_add_arguments){word, 1, 1, 1}));
  ol_graph_handle_t inner = end_recording(queue);
  OK(olDestroyProgram(program));
  OK(olBeginGraphRecording(queue));
  for (int i = 0; i < 10; i++)
    OK(olLaunchGraph(queue, inner));
  ol_graph_handle_t outer = end_recording(queue);
  OK(olDestroyGraph(inner));
  for (int i = 0; i < 10; i++)
    OK(olLaunchGraph(queue, outer));
  OK(olDestroyGraph(outer));
  OK(olSyncQueue(queue));
  assert_int_equal(read_word(word), 100);
}

TEST(a_graph_whose_memory_was_freed_enqueues_nothing) {
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 0), seen;
  for (int is_source = 0; is_source < 2; is_source++) {
    void *block, *successor;
    OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, sizeof seen, &block));
    OK(olBeginGraphRecording(queue));
    step(queue, word, 1, 1);
    OK(is_source ? olMemcpy(queue, &seen, host, block, device, sizeof seen)
                 : olMemFill(queue, block, 1, "", sizeof seen));
    ol_graph_handle_t graph = end_recording(queue);
    OK(olMemFree(block));
    FAILS(INVALID_ARGUMENT, "command 1 of the graph", olLaunchGraph(queue, graph));
    OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, sizeof seen, &successor)); // at the same address
    FAILS(INVALID_ARGUMENT, "was freed", olLaunchGraph(queue, graph));
    OK(olMemFree(successor));
    OK(olDestroyGraph(graph));
  }
  OK(olSyncQueue(queue));
  assert_int_equal(read_word(word), 0);
}

TEST(a_recording_refuses_what_it_cannot_hold_and_goes_on) {
  uint32_t *word = new_word(OL_ALLOC_TYPE_MANAGED, 0);
  ol_event_handle_t event = new_event(queue), refused;
  ol_graph_handle_t graph;
  FAILS(INVALID_ARGUMENT, "not recording", olEndGraphRecording(queue, &graph));
  OK(olBeginGraphRecording(queue));
  FAILS(INVALID_ARGUMENT, "is recording", olBeginGraphRecording(queue));
  FAILS(INVALID_ARGUMENT, "is recording", olSyncQueue(queue));
  FAILS(INVALID_ARGUMENT, "is recording", olCreateEvent(queue, &refused));
  FAILS(UNSUPPORTED, "is recording", olWaitEvents(queue, &event, 1));
  FAILS(UNSUPPORTED, "is recording", olUSMPrefetch(queue, word, sizeof *word, 0));
  FAILS(INVALID_SIZE, "allocation", olMemFill(queue, word, 1, "", 1 << 20));
  FAILS(INVALID_ARGUMENT, "overlap", olMemcpy(queue, (char *)word + 1, device, word, device, 2));
  step(queue, word, 1, 1);
  graph = end_recording(queue);
  replay_and_sync(graph);
  assert_int_equal(read_word(word), 1);

  if (device != host) {
    ol_queue_handle_t elsewhere = new_queue(host, 0);
    FAILS(INVALID_DEVICE, "another device", olLaunchGraph(elsewhere, graph));
    OK(olDestroyQueue(elsewhere));
  }
  OK(olDestroyEvent(event));

  // The graph is left for olShutDown, and this recording ends with its queue.
  ol_queue_handle_t abandoned = new_queue(device, 0);
  OK(olBeginGraphRecording(abandoned));
  step(abandoned, word, 1, 1);
  OK(olDestroyQueue(abandoned));
}

struct shared_graph {
  ol_graph_handle_t graph;
  uint32_t *word;
};

enum { SHARERS = 3, SHARED_REPLAYS = 40, SHARED_LAUNCHES = 5 };

static const char *replay_and_update(size_t index, void *argument) {
  const struct shared_graph *shared = argument;
  for (uint32_t i = 0; i < SHARED_REPLAYS; i++) {
    struct multiply_add_arguments arguments = {shared->word, 1, 1, 1};
    ol_kernel_launch_size_args_t shape = grid(1 + i % 3, 64);
    REQUIRE_OK(
        olUpdateGraphKernelLaunch(shared->graph, index, &arguments, sizeof arguments, &shape));
    REQUIRE_OK(olLaunchGraph(queue, shared->graph));
  }
  return NULL;
}

TEST(threads_may_share_a_graph) {
  struct shared_graph shared = {.word = new_word(OL_ALLOC_TYPE_DEVICE, 0)};
  OK(olBeginGraphRecording(queue));
  for (int i = 0; i < SHARED_LAUNCHES; i++)
    step(queue, shared.word, 1, 1);
  shared.graph = end_recording(queue);
  on_threads(SHARERS, replay_and_update, &shared);
  OK(olDestroyGraph(shared.graph));
  OK(olSyncQueue(queue));
  assert_int_equal(read_word(shared.word), SHARERS * SHARED_REPLAYS * SHARED_LAUNCHES);
}
