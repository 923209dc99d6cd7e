// Copies, fills, hints and registered memory.
#include "basic.h"

#include <stdlib.h>
#include <string.h>

// The three types of allocation, and then these.
enum { PAGEABLE = OL_ALLOC_TYPE_LAST, REGISTERED, KIND_COUNT };

struct memory {
  unsigned char *address, *original;
  ol_device_handle_t tag, owner;
  int kind;
};

static struct memory get(ol_device_handle_t owner, int kind, size_t size) {
  struct memory memory = {.tag = kind < PAGEABLE ? owner : host, .owner = owner, .kind = kind};
  if (kind < PAGEABLE)
    OK(olMemAlloc(owner, (ol_alloc_type_t)kind, size, (void **)&memory.address));
  else
    memory.address = memory.original = malloc(size);
  if (kind == REGISTERED)
    OK(olMemRegister(owner, memory.original, size, 0, (void **)&memory.address));
  return memory;
}

static void put_back(struct memory memory) {
  if (memory.kind == REGISTERED)
    OK(olMemUnregister(memory.owner, memory.original));
  if (memory.kind < PAGEABLE)
    OK(olMemFree(memory.address));
  free(memory.original);
}

static unsigned char *noise(size_t size, uint64_t seed) {
  unsigned char *bytes = malloc(size + sizeof seed);
  for (size_t i = 0; i < size; i += sizeof seed)
    memcpy(bytes + i, &(uint64_t){random_below(&seed, UINT64_MAX)}, sizeof seed);
  return bytes;
}

static void check_holds(struct memory memory, const unsigned char *expected, size_t size) {
  unsigned char *actual = malloc(size);
  OK(olMemcpy(NULL, actual, host, memory.address, memory.tag, size));
  size_t same = memcmp(actual, expected, size) == 0 ? size : 0;
  while (same < size && actual[same] == expected[same])
    same++;
  free(actual);
  assert_int_equal(same, size);
}

struct rectangle {
  size_t width, height, to_pitch, from_pitch, to_offset, from_offset;
};

// Copies a rectangle, and checks it and every byte around it.
static void check_copy(ol_queue_handle_t on, ol_device_handle_t to_device, int to_kind,
                       int from_kind, struct rectangle r) {
  size_t to_size = r.to_offset + r.to_pitch * r.height + 5;
  size_t from_size = r.from_offset + r.from_pitch * r.height;
  struct memory to = get(to_device, to_kind, to_size), from = get(device, from_kind, from_size);
  unsigned char *expected = noise(to_size, 1), *source = noise(from_size, 2 + r.width);
  OK(olMemcpy(on, to.address, to.tag, expected, host, to_size));
  OK(olMemcpy(on, from.address, from.tag, source, host, from_size));
  if (r.height == 1)
    OK(olMemcpy(on, to.address + r.to_offset, to.tag, from.address + r.from_offset, from.tag,
                r.width));
  else
    OK(olMemcpy2D(on, to.address + r.to_offset, to.tag, r.to_pitch, from.address + r.from_offset,
                  from.tag, r.from_pitch, r.width, r.height));
  if (on)
    OK(olSyncQueue(on));
  for (size_t y = 0; y < r.height; y++)
    memcpy(expected + r.to_offset + y * r.to_pitch, source + r.from_offset + y * r.from_pitch,
           r.width);
  check_holds(to, expected, to_size);
  put_back(to);
  put_back(from);
  free(expected);
  free(source);
}

static struct rectangle row(size_t width, size_t to_offset, size_t from_offset) {
  return (struct rectangle){width, 1, width, width, to_offset, from_offset};
}

TEST(copies_work_between_every_pair_of_kinds_and_devices_on_any_queue) {
  ol_queue_handle_t queues[] = {NULL, queue, new_queue(host, 0)};
  for (size_t i = 0; i < device_count; i++) {
    for (int kinds = 0; kinds < KIND_COUNT * KIND_COUNT; kinds++) {
      for (size_t on = 0; on < 3; on++) {
        int to = kinds / KIND_COUNT, from = kinds % KIND_COUNT;
        check_copy(queues[on], devices[i], to, from, row(1001, 3, 5));
        check_copy(queues[on], devices[i], to, from, (struct rectangle){37, 5, 64, 41, 1, 2});
      }
    }
  }
  OK(olDestroyQueue(queues[2]));
}

TEST(staged_copies_work_at_odd_sizes_and_offsets) {
  const struct rectangle shapes[] = {
      row(1, 0, 0),
      row(65536, 1, 0),
      row(65537, 0, 3),
      row(131073, 7, 9),
      row((2 << 20) + 1, 4095, 1),
      row((9 << 20) - 3, 13, 4097),
      row((32 << 20) + 5, 2, 63),
      {1001, 4500, 1024, 1003, 3, 1},
      {(2 << 20) + 77, 3, (2 << 20) + 100, (2 << 20) + 78, 0, 5},
  };
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    check_copy(i % 2 ? queue : NULL, device, OL_ALLOC_TYPE_DEVICE, PAGEABLE, shapes[i]);
    check_copy(i % 2 ? NULL : queue, device, PAGEABLE, OL_ALLOC_TYPE_DEVICE, shapes[i]);
  }
}

TEST(a_small_pageable_source_is_captured_at_enqueue) {
  uint32_t *words = allocate(OL_ALLOC_TYPE_DEVICE, 8 * sizeof *words), other = 0;
  OK(olMemcpy(queue, &other, host, words, device, sizeof other));
  for (uint32_t i = 0; i < 8; i++)
    OK(olMemcpy(queue, words + i, device, &i, host, sizeof i));
  OK(olSyncQueue(queue));
  for (uint32_t i = 0; i < 8; i++)
    assert_int_equal(read_word(words + i), i);
}

static void write_answer(void *word) { *(uint32_t *)word = 42; }

TEST(a_copy_sees_what_earlier_commands_wrote_to_its_source) {
  uint32_t *first = new_word(OL_ALLOC_TYPE_DEVICE, 0), *second = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  uint32_t source = 1, relay = 1;
  struct gate *gate = block_queue(queue);
  OK(olLaunchHostFunction(queue, write_answer, &source));
  OK(olMemcpy(queue, first, device, &source, host, sizeof source));
  open_gate(gate);
  OK(olSyncQueue(queue));
  OK(olMemcpy(queue, &relay, host, first, device, sizeof relay));
  OK(olMemcpy(queue, second, device, &relay, host, sizeof relay));
  OK(olSyncQueue(queue));
  assert_int_equal(read_word(second), 42);
}

static void need_gpu(void) {
  if (device == host)
    SKIP("on the host device any kernel might write a source");
}

// Keeps a queue busy with a command that is known to write no ordinary memory.
static uint32_t *occupy_gpu(ol_queue_handle_t busy) {
  uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0);
  kernel("multiply_add"); // loading may wait for the device
  launch(busy, "await_flag", (void *)&flag, sizeof flag);
  return flag;
}

static void finish(uint32_t *flag, ol_queue_handle_t busy) {
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  OK(olSyncQueue(busy));
}

TEST(a_source_is_captured_exactly_if_no_pending_copy_writes_it) {
  need_gpu();
  enum { WORDS = 200, DOWNLOADS = 30 };
  uint32_t *sevens = allocate(OL_ALLOC_TYPE_DEVICE, WORDS * sizeof *sevens);
  uint32_t *seen = allocate(OL_ALLOC_TYPE_DEVICE, WORDS * sizeof *seen);
  uint32_t words[WORDS], expected[WORDS];
  OK(olMemFill(NULL, sevens, 4, &(uint32_t){7}, sizeof words));
  for (size_t i = 0; i < WORDS; i++)
    words[i] = expected[i] = 1;

  uint32_t *flag = occupy_gpu(queue);
  uint64_t seed = 1;
  for (size_t i = 0; i < DOWNLOADS; i++) {
    size_t count = 1 + random_below(&seed, 10), first = random_below(&seed, WORDS - count);
    OK(olMemcpy(queue, words + first, host, sevens, device, count * sizeof *words));
    while (count--)
      expected[first + count] = 7;
  }
  for (size_t i = 0; i < WORDS; i++) {
    OK(olMemcpy(queue, seen + i, device, words + i, host, sizeof *words));
    if (expected[i] == 1)
      words[i] = 0;
  }
  finish(flag, queue);
  OK(olMemcpy(NULL, words, host, seen, device, sizeof words));
  assert_memory_equal(words, expected, sizeof words);
}

TEST(a_finished_host_function_does_not_keep_a_source_from_being_captured) {
  need_gpu();
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 0), source = 0, download;
  kernel("await_flag");
  struct gate *gate = block_queue(queue);
  OK(olLaunchHostFunction(queue, write_answer, &source));
  ol_event_handle_t written = new_event(queue);
  uint32_t *flag = occupy_gpu(queue);
  OK(olMemcpy(queue, &download, host, word, device, sizeof download));
  open_gate(gate);
  OK(olSyncEvent(written));
  OK(olMemcpy(queue, word, device, &source, host, sizeof source));
  source = 0;
  finish(flag, queue);
  OK(olDestroyEvent(written));
  assert_int_equal(read_word(word), 42);
}

static void follow(ol_queue_handle_t follower, ol_queue_handle_t leader) {
  ol_event_handle_t event = new_event(leader);
  OK(olWaitEvents(follower, &event, 1));
  OK(olDestroyEvent(event));
}

TEST(a_wait_keeps_from_capture_only_what_the_awaited_work_writes) {
  need_gpu();
  uint32_t *seven = new_word(OL_ALLOC_TYPE_DEVICE, 7), downloaded = 1, untouched = 2;
  uint32_t *seen = allocate(OL_ALLOC_TYPE_DEVICE, 2 * sizeof *seen);
  uint32_t *flag = occupy_gpu(queue);
  ol_queue_handle_t middle = new_queue(host, 0), last = new_queue(device, 0);
  OK(olMemcpy(queue, &downloaded, host, seven, device, sizeof downloaded));
  follow(middle, queue);
  follow(last, middle);
  OK(olMemcpy(last, seen, device, &downloaded, host, sizeof *seen));
  OK(olMemcpy(last, seen + 1, device, &untouched, host, sizeof *seen));
  untouched = 0;
  finish(flag, last);
  OK(olDestroyQueue(middle));
  OK(olDestroyQueue(last));
  assert_int_equal(read_word(seen), 7);
  assert_int_equal(read_word(seen + 1), 2);
}

TEST(a_copy_sees_what_a_host_function_wrote_two_waits_away) {
  uint32_t *word = new_word(OL_ALLOC_TYPE_DEVICE, 0), source = 1;
  ol_queue_handle_t first = new_queue(host, 0), middle = new_queue(device, 0);
  struct gate *gate = block_queue(first);
  OK(olLaunchHostFunction(first, write_answer, &source));
  follow(middle, first);
  follow(queue, middle);
  OK(olMemcpy(queue, word, device, &source, host, sizeof source));
  open_gate(gate);
  OK(olSyncQueue(queue));
  OK(olDestroyQueue(first));
  OK(olDestroyQueue(middle));
  assert_int_equal(read_word(word), 42);
}

TEST(a_copy_sees_what_a_kernel_wrote_to_registered_memory) {
  need_gpu();
  static uint32_t word;
  uint32_t *pinned, here = 0, elsewhere = 0;
  word = 4;
  OK(olMemRegister(device, &word, sizeof word, 0, (void **)&pinned));
  ol_queue_handle_t on_host = new_queue(host, 0);
  uint32_t *flag = occupy_gpu(queue);
  step(queue, pinned, 10, 2);
  follow(on_host, queue);
  OK(olMemcpy(on_host, &elsewhere, host, &word, host, sizeof word));
  OK(olMemcpy(queue, &here, host, &word, host, sizeof word));
  finish(flag, queue);
  OK(olSyncQueue(on_host));
  OK(olDestroyQueue(on_host));
  OK(olMemUnregister(device, &word));
  assert_int_equal(here, 42);
  assert_int_equal(elsewhere, 42);
}

static void check_fill(ol_queue_handle_t on, int kind, size_t period, struct rectangle r) {
  size_t size = r.to_offset + r.to_pitch * r.height + 5;
  struct memory memory = get(device, kind, size);
  unsigned char *expected = noise(size, 3), *pattern = noise(period, period);
  OK(olMemcpy(NULL, memory.address, memory.tag, expected, host, size));
  if (r.height == 1)
    OK(olMemFill(on, memory.address + r.to_offset, period, pattern, r.width));
  else
    OK(olMemFill2D(on, memory.address + r.to_offset, r.to_pitch, period, pattern, r.width,
                   r.height));
  if (on)
    OK(olSyncQueue(on));
  for (size_t y = 0; y < r.height; y++) {
    for (size_t x = 0; x < r.width; x += period)
      memcpy(expected + r.to_offset + y * r.to_pitch + x, pattern, period);
  }
  check_holds(memory, expected, size);
  put_back(memory);
  free(expected);
  free(pattern);
}

TEST(fills_take_any_pattern_size_and_alignment) {
  const size_t periods[] = {1, 2, 3, 4, 7, 8, 12, 16, 100, 1024, 5001, 70001};
  for (size_t i = 0; i < sizeof periods / sizeof *periods; i++) {
    size_t period = periods[i];
    check_fill(queue, OL_ALLOC_TYPE_DEVICE, period, row(period, 1, 0));
    check_fill(queue, OL_ALLOC_TYPE_DEVICE, period, row(period * (1 + 9000 / period), i % 4, 0));
  }
  check_fill(queue, OL_ALLOC_TYPE_DEVICE, 12, row(12 * 50000, 4, 0));
  check_fill(queue, OL_ALLOC_TYPE_DEVICE, 70001, row(70001 * 5, 0, 0));
}

TEST(fills_work_on_every_kind_of_memory_on_any_queue) {
  ol_queue_handle_t queues[] = {NULL, queue,
                                new_queue(devices[devices[0] == device && device != host], 0)};
  for (int kind = 0; kind < KIND_COUNT; kind++) {
    for (size_t on = 0; on < 3; on++) {
      check_fill(queues[on], kind, 4, row(400, 4, 0));
      check_fill(queues[on], kind, 1, (struct rectangle){33, 4, 40, .to_offset = 1});
      check_fill(queues[on], kind, 6, (struct rectangle){36, 7, 41, .to_offset = 2});
    }
  }
  OK(olDestroyQueue(queues[2]));
}

TEST(a_program_s_variable_can_be_copied_and_filled) {
  ol_program_handle_t program = load_kernels(device);
  ol_symbol_handle_t symbol;
  OK(olGetSymbol(program, "basic_variable", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &symbol));
  uint32_t *words =
      INFO(uint32_t *, olGetSymbolInfo, symbol, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS);
  OK(olMemFill(NULL, words, 4, &(uint32_t){7}, 4));
  OK(olMemFill(queue, words + 1, 4, &(uint32_t){8}, 4));
  OK(olMemcpy(queue, words + 2, device, &(uint32_t){9}, host, 4));
  uint32_t result[4];
  OK(olMemcpy(queue, result, host, words, device, sizeof result));
  OK(olSyncQueue(queue));
  assert_memory_equal(result, ((uint32_t[]){7, 8, 9, 4}), sizeof result);
  OK(olDestroyProgram(program));
}

TEST(ranges_that_leave_their_allocation_are_refused) {
  char *block = allocate(OL_ALLOC_TYPE_DEVICE, 100), buffer[200] = {0};
  FAILS(INVALID_SIZE, "101 bytes at offset 0", olMemcpy(queue, block, device, buffer, host, 101));
  FAILS(INVALID_SIZE, "at offset 99", olMemcpy(NULL, buffer, host, block + 99, device, 2));
  FAILS(INVALID_SIZE, "address space", olMemcpy(NULL, buffer, host, block, device, SIZE_MAX));
  FAILS(INVALID_SIZE, "of 100 bytes", olMemFill(queue, block + 4, 4, "abcd", 100));
  FAILS(INVALID_SIZE, "of 100 bytes", olMemFill2D(queue, block, 50, 1, "a", 10, 3));
  FAILS(INVALID_SIZE, "address space", olMemFill2D(queue, block, SIZE_MAX / 2, 1, "a", 1, 4));
  FAILS(INVALID_SIZE, "Pitch < Width", olMemFill2D(queue, block, 9, 1, "a", 10, 2));
  FAILS(INVALID_SIZE, "Width % PatternSize", olMemFill2D(queue, block, 10, 3, "abc", 10, 2));
  FAILS(INVALID_SIZE, "DstPitch", olMemcpy2D(queue, block, device, 9, buffer, host, 10, 10, 2));
  FAILS(INVALID_SIZE, "SrcPitch", olMemcpy2D(queue, block, device, 10, buffer, host, 9, 10, 2));
  FAILS(INVALID_SIZE, "of 100 bytes",
        olMemcpy2D(queue, block, device, 91, buffer, host, 10, 10, 2));
  FAILS(INVALID_SIZE, "of 100 bytes", olUSMPrefetch(queue, block, 101, 0));
  OK(olMemcpy2D(queue, block, device, 90, buffer, host, 10, 10, 2));
  OK(olMemcpy(queue, block, device, buffer, host, 0));
  OK(olMemcpy2D(NULL, block, device, 10, buffer, host, 10, 10, 0));
  OK(olMemFill(queue, block, 4, "abcd", 0));
}

TEST(advice_and_prefetch_never_change_contents) {
  for (int kind = 0; kind < KIND_COUNT; kind++) {
    struct memory memory = get(device, kind, 10000);
    unsigned char *expected = noise(10000, 4);
    OK(olMemcpy(queue, memory.address, memory.tag, expected, host, 10000));
    for (uint32_t advice = 1; advice < OL_USM_ADVICE_FLAG_LAST; advice *= 2)
      OK(olUSMAdvise(queue, memory.address, 10000, advice));
    OK(olUSMAdvise(queue, memory.address, 10000, OL_USM_ADVICE_FLAG_DEFAULT));
    OK(olUSMPrefetch(queue, memory.address + 1, 9000, 0));
    OK(olUSMPrefetch(queue, memory.address, 10000, OL_USM_MIGRATION_FLAG_TO_HOST));
    OK(olSyncQueue(queue));
    check_holds(memory, expected, 10000);
    put_back(memory);
    free(expected);
  }
  void *shared = allocate(OL_ALLOC_TYPE_MANAGED, 64);
  FAILS(INVALID_ENUMERATION, "Advice", olUSMAdvise(queue, shared, 64, OL_USM_ADVICE_FLAG_LAST));
  FAILS(INVALID_ENUMERATION, "Flags", olUSMPrefetch(queue, shared, 64, 2));
  FAILS(INVALID_SIZE, "Size == 0", olUSMPrefetch(queue, shared, 0, 0));
  FAILS(INVALID_VALUE, "BIAS_CACHED and OL_USM_ADVICE_FLAG_BIAS_UNCACHED",
        olUSMAdvise(queue, shared, 64,
                    OL_USM_ADVICE_FLAG_BIAS_CACHED | OL_USM_ADVICE_FLAG_BIAS_UNCACHED));
}

TEST(registrations_are_counted_and_may_not_partly_overlap) {
  static char buffer[3 * 4096];
  char *whole, *part;
  OK(olMemRegister(device, buffer, 8192, 0, (void **)&whole));
  OK(olMemRegister(device, buffer + 100, 100, 0, (void **)&part));
  assert_ptr_equal(part, whole + 100);
  FAILS(INVALID_ARGUMENT, "partly overlap",
        olMemRegister(device, buffer + 8000, 1000, 0, (void **)&part));
  FAILS(INVALID_SIZE, "Size == 0", olMemRegister(device, buffer, 0, 0, (void **)&part));
  FAILS(INVALID_ARGUMENT, "not registered", olMemUnregister(device, buffer + 8192));
  OK(olMemUnregister(device, buffer + 100));
  OK(olMemUnregister(device, buffer));
  FAILS(INVALID_ARGUMENT, "not registered", olMemUnregister(device, buffer));
}

TEST(memory_unregistered_behind_a_blocked_queue_stays_pinned_for_its_work) {
  static uint32_t word;
  uint32_t *pinned;
  word = 4;
  OK(olMemRegister(device, &word, sizeof word, 0, (void **)&pinned));
  struct gate *gate = block_queue(queue);
  step(queue, pinned, 10, 2);
  OK(olMemUnregister(device, &word));
  FAILS(INVALID_ARGUMENT, "not registered", olMemUnregister(device, &word));
  open_gate(gate);
  OK(olSyncQueue(queue));
  assert_int_equal(word, 42);
  OK(olMemRegister(device, &word, sizeof word, 0, (void **)&pinned));
  OK(olMemUnregister(device, &word));
}
