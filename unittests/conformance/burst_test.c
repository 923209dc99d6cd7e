// Bursts of launches, which a backend may take in batches, behave as single launches do.
#include "basic.h"

#include <sched.h>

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
  for (uint32_t length = 2; length < 300; length += 37) {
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
    for (uint32_t i = 0; i < 150; i++)
      OK(change(brief, doomed, &words, 1, i));
    OK(olDestroyProgram(program));
    ol_event_handle_t end = new_event(brief);
    OK(olDestroyQueue(brief));
    OK(olWaitEvents(queue, &end, 1));
    OK(olDestroyEvent(end));
    check_words(&words);
  }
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
