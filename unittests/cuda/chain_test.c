// Launches that go through the cache of graphs. Those that wait behind a host function are issued
// together, so they make batches whatever the machine's speed.
#include "base/macros.h"
#include "helpers.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH = 40, BURST = 8 * BATCH };

static struct graph_counts take_counts(void) { return STAND_IN(take_graph_counts)(); }

// Launches `multiply_add` on one word, and returns what that makes of `value`.
static uint32_t steps(ol_queue_handle_t on, uint32_t *word, uint32_t value, uint32_t count) {
  for (uint32_t i = 0; i < count; value = value * 3 + i++)
    step(on, word, 3, i);
  return value;
}

static void run_a_burst(ol_queue_handle_t on) {
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 1);
  struct gate *gate = block_queue(on);
  uint32_t expected = steps(on, word, 1, BURST);
  open_gate(gate);
  OK(olSyncQueue(on));
  assert_int_equal(read_word(word), expected);
}

static void count_graphs(void) {
  ol_queue_handle_t own = new_queue(device, 0);
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 1), expected = 1;
  for (int i = 0; i < 50; i++) {
    if (i == 10 || i == 40)
      assert_int_equal(!take_counts().launches, i == 10); // only once it is launched often
    expected = expected * 5 + (uint32_t)i;
    step(own, word, 5, (uint32_t)i);
    OK(olSyncQueue(own));
  }
  assert_int_equal(take_counts().launches, 10);
  assert_int_equal(read_word(word), expected);

  run_a_burst(own);
  take_counts();
  run_a_burst(own);
  struct graph_counts counts = take_counts();
  assert_int_equal(counts.kernels, BURST);
  assert_int_equal(counts.launches, BURST / BATCH);
}

CUDA_TEST(a_frequent_kernel_gets_a_graph_and_a_burst_gets_chains) {
  need_stand_in();
  IN_NEW_PROCESS("OFFRAMP_BATCH=1", count_graphs);
}

// Replays rounds of a launch, two fills and a copy. Returns the counts of the last replay.
static struct graph_counts run_mixed_rounds(ol_queue_handle_t on, ol_alloc_type_t type) {
  enum { LARGE = 2000 };
  uint32_t *words = allocate(type, (3 + LARGE) * sizeof *words), *copy = words + 3, seen[4];
  ol_graph_handle_t graph;
  OK(olBeginGraphRecording(on));
  for (uint32_t i = 1; i <= BATCH; i++) {
    step(on, words, 1, 1);
    OK(olMemFill(on, &words[1], 2 * sizeof i, (uint32_t[]){BURST, i}, 2 * sizeof i));
    OK(olMemFill(on, copy, sizeof i, &(uint32_t){2 * i}, LARGE * sizeof i));
    OK(olMemcpy(on, copy, device, words, device, 3 * sizeof *words));
  }
  OK(olEndGraphRecording(on, &graph));
  for (int replay = 0; replay < 3; replay++) {
    OK(olMemFill(NULL, words, 1, "", sizeof *words));
    take_counts();
    OK(olLaunchGraph(on, graph));
    OK(olSyncQueue(on));
    OK(olMemcpy(NULL, seen, host, copy, device, sizeof seen));
    assert_memory_equal(seen, ((uint32_t[]){BATCH, BURST, BATCH, 2 * BATCH}), sizeof seen);
  }
  OK(olDestroyGraph(graph));
  return take_counts();
}

static void count_chained_transfers(void) {
  ol_queue_handle_t own = new_queue(device, 0);
  struct graph_counts counts = run_mixed_rounds(own, OL_ALLOC_TYPE_DEVICE);
  assert_int_equal(counts.kernels, 4 * BATCH);
  assert_int_equal(counts.launches, 4);
  assert_int_equal(run_mixed_rounds(own, OL_ALLOC_TYPE_MANAGED).kernels, BATCH);

  uint32_t *word = new_word(OL_ALLOC_TYPE_HOST, 0);
  struct gate *gate = block_queue(own);
  for (uint32_t i = 0; i < BURST; i++)
    OK(olMemFill(own, word, sizeof i, &i, sizeof i));
  open_gate(gate);
  OK(olSyncQueue(own));
  assert_int_equal(take_counts().launches, 0);
}

CUDA_TEST(small_copies_and_fills_join_a_chain_but_only_behind_a_launch) {
  need_stand_in();
  IN_NEW_PROCESS("OFFRAMP_BATCH=1", count_chained_transfers);
}

// A kind is one of up to three kernels, with one of four sizes of group.
static void launch_at_random(ol_queue_handle_t on, uint64_t *seed, uint32_t kinds, size_t count) {
  static ol_symbol_handle_t kernels[3];
  for (size_t i = 0; i < 3 && !kernels[i]; i++)
    kernels[i] = kernel_of(load_kernels(device), "do_nothing");
  struct gate *gate = block_queue(on);
  for (size_t i = 0; i < count; i++) {
    uint32_t kind = random_below(seed, kinds);
    ol_kernel_launch_size_args_t shape = grid(1, 1 + kind % 4);
    OK(olLaunchKernel(on, device, kernels[kind / 4], NULL, 0, &shape));
  }
  open_gate(gate);
  OK(olSyncQueue(on));
}

static void count_pairs(void) {
  ol_queue_handle_t own = new_queue(device, 0);
  uint64_t seed = 21;
  launch_at_random(own, &seed, 8, 6000);
  take_counts();
  launch_at_random(own, &seed, 8, BURST);
  struct graph_counts counts = take_counts();
  assert_int_equal(counts.kernels, BURST);
  assert_in_range(counts.launches, BURST / 2, BURST * 6 / 10);

  launch_at_random(own, &seed, 12, 12000); // more pairs than fit
  run_a_burst(own);
  take_counts();
  run_a_burst(own);
  assert_int_equal(take_counts().launches, BURST / BATCH);
}

CUDA_TEST(launches_in_no_order_go_in_pairs_which_give_way_to_longer_chains) {
  need_stand_in();
  IN_NEW_PROCESS("OFFRAMP_BATCH=1", count_pairs);
}

static void expect_no_graph(void) {
  run_a_burst(new_queue(device, 0));
  assert_int_equal(take_counts().launches, 0);
}

CUDA_TEST(batching_can_be_turned_off) {
  need_stand_in();
  IN_NEW_PROCESS("OFFRAMP_BATCH=0", expect_no_graph);
}

CUDA_TEST(a_driver_before_cuda_12_gets_plain_launches) {
  need_stand_in();
  IN_NEW_PROCESS("CUDA_STAND_IN_VERSION=11080", expect_no_graph);
}

CUDA_TEST(launches_are_on_a_native_stream_when_their_call_returns) {
  uint32_t *word = new_word(OL_ALLOC_TYPE_HOST, 1), expected = 1;
  ol_native_handle_t stream = 0;
  for (int round = 0; round < 3; round++) {
    expected = steps(queue, word, expected, 100);
    if (!round)
      OK(olGetQueueNativeHandle(queue, &stream));
    driver_use(device);
    DRIVER(StreamSynchronize, 2000, (CUstream)stream);
    assert_int_equal(*word, expected);
  }
}

// More than a stream takes, with new arguments and grids. Neither this thread nor another queue's
// use of the same kernel may wait.
CUDA_TEST(chains_behind_a_kernel_that_waits_for_the_host_hold_up_nothing) {
  enum { COUNT = 4000 };
  ol_queue_handle_t other = new_queue(device, 0);
  uint32_t *words = allocate(OL_ALLOC_TYPE_DEVICE, 1024 * sizeof *words), expected = 0;
  OK(olMemFill(queue, words, 1, "", 1024 * sizeof *words));
  run_a_burst(queue);
  ol_symbol_handle_t add = kernel("multiply_add");
  uint32_t *word = new_word(OL_ALLOC_TYPE_HOST, 1), *flag = allocate(OL_ALLOC_TYPE_HOST, 4);
  *flag = 0;
  struct gate *gate = block_queue(queue);
  launch(queue, "await_flag", (const void *)&flag, sizeof flag);
  for (uint32_t i = 0; i < COUNT; expected = expected * 3 + i++)
    OK(multiply_add(queue, device, add,
                    (struct multiply_add_arguments){words, 1 + i * 61 % 1024, 3, i}));
  open_gate(gate);
  uint32_t beside = 1;
  for (int round = 0; round < 10; round++) {
    beside = steps(other, word, beside, BURST);
    OK(olSyncQueue(other));
    OK(olQueryQueue(queue, NULL));
  }
  assert_int_equal(*word, beside);
  set_flag(flag);
  OK(olSyncQueue(queue));
  assert_int_equal(read_word(words), expected);
  OK(olDestroyQueue(other));
}

// Each size of group is a sequence of its own. They fill the cache, grow stale, and are replaced,
// all beside a kernel that the driver would wait for if it needed more room.
static void overflow_the_cache(void) {
  enum { CHAINS = 96, SIZES = 110, REPEATS = 30, AGEING = 33000 };
  ol_queue_handle_t own = new_queue(device, 0);
  ol_symbol_handle_t nothing = kernel("do_nothing");
  uint32_t *flag = keep_busy(new_queue(device, 0)), cached[2] = {0};
  for (uint32_t pass = 0; pass < 2; pass++) {
    for (uint32_t size = 1; size <= SIZES; size++) {
      ol_kernel_launch_size_args_t shape = grid(1, pass * SIZES + size);
      for (int i = 0; i < REPEATS; i++)
        OK(olLaunchKernel(NULL, device, nothing, NULL, 0, &shape));
      cached[pass] += is_stand_in() && take_counts().launches;
    }
    for (int i = 0; i < AGEING && !pass; i++)
      launch(own, "do_nothing", NULL, 0);
    OK(olSyncQueue(own));
    if (is_stand_in())
      take_counts();
  }
  set_flag(flag);
  if (is_stand_in()) {
    assert_int_equal(cached[0], CHAINS);
    assert_in_range(cached[1], CHAINS / 2, CHAINS); // the ageing has taken some places
  }
}

CUDA_TEST(the_cache_is_bounded_and_replaces_stale_chains_without_waiting) {
  IN_NEW_PROCESS("OFFRAMP_BATCH=1", overflow_the_cache);
}

// The driver takes more memory for their nodes as they come, and must not wait for that.
static void fill_the_cache_with_full_chains(void) {
  enum { SEQUENCES = 88, REPEATS = 3 };
  ol_queue_handle_t own = new_queue(device, 0);
  launch_at_random(own, &(uint64_t){0}, 4, BATCH);
  uint32_t *flag = keep_busy(new_queue(device, 0));
  for (uint64_t i = 0; i < SEQUENCES * (uint64_t)REPEATS; i++)
    launch_at_random(own, &(uint64_t){1 + i / REPEATS}, 4, BATCH);
  if (is_stand_in())
    take_counts();
  for (uint64_t i = 0; i < SEQUENCES; i++)
    launch_at_random(own, &(uint64_t){1 + i}, 4, BATCH);
  set_flag(flag);
  if (is_stand_in()) // a few lose their count to a sequence with the same hash, and go in pairs
    assert_in_range(take_counts().launches, SEQUENCES, 8 * SEQUENCES);
}

CUDA_TEST(a_cache_of_full_chains_is_built_beside_a_kernel_that_waits_for_the_host) {
  IN_NEW_PROCESS("OFFRAMP_BATCH=1", fill_the_cache_with_full_chains);
}

// Returns NULL if there is no room.
static void *try_allocating(size_t size) {
  void *block = NULL;
  ol_result_t refusal = olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, size, &block);
  if (refusal)
    FAILS(OUT_OF_RESOURCES, "CUDA_ERROR_OUT_OF_MEMORY", refusal);
  return refusal ? NULL : block;
}

static void expect_chains(ol_queue_handle_t on, uint32_t *word, bool has_cache) {
  for (int pass = 0; pass < 2; pass++) {
    if (is_stand_in())
      take_counts();
    struct gate *gate = block_queue(on);
    uint32_t expected = steps(on, word, *word, BURST);
    open_gate(gate);
    OK(olSyncQueue(on));
    assert_int_equal(*word, expected);
  }
  if (is_stand_in())
    assert_int_equal(take_counts().kernels, has_cache ? BURST : 0);
}

// The application takes what the driver has left, so that only the cache's memory can be had.
static void allocate_the_caches_memory(void) {
  enum { PIECE = 2 * MIB, MOST_PIECES = 32 };
  ol_queue_handle_t own = new_queue(device, 0), busy = new_queue(device, 0);
  uint32_t *word = new_word(OL_ALLOC_TYPE_HOST, 1);
  expect_chains(own, word, true);
  set_flag(keep_busy(busy));
  OK(olSyncQueue(busy));
  uint64_t unused = INFO(uint64_t, olGetDeviceInfo, device, OL_DEVICE_INFO_GLOBAL_MEM_FREE);
  void *most = try_allocating(unused - 16 * MIB);
  assert_non_null(most);
  assert_null(try_allocating(48 * MIB));
  expect_chains(own, word, true); // nothing was gained, so the cache is back

  CUdeviceptr pieces[MOST_PIECES];
  size_t count = 0;
  driver_use(device);
  while (count < MOST_PIECES && !DRIVER_STATUS(MemAlloc, 3020, &pieces[count], PIECE))
    count++;
  uint32_t *flag = keep_busy(busy);
  assert_null(try_allocating(PIECE)); // rather than wait for ever
  set_flag(flag);
  assert_non_null(try_allocating(PIECE));
  expect_chains(own, word, false);

  while (count)
    DRIVER(MemFree, 3020, pieces[--count]);
  OK(olMemFree(most));
  expect_chains(own, word, true);
}

CUDA_TEST(the_cache_gives_way_to_an_allocation_and_returns_after_a_free) {
  IN_NEW_PROCESS("OFFRAMP_BATCH=1 OFFRAMP_POOL=0 CUDA_STAND_IN_MEMORY=0x4000000 "
                 "CUDA_STAND_IN_GRAPH_ROOM=0x200000",
                 allocate_the_caches_memory);
}

static void fault_in_a_chain(void) {
  ol_queue_handle_t own = new_queue(device, 0);
  uint32_t *counter = new_word(OL_ALLOC_TYPE_HOST, 0);
  kernel("trap_if");
  struct gate *gate = block_queue(own);
  for (uint32_t i = 0; i < BURST; i++) {
    launch(own, "trap_if", &(uint32_t){i == BURST - 21}, sizeof(uint32_t));
    step(own, counter, 1, 1);
  }
  ol_event_handle_t end = new_event(own);
  open_gate(gate);
  FAILS(BACKEND_FAILURE, "faulted or trapped", olSyncEvent(end));
  FAILS(BACKEND_FAILURE, "faulted or trapped", olSyncQueue(own));
  assert_int_equal(*counter, BURST - 21);
  ol_result_t later = multiply_add(own, device, kernel("multiply_add"),
                                   (struct multiply_add_arguments){counter, 1, 1, 1});
  FAILS(BACKEND_FAILURE, "faulted or trapped", later ? later : olSyncQueue(own));
}

CUDA_TEST(a_fault_in_the_middle_of_a_chain_stops_it_there) { IN_NEW_PROCESS("", fault_in_a_chain); }

// Whichever call fails, the launches all run, or a sync says that they did not.
static void fail_each_call_of_a_burst(void) {
  uint32_t *word = new_word(OL_ALLOC_TYPE_HOST, 0);
  ol_queue_handle_t own = new_queue(device, 0);
  size_t reported = 0, absorbed = 0;
  for (uint64_t n = 1, calls_left = 0; !calls_left; n += 3) {
    ol_program_handle_t program = load_kernels(device);
    ol_symbol_handle_t add = symbol_of(program, "multiply_add", OL_SYMBOL_KIND_KERNEL);
    *word = 0;
    struct gate *gate = block_queue(own);
    for (int i = 0; i < 4 * BATCH; i++)
      OK(multiply_add(own, device, add, (struct multiply_add_arguments){word, 1, 1, 1}));
    STAND_IN(fail_call)(n);
    open_gate(gate);
    ol_result_t error = olSyncQueue(own);
    calls_left = STAND_IN(fail_call)(0);
    assert_true(error || *word == 4 * BATCH);
    assert_in_range(*word, 0, 4 * BATCH);
    reported += *word < 4 * BATCH;
    absorbed += !error && !calls_left;
    OK(olSyncQueue(own));
    OK(olDestroyProgram(program));
  }
  assert_true(reported && absorbed);
}

CUDA_TEST(a_refused_graph_gives_way_to_plain_launches_and_a_refused_launch_is_reported) {
  need_stand_in();
  IN_NEW_PROCESS("OFFRAMP_BATCH=1", fail_each_call_of_a_burst);
}

static void refuse_half_a_cluster(void) {
  static const char ptx[] = ".version 7.8\n.target sm_90\n.address_size 64\n"
                            ".visible .entry do_nothing() .reqnctapercluster 2, 1, 1 { ret; }";
  ol_program_handle_t program;
  OK(olCreateProgram(device, ptx, sizeof ptx - 1, &program));
  ol_symbol_handle_t clustered = kernel_of(program, "do_nothing");
  ol_queue_handle_t own = new_queue(device, 0);
  ol_kernel_launch_size_args_t whole = grid(2, 1), half = grid(3, 1);
  ol_graph_handle_t graph; // whose replay is one batch on any machine
  OK(olLaunchKernel(own, device, clustered, NULL, 0, &whole));
  OK(olBeginGraphRecording(own));
  OK(olLaunchKernel(own, device, clustered, NULL, 0, &whole));
  OK(olLaunchKernel(own, device, clustered, NULL, 0, &half));
  OK(olEndGraphRecording(own, &graph));
  FAILS(BACKEND_FAILURE, "cuLaunchKernel", olLaunchGraph(own, graph));
  OK(olSyncQueue(own));
}

CUDA_TEST(a_grid_that_is_not_whole_clusters_is_refused_by_its_own_call) {
  char architecture[32];
  OK(olGetDeviceInfo(device, OL_DEVICE_INFO_ARCHITECTURE, sizeof architecture, architecture));
  if (strtoul(architecture + strlen("sm_"), NULL, 10) < 90)
    SKIP("%s has no clusters", architecture);
  IN_NEW_PROCESS("", refuse_half_a_cluster);
}

static void greet_in_a_burst(void) {
  ol_queue_handle_t own = new_queue(device, 0);
  ol_symbol_handle_t greet = kernel_of(load_image("ptx"), "print_greeting");
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  struct gate *gate = block_queue(own);
  for (int i = 0; i < BURST; i++)
    OK(olLaunchKernel(own, device, greet, NULL, 0, &shape));
  open_gate(gate);
  OK(olSyncQueue(own));
  print_message("synced\n");
}

CUDA_TEST(what_a_chain_prints_is_written_before_a_sync_returns) {
  const char *output = IN_NEW_PROCESS("", greet_in_a_burst), *end = strstr(output, "synced");
  size_t count = 0;
  for (const char *at = output; (at = strstr(at, "hello from the GPU")) && at < end; at++)
    count++;
  assert_int_equal(count, BURST);
}

CUDA_TEST(a_burst_on_a_sub_device_stays_on_its_sms) {
  enum { MAX_SMS = 1024 };
  ol_device_handle_t part;
  ol_result_t refusal =
      olPartitionDevice(device, &(ol_device_partition_property_t){OL_DEVICE_PARTITION_EQUALLY, 16},
                        1, 1, &part, NULL);
  if (refusal)
    SKIP("%s", refusal->Details);
  ol_program_handle_t program = load_image("ptx");
  ol_symbol_handle_t mark = kernel_of(program, "mark_sm");
  uint8_t *marks = allocate(OL_ALLOC_TYPE_HOST, MAX_SMS);
  ol_queue_handle_t confined = new_queue(part, 0);
  ol_kernel_launch_size_args_t shape = grid(MAX_SMS, 32);
  for (int pass = 0; pass < 2; pass++) { // the whole GPU first, which leaves it chains
    memset(marks, 0, MAX_SMS);
    for (int i = 0; i < BURST; i++)
      OK(olLaunchKernel(pass ? confined : queue, pass ? part : device, mark, (const void *)&marks,
                        sizeof marks, &shape));
    OK(olSyncQueue(pass ? confined : queue));
  }
  size_t used = 0;
  for (size_t i = 0; i < MAX_SMS; i++)
    used += marks[i];
  assert_in_range(used, 1, 16);
  OK(olDestroyQueue(confined));
  OK(olReleaseDevice(part));
  OK(olDestroyProgram(program));
}

static void count_replays(void) {
  enum { LAUNCHES = BATCH + 5, REPLAYS = 40 };
  ol_queue_handle_t own = new_queue(device, 0);
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  ol_graph_handle_t graph;
  OK(olBeginGraphRecording(own));
  for (int i = 0; i < LAUNCHES; i++)
    step(own, word, 1, 1);
  OK(olEndGraphRecording(own, &graph));
  for (int pass = 0; pass < 3; pass++) { // the first builds the chains, and the last is deferred
    struct gate *gate = pass == 2 ? block_queue(own) : NULL;
    for (int i = 0; i < REPLAYS; i++)
      OK(olLaunchGraph(own, graph));
    if (gate)
      open_gate(gate);
    OK(olSyncQueue(own));
    struct graph_counts counts = take_counts();
    if (pass == 2)
      assert_int_equal(counts.launches, 2 * REPLAYS);
    if (pass)
      assert_int_equal(counts.kernels, LAUNCHES * REPLAYS);
  }
  assert_int_equal(read_word(word), 3 * LAUNCHES * REPLAYS);
}

CUDA_TEST(each_replay_of_a_graph_runs_as_the_same_chains) {
  need_stand_in();
  IN_NEW_PROCESS("OFFRAMP_BATCH=1", count_replays);
}
