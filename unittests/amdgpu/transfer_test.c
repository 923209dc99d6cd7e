// The plugin's own copy and fill kernels at their edges, and each route between two GPUs.
#include "basic.h"

#include <stdlib.h>
#include <string.h>

enum { VECTOR = 16, GROUP_STEP = 256 * VECTOR, ENGINE_SIZE = 128 << 10 };

static void scramble(char *bytes, size_t size, uint64_t seed) {
  for (size_t i = 0; i < size; i++)
    bytes[i] = (char)random_below(&seed, 256);
}

struct shape {
  size_t offset, width, height, pitch;
};

// With a margin, to see that nothing is written there.
static size_t extent(struct shape shape) { return shape.offset + shape.height * shape.pitch + 64; }

static void check_fill(struct shape shape, size_t pattern_size) {
  size_t size = extent(shape);
  char *filled = allocate(OL_ALLOC_TYPE_HOST, size), *expected = malloc(size + pattern_size);
  char *pattern = expected + size;
  scramble(expected, size + pattern_size, size);
  memcpy(filled, expected, size);
  for (size_t y = 0; y < shape.height; y++) {
    for (size_t x = 0; x < shape.width; x++)
      expected[shape.offset + y * shape.pitch + x] = pattern[x % pattern_size];
  }
  OK(olMemFill2D(queue, filled + shape.offset, shape.pitch, pattern_size, pattern, shape.width,
                 shape.height));
  OK(olSyncQueue(queue));
  bool is_right = memcmp(filled, expected, size) == 0;
  free(expected);
  if (!is_right)
    fail_msg("%zu x %zu bytes at offset %zu, with a pattern of %zu", shape.height, shape.width,
             shape.offset, pattern_size);
}

TEST(a_fill_takes_any_pattern_at_any_address) {
  static const size_t patterns[] = {1, 2, 3, 8, 15, 16, 17, 24, 257, GROUP_STEP + 1};
  static const size_t lengths[] = {1, VECTOR + 1, GROUP_STEP - 1, 9 * GROUP_STEP + 5};
  for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
    for (size_t j = 0; j < sizeof lengths / sizeof *lengths; j++) {
      size_t width = (lengths[j] + patterns[i] - 1) / patterns[i] * patterns[i];
      check_fill((struct shape){(i + j) % VECTOR, width, 1, width}, patterns[i]);
      check_fill((struct shape){j, width, 3, width + 7}, patterns[i]);
    }
  }
  check_fill((struct shape){1, 6, 300, 11}, 3);
  check_fill((struct shape){1, 2 * (ENGINE_SIZE + 1), 1, 2 * (ENGINE_SIZE + 1)}, ENGINE_SIZE + 1);
}

// Copies from memory of `from` to memory of `to`, on the test's queue.
static void check_copy(ol_device_handle_t to, ol_device_handle_t from, struct shape shape) {
  size_t size = extent(shape);
  char *source, *target, *before = malloc(3 * size), *expected = before + size,
                         *after = expected + size;
  OK(olMemAlloc(from, OL_ALLOC_TYPE_DEVICE, size, (void **)&source));
  OK(olMemAlloc(to, OL_ALLOC_TYPE_DEVICE, size, (void **)&target));
  scramble(before, 2 * size, size);
  OK(olMemcpy(NULL, source, from, before, host, size));
  OK(olMemcpy(NULL, target, to, expected, host, size));
  for (size_t y = 0; y < shape.height; y++)
    memcpy(expected + shape.offset + y * shape.pitch, before + y * shape.width, shape.width);
  OK(olMemcpy2D(queue, target + shape.offset, to, shape.pitch, source, from, shape.width,
                shape.width, shape.height));
  OK(olMemcpy(queue, after, host, target, to, size));
  OK(olSyncQueue(queue));
  bool is_right = memcmp(after, expected, size) == 0;
  free(before);
  OK(olMemFree(source));
  OK(olMemFree(target));
  if (!is_right)
    fail_msg("%zu x %zu bytes at offset %zu", shape.height, shape.width, shape.offset);
}

static void check_copies(ol_device_handle_t to, ol_device_handle_t from) {
  static const size_t widths[] = {1, 15, 16, 31, GROUP_STEP - 1, 5 * GROUP_STEP + 3, ENGINE_SIZE};
  for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
    check_copy(to, from, (struct shape){i, widths[i], 1, widths[i]});
    check_copy(to, from, (struct shape){3, widths[i], widths[i] < 32 ? 40 : 2, widths[i] + 5});
  }
}

static ol_device_handle_t other_gpu(void) {
  for (size_t i = 0; i < device_count; i++) {
    if (devices[i] != device && default_context(devices[i]) == default_context(device))
      return devices[i];
  }
  SKIP("there is only one AMD GPU");
  return NULL;
}

TEST(a_copy_within_a_gpu_takes_any_shape) { check_copies(device, device); }

TEST(a_copy_between_gpus_takes_any_shape) {
  ol_device_handle_t other = other_gpu();
  check_copies(other, device);
  check_copies(device, other);
  check_copies(other, other);
}

TEST(a_copy_between_gpus_can_be_larger_than_the_relay) {
  size_t size = (4 << 20) + 100;
  check_copy(other_gpu(), device, (struct shape){0, size, 1, size});
}

TEST(pending_copies_between_gpus_keep_their_data_apart) {
  enum { COUNT = 8, SIZE = 2 * ENGINE_SIZE };
  ol_device_handle_t other = other_gpu();
  char *there, *here = allocate(OL_ALLOC_TYPE_DEVICE, (size_t)COUNT * SIZE);
  char *sent = allocate(OL_ALLOC_TYPE_HOST, (size_t)COUNT * SIZE);
  char *received = allocate(OL_ALLOC_TYPE_HOST, (size_t)COUNT * SIZE);
  OK(olMemAlloc(other, OL_ALLOC_TYPE_DEVICE, (size_t)COUNT * SIZE, (void **)&there));
  scramble(sent, (size_t)COUNT * SIZE, 1);
  uint32_t *flag = new_word(OL_ALLOC_TYPE_HOST, 0);
  launch(queue, "await_flag", (void *)&flag, sizeof flag);
  OK(olMemcpy(queue, here, device, sent, host, (size_t)COUNT * SIZE));
  for (size_t i = 0; i < COUNT; i++)
    OK(olMemcpy(queue, there + i * SIZE, other, here + i * SIZE, device, SIZE));
  OK(olMemcpy(queue, received, host, there, other, (size_t)COUNT * SIZE));
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  OK(olSyncQueue(queue));
  OK(olMemFree(there));
  assert_true(memcmp(sent, received, (size_t)COUNT * SIZE) == 0);
}

TEST(a_copy_between_gpus_reaches_variables) {
  ol_device_handle_t gpus[] = {device, other_gpu()};
  ol_program_handle_t programs[2];
  uint32_t *variables[2], values[4] = {0};
  for (size_t i = 0; i < 2; i++) {
    ol_symbol_handle_t symbol;
    programs[i] = load_kernels(gpus[i]);
    OK(olGetSymbol(programs[i], "basic_variable", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &symbol));
    variables[i] = INFO(void *, olGetSymbolInfo, symbol, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS);
  }
  OK(olMemcpy(queue, variables[1], gpus[1], &(uint32_t){9}, host, sizeof(uint32_t)));
  OK(olMemcpy(queue, variables[0] + 2, gpus[0], variables[1], gpus[1], 2 * sizeof(uint32_t)));
  OK(olMemcpy(queue, variables[1], gpus[1], variables[0], gpus[0], sizeof values));
  OK(olMemcpy(queue, values, host, variables[1], gpus[1], sizeof values));
  OK(olSyncQueue(queue));
  assert_memory_equal(values, ((uint32_t[]){1, 2, 9, 2}), sizeof values);
  for (size_t i = 0; i < 2; i++)
    OK(olDestroyProgram(programs[i]));
}
