// Copies and fills of other shapes than those of cuda_rows.c, managed memory, pools and
// registering, against the CUDA driver.
#include "cuda_trial.h"

//===-- Copies and fills --------------------------------------------------------------------===//

// Rows have gaps as wide as themselves.
static size_t pitch_of(const struct call_row *row) { return 2 * row->size; }

static char *last_byte(const struct trial *trial, enum buffer buffer) {
  const struct call_row *row = trial->row;
  return trial->buffers[buffer] + (row->height - 1) * pitch_of(row) + row->size - 1;
}

static ol_device_handle_t side_of(enum buffer buffer) {
  return buffer == PINNED || buffer == PAGEABLE ? host : gpu;
}

// Each batch moves a new byte to the end of the target.
static char mark;

static void stamp(struct trial *trial) {
  enum buffer from = trial->row->from;
  mark = (char)(mark % 100 + 1);
  CHECK(olMemcpy(NULL, last_byte(trial, from), side_of(from), &mark, host, 1));
}

static void check_stamp(struct trial *trial) {
  enum buffer to = trial->row->to;
  char found = 0;
  CHECK(olMemcpy(NULL, &found, host, last_byte(trial, to), side_of(to), 1));
  EXPECT(found == mark);
}

static void copy(struct trial *trial) {
  const struct call_row *row = trial->row;
  char *to = trial->buffers[row->to], *from = trial->buffers[row->from];
  ol_device_handle_t target = side_of(row->to), source = side_of(row->from);
  if (row->height == 1) {
    EITHER(olMemcpy(trial->queues[0], to, target, from, source, row->size),
           cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, row->size, trial->streams[0]));
    return;
  }
  size_t pitch = pitch_of(row);
  CUDA_MEMCPY2D rows = {.srcMemoryType = source == host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
                        .srcHost = from,
                        .srcDevice = (CUdeviceptr)from,
                        .srcPitch = pitch,
                        .dstMemoryType = target == host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
                        .dstHost = to,
                        .dstDevice = (CUdeviceptr)to,
                        .dstPitch = pitch,
                        .WidthInBytes = row->size,
                        .Height = row->height};
  EITHER(
      olMemcpy2D(trial->queues[0], to, target, pitch, from, source, pitch, row->size, row->height),
      cuMemcpy2DAsync(&rows, trial->streams[0]));
}

static void copy_and_sync(struct trial *trial) {
  copy(trial);
  trial_sync(trial, 0);
}

static void copy_without_queue(struct trial *trial) {
  const struct call_row *row = trial->row;
  char *to = trial->buffers[row->to], *from = trial->buffers[row->from];
  EITHER(olMemcpy(NULL, to, side_of(row->to), from, side_of(row->from), row->size),
         cuMemcpy((CUdeviceptr)to, (CUdeviceptr)from, row->size));
}

static void launch_and_copy(struct trial *trial) {
  trial_launch(trial, 0);
  copy(trial);
}

static void launch_six_and_copy(struct trial *trial) {
  for (int i = 0; i < 5; i++)
    trial_launch(trial, 0);
  launch_and_copy(trial);
}

static void fill(struct trial *trial) {
  const struct call_row *row = trial->row;
  char *to = trial->buffers[row->to];
  uint32_t word = (uint32_t)mark << 24 | 0x010203;
  size_t words = row->size / sizeof word;
  if (row->height == 1)
    EITHER(olMemFill(trial->queues[0], to, sizeof word, &word, row->size),
           cuMemsetD32Async((CUdeviceptr)to, word, words, trial->streams[0]));
  else
    EITHER(olMemFill2D(trial->queues[0], to, pitch_of(row), sizeof word, &word, row->size,
                       row->height),
           cuMemsetD2D32Async((CUdeviceptr)to, pitch_of(row), word, words, row->height,
                              trial->streams[0]));
}

static void fill_and_sync(struct trial *trial) {
  fill(trial);
  trial_sync(trial, 0);
}

static void launch_and_fill(struct trial *trial) {
  trial_launch(trial, 0);
  fill(trial);
}

//===-- Managed memory ----------------------------------------------------------------------===//

static void allocate_managed(struct trial *trial) {
  void *block;
  EITHER(olMemAlloc(gpu, OL_ALLOC_TYPE_MANAGED, trial->row->size, &block),
         cuMemAllocManaged((CUdeviceptr *)&block, trial->row->size, CU_MEM_ATTACH_GLOBAL));
  EITHER(olMemFree(block), cuMemFree((CUdeviceptr)block));
}

static void prefetch_and_return(struct trial *trial) {
  char *block = trial->buffers[MANAGED];
  size_t size = trial->row->size;
  for (int to_host = 0; to_host < 2; to_host++)
    EITHER(olUSMPrefetch(trial->queues[0], block, size, to_host * OL_USM_MIGRATION_FLAG_TO_HOST),
           prefetch((CUdeviceptr)block, size, to_host ? CU_DEVICE_CPU : driver.device,
                    trial->streams[0]));
  trial_sync(trial, 0);
}

static void advise(struct trial *trial) {
  char *block = trial->buffers[MANAGED];
  size_t size = trial->row->size;
  EITHER(olUSMAdvise(trial->queues[0], block, size, OL_USM_ADVICE_FLAG_SET_READ_MOSTLY),
         advise((CUdeviceptr)block, size, CU_MEM_ADVISE_SET_READ_MOSTLY, driver.device));
  EITHER(olUSMAdvise(trial->queues[0], block, size, OL_USM_ADVICE_FLAG_CLEAR_READ_MOSTLY),
         advise((CUdeviceptr)block, size, CU_MEM_ADVISE_UNSET_READ_MOSTLY, driver.device));
}

//===-- Pools, registering and queries ------------------------------------------------------===//

static void use_our_pool(size_t size) {
  static ol_context_handle_t context;
  ol_usm_pool_handle_t pool;
  void *block;
  if (!context)
    CHECK(olCreateContext(1, &gpu, &context));
  CHECK(olCreateUSMPool(context, &(ol_usm_pool_desc_t){.StructSize = sizeof(ol_usm_pool_desc_t)},
                        &pool));
  CHECK(olUSMDeviceAlloc(context, gpu, NULL, pool, size, &block));
  CHECK(olMemFree(block));
  CHECK(olTrimUSMPool(pool, 0));
  CHECK(olReleaseUSMPool(pool));
}

static void use_a_pool(struct trial *trial) {
  if (trial->is_ours) {
    use_our_pool(trial->row->size);
    return;
  }
  CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                               .location = {CU_MEM_LOCATION_TYPE_DEVICE, .id = driver.device}};
  CUmemoryPool pool;
  CUdeviceptr block;
  CU(cuMemPoolCreate(&pool, &properties));
  CU(cuMemAllocFromPoolAsync(&block, trial->row->size, pool, trial->streams[0]));
  CU(cuMemFreeAsync(block, trial->streams[0]));
  trial_sync(trial, 0);
  CU(cuMemPoolDestroy(pool));
}

static void register_and_unregister(struct trial *trial) {
  char *range = trial->buffers[PAGEABLE];
  EITHER(olMemRegister(gpu, range, trial->row->size, 0, &(void *){NULL}),
         cuMemHostRegister(range, trial->row->size,
                           CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
  EITHER(olMemUnregister(gpu, range), cuMemHostUnregister(range));
}

static void look_up_pointer(struct trial *trial) {
  char *inside = trial->buffers[ON_DEVICE] + trial->round % TRIAL_BYTES, *base = NULL;
  EITHER(olGetMemInfo(inside, OL_MEM_INFO_BASE, sizeof base, (void *)&base),
         cuPointerGetAttribute((void *)&base, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                               (CUdeviceptr)inside));
  EXPECT(base && base <= trial->buffers[ON_DEVICE]);
}

#define MOVE(name, round, width, height, to, from)                                                 \
  {CALL_ROW(name), round, width, stamp, check_stamp, height, to, from}
#define FILL(name, round, width, height)                                                           \
  MOVE("fill, " name, round, width, height, ON_DEVICE, PAGEABLE)
#define COPIES_IN_ROWS(name, to, from)                                                             \
  MOVE("2D copy, 64 x 16 " name, copy_and_sync, 64, 16, to, from),                                 \
      MOVE("2D copy, 8 x 65,536 " name, copy_and_sync, 8, 65536, to, from),                        \
      MOVE("2D copy, 8,192 x 4,096 " name, copy_and_sync, 8192, 4096, to, from)

static const struct call_row rows[] = {
    MOVE("copy, 8 bytes on the GPU + sync", copy_and_sync, 8, 1, ALSO_ON_DEVICE, ON_DEVICE),
    MOVE("copy, 64 MiB on the GPU + sync", copy_and_sync, TRIAL_BYTES, 1, ALSO_ON_DEVICE,
         ON_DEVICE),
    MOVE("copy, 8 bytes on the GPU, streamed", copy, 8, 1, ALSO_ON_DEVICE, ON_DEVICE),
    MOVE("copy, 8 bytes from pageable, streamed", copy, 8, 1, ON_DEVICE, PAGEABLE),
    MOVE("copy, 8 bytes to pageable, streamed", copy, 8, 1, PAGEABLE, ON_DEVICE),
    MOVE("copy, 8 bytes to pageable, no queue", copy_without_queue, 8, 1, PAGEABLE, ON_DEVICE),
    MOVE("copy, 8 bytes to managed + sync", copy_and_sync, 8, 1, MANAGED, PAGEABLE),
    MOVE("copy, 64 MiB to managed + sync", copy_and_sync, TRIAL_BYTES, 1, MANAGED, PAGEABLE),
    MOVE("copy, 8 bytes up after each launch", launch_and_copy, 8, 1, ON_DEVICE, PAGEABLE),
    MOVE("copy, 8 bytes up after six launches", launch_six_and_copy, 8, 1, ON_DEVICE, PAGEABLE),
    MOVE("copy, 8 bytes on the GPU after each launch", launch_and_copy, 8, 1, ALSO_ON_DEVICE,
         ON_DEVICE),
    MOVE("copy, 16 KiB back after each launch", launch_and_copy, 16 * KIB, 1, PINNED, ON_DEVICE),
    COPIES_IN_ROWS("on the GPU", ALSO_ON_DEVICE, ON_DEVICE),
    COPIES_IN_ROWS("from pinned", ON_DEVICE, PINNED),
    COPIES_IN_ROWS("from pageable", ON_DEVICE, PAGEABLE),
    COPIES_IN_ROWS("to pageable", PAGEABLE, ON_DEVICE),
    FILL("8 bytes + sync", fill_and_sync, 8, 1),
    FILL("16 KiB after each launch", launch_and_fill, 16 * KIB, 1),
    FILL("64 x 16 + sync", fill_and_sync, 64, 16),
    FILL("8,192 x 4,096 + sync", fill_and_sync, 8192, 4096),
    ROW("managed, alloc + free 4 KiB", allocate_managed, 4 * KIB),
    ROW("managed, alloc + free 64 MiB", allocate_managed, TRIAL_BYTES),
    ROW("managed, prefetch 64 KiB both ways", prefetch_and_return, 64 * KIB),
    ROW("managed, prefetch 64 MiB both ways", prefetch_and_return, TRIAL_BYTES),
    ROW("managed, advise 64 KiB twice", advise, 64 * KIB),
    ROW("managed, advise 64 MiB twice", advise, TRIAL_BYTES),
    ROW("pool, create + use 4 KiB + destroy", use_a_pool, 4 * KIB),
    ROW("pool, create + use 64 MiB + destroy", use_a_pool, TRIAL_BYTES),
    ROW("register + unregister 64 KiB", register_and_unregister, 64 * KIB),
    ROW("register + unregister 64 MiB", register_and_unregister, TRIAL_BYTES),
    ROW("query a pointer", look_up_pointer),
};

CALL_SUITE(cuda_memory_suite);
