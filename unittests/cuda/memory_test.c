// Pinning, hints, and the fills and copies that the plugin has special paths for.
#include "base/macros.h"
#include "cuda/kernels/fill.h"
#include "helpers.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

static int range_attribute(const void *address, size_t size, CUmem_range_attribute attribute) {
  int value = 0;
  OK(olSyncQueue(queue));
  DRIVER(MemRangeGetAttribute, 8000, &value, sizeof value, attribute, (CUdeviceptr)address, size);
  return value;
}

static int ordinal(void) {
  ol_native_handle_t native = 0;
  OK(olGetDeviceNativeHandle(device, &native));
  return (int)native;
}

CUDA_TEST(advice_reaches_the_driver) {
#define STEP(advice, attribute, value)                                                             \
  {                                                                                                \
    OL_USM_ADVICE_FLAG_##advice, CU_MEM_RANGE_ATTRIBUTE_##attribute, value                         \
  }
  const struct {
    ol_usm_advice_flags_t advice;
    CUmem_range_attribute attribute;
    int value;
  } steps[] = {
      STEP(SET_READ_MOSTLY, READ_MOSTLY, 1),
      STEP(CLEAR_READ_MOSTLY, READ_MOSTLY, 0),
      STEP(SET_PREFERRED_LOCATION, PREFERRED_LOCATION, ordinal()),
      STEP(CLEAR_PREFERRED_LOCATION, PREFERRED_LOCATION, CU_DEVICE_INVALID),
      STEP(SET_PREFERRED_LOCATION_HOST, PREFERRED_LOCATION, CU_DEVICE_CPU),
      STEP(CLEAR_PREFERRED_LOCATION_HOST, PREFERRED_LOCATION, CU_DEVICE_INVALID),
      STEP(SET_ACCESSED_BY_DEVICE, ACCESSED_BY, ordinal()),
      STEP(CLEAR_ACCESSED_BY_DEVICE, ACCESSED_BY, CU_DEVICE_INVALID),
      STEP(SET_ACCESSED_BY_HOST, ACCESSED_BY, CU_DEVICE_CPU),
      STEP(CLEAR_ACCESSED_BY_HOST, ACCESSED_BY, CU_DEVICE_INVALID),
      STEP(SET_READ_MOSTLY, READ_MOSTLY, 1),
      STEP(DEFAULT, READ_MOSTLY, 0),
  };
#undef STEP
  driver_use(device);
  void *shared = allocate(OL_ALLOC_TYPE_MANAGED, 2 * MIB);
  for (size_t i = 0; i < COUNT_OF(steps); i++) {
    OK(olUSMAdvise(queue, shared, 2 * MIB, steps[i].advice));
    assert_int_equal(range_attribute(shared, 2 * MIB, steps[i].attribute), steps[i].value);
  }
}

CUDA_TEST(prefetches_reach_the_driver) {
  const CUmem_range_attribute where = CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION;
  driver_use(device);
  void *shared = allocate(OL_ALLOC_TYPE_MANAGED, 2 * MIB);
  OK(olUSMPrefetch(queue, shared, 2 * MIB, 0));
  assert_int_equal(range_attribute(shared, 2 * MIB, where), ordinal());
  OK(olUSMPrefetch(queue, shared, 2 * MIB, OL_USM_MIGRATION_FLAG_TO_HOST));
  assert_int_equal(range_attribute(shared, 2 * MIB, where), CU_DEVICE_CPU);
}

CUDA_TEST(advice_and_placement_of_a_descriptor_reach_the_driver) {
  ol_usm_desc_t desc = {sizeof desc, .Advice = OL_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION_HOST,
                        .DeviceFlags = OL_USM_DEVICE_MEM_FLAG_INITIAL_PLACEMENT};
  void *shared = NULL;
  driver_use(device);
  OK(olUSMSharedAlloc(NULL, device, &desc, NULL, 2 * MIB, &shared));
  assert_int_equal(range_attribute(shared, 2 * MIB, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION),
                   CU_DEVICE_CPU);
  assert_int_equal(range_attribute(shared, 2 * MIB, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION),
                   ordinal());
  OK(olMemFree(shared));
}

static bool is_pinned(const void *address) {
  CUdeviceptr alias;
  return !DRIVER_STATUS(MemHostGetDevicePointer, 3020, &alias, (void *)address, 0);
}

CUDA_TEST(two_ranges_of_one_page_are_pinned_and_unpinned_apart) {
  static alignas(4096) uint32_t page[1024];
  uint32_t *ranges[] = {&page[10], &page[500]}, *aliases[2];
  driver_use(device);
  for (size_t i = 0; i < 2; i++) {
    *ranges[i] = 4;
    OK(olMemRegister(device, ranges[i], 100, 0, (void **)&aliases[i]));
  }
  for (size_t i = 0; i < 2; i++) {
    assert_true(is_pinned(ranges[i]));
    step(queue, aliases[i], 10, 2);
    OK(olSyncQueue(queue));
    assert_int_equal(*ranges[i], 42);
    OK(olMemUnregister(device, ranges[i]));
  }
  OK(olMemRegister(device, page, sizeof page, 0, (void **)&aliases[0]));
  OK(olMemUnregister(device, page));
  while (is_pinned(page)) // other tests' work may put it off
    OK(olSyncQueue(queue));
}

CUDA_TEST(memory_that_the_application_pinned_stays_pinned) {
  void *own = NULL, *alias;
  driver_use(device);
  DRIVER(MemHostAlloc, 2020, &own, 8192, CU_MEMHOSTALLOC_DEVICEMAP);
  OK(olMemRegister(device, (char *)own + 100, 5000, 0, &alias));
  OK(olMemUnregister(device, (char *)own + 100));
  assert_true(is_pinned(own));
  DRIVER(MemFreeHost, 2000, own);
}

CUDA_TEST(constants_can_be_pinned) {
  static const uint32_t constants[4096] = {31};
  void *alias;
  uint32_t *word = allocate(OL_ALLOC_TYPE_DEVICE, sizeof *word);
  OK(olMemRegister(device, (void *)constants, sizeof constants, 0, &alias));
  OK(olMemcpy(NULL, word, device, constants, host, sizeof *word));
  OK(olMemUnregister(device, (void *)constants));
  assert_int_equal(read_word(word), 31);
}

CUDA_TEST(small_source_that_the_application_pinned_is_read_in_its_turn) {
  uint32_t *own = NULL, *word = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  driver_use(device);
  DRIVER(MemHostAlloc, 2020, (void **)&own, sizeof *own, 0);
  *own = 1;
  kernel("multiply_add");
  uint32_t *flag = keep_busy(queue);
  step(queue, own, 1, 1);
  OK(olMemcpy(queue, word, device, own, host, sizeof *word));
  set_flag(flag);
  OK(olSyncQueue(queue));
  assert_int_equal(read_word(word), 2);
  DRIVER(MemFreeHost, 2000, own);
}

CUDA_TEST(memory_that_only_the_driver_knows_is_filled) {
  ol_program_handle_t program = load_image("ptx");
  uint32_t *table = variable_of(program, "table"), pattern[] = {1, 2, 3};
  OK(olMemFill(NULL, table + 1, sizeof pattern, pattern, 33 * sizeof pattern));
  assert_int_equal(read_word(table), 7);
  assert_int_equal(read_word(table + 1), 1);
  assert_int_equal(read_word(table + 99), 3);
  OK(olDestroyProgram(program));

  CUdeviceptr own = 0;
  driver_use(device);
  DRIVER(MemAlloc, 3020, &own, sizeof pattern);
  OK(olMemFill(queue, (void *)own, sizeof pattern, pattern, sizeof pattern));
  OK(olSyncQueue(queue));
  assert_int_equal(read_word((uint32_t *)own + 2), 3);
  DRIVER(MemFree, 3020, own);
}

CUDA_TEST(fills_of_any_period_offset_and_pitch_touch_only_their_rows) {
  enum { SIZE = 3 * MIB / 4 };
  enum { INLINE = CUDA_FILL_INLINE_PATTERN };
  static const size_t periods[] = {1,  2,    3,          4,      8,          12,   16,   17,
                                   48, 1024, INLINE - 1, INLINE, INLINE + 1, 4096, 70001};
  static uint8_t wanted[SIZE], pattern[70001];
  uint8_t *target = allocate(OL_ALLOC_TYPE_DEVICE, SIZE),
          *seen = allocate(OL_ALLOC_TYPE_HOST, SIZE);
  uint64_t seed = 1;
  for (size_t i = 0; i < sizeof pattern; i++)
    pattern[i] = (uint8_t)random_below(&seed, 256);

  for (size_t round = 0; round < 4 * COUNT_OF(periods); round++) {
    size_t period = periods[round / 4], offset = random_below(&seed, 33);
    size_t most_repeats = round % 4 == 3 ? 3 : (SIZE - 128) / period / (round % 4 + 1);
    size_t width = period * (round % 4 ? 1 + random_below(&seed, most_repeats) : most_repeats);
    size_t pitch = width + 1 + random_below(&seed, 40), height = (SIZE - offset) / pitch;
    height = height > 2000 ? 2000 : height;
    memset(wanted, 0xee, SIZE);
    for (size_t i = 0; i < height * width; i += period)
      memcpy(wanted + offset + i / width * pitch + i % width, pattern, period);

    OK(olMemFill(queue, target, 1, "\xee", SIZE));
    OK(olMemFill2D(queue, target + offset, pitch, period, pattern, width, height));
    OK(olMemcpy(queue, seen, host, target, device, SIZE));
    OK(olSyncQueue(queue));
    if (memcmp(seen, wanted, SIZE) != 0)
      fail_msg("period %zu, offset %zu, %zu x %zu, pitch %zu", period, offset, height, width,
               pitch);
  }
}

CUDA_TEST(rows_further_apart_than_the_drivers_largest_pitch_are_filled_and_copied) {
  int largest = 0;
  DRIVER(DeviceGetAttribute, 2000, &largest, CU_DEVICE_ATTRIBUTE_MAX_PITCH, ordinal());
  size_t pitch = (size_t)largest + 4097;
  char *wide = allocate(OL_ALLOC_TYPE_DEVICE, 2 * pitch + 6),
       *seen = allocate(OL_ALLOC_TYPE_HOST, 18);
  OK(olMemFill2D(queue, wide, pitch, 3, "abc", 6, 3));
  OK(olMemcpy(queue, wide + 2 * pitch + 1, device, "XY", host, 2));
  OK(olMemcpy2D(queue, seen, host, 6, wide, device, pitch, 6, 3));
  OK(olSyncQueue(queue));
  assert_memory_equal(seen, "abcabcabcabcaXYabc", 18);
}

CUDA_TEST(fill_and_copy_reach_past_4_gib) {
  need_real_gpu("do this quickly");
  const uint32_t pattern[] = {1, 2, 3};
  const size_t count = 3 * (size_t)400000000, size = count * sizeof(uint32_t);
  uint32_t *filled = allocate(OL_ALLOC_TYPE_DEVICE, size),
           *copied = allocate(OL_ALLOC_TYPE_DEVICE, size);
  for (size_t words = 1; words <= 3; words += 2) {
    OK(olMemFill(queue, filled, words * sizeof(uint32_t), pattern, size));
    OK(olMemcpy(queue, copied, device, filled, device, size));
    OK(olSyncQueue(queue));
    for (size_t i = count - 1; i < count; i -= 9999991)
      assert_int_equal(read_word(copied + i), pattern[i % words]);
  }
}
