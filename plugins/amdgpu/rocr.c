#include "rocr.h"

#include "support/list.h"
#include "support/tuning.h"
#include "support/wait.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEVICE_NODE "/dev/kfd"
#define LIBRARY "libhsa-runtime64.so.1"

struct rocr rocr;

static bool is_loaded; // for good: ROCr leaves exit handlers and thread-local state behind
static atomic_bool is_exiting;

// One moment on both clocks.
static struct {
  pthread_mutex_t lock; // guards the next two
  uint64_t ticks, ns;
  uint64_t frequency;
} anchor;

const char *rocr_status_text(hsa_status_t status) {
  const char *text = NULL;
  return rocr.status_string(status, &text) == HSA_STATUS_SUCCESS && text ? text : "unknown status";
}

ol_result_t rocr_fail(const char *function, hsa_status_t status) {
  bool is_shortage =
      status == HSA_STATUS_ERROR_OUT_OF_RESOURCES || status == HSA_STATUS_ERROR_INVALID_ALLOCATION;
  return fail(is_shortage ? OL_ERRC_OUT_OF_RESOURCES : OL_ERRC_BACKEND_FAILURE,
              "hsa_%s returned %#x (%s)", function, status, rocr_status_text(status));
}

static ol_result_t check_device_node(void) {
  int node = open(DEVICE_NODE, O_RDWR | O_CLOEXEC);
  if (node >= 0) {
    close(node);
    return OL_SUCCESS;
  }
  if (errno == ENOENT)
    return fail(OL_ERRC_NOT_FOUND, "there is no " DEVICE_NODE
                                   "; if there is an AMD GPU, load the amdgpu kernel driver, or "
                                   "give the container " DEVICE_NODE " and /dev/dri");
  return fail(OL_ERRC_BACKEND_FAILURE, "cannot open " DEVICE_NODE ": %s%s", strerrordesc_np(errno),
              errno == EACCES ? "; join the group that owns it, usually 'render'" : "");
}

static void note_exit(void) { is_exiting = true; }

static ol_result_t load(void) {
  static const struct {
    const char *name;
    void *slot;
  } symbols[] = {
#define ROCR_SYMBOL(name) {"hsa_" #name, (void *)&rocr.name},
      ROCR_FUNCTIONS(ROCR_SYMBOL)
#undef ROCR_SYMBOL
  };
  void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_NODELETE);
  if (!library)
    return fail(OL_ERRC_NOT_FOUND, "%s; install ROCr, or put its folder on LD_LIBRARY_PATH",
                dlerror());
  for (size_t i = 0; i < COUNT_OF(symbols); i++) {
    void *address = dlsym(library, symbols[i].name);
    if (!address)
      return fail(OL_ERRC_UNSUPPORTED, LIBRARY " has no %s; install ROCr 5.2 or later",
                  symbols[i].name);
    memcpy(symbols[i].slot, (const void *)&address, sizeof address);
  }
  // Registered after ROCr's static destructors, so it runs before them.
  is_loaded = atexit(note_exit) == 0;
  return is_loaded ? OL_SUCCESS : out_of_memory();
}

ol_result_t rocr_start(void) {
  TRY(check_device_node());
  if (!is_loaded)
    TRY(load());
  TRY(HSA(init));
  anchor.ns = 0;
  ol_result_t result = HSA(system_get_info, HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &anchor.frequency);
  if (result)
    rocr_stop();
  return result;
}

void rocr_stop(void) {
  // An exit handler may run after ROCr's destructors, and shutting down then corrupts the heap.
  if (!is_exiting)
    rocr.shut_down();
}

uint64_t rocr_ticks_per_second(void) { return anchor.frequency; }

// Reading HSA's clock is a system call, which may be interrupted. The quickest of a few is best.
static void match_clocks(void) {
  uint64_t quickest = UINT64_MAX;
  for (unsigned i = 0; i < AMDGPU_CLOCK_SAMPLES; i++) {
    uint64_t ticks = 0, before = now_ns();
    rocr.system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &ticks);
    uint64_t taken = now_ns() - before;
    if (taken < quickest) {
      quickest = taken;
      anchor.ticks = ticks;
      anchor.ns = before + taken / 2;
    }
  }
}

uint64_t rocr_time_ns(uint64_t ticks) {
  pthread_mutex_lock(&anchor.lock);
  uint64_t now = now_ns();
  if (!anchor.ns || now - anchor.ns > AMDGPU_CLOCK_MATCH_NS)
    match_clocks();
  double seconds = (double)(int64_t)(ticks - anchor.ticks) / (double)anchor.frequency;
  double time = (double)anchor.ns + seconds * 1e9;
  pthread_mutex_unlock(&anchor.lock);
  return time > 0 && time < (double)now ? (uint64_t)time : now;
}
