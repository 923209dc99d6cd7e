// Queues, events, callbacks, graphs and the less common kinds of launch, against the CUDA driver.
#include "cuda_trial.h"

#include <stdatomic.h>

enum { MOST_OBJECTS = 256 };

// Ours or the driver's, by the side that is being timed.
union queue {
  ol_queue_handle_t ours;
  CUstream theirs;
};

union event {
  ol_event_handle_t ours;
  CUevent theirs;
};

//===-- Queues ------------------------------------------------------------------------------===//

static void make_queues(struct trial *trial) {
  union queue queues[MOST_OBJECTS];
  for (size_t i = 0; i < trial->row->size; i++)
    EITHER(olCreateQueue(gpu, &queues[i].ours),
           cuStreamCreate(&queues[i].theirs, CU_STREAM_NON_BLOCKING));
  for (size_t i = 0; i < trial->row->size; i++)
    EITHER(olDestroyQueue(queues[i].ours), cuStreamDestroy(queues[i].theirs));
}

static void sync_idle(struct trial *trial) { trial_sync(trial, 0); }

static void launch_and_idle(struct trial *trial) {
  trial_launch(trial, 0);
  for (double end = seconds() + 30e-6; seconds() < end;)
    continue;
}

static void sync_late(struct trial *trial) {
  UNTIMED(launch_and_idle(trial));
  trial_sync(trial, 0);
}

static bool is_done(const struct trial *trial) {
  bool answer = false;
  if (trial->is_ours)
    CHECK(olQueryQueue(trial->queues[0], &answer));
  else
    answer = driver.cuStreamQuery(trial->streams[0]) != CUDA_ERROR_NOT_READY;
  return answer;
}

static void query_idle(struct trial *trial) { EXPECT(is_done(trial)); }

static void launch_and_query(struct trial *trial) {
  trial_launch(trial, 0);
  while (!is_done(trial))
    continue;
}

//===-- Events ------------------------------------------------------------------------------===//

static union event new_event(const struct trial *trial, size_t queue, bool is_timed) {
  union event event;
  ol_event_flags_t flags = is_timed ? OL_EVENT_FLAGS_ENABLE_PROFILING : OL_EVENT_FLAGS_NONE;
  EITHER(olCreateEventWithFlags(trial->queues[queue], flags, &event.ours),
         cuEventCreate(&event.theirs, is_timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING));
  if (!trial->is_ours)
    CU(cuEventRecord(event.theirs, trial->streams[queue]));
  return event;
}

static void sync_event(const struct trial *trial, union event event) {
  EITHER(olSyncEvent(event.ours), cuEventSynchronize(event.theirs));
}

static void drop_event(const struct trial *trial, union event event) {
  EITHER(olDestroyEvent(event.ours), cuEventDestroy(event.theirs));
}

static void event_alone(struct trial *trial) { drop_event(trial, new_event(trial, 0, false)); }

static void launch_with_event(struct trial *trial) {
  trial_launch(trial, 0);
  event_alone(trial);
}

static void sync_many_events(struct trial *trial) {
  static union event events[MOST_OBJECTS];
  size_t count = trial->row->size;
  for (size_t i = 0; i < count; i++) {
    trial_launch(trial, 0);
    events[i] = new_event(trial, 0, false);
  }
  if (trial->is_ours)
    CHECK(olSyncEvents(&events[0].ours, count));
  for (size_t i = 0; i < count; i++) {
    if (!trial->is_ours)
      sync_event(trial, events[i]);
    drop_event(trial, events[i]);
  }
}

static union event kept_event;

static void make_done_event(struct trial *trial) {
  trial_launch(trial, 0);
  kept_event = new_event(trial, 0, false);
  sync_event(trial, kept_event);
}

static void drop_kept_event(struct trial *trial) { drop_event(trial, kept_event); }

static void query_event(struct trial *trial) {
  bool is_complete = !trial->is_ours;
  EITHER(
      olGetEventInfo(kept_event.ours, OL_EVENT_INFO_IS_COMPLETE, sizeof is_complete, &is_complete),
      cuEventQuery(kept_event.theirs));
  EXPECT(is_complete);
}

static void time_a_launch(struct trial *trial) {
  union event start = new_event(trial, 0, true);
  trial_launch(trial, 0);
  union event end = new_event(trial, 0, true);
  sync_event(trial, end);
  float milliseconds;
  EITHER(olGetEventElapsedTime(start.ours, end.ours, &milliseconds),
         cuEventElapsedTime(&milliseconds, start.theirs, end.theirs));
  EXPECT(milliseconds >= 0);
  drop_event(trial, start);
  drop_event(trial, end);
}

// The kernels count without atomics, so the frame's check shows that the waits kept them apart.
static void hand_over(struct trial *trial) {
  size_t from = trial->round % 2, to = 1 - from;
  trial_launch(trial, from);
  union event event = new_event(trial, from, false);
  EITHER(olWaitEvents(trial->queues[to], &event.ours, 1),
         cuStreamWaitEvent(trial->streams[to], event.theirs, 0));
  drop_event(trial, event);
}

//===-- Callbacks ---------------------------------------------------------------------------===//

static atomic_size_t calls;

static void count_call(void *unused) {
  (void)unused;
  calls++;
}

static void count_event(ol_event_handle_t event, ol_event_status_t status, void *unused) {
  (void)event;
  EXPECT(status == OL_EVENT_STATUS_COMPLETE);
  count_call(unused);
}

static void check_calls(struct trial *trial) { EXPECT(atomic_exchange(&calls, 0) == trial->round); }

static void host_function(struct trial *trial) {
  EITHER(olLaunchHostFunction(trial->queues[0], count_call, NULL),
         cuLaunchHostFunc(trial->streams[0], count_call, NULL));
}

static void host_function_and_sync(struct trial *trial) {
  host_function(trial);
  trial_sync(trial, 0);
}

static void await_callback(struct trial *trial) {
  trial_launch(trial, 0);
  if (trial->is_ours) {
    union event event = new_event(trial, 0, false);
    CHECK(olSetEventCallback(event.ours, OL_EVENT_STATUS_COMPLETE, count_event, NULL));
    drop_event(trial, event);
  } else {
    host_function(trial);
  }
  while (calls <= trial->round)
    continue;
}

//===-- Launches ----------------------------------------------------------------------------===//

static void launch_by_array(struct trial *trial, bool is_cooperative) {
  void *pointers[] = {(void *)&trial->launcher.counter};
  ol_kernel_launch_prop_t properties[] = {
      {OL_KERNEL_LAUNCH_PROP_TYPE_IS_COOPERATIVE, &is_cooperative}, {0}};
  if (!trial->is_ours && !is_cooperative) {
    trial_launch(trial, 0);
    return;
  }
  trial->launches++;
  EITHER(
      olLaunchKernelWithArgArray(trial->queues[0], gpu, trial->launcher.kernel, &single_item,
                                 properties, 1, pointers, &(size_t){sizeof(void *)}),
      cuLaunchCooperativeKernel(trial->kernel, 1, 1, 1, 1, 1, 1, 0, trial->streams[0], pointers));
}

static void launch_array(struct trial *trial) { launch_by_array(trial, false); }
static void launch_cooperative(struct trial *trial) { launch_by_array(trial, true); }

static void launch_without_queue(struct trial *trial) {
  ol_queue_handle_t queue = trial->queues[0];
  trial->queues[0] = NULL;
  trial_launch(trial, 0);
  trial->queues[0] = queue;
  if (!trial->is_ours)
    trial_sync(trial, 0);
}

static void launch_natively(ol_native_handle_t stream, void *argument) {
  struct trial on_stream = *(struct trial *)argument;
  on_stream.is_ours = false;
  on_stream.streams[0] = (CUstream)stream;
  trial_launch(&on_stream, 0);
}

// On the second queue, since this ends its batching.
static void native_command(struct trial *trial) {
  trial->launches++;
  if (trial->is_ours)
    CHECK(olLaunchNativeCommand(trial->queues[1], launch_natively, trial));
  else
    launch_natively((ol_native_handle_t)trial->streams[1], trial);
}

// Counts in words that the frame does not check, and in another each time.
static void launch_elsewhere(const struct trial *trial) {
  static size_t turn;
  struct trial other = *trial;
  other.launcher.counter += 1 + turn++ % 31;
  trial_launch(&other, 0);
}

// A long burst, and then the first launch of the next, after which launches are held.
static void start_burst(struct trial *trial) {
  for (size_t i = 0; i < 32; i++)
    launch_elsewhere(trial);
  trial_sync(trial, 0);
  launch_elsewhere(trial);
}

// From the call of a launch that a batch holds until the host sees what it wrote. Meanwhile the
// thread makes no call, or goes on launching with the row's size in nanoseconds between launches.
static void await_held_launch(struct trial *trial) {
  struct trial watched = *trial;
  volatile uint32_t *word = watched.launcher.counter = (uint32_t *)trial->buffers[PINNED];
  double pause = (double)trial->row->size / 1e9;
  *word = 0;
  UNTIMED(start_burst(trial));
  trial_launch(&watched, 0);
  for (double next = seconds() + pause; !*word;) {
    if (pause > 0 && seconds() >= next) {
      launch_elsewhere(trial);
      next = seconds() + pause;
    }
  }
  UNTIMED(trial_sync(trial, 0));
}

//===-- Graphs ------------------------------------------------------------------------------===//

static struct {
  ol_graph_handle_t ours;
  CUgraph theirs;
  CUgraphExec exec;
  CUgraphNode first;
} graph;

static void record_graph(struct trial *trial) {
  EITHER(olBeginGraphRecording(trial->queues[0]),
         cuStreamBeginCapture(trial->streams[0], CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  for (size_t i = 0; i < trial->row->size; i++)
    trial_launch(trial, 0);
  trial->launches -= trial->row->size;
  EITHER(olEndGraphRecording(trial->queues[0], &graph.ours),
         cuStreamEndCapture(trial->streams[0], &graph.theirs));
  if (!trial->is_ours) {
    CU(cuGraphInstantiateWithFlags(&graph.exec, graph.theirs, 0));
    CU(cuGraphGetRootNodes(graph.theirs, &graph.first, &(size_t){1}));
  }
}

static void replay_and_sync(struct trial *trial) {
  trial->launches += trial->row->size;
  EITHER(olLaunchGraph(trial->queues[0], graph.ours), cuGraphLaunch(graph.exec, trial->streams[0]));
  trial_sync(trial, 0);
}

static void destroy_graph(struct trial *trial) {
  EITHER(olDestroyGraph(graph.ours), cuGraphExecDestroy(graph.exec));
  if (!trial->is_ours)
    CU(cuGraphDestroy(graph.theirs));
}

static void use_graph_once(struct trial *trial) {
  record_graph(trial);
  replay_and_sync(trial);
  destroy_graph(trial);
}

// In every other round the first launch counts in another word, which the frame does not check.
static void update_and_replay(struct trial *trial) {
  uint32_t *word = trial->launcher.counter + trial->round % 2;
  CUDA_KERNEL_NODE_PARAMS_v1 node = {trial->kernel, 1, 1, 1, 1, 1, 1, 0, (void *[]){(void *)&word},
                                     NULL};
  EITHER(olUpdateGraphKernelLaunch(graph.ours, 0, (const void *)&word, sizeof word, NULL),
         set_kernel_node(graph.exec, graph.first, &node));
  trial->launches -= trial->round % 2;
  replay_and_sync(trial);
}

static const struct call_row rows[] = {
    ROW("queue, create + destroy", make_queues, 1),
    ROW("queue, create 256 + destroy them", make_queues, MOST_OBJECTS),
    ROW("queue, sync when idle", sync_idle),
    {COUNTED_ROW("call: queue, sync 30 us after a launch", 0, 300), .round = sync_late},
    ROW("queue, query when idle", query_idle),
    ROW("queue, launch + query until done", launch_and_query),
    ROW("event, create + destroy", event_alone),
    ROW("event, after each streamed launch", launch_with_event),
    ROW("event, 256 launches + sync all", sync_many_events, MOST_OBJECTS),
    ROW("event, query when done", query_event, 0, make_done_event, drop_kept_event),
    ROW("event, time a launch", time_a_launch),
    ROW("event, two queues wait in turn", hand_over),
    ROW("callback, after a launch", await_callback, .check = check_calls),
    ROW("callback, host function + sync", host_function_and_sync, .check = check_calls),
    ROW("callback, host functions, streamed", host_function, .check = check_calls),
    ROW("launch, by array, streamed", launch_array),
    ROW("launch, cooperative, streamed", launch_cooperative),
    ROW("launch, without a queue", launch_without_queue),
    ROW("launch, native commands, streamed", native_command),
    {COUNTED_ROW("call: held launch, last of its burst", 0, 200), await_held_launch, .size = 0},
    {COUNTED_ROW("call: held launch, first of a fast burst", 0, 200), await_held_launch, .size = 1},
    {COUNTED_ROW("call: held launch, first of a steady burst", 0, 200), await_held_launch,
     .size = 300},
    {COUNTED_ROW("call: held launch, first of a slow burst", 0, 200), await_held_launch,
     .size = 2000},
    ROW("graph of 4, record + run once", use_graph_once, 4),
    ROW("graph of 100, record + run once", use_graph_once, 100),
    ROW("graph of 4, update + run + sync", update_and_replay, 4, record_graph, destroy_graph),
    ROW("graph of 100, update + run + sync", update_and_replay, 100, record_graph, destroy_graph),
};

CALL_SUITE(cuda_queue_suite);
