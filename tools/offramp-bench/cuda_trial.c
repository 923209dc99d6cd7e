#include "cuda_trial.h"

#include <stdlib.h>
#include <string.h>

void trial_launch(struct trial *trial, size_t queue) {
  void *pointers[] = {(void *)&trial->launcher.counter};
  trial->launches++;
  EITHER(olLaunchKernel(trial->queues[queue], gpu, trial->launcher.kernel, pointers[0],
                        sizeof(void *), &single_item),
         cuLaunchKernel(trial->kernel, 1, 1, 1, 1, 1, 1, 0, trial->streams[queue], pointers, NULL));
}

void trial_sync(const struct trial *trial, size_t queue) {
  EITHER(olSyncQueue(trial->queues[queue]), cuStreamSynchronize(trial->streams[queue]));
}

static double run_batch(struct trial *trial, bool is_ours, size_t count) {
  const struct call_row *row = trial->row;
  trial->is_ours = is_ours;
  trial->launches = 0;
  trial->untimed = 0;
  CU(cuCtxSetCurrent(is_ours ? NULL : driver.context));
  if (row->prepare)
    row->prepare(trial);
  trial->round = 0;
  double each =
      TIME(count, row->round(trial); trial->round++, trial_sync(trial, 0); trial_sync(trial, 1));
  if (row->check)
    row->check(trial);
  CU(cuCtxSetCurrent(NULL));
  launcher_check(&trial->launcher, trial->launches);
  return each - trial->untimed / (double)count;
}

double trial_ours(void *trial, size_t count) { return run_batch(trial, true, count); }
double trial_theirs(void *trial, size_t count) { return run_batch(trial, false, count); }

static void open_trial(struct trial *trial) {
  static const ol_alloc_type_t types[] = {[ON_DEVICE] = OL_ALLOC_TYPE_DEVICE,
                                          [ALSO_ON_DEVICE] = OL_ALLOC_TYPE_DEVICE,
                                          [PINNED] = OL_ALLOC_TYPE_HOST,
                                          [MANAGED] = OL_ALLOC_TYPE_MANAGED};
  trial->launcher = launcher_create(gpu);
  trial->queues[0] = trial->launcher.queue;
  CHECK(olCreateQueue(gpu, &trial->queues[1]));
  driver_open();
  trial->kernel = driver_kernel("count");
  CU(cuCtxSetCurrent(driver.context));
  for (size_t i = 0; i < COUNT_OF(trial->streams); i++)
    CU(cuStreamCreate(&trial->streams[i], CU_STREAM_NON_BLOCKING));
  CU(cuCtxSetCurrent(NULL));
  for (enum buffer i = 0; i < BUFFER_COUNT; i++) {
    if (i == PAGEABLE)
      trial->buffers[i] = memset(must_allocate(TRIAL_BYTES), 1, TRIAL_BYTES);
    else
      CHECK(olMemAlloc(gpu, types[i], TRIAL_BYTES, (void **)&trial->buffers[i]));
  }
}

static void close_trial(const struct trial *trial) {
  for (size_t i = 0; i < COUNT_OF(trial->queues); i++) {
    CHECK(olDestroyQueue(trial->queues[i]));
    CU(cuStreamDestroy(trial->streams[i]));
  }
  for (enum buffer i = 0; i < BUFFER_COUNT; i++) {
    if (i == PAGEABLE)
      free(trial->buffers[i]);
    else
      CHECK(olMemFree(trial->buffers[i]));
  }
}

void trial_run(const struct call_row *rows, size_t count) {
  struct trial trial = {0};
  for (const struct call_row *row = rows; row < rows + count; row++) {
    if (!gpu)
      skip(&row->row, "there is no CUDA device");
    if (!gpu || !is_wanted(&row->row))
      continue;
    if (!trial.row)
      open_trial(&trial);
    trial.row = row;
    compare(&row->row, &trial);
  }
  if (trial.row)
    close_trial(&trial);
}
