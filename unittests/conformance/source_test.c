// When a copy reads its source, and what it makes of one that overlaps the destination.
#include "basic.h"

#include <stdlib.h>
#include <string.h>

enum { MIB = 1 << 20 };

static void check_all_are(const char *on_device, size_t size, char value) {
  char *back = malloc(size);
  OK(olMemcpy(NULL, back, host, on_device, device, size));
  size_t same = 0;
  while (same < size && back[same] == value)
    same++;
  free(back);
  assert_int_equal(same, size);
}

// Keeps a queue busy with work that writes no ordinary memory: a kernel on a GPU, and on the host a
// fill, which ends by itself.
static uint32_t *occupy(ol_queue_handle_t busy) {
  uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0);
  if (device == host)
    OK(olMemFill(busy, allocate(OL_ALLOC_TYPE_DEVICE, (size_t)32 * MIB), 1, "", (size_t)32 * MIB));
  else
    launch(busy, "await_flag", (void *)&flag, sizeof flag);
  return flag;
}

TEST(a_source_of_any_size_can_be_reused_as_soon_as_the_call_returns) {
  const size_t sizes[] = {4, 65536, 65540, MIB, 3 * MIB + 1, (size_t)8 * MIB};
  for (size_t i = 0; i < 2 * sizeof sizes / sizeof *sizes; i++) {
    size_t size = sizes[i / 2];
    char *source = memset(malloc(size), 1, size), *target = allocate(OL_ALLOC_TYPE_DEVICE, size);
    uint32_t *flag = i % 2 ? occupy(queue) : NULL;
    OK(olMemcpy(queue, target, device, source, host, size));
    memset(source, 2, size);
    if (flag)
      __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    OK(olSyncQueue(queue));
    free(source);
    check_all_are(target, size, 1);
  }
}

TEST(the_rows_of_a_source_can_be_reused_too) {
  enum { WIDTH = 1001, PITCH = 1500, HEIGHT = 700, BYTES = PITCH * HEIGHT };
  char *source = malloc(BYTES), *target = allocate(OL_ALLOC_TYPE_DEVICE, BYTES);
  for (int is_busy = 0; is_busy < 2; is_busy++) {
    memset(source, 0, BYTES);
    for (size_t row = 0; row < HEIGHT; row++)
      memset(source + row * PITCH, 1 + is_busy, WIDTH);
    uint32_t *flag = is_busy ? occupy(queue) : NULL;
    OK(olMemcpy2D(queue, target, device, WIDTH, source, host, PITCH, WIDTH, HEIGHT));
    memset(source, 9, BYTES);
    if (flag)
      __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    OK(olSyncQueue(queue));
    check_all_are(target, (size_t)WIDTH * HEIGHT, (char)(1 + is_busy));
  }
  free(source);
}

enum { SIDE = 64, CANVAS = SIDE * SIDE };

struct rectangle {
  size_t offset, pitch, width, height;
};

static struct rectangle random_rectangle(uint64_t *seed) {
  struct rectangle made = {.pitch = SIDE / 2 + random_below(seed, 2) * (SIDE / 2),
                           .width = 1 + random_below(seed, 3),
                           .height = 1 + random_below(seed, 12)};
  made.offset = random_below(seed, CANVAS - made.pitch * made.height);
  return made;
}

static size_t byte_of(struct rectangle rectangle, size_t i) {
  return rectangle.offset + i / rectangle.width * rectangle.pitch + i % rectangle.width;
}

// A source that shares no byte with the downloads is overwritten at once. Any other gets theirs.
TEST(a_source_between_the_rows_of_earlier_copies_can_be_reused) {
  if (device == host)
    SKIP("nothing keeps a host queue busy without a chance of writing the source");
  char *threes = allocate(OL_ALLOC_TYPE_DEVICE, CANVAS),
       *target = allocate(OL_ALLOC_TYPE_DEVICE, SIDE);
  OK(olMemFill(NULL, threes, 1, "\3", CANVAS));
  for (uint64_t round = 0, seed = 1; round < 40; round++) {
    char canvas[CANVAS], expected[CANVAS], back[SIDE];
    memset(canvas, 1, CANVAS);
    memset(expected, 1, CANVAS);
    uint32_t *flag = occupy(queue);
    for (uint64_t left = round % 4 ? 20 : 90; left; left--) {
      struct rectangle to = random_rectangle(&seed);
      OK(olMemcpy2D(queue, canvas + to.offset, host, to.pitch, threes, device, SIDE, to.width,
                    to.height));
      for (size_t i = 0; i < to.width * to.height; i++)
        expected[byte_of(to, i)] = 3;
    }
    struct rectangle from = random_rectangle(&seed);
    size_t size = from.width * from.height, written = 0;
    OK(olMemcpy2D(queue, target, device, from.width, canvas + from.offset, host, from.pitch,
                  from.width, from.height));
    for (size_t i = 0; i < size; i++)
      written += expected[byte_of(from, i)] == 3;
    for (size_t i = 0; !written && i < size; i++)
      canvas[byte_of(from, i)] = 2;
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    OK(olSyncQueue(queue));
    OK(olMemcpy(NULL, back, host, target, device, size));
    for (size_t i = 0; i < size; i++)
      assert_int_equal(back[i], expected[byte_of(from, i)]);
  }
}

static void write_threes(void *bytes) { memset(bytes, 3, MIB); }

TEST(a_large_source_that_earlier_work_writes_is_read_in_its_turn) {
  char *source = calloc(1, MIB), *target = allocate(OL_ALLOC_TYPE_DEVICE, MIB);
  struct gate *gate = block_queue(queue);
  OK(olLaunchHostFunction(queue, write_threes, source));
  OK(olMemcpy(queue, target, device, source, host, MIB));
  open_gate(gate);
  OK(olSyncQueue(queue));
  check_all_are(target, MIB, 3);

  uint32_t *flag = occupy(queue);
  OK(olMemFill(queue, source, 1, "\4", MIB));
  OK(olMemcpy(queue, target, device, source, host, MIB));
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  OK(olSyncQueue(queue));
  check_all_are(target, MIB, 4);
  free(source);
}

// If the last copy waited for the kernel, this would hang.
TEST(sources_past_the_cap_are_kept_and_do_not_wait_for_a_kernel) {
  if (device == host)
    SKIP("on the host device any kernel might write a source");
  enum { SIZE = 20 * MIB, COPIES = 14 };
  char *source = malloc(SIZE), *target = allocate(OL_ALLOC_TYPE_DEVICE, SIZE);
  uint32_t *flag = occupy(queue);
  for (int i = 1; i <= COPIES; i++)
    OK(olMemcpy(queue, target, device, memset(source, i, SIZE), host, SIZE));
  memset(source, 0, SIZE);
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  OK(olSyncQueue(queue));
  free(source);
  check_all_are(target, SIZE, COPIES);
}

TEST(sources_past_the_cap_wait_for_earlier_fills) {
  enum { SIZE = 257 * MIB, FILLED = 16 * MIB };
  char *source = calloc(1, SIZE), *target = allocate(OL_ALLOC_TYPE_DEVICE, SIZE);
  for (int i = 0; i < (device == host ? 300 : 2); i++)
    OK(olMemFill(queue, target, 1, "x", FILLED));
  OK(olMemcpy(queue, target, device, source, host, SIZE));
  bool is_done = INFO(bool, olGetQueueInfo, queue, OL_QUEUE_INFO_EMPTY);
  OK(olSyncQueue(queue));
  free(source);
  assert_true(is_done);
}

TEST(a_copy_whose_ranges_overlap_is_refused) {
  char *block = allocate(OL_ALLOC_TYPE_DEVICE, MIB), ordinary[100] = "";
  FAILS(INVALID_ARGUMENT, "overlap", olMemcpy(queue, block + 64, device, block, device, MIB - 64));
  FAILS(INVALID_ARGUMENT, "overlap", olMemcpy(NULL, block, device, block + 9, device, 10));
  FAILS(INVALID_ARGUMENT, "overlap", olMemcpy(NULL, ordinary + 1, host, ordinary, host, 2));
  OK(olMemcpy(queue, block, device, block + 10, device, 10));
  OK(olMemcpy(queue, block, device, block, device, MIB));
}

TEST(rectangles_overlap_only_if_they_share_a_byte) {
  char *block = allocate(OL_ALLOC_TYPE_DEVICE, 256);
  for (uint64_t random = 1, round = 0; round < 500; round++) {
    size_t width = 1 + random_below(&random, 5), height = 1 + random_below(&random, 5);
    size_t offsets[2], pitches[2];
    unsigned char sides[256] = {0};
    for (size_t side = 0; side < 2; side++) {
      offsets[side] = random_below(&random, 30);
      pitches[side] = width + random_below(&random, 12);
      for (size_t i = 0; i < width * height; i++)
        sides[offsets[side] + i / width * pitches[side] + i % width] |= 1 << side;
    }
    bool is_itself = offsets[0] == offsets[1] && (height == 1 || pitches[0] == pitches[1]);
    ol_result_t result = olMemcpy2D(queue, block + offsets[0], device, pitches[0],
                                    block + offsets[1], device, pitches[1], width, height);
    if (memchr(sides, 3, sizeof sides) && !is_itself)
      FAILS(INVALID_ARGUMENT, "overlap", result);
    else
      OK(result);
  }
}
