// The rows of launches on the GPU. Each launch has new arguments, and changes a word in a way that
// shows the order of the kernels. A row is written once, and runs on either side.
#include "base/macros.h"
#include "cuda_driver.h"
#include "launches.h"

#include <pthread.h>
#include <stdio.h>

enum { KERNELS = 8, LANES = 8, CHAIN = 32, REPLAYED = 100, LONG_ROUNDS = 300000 };

// Of the kernels `step0` to `step7`.
struct arguments {
  uint32_t *word;
  uint32_t addend, rounds;
};

// What one thread launches on: a queue of ours, or a stream of the driver's.
struct lane {
  bool is_ours;
  ol_queue_handle_t queue;
  CUstream stream;
  struct arguments arguments;
  uint32_t expected, *pinned;
  void (*round)(struct lane *lane);
  size_t count;
};

static struct {
  ol_symbol_handle_t ours[KERNELS];
  CUfunction theirs[KERNELS];
  struct lane lanes[LANES];
} all;

// Moves on to the next launch's arguments, and works out what it will do.
static void advance(struct lane *lane, unsigned kernel) {
  lane->expected = lane->expected * (2 * kernel + 3) + ++lane->arguments.addend;
}

#define POINTERS(arguments) {(void *)&(arguments).word, &(arguments).addend, &(arguments).rounds}

static void launch(struct lane *lane, unsigned kernel) {
  advance(lane, kernel);
  void *pointers[] = POINTERS(lane->arguments);
  if (lane->is_ours)
    CHECK(olLaunchKernel(lane->queue, gpu, all.ours[kernel], &lane->arguments,
                         sizeof lane->arguments, &single_item));
  else
    CU(cuLaunchKernel(all.theirs[kernel], 1, 1, 1, 1, 1, 1, 0, lane->stream, pointers, NULL));
}

static void sync_lane(const struct lane *lane) {
  if (lane->is_ours)
    CHECK(olSyncQueue(lane->queue));
  else
    CU(cuStreamSynchronize(lane->stream));
}

static void read_back(const struct lane *lane) {
  uint32_t *word = lane->arguments.word;
  if (lane->is_ours)
    CHECK(olMemcpy(lane->queue, lane->pinned, host, word, gpu, sizeof *word));
  else
    CU(cuMemcpyDtoHAsync(lane->pinned, (CUdeviceptr)word, sizeof *word, lane->stream));
  sync_lane(lane);
  EXPECT(*lane->pinned == lane->expected);
}

//===-- Rounds ------------------------------------------------------------------------------===//

static void one_kernel(struct lane *lane) { launch(lane, 0); }
static void in_turn(struct lane *lane) { launch(lane, lane->arguments.addend % KERNELS); }

static void at_random(struct lane *lane) {
  uint32_t bits = lane->arguments.addend * 0x9e3779b9;
  launch(lane, (bits ^ bits >> 15) * 0x85ebca6b >> 29);
}

static void then_sync(struct lane *lane) {
  launch(lane, 0);
  sync_lane(lane);
}

static void six_and_back(struct lane *lane) {
  for (unsigned kernel = 0; kernel < 6; kernel++)
    launch(lane, kernel);
  read_back(lane);
}

static void then_event(struct lane *lane) {
  ol_event_handle_t event;
  launch(lane, 0);
  if (lane->is_ours) {
    CHECK(olCreateEvent(lane->queue, &event));
    CHECK(olSyncEvent(event));
    CHECK(olDestroyEvent(event));
  } else {
    CU(cuEventRecord(driver.event, lane->stream));
    CU(cuEventSynchronize(driver.event));
  }
}

static void long_kernel(struct lane *lane) {
  lane->arguments.rounds = LONG_ROUNDS;
  launch(lane, 0);
  lane->arguments.rounds = 0;
}

static CUDA_KERNEL_NODE_PARAMS_v1 node_of(unsigned kernel, void **pointers) {
  return (CUDA_KERNEL_NODE_PARAMS_v1){all.theirs[kernel], 1, 1, 1, 1, 1, 1, 0, pointers, NULL};
}

// A chain of the first `kernels` in turn, as a program would write it by hand.
static CUgraphExec build_graph(struct arguments arguments, unsigned kernels, size_t count,
                               CUgraphNode *out_nodes) {
  CUgraph graph;
  CUgraphExec exec;
  void *pointers[] = POINTERS(arguments);
  CU(cuGraphCreate(&graph, 0));
  for (size_t i = 0; i < count; i++) {
    CUDA_KERNEL_NODE_PARAMS_v1 node = node_of(i % kernels, pointers);
    arguments.addend = (uint32_t)i + 1;
    CU(add_kernel_node(&out_nodes[i], graph, i ? &out_nodes[i - 1] : NULL, i > 0, &node));
  }
  CU(cuGraphInstantiateWithFlags(&exec, graph, 0));
  return exec;
}

static void against_a_graph(struct lane *lane) {
  static CUgraphExec exec;
  static CUgraphNode nodes[CHAIN];
  if (lane->is_ours) {
    for (size_t i = 0; i < CHAIN; i++)
      launch(lane, 0);
    return;
  }
  exec = exec ? exec : build_graph(lane->arguments, 1, CHAIN, nodes);
  void *pointers[] = POINTERS(lane->arguments);
  CUDA_KERNEL_NODE_PARAMS_v1 node = node_of(0, pointers);
  for (size_t i = 0; i < CHAIN; i++) {
    advance(lane, 0);
    CU(set_kernel_node(exec, nodes[i], &node));
  }
  CU(cuGraphLaunch(exec, lane->stream));
}

// Only the first lane replays. The kernels' addends are 1 to REPLAYED each time.
static void replay(struct lane *lane) {
  static ol_graph_handle_t graph;
  static CUgraphExec exec;
  if (lane->is_ours && !graph) {
    struct lane recording = *lane;
    recording.arguments.addend = 0;
    CHECK(olBeginGraphRecording(lane->queue));
    for (size_t i = 0; i < REPLAYED; i++)
      in_turn(&recording);
    CHECK(olEndGraphRecording(lane->queue, &graph));
  }
  if (!lane->is_ours && !exec)
    exec = build_graph(lane->arguments, KERNELS, REPLAYED, (CUgraphNode[REPLAYED]){0});
  lane->arguments.addend = 0;
  for (unsigned i = 0; i < REPLAYED; i++)
    advance(lane, i % KERNELS);
  if (lane->is_ours)
    CHECK(olLaunchGraph(lane->queue, graph));
  else
    CU(cuGraphLaunch(exec, lane->stream));
}

//===-- Measuring ---------------------------------------------------------------------------===//

struct launch_row {
  struct row row;
  void (*round)(struct lane *lane);
  size_t threads;
};

static void *run_lane(void *argument) {
  struct lane *lane = argument;
  CU(cuCtxSetCurrent(lane->is_ours ? NULL : driver.context));
  for (size_t i = 0; i < lane->count; i++)
    lane->round(lane);
  read_back(lane);
  CU(cuCtxSetCurrent(NULL));
  return NULL;
}

static void run_lanes(size_t count) {
  pthread_t threads[LANES];
  for (size_t i = 1; i < count; i++) {
    if (pthread_create(&threads[i], NULL, run_lane, &all.lanes[i]))
      die("a thread cannot be started");
  }
  run_lane(&all.lanes[0]);
  for (size_t i = 1; i < count; i++)
    pthread_join(threads[i], NULL);
}

static double measure_side(const struct launch_row *row, bool is_ours, size_t count) {
  for (struct lane *lane = all.lanes; lane < all.lanes + row->threads; lane++) {
    lane->is_ours = is_ours;
    lane->round = row->round;
    lane->count = count;
  }
  return TIME(1, run_lanes(row->threads), ) / (double)(count * row->threads);
}

static double ours(void *row, size_t count) { return measure_side(row, true, count); }
static double theirs(void *row, size_t count) { return measure_side(row, false, count); }

static void set_up(void) {
  for (unsigned i = 0; i < KERNELS; i++) {
    char name[16];
    snprintf(name, sizeof name, "step%u", i);
    all.ours[i] = bench_kernel(gpu, name);
    driver_open();
    all.theirs[i] = driver_kernel(name);
  }
  for (struct lane *lane = all.lanes; lane < all.lanes + LANES; lane++) {
    CHECK(olCreateQueue(gpu, &lane->queue));
    CHECK(olMemAlloc(gpu, OL_ALLOC_TYPE_DEVICE, sizeof(uint32_t), (void **)&lane->arguments.word));
    CHECK(olMemAlloc(gpu, OL_ALLOC_TYPE_HOST, sizeof(uint32_t), (void **)&lane->pinned));
    CHECK(olMemFill(NULL, lane->arguments.word, 1, "", sizeof(uint32_t)));
    CU(cuCtxSetCurrent(driver.context));
    CU(cuStreamCreate(&lane->stream, CU_STREAM_NON_BLOCKING));
    CU(cuCtxSetCurrent(NULL));
  }
}

#define ROW(name, peer, goal) {"gpu: " name, "CUDA " peer, goal, ours, theirs, 0, false}

static struct launch_row rows[] = {
    {ROW("launch, streamed", "driver", 0.3), one_kernel, 1},
    {ROW("launch, eight kernels in turn", "driver", 0.4), in_turn, 1},
    {ROW("launch, eight kernels at random", "driver", 0.65), at_random, 1},
    {ROW("launch + sync", "driver", 0.85), then_sync, 1},
    {ROW("launch + event + wait", "driver", 1.0), then_event, 1},
    {ROW("launch six, 4 bytes back + sync", "driver", 0.65), six_and_back, 1},
    {ROW("launch, kernels of 1 ms", "driver", 1.01), long_kernel, 1},
    {ROW("launch, eight queues on eight threads", "driver", 0.3), one_kernel, LANES},
    {ROW("launch 32, against a patched graph", "graph", 0), against_a_graph, 1},
    {ROW("launch a graph of 100", "graph", 1.05), replay, 1},
};

static void run_rows(void) {
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    if (!gpu)
      skip(&rows[i].row, "there is no CUDA device");
    if (!gpu || !is_wanted(&rows[i].row))
      continue;
    if (!all.ours[0])
      set_up();
    compare(&rows[i].row, &rows[i]);
  }
}

static const struct row *row_at(size_t index) {
  return index < COUNT_OF(rows) ? &rows[index].row : NULL;
}

const struct suite cuda_launch_suite = {row_at, run_rows};
