// Registered memory that is unregistered, unmapped and registered again under unfinished work.
#include "basic.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { KIB = 1 << 10, SIZE = 1 << 20 };

// New pages, at `where` if that is not NULL.
static uint32_t *map(void *where, size_t size, uint32_t word) {
  uint32_t *words = mmap(where, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | (where ? MAP_FIXED : 0), -1, 0);
  assert_ptr_not_equal(words, MAP_FAILED);
  for (size_t i = 0; i < size / sizeof *words; i++)
    words[i] = word + (uint32_t)i;
  return words;
}

static uint32_t *pin(void *address, size_t size) {
  void *alias = NULL;
  OK(olMemRegister(device, address, size, 0, &alias));
  return alias;
}

static void check_upload(const void *source, size_t size) {
  char *on_device = NULL, *back = malloc(size);
  OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, size, (void **)&on_device));
  for (int is_queued = 0; is_queued < 2; is_queued++) {
    OK(olMemFill(NULL, on_device, 1, "", size));
    OK(olMemcpy(is_queued ? queue : NULL, on_device, device, source, host, size));
    OK(olSyncQueue(queue));
    OK(olMemcpy(NULL, back, host, on_device, device, size));
    assert_int_equal(memcmp(back, source, size), 0);
  }
  OK(olMemFree(on_device));
  free(back);
}

// A queue with a kernel that might use any registration, but uses none. It is running, or held.
struct bystander {
  ol_queue_handle_t queue;
  uint32_t *flag;
  struct gate *gate;
};

static struct bystander stand_by(bool is_running) {
  setenv("CUDA_STAND_IN_QUIRK", "keeps-pages", true);
  struct bystander bystander = {new_queue(device, 0), new_word(OL_ALLOC_TYPE_HOST, 0), NULL};
  kernel("multiply_add"); // loading may wait for the device
  bystander.gate = is_running ? NULL : block_queue(bystander.queue);
  launch(bystander.queue, "await_flag", (void *)&bystander.flag, sizeof bystander.flag);
  return bystander;
}

static void dismiss(struct bystander bystander) {
  __atomic_store_n(bystander.flag, 1, __ATOMIC_RELEASE);
  if (bystander.gate)
    open_gate(bystander.gate);
  OK(olSyncQueue(bystander.queue));
  OK(olDestroyQueue(bystander.queue));
}

static uint32_t *map_and_pin(size_t size, uint32_t word, uint32_t **out_alias) {
  setenv("CUDA_STAND_IN_QUIRK", "keeps-pages", true);
  uint32_t *words = map(NULL, size, word), *alias = pin(words, size);
  if (out_alias)
    *out_alias = alias;
  return words;
}

static void unpin_and_unmap(void *address, size_t size) {
  OK(olMemUnregister(device, address));
  munmap(address, size);
  unsetenv("CUDA_STAND_IN_QUIRK");
}

static bool can_run_beside_a_kernel(void) {
  return device != host ||
         INFO(uint32_t, olGetDeviceInfo, device, OL_DEVICE_INFO_NUM_COMPUTE_UNITS) > 1;
}

TEST(a_copy_from_new_pages_does_not_meet_the_old_pin) {
  for (int is_running = 0; is_running <= can_run_beside_a_kernel(); is_running++) {
    for (size_t size = (size_t)16 * KIB; size <= (size_t)4 * SIZE; size *= 4) {
      uint32_t *words = map_and_pin(size, 1, NULL);
      struct bystander bystander = stand_by(is_running);
      OK(olMemUnregister(device, words));
      check_upload(map(words, size, 2), size);
      dismiss(bystander);
      munmap(words, size);
    }
  }
  unsetenv("CUDA_STAND_IN_QUIRK");
}

TEST(a_source_on_new_pages_is_captured_in_spite_of_the_old_pin) {
  if (device == host)
    SKIP("on the host device any kernel might write a source");
  uint32_t *words = map_and_pin(SIZE, 1, NULL), *word = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0);
  struct bystander bystander = stand_by(false);
  OK(olMemUnregister(device, words));
  map(words, SIZE, 2);
  launch(queue, "await_flag", (void *)&flag, sizeof flag);
  OK(olMemcpy(queue, word, device, words, host, sizeof *word));
  words[0] = 3;
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  OK(olSyncQueue(queue));
  dismiss(bystander);
  munmap(words, SIZE);
  unsetenv("CUDA_STAND_IN_QUIRK");
  assert_int_equal(read_word(word), 2);
}

TEST(a_source_is_captured_behind_a_wait_for_a_kernel_that_is_older_than_its_old_pin) {
  if (device == host)
    SKIP("on the host device any kernel might write a source");
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  struct bystander older = stand_by(true);
  ol_event_handle_t event = new_event(older.queue);
  uint32_t *words = map_and_pin(SIZE, 1, NULL);
  struct bystander holder = stand_by(false);
  OK(olWaitEvents(queue, &event, 1));
  OK(olMemUnregister(device, words));
  OK(olMemcpy(queue, word, device, map(words, SIZE, 2), host, sizeof *word));
  words[0] = 3;
  dismiss(older);
  dismiss(holder);
  OK(olSyncQueue(queue));
  OK(olDestroyEvent(event));
  munmap(words, SIZE);
  unsetenv("CUDA_STAND_IN_QUIRK");
  assert_int_equal(read_word(word), 2);
}

TEST(a_copy_sees_what_a_kernel_wrote_through_a_registration_that_has_ended) {
  if (device == host)
    SKIP("the host device needs no pin");
  uint32_t *alias, *words = map_and_pin(SIZE, 4, &alias), *word = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0);
  kernel("multiply_add");
  launch(queue, "await_flag", (void *)&flag, sizeof flag);
  step(queue, alias, 10, 2);
  OK(olMemUnregister(device, words));
  OK(olMemcpy(queue, word, device, words, host, sizeof *word));
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  OK(olSyncQueue(queue));
  munmap(words, SIZE);
  unsetenv("CUDA_STAND_IN_QUIRK");
  assert_int_equal(read_word(word), 42);
}

TEST(allocations_do_not_meet_the_pin_of_an_unmapped_range) {
  enum { HOLE = 64 * SIZE, BLOCKS = 8 };
  ol_usm_pool_handle_t pool;
  OK(olCreateUSMPool(default_context(device), NULL, &pool));
  uint32_t *words = map(NULL, HOLE, 1);
  pin(words, HOLE);
  struct bystander bystander = stand_by(false);
  unpin_and_unmap(words, HOLE);
  char *blocks[BLOCKS];
  for (size_t i = 0; i < BLOCKS; i++) {
    OK(olUSMHostAlloc(default_context(device), NULL, pool, (size_t)4 * SIZE, (void **)&blocks[i]));
    OK(olMemFill(queue, blocks[i], 1, "x", 64));
    OK(olSyncQueue(queue));
    assert_int_equal(blocks[i][63], 'x');
  }
  dismiss(bystander);
  for (size_t i = 0; i < BLOCKS; i++)
    OK(olMemFree(blocks[i]));
  OK(olReleaseUSMPool(pool));
}

// If registering waited for the bystander, this would hang.
TEST(new_pages_can_be_registered_while_the_old_pin_is_held) {
  for (int is_running = 0; is_running <= can_run_beside_a_kernel(); is_running++) {
    uint32_t *words = map_and_pin(SIZE, 1, NULL);
    struct bystander bystander = stand_by(is_running);
    OK(olMemUnregister(device, words));
    uint32_t *alias = pin(map(words, SIZE, 4), SIZE);
    check_upload(words, SIZE);
    check_upload(alias == words ? words + 1 : words, SIZE / 2);
    step(queue, alias, 10, 2);
    if (!is_running)
      OK(olSyncQueue(queue));
    dismiss(bystander);
    OK(olSyncQueue(queue));
    assert_int_equal(words[0], 42);
    check_upload(words, SIZE);
    unpin_and_unmap(words, SIZE);
  }
}

// The old pin is before the new range, after it, or both around it and beside it.
TEST(a_new_page_is_reached_although_an_old_pin_has_other_bytes_of_it) {
  enum { PAGE = 4 * KIB, PART = 64, NEW = 2 * PART };
  const size_t olds[][2] = {{0}, {3 * PART}, {PART, NEW}};
  for (size_t i = 0; i < sizeof olds / sizeof *olds; i++) {
    const int flags = MAP_SHARED | MAP_ANONYMOUS;
    uint32_t *words = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);
    size_t old_count = olds[i][1] ? 2 : 1, size = PART * sizeof *words;
    setenv("CUDA_STAND_IN_QUIRK", "keeps-shared-pages", true);
    for (size_t k = 0; k < old_count; k++)
      pin(words + olds[i][k], size);
    struct bystander bystander = stand_by(false);
    setenv("CUDA_STAND_IN_QUIRK", "keeps-shared-pages", true);
    for (size_t k = 0; k < old_count; k++)
      OK(olMemUnregister(device, words + olds[i][k]));
    assert_ptr_equal(mmap(words, PAGE, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0), words);
    words[NEW] = 4;
    step(queue, pin(words + NEW, size), 10, 2);
    OK(olSyncQueue(queue));
    uint32_t result = words[NEW];
    dismiss(bystander);
    OK(olMemUnregister(device, words + NEW));
    munmap(words, PAGE);
    unsetenv("CUDA_STAND_IN_QUIRK");
    assert_int_equal(result, 42);
  }
}

TEST(held_commands_keep_their_pin_when_the_range_is_registered_again) {
  const struct {
    size_t offset, size;
  } ranges[] = {{0, SIZE}, {0, (size_t)4 * KIB}, {SIZE / 2, SIZE / 4}, {SIZE / 2, SIZE}};
  uint32_t *on_device = allocate(OL_ALLOC_TYPE_DEVICE, SIZE), *back = malloc(SIZE);
  for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++) {
    uint32_t *words = map(NULL, (size_t)2 * SIZE, 4), *alias = pin(words, SIZE);
    char *again = (char *)words + ranges[i].offset;
    struct gate *gate = block_queue(queue);
    step(queue, alias, 10, 2);
    OK(olMemcpy(queue, on_device, device, words, host, SIZE));
    OK(olMemUnregister(device, words));
    ol_result_t refusal = olMemRegister(device, again, ranges[i].size, 0, (void **)&alias);
    open_gate(gate);
    OK(olSyncQueue(queue));
    if (backend == OL_PLATFORM_BACKEND_AMDGPU && ranges[i].offset + ranges[i].size > SIZE) {
      FAILS(INVALID_ARGUMENT, "wait for these commands", refusal);
      refusal = olMemRegister(device, again, ranges[i].size, 0, (void **)&alias);
    }
    OK(refusal);
    OK(olMemcpy(NULL, back, host, on_device, device, SIZE));
    assert_int_equal(back[0], 42);
    assert_int_equal(memcmp(back, words, SIZE), 0);
    OK(olMemUnregister(device, again));
    munmap(words, (size_t)2 * SIZE);
  }
  free(back);
}

TEST(a_range_that_is_registered_in_part_is_copied_at_every_size) {
  for (size_t size = (size_t)32 * KIB; size <= (size_t)8 * SIZE; size *= 4) {
    const size_t parts[][4] = {{0, size / 2},
                               {size / 2, size / 2},
                               {0, size / 2, size / 2, size / 2},
                               {64, 1000, 2048, 1000}};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
      char *bytes = (char *)map(NULL, size, (uint32_t)i);
      pin(bytes + parts[i][0], parts[i][1]);
      if (parts[i][3])
        pin(bytes + parts[i][2], parts[i][3]);
      check_upload(bytes, size);
      if (parts[i][3])
        OK(olMemUnregister(device, bytes + parts[i][2]));
      OK(olMemUnregister(device, bytes + parts[i][0]));
      munmap(bytes, size);
    }
  }
}

// The CUDA driver would make the launch wait for the running kernel, and so this would hang.
TEST(giving_memory_back_keeps_no_launch_waiting_for_a_running_kernel) {
  if (!can_run_beside_a_kernel())
    SKIP("the host has one compute unit");
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 4), *words = map(NULL, SIZE, 1);
  ol_program_handle_t program = load_kernels(device);
  struct bystander bystander = stand_by(true);
  setenv("CUDA_STAND_IN_QUIRK", "release-waits", true);
  void *uncached;
  OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, (size_t)65 * SIZE, &uncached));
  OK(olMemFree(uncached));
  pin(words, SIZE);
  OK(olMemUnregister(device, words));
  OK(olDestroyProgram(program));
  step(queue, word, 10, 2);
  OK(olSyncQueue(queue));
  unsetenv("CUDA_STAND_IN_QUIRK");
  dismiss(bystander);
  munmap(words, SIZE);
  assert_int_equal(read_word(word), 42);
}

// The driver's call is due once the first kernel ends, but would then wait for the second.
TEST(giving_memory_back_does_not_wait_for_a_kernel_that_has_started_since) {
  if (device == host)
    SKIP("the host device has no driver");
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 4), *words = map(NULL, SIZE, 1);
  const struct timespec moment = {.tv_nsec = 20000000}; // lets the runtime's thread take its step
  struct bystander first = stand_by(true), second = first;
  second.queue = new_queue(device, 0);
  second.flag = new_word(OL_ALLOC_TYPE_HOST, 0);
  setenv("CUDA_STAND_IN_QUIRK", "release-waits", true);
  pin(words, SIZE);
  OK(olMemUnregister(device, words));
  nanosleep(&moment, NULL);
  launch(second.queue, "await_flag", (void *)&second.flag, sizeof second.flag);
  dismiss(first);
  nanosleep(&moment, NULL);
  step(queue, word, 10, 2);
  OK(olSyncQueue(queue));
  unsetenv("CUDA_STAND_IN_QUIRK");
  dismiss(second);
  munmap(words, SIZE);
  assert_int_equal(read_word(word), 42);
}

struct race {
  void *range;
  atomic_bool has_begun;
};

static void *unregister_range(void *argument) {
  struct race *race = argument;
  race->has_begun = true;
  return (void *)olMemUnregister(device, race->range);
}

// Many busy queues make the other thread's call long enough for this one's to fall within it.
TEST(a_copy_sees_what_a_kernel_wrote_through_a_registration_that_is_just_ending) {
  if (device == host)
    SKIP("the host device needs no pin");
  enum { BUSY = 2000, ROUNDS = 12 };
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  kernel("multiply_add");
  static ol_queue_handle_t busy[BUSY];
  for (unsigned round = 0; round < ROUNDS; round++) {
    uint32_t *words = map(NULL, SIZE, 4), *alias = pin(words, SIZE);
    ol_queue_handle_t writer = new_queue(device, 0), waiter = new_queue(device, 0);
    struct gate *gate = block_queue(queue);
    ol_event_handle_t opening = new_event(queue);
    uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0);
    launch(writer, "await_flag", (void *)&flag, sizeof flag);
    step(writer, alias, 10, 2);
    ol_event_handle_t written = new_event(writer);
    for (size_t i = 0; i < BUSY; i++)
      OK(olWaitEvents(busy[i] = new_queue(host, 0), &opening, 1));

    struct race race = {words, false};
    pthread_t thread;
    void *result;
    assert_int_equal(pthread_create(&thread, NULL, unregister_range, &race), 0);
    while (!race.has_begun)
      continue;
    for (uint64_t end = monotonic_ns() + round * UINT64_C(5000); monotonic_ns() < end;)
      continue;
    if (round % 2)
      OK(olWaitEvents(waiter, &written, 1));
    else
      OK(olMemcpy(writer, word, device, words, host, sizeof *word));
    pthread_join(thread, &result);
    if (round % 2)
      OK(olMemcpy(waiter, word, device, words, host, sizeof *word));

    open_gate(gate);
    dismiss((struct bystander){writer, flag, NULL});
    OK(olSyncQueue(waiter));
    OK(olDestroyQueue(waiter));
    for (size_t i = 0; i < BUSY; i++)
      OK(olDestroyQueue(busy[i]));
    OK(olDestroyEvent(opening));
    OK(olDestroyEvent(written));
    munmap(words, SIZE);
    OK(result);
    assert_int_equal(read_word(word), 42);
  }
}

// The kernel waits at the gate, and the old pin has no registration left.
TEST(a_copy_sees_what_a_kernel_wrote_through_a_registration_that_ended_before_its_renewal) {
  if (device == host)
    SKIP("the host device needs no pin");
  uint32_t *words = map(NULL, SIZE, 4), *word = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  struct bystander bystander = stand_by(true);
  pin(words, SIZE);
  OK(olMemUnregister(device, words));
  step(queue, pin(words, SIZE), 10, 2);
  OK(olMemUnregister(device, words));
  OK(olMemcpy(queue, word, device, words, host, sizeof *word));
  dismiss(bystander);
  OK(olSyncQueue(queue));
  munmap(words, SIZE);
  unsetenv("CUDA_STAND_IN_QUIRK");
  assert_int_equal(read_word(word), 42);
}

// If the copy waited for the bystander, this would hang.
TEST(a_renewal_keeps_no_copy_through_another_pin_waiting) {
  if (!can_run_beside_a_kernel())
    SKIP("the host has one compute unit");
  uint32_t *renewed = map_and_pin(SIZE, 1, NULL), *other = map_and_pin(SIZE, 2, NULL);
  struct bystander bystander = stand_by(true);
  OK(olMemUnregister(device, renewed));
  pin(renewed, SIZE);
  check_upload(other, SIZE);
  dismiss(bystander);
  // A kernel waits for the renewal, since the stand-in crashes if a range goes as it is pinned.
  step(queue, new_word(OL_ALLOC_TYPE_DEVICE, 0), 1, 1);
  OK(olSyncQueue(queue));
  unpin_and_unmap(renewed, SIZE);
  unpin_and_unmap(other, SIZE);
}

TEST(a_source_can_be_registered_in_part_while_its_copy_waits) {
  uint32_t *words = map(NULL, SIZE, 4), *on_device = allocate(OL_ALLOC_TYPE_DEVICE, SIZE);
  struct gate *gate = block_queue(queue);
  OK(olMemcpy(queue, on_device, device, words, host, SIZE));
  pin(words, SIZE / 2);
  open_gate(gate);
  ol_result_t result = olSyncQueue(queue);
  unpin_and_unmap(words, SIZE);
  OK(result);
  assert_int_equal(read_word(on_device + SIZE / 4 - 1), 4 + SIZE / 4 - 1);
}
