// Contexts, allocations and pools.
#include "basic.h"

#include <stdlib.h>
#include <string.h>

enum { KIB = 1024, MIB = 1024 * 1024 };

static ol_result_t usm_allocate(ol_context_handle_t context, ol_alloc_type_t type,
                                const ol_usm_desc_t *desc, ol_usm_pool_handle_t pool, size_t size,
                                void *out_address) {
  if (type == OL_ALLOC_TYPE_HOST)
    return olUSMHostAlloc(context, desc, pool, size, out_address);
  return (type == OL_ALLOC_TYPE_DEVICE ? olUSMDeviceAlloc : olUSMSharedAlloc)(
      context, device, desc, pool, size, out_address);
}

static ol_context_handle_t new_context(ol_device_handle_t of) {
  ol_context_handle_t context;
  OK(olCreateContext(1, &of, &context));
  return context;
}

static ol_usm_pool_handle_t new_pool(ol_usm_pool_desc_t desc) {
  ol_usm_pool_handle_t pool;
  desc.StructSize = sizeof desc;
  OK(olCreateUSMPool(default_context(device), &desc, &pool));
  return pool;
}

static void *from_pool(ol_usm_pool_handle_t pool, size_t size) {
  void *address;
  OK(olUSMDeviceAlloc(NULL, device, NULL, pool, size, &address));
  return address;
}

#define POOL_BYTES(pool, name) INFO(size_t, olGetUSMPoolInfo, pool, OL_USM_POOL_INFO_##name)

static void skip_without_caching(void) {
  skip_in_checking_mode();
  const char *setting = getenv("OFFRAMP_POOL");
  if (setting && strcmp(setting, "0") == 0)
    SKIP("OFFRAMP_POOL=0 turns caching off");
}

TEST(a_context_answers_its_queries) {
  ol_context_handle_t context;
  OK(olCreateContext(2, (ol_device_handle_t[]){device, device}, &context));
  assert_int_equal(INFO(size_t, olGetContextInfo, context, OL_CONTEXT_INFO_NUM_DEVICES), 1);
  assert_ptr_equal(INFO(ol_device_handle_t, olGetContextInfo, context, OL_CONTEXT_INFO_DEVICES),
                   device);
  assert_ptr_equal(INFO(ol_platform_handle_t, olGetContextInfo, context, OL_CONTEXT_INFO_PLATFORM),
                   INFO(ol_platform_handle_t, olGetDeviceInfo, device, OL_DEVICE_INFO_PLATFORM));
  size_t size;
  if (backend == OL_PLATFORM_BACKEND_CUDA)
    assert_non_null(INFO(void *, olGetContextInfo, context, OL_CONTEXT_INFO_NATIVE_HANDLE));
  else
    FAILS(UNSUPPORTED, "native",
          olGetContextInfoSize(context, OL_CONTEXT_INFO_NATIVE_HANDLE, &size));
  OK(olDestroyContext(context));
  FAILS(INVALID_CONTEXT, "destroyed", olDestroyContext(context));
  FAILS(INVALID_CONTEXT, "default", olDestroyContext(default_context(device)));
}

TEST(a_context_needs_devices_of_one_platform) {
  ol_context_handle_t context;
  FAILS(INVALID_SIZE, "DevicesCount", olCreateContext(0, &device, &context));
  FAILS(INVALID_NULL_HANDLE, "Devices",
        olCreateContext(2, (ol_device_handle_t[]){device, NULL}, &context));
  if (device != host)
    FAILS(INVALID_DEVICE, "both",
          olCreateContext(2, (ol_device_handle_t[]){device, host}, &context));
}

TEST(what_belongs_to_a_destroyed_context_stays_usable) {
  ol_context_handle_t context = new_context(device);
  ol_queue_handle_t own;
  OK(olCreateQueueWithDesc(device, &(ol_queue_desc_t){sizeof(ol_queue_desc_t), .Context = context},
                           &own));
  assert_ptr_equal(INFO(ol_context_handle_t, olGetQueueInfo, own, OL_QUEUE_INFO_CONTEXT), context);
  uint32_t *word;
  OK(olUSMDeviceAlloc(context, device, NULL, NULL, sizeof *word, (void **)&word));
  OK(olDestroyContext(context));
  for (ol_alloc_type_t type = 0; type < OL_ALLOC_TYPE_LAST; type++)
    FAILS(INVALID_CONTEXT, "destroyed", usm_allocate(context, type, NULL, NULL, 4, (void *)&word));
  FAILS(INVALID_CONTEXT, "destroyed", olCreateUSMPool(context, NULL, &(ol_usm_pool_handle_t){0}));
  step(own, word, 0, 9);
  OK(olSyncQueue(own));
  assert_int_equal(read_word(word), 9);
  OK(olMemFree(word));
  OK(olDestroyQueue(own));
}

TEST(any_byte_of_an_allocation_describes_it) {
  ol_context_handle_t context = new_context(device);
  ol_usm_pool_handle_t pool;
  OK(olCreateUSMPool(context, NULL, &pool));
  for (ol_alloc_type_t type = 0; type < OL_ALLOC_TYPE_LAST; type++) {
    char *block, *plain = allocate(type, 1001);
    OK(usm_allocate(context, type, NULL, pool, 1001, (void *)&block));
    for (size_t offset = 0; offset <= 1000; offset += 500) {
      char *inside = block + offset;
      assert_ptr_equal(INFO(char *, olGetMemInfo, inside, OL_MEM_INFO_BASE), block);
      assert_int_equal(INFO(size_t, olGetMemInfo, inside, OL_MEM_INFO_SIZE), 1001);
      assert_int_equal(INFO(ol_alloc_type_t, olGetMemInfo, inside, OL_MEM_INFO_TYPE), type);
      assert_ptr_equal(INFO(ol_device_handle_t, olGetMemInfo, inside, OL_MEM_INFO_DEVICE), device);
      assert_ptr_equal(INFO(ol_usm_pool_handle_t, olGetMemInfo, inside, OL_MEM_INFO_POOL), pool);
      assert_ptr_equal(INFO(ol_context_handle_t, olGetMemInfo, inside, OL_MEM_INFO_CONTEXT),
                       context);
    }
    ol_usm_pool_handle_t usual = INFO(ol_usm_pool_handle_t, olGetMemInfo, plain, OL_MEM_INFO_POOL);
    OK(olReleaseUSMPool(usual));
    assert_ptr_equal(INFO(ol_context_handle_t, olGetUSMPoolInfo, usual, OL_USM_POOL_INFO_CONTEXT),
                     default_context(device));
    size_t size;
    FAILS(NOT_FOUND, "no live allocation", olGetMemInfoSize(block + 1001, OL_MEM_INFO_BASE, &size));
    OK(olMemFree(block));
    FAILS(NOT_FOUND, "no live allocation", olGetMemInfoSize(block, OL_MEM_INFO_BASE, &size));
  }
  OK(olReleaseUSMPool(pool));
  OK(olDestroyContext(context));
}

TEST(a_wrong_allocation_query_is_refused) {
  void *block = allocate(OL_ALLOC_TYPE_DEVICE, 8);
  size_t size;
  OK(olGetMemInfoSize(block, OL_MEM_INFO_POOL, &size));
  assert_int_equal(size, sizeof(ol_usm_pool_handle_t));
  FAILS(INVALID_SIZE, "takes 8", olGetMemInfo(block, OL_MEM_INFO_POOL, 7, &size));
  FAILS(INVALID_ENUMERATION, "PropName", olGetMemInfoSize(block, OL_MEM_INFO_LAST, &size));
  FAILS(INVALID_NULL_POINTER, "Ptr", olGetMemInfoSize(NULL, OL_MEM_INFO_POOL, &size));
  FAILS(NOT_FOUND, "no live allocation", olGetMemInfo(&size, OL_MEM_INFO_TYPE, 4, &size));
}

TEST(kernels_reach_every_type_of_memory_and_the_host_reaches_two) {
  for (ol_alloc_type_t type = 0; type < OL_ALLOC_TYPE_LAST; type++) {
    uint32_t *word = new_word(type, 6);
    step(NULL, word, 7, 0);
    assert_int_equal(type == OL_ALLOC_TYPE_DEVICE ? read_word(word) : *word, 42);
  }
}

TEST(every_alignment_is_honoured) {
  for (ol_alloc_type_t type = 0; type < OL_ALLOC_TYPE_LAST; type++) {
    for (size_t alignment = 1; alignment <= 4 * MIB; alignment *= 2) {
      ol_usm_desc_t desc = {sizeof desc, .Alignment = alignment};
      char *blocks[3];
      for (size_t i = 0; i < 3; i++) {
        size_t size = i == 2 ? alignment + alignment / 4 + 1 : 10;
        OK(usm_allocate(default_context(device), type, &desc, NULL, size, (void *)&blocks[i]));
        assert_int_equal((uintptr_t)blocks[i] % alignment, 0);
        OK(olMemcpy(NULL, blocks[i] + size - 1, device, "x", host, 1));
      }
      for (size_t i = 0; i < 3; i++)
        OK(olMemFree(blocks[i]));
    }
  }
}

static void check_memory_works(ol_alloc_type_t type, const ol_usm_desc_t *desc) {
  static uint32_t serial; // so that a reused block does not hold the value already
  uint32_t *word, value = ++serial;
  OK(usm_allocate(default_context(device), type, desc, NULL, 5000, (void *)&word));
  OK(olMemcpy(NULL, word, device, &value, host, sizeof value));
  assert_int_equal(read_word(word), value);
  OK(olMemFree(word));
}

TEST(flags_and_advice_give_memory_that_works) {
  const ol_usm_desc_t descs[] = {
      {sizeof *descs, .HostFlags = OL_USM_HOST_MEM_FLAG_INITIAL_PLACEMENT},
      {sizeof *descs, .DeviceFlags = OL_USM_DEVICE_MEM_FLAG_INITIAL_PLACEMENT},
      {sizeof *descs, .DeviceFlags = OL_USM_DEVICE_MEM_FLAG_WRITE_COMBINED},
      {sizeof *descs, .DeviceFlags = OL_USM_DEVICE_MEM_FLAG_DEVICE_READ_ONLY},
  };
  for (ol_alloc_type_t type = 0; type < OL_ALLOC_TYPE_LAST; type++) {
    for (size_t i = 0; i < sizeof descs / sizeof *descs; i++)
      check_memory_works(type, &descs[i]);
    for (uint32_t advice = 1; advice < OL_USM_ADVICE_FLAG_LAST; advice *= 2)
      check_memory_works(type, &(ol_usm_desc_t){sizeof *descs, .Advice = advice});
  }
}

TEST(bad_allocations_are_refused_and_leak_nothing) {
  ol_context_handle_t context = default_context(device), other = new_context(device);
  ol_usm_pool_handle_t pool = new_pool((ol_usm_pool_desc_t){0});
  const size_t whole = sizeof(ol_usm_desc_t);
  const struct {
    ol_usm_desc_t desc;
    ol_errc_t code;
    const char *cause;
  } cases[] = {
      {{whole, .Alignment = 3}, OL_ERRC_INVALID_VALUE, "Alignment is 3"},
      {{whole, .Alignment = (size_t)1 << 63}, OL_ERRC_INVALID_VALUE, "Alignment"},
      {{whole, .Location = 1}, OL_ERRC_INVALID_VALUE, "Location"},
      {{whole, .HostFlags = 1, .DeviceFlags = 2}, OL_ERRC_INVALID_VALUE, "INITIAL_PLACEMENT"},
      {{whole, .Advice = 6}, OL_ERRC_INVALID_VALUE, "READ_MOSTLY"},
      {{whole, .Advice = 1U << 31}, OL_ERRC_INVALID_ENUMERATION, "Advice"},
      {{whole, .HostFlags = 2}, OL_ERRC_INVALID_ENUMERATION, "HostFlags"},
      {{whole, .DeviceFlags = 8}, OL_ERRC_INVALID_ENUMERATION, "DeviceFlags"},
      {{.StructSize = whole - 1}, OL_ERRC_INVALID_SIZE, "StructSize"},
  };
  void *address;
  size_t largest = INFO(uint64_t, olGetDeviceInfo, device, OL_DEVICE_INFO_MAX_MEM_ALLOC_SIZE);
  FAILS(INVALID_SIZE, "cannot allocate",
        olUSMDeviceAlloc(context, device, NULL, pool, largest + 1, &address));
  for (ol_alloc_type_t type = 0; type < OL_ALLOC_TYPE_LAST; type++) {
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
      check_result(usm_allocate(context, type, &cases[i].desc, pool, 64, (void *)&address),
                   cases[i].code, cases[i].cause, cases[i].cause, __FILE__, __LINE__);
    }
    FAILS(INVALID_SIZE, "Size == 0", usm_allocate(context, type, NULL, pool, 0, (void *)&address));
    FAILS(INVALID_SIZE, "cannot allocate",
          usm_allocate(context, type, NULL, pool, SIZE_MAX, (void *)&address));
    FAILS(INVALID_CONTEXT, "pool belongs to another",
          usm_allocate(other, type, NULL, pool, 64, (void *)&address));
  }
  FAILS(INVALID_NULL_HANDLE, "Context", olUSMHostAlloc(NULL, NULL, NULL, 64, &address));
  FAILS(INVALID_NULL_POINTER, "AllocationOut", olUSMHostAlloc(context, NULL, NULL, 64, NULL));
  if (device_count > 1) {
    FAILS(INVALID_CONTEXT, "device is not in",
          olUSMDeviceAlloc(other, devices[devices[0] == device], NULL, NULL, 64, &address));
  }
  assert_int_equal(POOL_BYTES(pool, BYTES_IN_USE) + POOL_BYTES(pool, BYTES_CACHED), 0);
  OK(olReleaseUSMPool(pool));
  OK(olDestroyContext(other));
}

TEST(a_longer_descriptor_is_accepted_only_if_its_tail_is_zero) {
  struct {
    ol_usm_desc_t known;
    uint64_t later;
  } desc = {{.StructSize = sizeof desc}, 0};
  void *address;
  OK(olUSMDeviceAlloc(NULL, device, &desc.known, NULL, 8, &address));
  OK(olMemFree(address));
  desc.later = 1;
  FAILS(UNSUPPORTED, "later Offramp",
        olUSMDeviceAlloc(NULL, device, &desc.known, NULL, 8, &address));
}

TEST(a_pool_is_counted_and_answers_its_queries) {
  ol_usm_pool_handle_t pool = new_pool(
      (ol_usm_pool_desc_t){.MaxPoolableSize = MIB, .MinDriverAllocSize = 4 * MIB, .Flags = 1});
  assert_int_equal(POOL_BYTES(pool, MAX_POOLABLE_SIZE), MIB);
  assert_int_equal(POOL_BYTES(pool, MIN_DRIVER_ALLOC_SIZE), 4 * MIB);
  assert_int_equal(INFO(uint32_t, olGetUSMPoolInfo, pool, OL_USM_POOL_INFO_FLAGS), 1);
  OK(olRetainUSMPool(pool));
  assert_int_equal(INFO(uint32_t, olGetUSMPoolInfo, pool, OL_USM_POOL_INFO_REFERENCE_COUNT), 2);
  size_t size;
  FAILS(INVALID_SIZE, "PropSize == 0", olGetUSMPoolInfo(pool, OL_USM_POOL_INFO_CONTEXT, 0, &size));
  FAILS(INVALID_SIZE, "takes 8", olGetUSMPoolInfo(pool, OL_USM_POOL_INFO_CONTEXT, 4, &size));
  FAILS(INVALID_NULL_POINTER, "PropValue",
        olGetUSMPoolInfo(pool, OL_USM_POOL_INFO_CONTEXT, 8, NULL));
  FAILS(INVALID_NULL_POINTER, "PropSizeRet",
        olGetUSMPoolInfoSize(pool, OL_USM_POOL_INFO_CONTEXT, NULL));
  FAILS(INVALID_ENUMERATION, "PropName", olGetUSMPoolInfoSize(pool, OL_USM_POOL_INFO_LAST, &size));
  OK(olReleaseUSMPool(pool));
  OK(olGetUSMPoolInfoSize(pool, OL_USM_POOL_INFO_REFERENCE_COUNT, &size));
  assert_int_equal(size, sizeof(uint32_t));
  OK(olReleaseUSMPool(pool));
  FAILS(INVALID_ARGUMENT, "destroyed", olRetainUSMPool(pool));
  FAILS(INVALID_ARGUMENT, "destroyed", olReleaseUSMPool(pool));
  FAILS(INVALID_ARGUMENT, "destroyed", olTrimUSMPool(pool, 0));
  FAILS(INVALID_ARGUMENT, "destroyed",
        olUSMDeviceAlloc(NULL, device, NULL, pool, 8, &(void *){NULL}));
  FAILS(INVALID_NULL_HANDLE, "Pool", olRetainUSMPool(NULL));
  FAILS(INVALID_NULL_HANDLE, "Pool", olReleaseUSMPool(NULL));

  ol_context_handle_t context = default_context(device);
  ol_usm_pool_desc_t desc = {sizeof desc, .Flags = 2};
  FAILS(INVALID_NULL_HANDLE, "Context", olCreateUSMPool(NULL, NULL, &pool));
  FAILS(INVALID_ENUMERATION, "Flags", olCreateUSMPool(context, &desc, &pool));
  desc = (ol_usm_pool_desc_t){sizeof desc, .Reserved = 1};
  FAILS(INVALID_VALUE, "Reserved", olCreateUSMPool(context, &desc, &pool));
  desc = (ol_usm_pool_desc_t){0};
  FAILS(INVALID_SIZE, "StructSize", olCreateUSMPool(context, &desc, &pool));
}

TEST(a_pool_keeps_to_its_limits_and_can_be_trimmed) {
  skip_without_caching();
  ol_usm_pool_handle_t pool =
      new_pool((ol_usm_pool_desc_t){.MaxPoolableSize = MIB, .MinDriverAllocSize = 4 * MIB});
  void *small = from_pool(pool, 4 * KIB), *large = from_pool(pool, 8 * MIB);
  assert_int_equal(POOL_BYTES(pool, BYTES_IN_USE), 8 * MIB + 4 * KIB);
  assert_int_equal(POOL_BYTES(pool, BYTES_CACHED), 4 * MIB - 4 * KIB);
  OK(olMemFree(large));
  OK(olMemFree(small));
  assert_int_equal(POOL_BYTES(pool, BYTES_IN_USE), 0);
  assert_int_equal(POOL_BYTES(pool, PEAK_BYTES_IN_USE), 8 * MIB + 4 * KIB);
  OK(olTrimUSMPool(pool, 4 * MIB));
  assert_int_equal(POOL_BYTES(pool, BYTES_CACHED), 4 * MIB);
  assert_ptr_equal(from_pool(pool, 4 * KIB), small);
  OK(olMemFree(small));
  OK(olTrimUSMPool(pool, 0));
  assert_int_equal(POOL_BYTES(pool, BYTES_CACHED), 0);
  OK(olReleaseUSMPool(pool));
}

TEST(a_zeroing_pool_zeroes_reused_blocks_too) {
  ol_usm_pool_handle_t pool =
      new_pool((ol_usm_pool_desc_t){.Flags = OL_USM_POOL_FLAG_ZERO_INITIALIZE_BLOCK});
  static const char zeros[1003];
  for (int round = 0; round < 3 * OL_ALLOC_TYPE_LAST; round++) {
    char *block, contents[sizeof zeros];
    OK(usm_allocate(default_context(device), round / 3, NULL, pool, sizeof zeros, (void *)&block));
    OK(olMemcpy(NULL, contents, host, block, device, sizeof contents));
    assert_memory_equal(contents, zeros, sizeof zeros);
    OK(olMemFill(NULL, block, 1, "x", sizeof zeros));
    OK(olMemFree(block));
  }
  OK(olReleaseUSMPool(pool));
}

TEST(blocks_of_different_pools_never_share_a_page) {
  enum { COUNT = 90 };
  ol_usm_pool_handle_t pools[] = {NULL, new_pool((ol_usm_pool_desc_t){0}),
                                  new_pool((ol_usm_pool_desc_t){.MaxPoolableSize = 1})};
  char *blocks[COUNT];
  for (size_t i = 0; i < COUNT; i++)
    blocks[i] = from_pool(pools[i % 3], 40);
  for (size_t i = 0; i < COUNT; i++) {
    for (size_t j = 0; j < i; j++)
      assert_true(i % 3 == j % 3 || (uintptr_t)blocks[i] / 4096 != (uintptr_t)blocks[j] / 4096);
  }
  for (size_t i = 0; i < COUNT; i++)
    OK(olMemFree(blocks[i]));
  OK(olReleaseUSMPool(pools[1]));
  OK(olReleaseUSMPool(pools[2]));
}

TEST(a_released_pool_lasts_until_its_blocks_are_freed) {
  ol_usm_pool_handle_t pool = new_pool((ol_usm_pool_desc_t){0});
  uint32_t *word = from_pool(pool, sizeof *word);
  OK(olReleaseUSMPool(pool));
  step(NULL, word, 0, 5);
  assert_int_equal(read_word(word), 5);
  OK(olMemFree(word));
}

TEST(a_block_freed_behind_a_blocked_queue_is_not_handed_out_again) {
  enum { COUNT = 600 };
  const size_t sizes[] = {4, 3 * MIB};
  for (size_t i = 0; i < 2; i++) {
    ol_usm_pool_handle_t pool = new_pool((ol_usm_pool_desc_t){.MaxPoolableSize = MIB});
    uint32_t *freed = from_pool(pool, sizes[i]), *words[COUNT], late = 0, seven = 7;
    size_t count = i ? 4 : COUNT;
    struct gate *gate = block_queue(queue);
    step(queue, freed, 0, 666);
    OK(olMemcpy(queue, &late, host, freed, device, sizeof late));
    OK(olMemFree(freed));
    for (size_t j = 0; j < count; j++) {
      words[j] = from_pool(pool, sizes[i]);
      assert_ptr_not_equal(words[j], freed);
      OK(olMemcpy(NULL, words[j], device, &seven, host, sizeof seven));
    }
    open_gate(gate);
    OK(olSyncQueue(queue));
    assert_int_equal(late, 666);
    for (size_t j = 0; j < count; j++) {
      assert_int_equal(read_word(words[j]), 7);
      OK(olMemFree(words[j]));
    }
    // Once the work is done, all of it does come back.
    while (POOL_BYTES(pool, BYTES_CACHED))
      OK(olTrimUSMPool(pool, 0));
    OK(olReleaseUSMPool(pool));
  }
}

enum { MODEL_POOLS = 3, MODEL_BLOCKS = 8, MODEL_STEPS = 60 };

// The model of a thread's blocks: each holds one byte value throughout.
static const char *churn(size_t index, void *argument) {
  ol_usm_pool_handle_t *pools = argument;
  ol_context_handle_t context;
  REQUIRE_OK(olGetUSMPoolInfo(pools[1], OL_USM_POOL_INFO_CONTEXT, sizeof(ol_context_handle_t),
                              (void *)&context));
  struct {
    char *address, value;
    size_t size;
  } blocks[MODEL_BLOCKS] = {0};
  uint64_t seed = 1000 + index;
  ol_queue_handle_t own;
  REQUIRE_OK(olCreateQueue(device, &own));
  for (size_t round = 0; round < MODEL_STEPS + MODEL_BLOCKS; round++) {
    size_t i = round < MODEL_STEPS ? random_below(&seed, MODEL_BLOCKS) : round - MODEL_STEPS;
    if (blocks[i].address) {
      char contents[4096];
      void *base;
      REQUIRE_OK(olGetMemInfo(blocks[i].address + blocks[i].size - 1, OL_MEM_INFO_BASE, sizeof base,
                              (void *)&base));
      REQUIRE(base == blocks[i].address);
      REQUIRE_OK(olMemcpy(own, contents, host, base, device, blocks[i].size));
      REQUIRE_OK(olSyncQueue(own));
      for (size_t j = 0; j < blocks[i].size; j++)
        REQUIRE(contents[j] == blocks[i].value);
      // This is still in flight at the free, and must reach nobody else's block.
      REQUIRE_OK(olMemFill(own, base, 1, "\xff", blocks[i].size));
      REQUIRE_OK(olMemFree(base));
      blocks[i].address = NULL;
    } else if (round < MODEL_STEPS) {
      blocks[i].size = 1 + random_below(&seed, (size_t)16 << random_below(&seed, 9));
      blocks[i].value = (char)random_below(&seed, 127);
      ol_alloc_type_t type = random_below(&seed, OL_ALLOC_TYPE_LAST);
      REQUIRE_OK(usm_allocate(context, type, NULL, pools[random_below(&seed, MODEL_POOLS)],
                              blocks[i].size, (void *)&blocks[i].address));
      REQUIRE_OK(olMemFill(own, blocks[i].address, 1, &blocks[i].value, blocks[i].size));
    }
  }
  REQUIRE_OK(olSyncQueue(own));
  REQUIRE_OK(olDestroyQueue(own));
  return NULL;
}

TEST(twenty_threads_across_pools_agree_with_a_model) {
  ol_usm_pool_handle_t pools[MODEL_POOLS] = {
      NULL, new_pool((ol_usm_pool_desc_t){.MaxPoolableSize = 2 * KIB}),
      new_pool((ol_usm_pool_desc_t){.Flags = OL_USM_POOL_FLAG_ZERO_INITIALIZE_BLOCK})};
  on_threads(20, churn, (void *)pools);
  for (size_t i = 1; i < MODEL_POOLS; i++) {
    assert_int_equal(POOL_BYTES(pools[i], BYTES_IN_USE), 0);
    OK(olReleaseUSMPool(pools[i]));
  }
}
