// The rows that need the runtime started anew: a GPU's first use, which comes before any other row
// uses the GPU, and the timeline, which comes last since it stays on until the process ends.
#include "cuda_trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

//===-- A GPU's first use -------------------------------------------------------------------===//

// Each side makes the primary context, gets a word to the GPU and back, and ends the context. Only
// that end is not timed.
static double our_first_use(void *unused, size_t count) {
  (void)unused;
  uint32_t *word, sent = 21, received = 0;
  double time = TIME(count, CHECK(olMemAlloc(gpu, OL_ALLOC_TYPE_DEVICE, 4, (void **)&word));
                     CHECK(olMemcpy(NULL, word, gpu, &sent, host, 4));
                     CHECK(olMemcpy(NULL, &received, host, word, gpu, 4)), );
  EXPECT(received == sent);
  restart_runtime();
  return time;
}

static double their_first_use(void *unused, size_t count) {
  (void)unused;
  CUcontext context;
  CUdeviceptr word;
  uint32_t sent = 21, received = 0;
  double time = TIME(count, CU(cuDevicePrimaryCtxRetain(&context, driver.device));
                     CU(cuCtxSetCurrent(context)); CU(cuMemAlloc(&word, 4));
                     CU(cuMemcpy(word, (CUdeviceptr)&sent, 4));
                     CU(cuMemcpy((CUdeviceptr)&received, word, 4)), );
  EXPECT(received == sent);
  CU(cuCtxSetCurrent(NULL));
  CU(cuDevicePrimaryCtxRelease(driver.device));
  return time;
}

static const struct row first_use = {
    "call: device, first use", "CUDA driver", 0, our_first_use, their_first_use, 1, false};

static void run_first_use(void) {
  if (!gpu) {
    skip(&first_use, "there is no CUDA device");
  } else if (is_wanted(&first_use)) {
    driver_load();
    compare(&first_use, NULL);
  }
}

static const struct row *first_use_at(size_t index) { return index ? NULL : &first_use; }

const struct suite cuda_start_suite = {first_use_at, run_first_use};

//===-- The timeline ------------------------------------------------------------------------===//

// The driver's side does what a program would to time each kernel: it puts two events around it,
// and reads them when their turn comes again.
enum { SPANS = 256 };
static CUevent spans[SPANS][2];

static void make_spans(struct trial *trial) {
  for (size_t i = 0; i < 2 * (size_t)SPANS && !trial->is_ours; i++) {
    if (!spans[i / 2][i % 2])
      CU(cuEventCreate(&spans[i / 2][i % 2], CU_EVENT_DEFAULT));
  }
}

static void timed_launch(struct trial *trial) {
  if (trial->is_ours) {
    trial_launch(trial, 0);
    return;
  }
  CUevent *span = spans[trial->round % SPANS];
  if (trial->round >= SPANS) {
    CU(cuEventSynchronize(span[1]));
    CU(cuEventElapsedTime(&(float){0}, span[0], span[1]));
  }
  CU(cuEventRecord(span[0], trial->streams[0]));
  trial_launch(trial, 0);
  CU(cuEventRecord(span[1], trial->streams[0]));
}

static const struct call_row timeline = {CALL_ROW("timeline, launches, streamed"), timed_launch,
                                         .prepare = make_spans};

static void run_timeline(void) {
  if (!is_wanted(&timeline.row))
    return;
  char path[] = P_tmpdir "/offramp-bench-XXXXXX";
  int file = mkstemp(path);
  if (file < 0)
    die("cannot make a file in " P_tmpdir);
  setenv("OFFRAMP_PROFILE", path, true);
  restart_runtime();
  unlink(path);
  close(file);
  trial_run(&timeline, 1);
}

static const struct row *timeline_at(size_t index) { return index ? NULL : &timeline.row; }

const struct suite cuda_timeline_suite = {timeline_at, run_timeline};
