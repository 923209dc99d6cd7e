// Bursts of commands, which a backend may take in batches, behave as single commands do. Those that
// wait behind a gate, or are a graph's, are issued together, and so make batches on any machine.
#include "basic.h"

#include <sched.h>
#include <string.h>

enum { WORDS = 192, KERNELS = 3 };

// Words on the device, and what they should be.
struct words {
  uint32_t *on_device, expected[WORDS];
};

static struct words new_words(ol_alloc_type_t type) {
  struct words words = {.on_device = allocate(type, sizeof words.expected)};
  OK(olMemcpy(NULL, words.on_device, device, words.expected, host, sizeof words.expected));
  return words;
}

static ol_result_t change(ol_queue_handle_t on, ol_symbol_handle_t by, struct words *words,
                          uint32_t count, uint32_t addend) {
  for (uint32_t i = 0; i < count; i++)
    words->expected[i] = words->expected[i] * 3 + addend;
  return multiply_add(on, device, by,
                      (struct multiply_add_arguments){words->on_device, count, 3, addend});
}

static void check_words(const struct words *words) {
  uint32_t seen[WORDS];
  OK(olMemcpy(queue, seen, host, words->on_device, device, sizeof seen));
  OK(olSyncQueue(queue));
  assert_memory_equal(seen, words->expected, sizeof seen);
}

static void add_one(void *word) { ++*(uint32_t *)word; }

TEST(bursts_keep_their_order_and_arguments_among_other_commands) {
  ol_program_handle_t programs[KERNELS];
  ol_symbol_handle_t kernels[KERNELS];
  for (size_t i = 0; i < KERNELS; i++) {
    programs[i] = load_kernels(device);
    kernels[i] = symbol_of(programs[i], "multiply_add", OL_SYMBOL_KIND_KERNEL);
  }
  struct words words = new_words(OL_ALLOC_TYPE_HOST);
  uint64_t seed = 21;
  for (int burst = 0; burst < 60; burst++) {
    uint64_t length = 1 + random_below(&seed, 70), period = 1 + random_below(&seed, KERNELS);
    for (uint32_t i = 0; i < length; i++)
      OK(change(queue, kernels[i % period], &words, 1 + random_below(&seed, WORDS), i));
    switch (random_below(&seed, 5)) {
    case 0:
      OK(olMemFill(queue, words.on_device, sizeof burst, &burst, sizeof burst));
      words.expected[0] = (uint32_t)burst;
      break;
    case 1:
      OK(olLaunchHostFunction(queue, add_one, words.on_device));
      words.expected[0]++;
      break;
    case 2: {
      ol_event_handle_t event = new_event(queue);
      OK(olSyncEvent(event));
      OK(olDestroyEvent(event));
      assert_memory_equal(words.on_device, words.expected, sizeof words.expected);
      break;
    }
    case 3:
      for (bool is_done = false; !is_done; sched_yield())
        OK(olQueryQueue(queue, &is_done));
      assert_memory_equal(words.on_device, words.expected, sizeof words.expected);
      break;
    default:
      OK(olSyncQueue(queue));
      assert_memory_equal(words.on_device, words.expected, sizeof words.expected);
    }
  }
  check_words(&words);
  for (size_t i = 0; i < KERNELS; i++)
    OK(olDestroyProgram(programs[i]));
}

TEST(the_end_of_a_burst_runs_with_no_further_call) {
  uint32_t *counter = new_word(OL_ALLOC_TYPE_HOST, 0), expected = 0;
  ol_symbol_handle_t add = kernel("multiply_add");
  // The host collects only very long bursts.
  for (uint32_t length = 2; length < (device == host ? 5000 : 300); length += 37 + length / 8) {
    for (uint32_t i = 0; i < length; i++, expected++)
      OK(multiply_add(queue, device, add, (struct multiply_add_arguments){counter, 1, 1, 1}));
    uint64_t deadline = monotonic_ns() + 30 * (uint64_t)1000000000;
    while (__atomic_load_n(counter, __ATOMIC_RELAXED) != expected && monotonic_ns() < deadline)
      sched_yield();
    assert_int_equal(__atomic_load_n(counter, __ATOMIC_RELAXED), expected);
  }
  OK(olSyncQueue(queue));
}

TEST(a_burst_outlives_its_program_and_its_queue) {
  struct words words = new_words(OL_ALLOC_TYPE_DEVICE);
  for (int round = 0; round < 4; round++) {
    ol_program_handle_t program = load_kernels(device);
    ol_symbol_handle_t doomed = symbol_of(program, "multiply_add", OL_SYMBOL_KIND_KERNEL);
    ol_queue_handle_t brief = new_queue(device, 0);
    struct gate *gate = round % 2 ? block_queue(brief) : NULL;
    for (uint32_t i = 0; i < 150; i++)
      OK(change(brief, doomed, &words, 1, i));
    OK(olDestroyProgram(program));
    if (gate)
      open_gate(gate);
    ol_event_handle_t end = new_event(brief);
    OK(olDestroyQueue(brief));
    OK(olWaitEvents(queue, &end, 1));
    OK(olDestroyEvent(end));
    check_words(&words);
  }
}

// Two blocks of bytes, one of each type, and what they should be.
enum { BYTES = 96 * 1024 };
static struct {
  uint8_t *at[2], expected[2][BYTES];
} blocks;

// Mostly small, at times around a batch's limits, and half the time in whole words.
static size_t random_size(uint64_t *seed, size_t unit) {
  static const size_t limits[] = {16, 16, 300, 300, 3000, 70000};
  return unit * (1 + random_below(seed, limits[random_below(seed, 6)] / unit));
}

// `data` must stay as it is until the queue is synced.
static void random_transfer(uint64_t *seed, bool is_small, uint8_t *data) {
  size_t unit = random_below(seed, 2) ? 4 : 1, to = random_below(seed, 2);
  size_t size = is_small ? unit * (1 + random_below(seed, 50)) : random_size(seed, unit);
  size_t at = unit * random_below(seed, 64), from = unit * random_below(seed, 64);
  ol_device_handle_t sides[] = {device, host};
  for (size_t i = 0; i < size && i < 512; i++)
    data[i] = (uint8_t)random_below(seed, 256);
  switch (random_below(seed, 4)) {
  case 0:
    OK(olMemcpy(queue, blocks.at[to] + at, sides[to], blocks.at[!to] + from, sides[!to], size));
    memcpy(blocks.expected[to] + at, blocks.expected[!to] + from, size);
    break;
  case 1:
    OK(olMemcpy(queue, blocks.at[0] + at, device, data, host, size));
    memcpy(blocks.expected[0] + at, data, size);
    break;
  case 2:
    size = size < BYTES / 3 ? size : BYTES / 3;
    OK(olMemcpy(queue, blocks.at[0] + at, device, blocks.at[0] + BYTES / 2 + from, device, size));
    memcpy(blocks.expected[0] + at, blocks.expected[0] + BYTES / 2 + from, size);
    break;
  default: {
    size_t period = unit * (1 + random_below(seed, is_small ? 8 : 70));
    size += period - size % period;
    OK(olMemFill(queue, blocks.at[to] + at, period, data, size));
    for (size_t i = 0; i < size; i++)
      blocks.expected[to][at + i] = data[i % period];
  }
  }
}

static void change_first_words(size_t block, uint32_t addend) {
  uint32_t words[64];
  memcpy(words, blocks.expected[block], sizeof words);
  for (size_t i = 0; i < 64; i++)
    words[i] = words[i] * 3 + addend;
  memcpy(blocks.expected[block], words, sizeof words);
  OK(multiply_add(queue, device, kernel("multiply_add"),
                  (struct multiply_add_arguments){(uint32_t *)blocks.at[block], 64, 3, addend}));
}

TEST(copies_and_fills_between_launches_move_the_right_bytes_in_order) {
  enum { ROUNDS = 24 };
  static uint8_t seen[BYTES], data[ROUNDS][BYTES];
  memset(&blocks, 0, sizeof blocks);
  for (size_t i = 0; i < 2; i++) {
    blocks.at[i] = allocate(i ? OL_ALLOC_TYPE_HOST : OL_ALLOC_TYPE_DEVICE, BYTES);
    OK(olMemFill(queue, blocks.at[i], 1, "", BYTES));
  }
  uint64_t seed = 12;
  for (int burst = 0; burst < 40; burst++) {
    struct gate *gate = burst % 4 == 1 ? block_queue(queue) : NULL;
    bool is_recorded = burst % 4 > 1;
    if (is_recorded)
      OK(olBeginGraphRecording(queue));
    for (uint32_t i = 0; i < ROUNDS; i++) {
      change_first_words(i % 2, i);
      random_transfer(&seed, burst % 3, data[i]);
    }
    if (is_recorded) {
      ol_graph_handle_t graph;
      OK(olEndGraphRecording(queue, &graph));
      OK(olLaunchGraph(queue, graph));
      OK(olDestroyGraph(graph));
    }
    if (gate)
      open_gate(gate);
    OK(olMemcpy(queue, seen, host, blocks.at[0], device, BYTES));
    OK(olSyncQueue(queue));
    assert_memory_equal(seen, blocks.expected[0], BYTES);
    assert_memory_equal(blocks.at[1], blocks.expected[1], BYTES);
  }
}

// What is ahead of the waiting kernel runs without the rest, and the rest does not overtake it.
TEST(a_burst_stops_at_a_kernel_that_waits_for_the_host) {
  uint32_t *counter = new_word(OL_ALLOC_TYPE_HOST, 0), *flag = new_word(OL_ALLOC_TYPE_HOST, 0);
  kernel("await_flag");
  for (uint32_t round = 0; round < 12; round++) {
    *counter = *flag = 0;
    struct gate *gate = block_queue(queue);
    for (int i = 0; i < 10; i++) {
      if (i == 5)
        launch(queue, "await_flag", (const void *)&flag, sizeof flag);
      step(queue, counter, 1, 1);
    }
    open_gate(gate);
    uint64_t deadline = monotonic_ns() + 30 * (uint64_t)1000000000;
    while (__atomic_load_n(counter, __ATOMIC_RELAXED) < 5 && monotonic_ns() < deadline)
      sched_yield();
    uint32_t before = __atomic_load_n(counter, __ATOMIC_RELAXED);
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    OK(olSyncQueue(queue));
    assert_int_equal(before, 5);
    assert_int_equal(*counter, 10);
  }
}

TEST(a_trap_in_the_middle_of_a_burst_stops_it_there) {
  if (device != host)
    SKIP("a GPU does not recover from a trap, so its backend's own tests cover this");
  uint32_t *counter = new_word(OL_ALLOC_TYPE_HOST, 0);
  struct gate *gate = block_queue(queue);
  for (uint32_t i = 0; i < 40; i++) {
    launch(queue, "trap_if", &(uint32_t){i == 21}, sizeof(uint32_t));
    step(queue, counter, 1, 1);
  }
  open_gate(gate);
  FAILS(BACKEND_FAILURE, "trap", olSyncQueue(queue));
  step(queue, counter, 2, 0);
  OK(olSyncQueue(queue));
  assert_int_equal(*counter, 42);
}

TEST(a_burst_runs_on_a_sub_device) {
  uint32_t units = INFO(uint32_t, olGetDeviceInfo, device, OL_DEVICE_INFO_NUM_COMPUTE_UNITS);
  ol_device_partition_property_t split = {OL_DEVICE_PARTITION_EQUALLY, units < 32 ? 1 : 16};
  ol_device_handle_t part;
  ol_result_t refusal = olPartitionDevice(device, &split, 1, 1, &part, NULL);
  if (refusal)
    SKIP("%s", refusal->Details);
  ol_queue_handle_t confined = new_queue(part, 0);
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 0), *copies = allocate(OL_ALLOC_TYPE_HOST, 400);
  struct gate *gate = block_queue(confined);
  for (uint32_t i = 0; i < 100; i++) {
    OK(multiply_add(confined, part, kernel("multiply_add"),
                    (struct multiply_add_arguments){word, 1, 1, 1}));
    OK(olMemcpy(confined, &copies[i], host, word, part, sizeof *word));
  }
  open_gate(gate);
  OK(olSyncQueue(confined));
  for (uint32_t i = 0; i < 100; i++)
    assert_int_equal(copies[i], i + 1);
  OK(olDestroyQueue(confined));
  OK(olReleaseDevice(part));
}

enum { THREADS = 4, THREAD_LAUNCHES = 300 };

struct racers {
  ol_symbol_handle_t add;
  uint32_t *counters;
};

// Each thread counts on a queue of its own, and on the shared one.
static const char *race(size_t index, void *argument) {
  const struct racers *racers = argument;
  ol_queue_handle_t own;
  REQUIRE_OK(olCreateQueue(device, &own));
  for (uint32_t i = 0; i < 2 * THREAD_LAUNCHES; i++) {
    bool is_shared = i / 50 % 2;
    uint32_t *counter = &racers->counters[is_shared ? THREADS : index];
    REQUIRE_OK(multiply_add(is_shared ? queue : own, device, racers->add,
                            (struct multiply_add_arguments){counter, 1, 1, 1}));
  }
  REQUIRE_OK(olSyncQueue(own));
  REQUIRE_OK(olDestroyQueue(own));
  return NULL;
}

TEST(threads_that_launch_one_kernel_in_bursts_lose_no_launch) {
  struct words words = new_words(OL_ALLOC_TYPE_DEVICE);
  on_threads(THREADS, race, &(struct racers){kernel("multiply_add"), words.on_device});
  for (size_t i = 0; i < THREADS; i++)
    words.expected[i] = THREAD_LAUNCHES;
  words.expected[THREADS] = THREADS * THREAD_LAUNCHES;
  check_words(&words);
}
