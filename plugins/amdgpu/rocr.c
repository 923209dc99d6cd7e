#include "rocr.h"

#include "base/wait.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// The figures are of an H100, not of an AMD GPU.
enum {
  // The GPU's clock is matched to the host's anew after this long, in which it drifts by 0.6 us.
  AMDGPU_CLOCK_MATCH_NS = 100000000,
  // The quickest of this many readings counts. See CUDA_CLOCK_TRIES.
  AMDGPU_CLOCK_SAMPLES = 3,
};

#define DEVICE_NODE "/dev/kfd"
#define LIBRARY "libhsa-runtime64.so.1"
#define AMD_FOLDER "/opt/rocm/lib/" // AMD's packages leave it off the loader's path

struct rocr rocr;

// The process that loaded ROCr, which is for good: it leaves exit handlers and thread-local state.
static pid_t loader;
static atomic_bool is_exiting;
// These change only in `rocr_start`.
static char release[32];
static bool stays_open;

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

// ROCr reserves this much for a GPU's scratch memory as it starts, and may abort if it cannot.
static ol_result_t check_address_space(void) {
  const size_t size = (size_t)4 << 30;
  void *probe = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (probe == MAP_FAILED)
    return fail(OL_ERRC_OUT_OF_RESOURCES,
                "ROCr needs at least 4 GiB of address space for each GPU; raise `ulimit -v`");
  munmap(probe, size);
  return OL_SUCCESS;
}

static void note_exit(void) { is_exiting = true; }

bool rocr_is_intact(void) { return !is_exiting; }

ol_result_t rocr_check_intact(void) {
  return rocr_is_intact()
             ? OL_SUCCESS
             : fail(OL_ERRC_UNSUPPORTED, "the process is exiting, and ROCr's destructors "
                                         "have run; use the GPU before that");
}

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
  if (!library && access(AMD_FOLDER LIBRARY, F_OK) == 0)
    library = dlopen(AMD_FOLDER LIBRARY, RTLD_NOW | RTLD_NODELETE);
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
  if (atexit(note_exit) != 0)
    return out_of_memory();
  loader = getpid();
  return OL_SUCCESS;
}

// The name of ROCr's build starts with its release, after a quote.
static ol_result_t read_release(void) {
  const char *build;
  TRY(HSA(system_get_info, HSA_AMD_SYSTEM_INFO_BUILD_VERSION, (void *)&build));
  build += strspn(build, "\"");
  snprintf(release, sizeof release, "%.*s", (int)strspn(build, "0123456789."), build);
  return OL_SUCCESS;
}

const char *rocr_release(void) { return release; }
bool rocr_stays_open(void) { return stays_open; }

// Where the kernel driver or the firmware has no support for a debugger, the ROCr of ROCm 7.0 shuts
// down only in part, and then starts for nobody in the process. So any that is newer than the last
// one known to start again, that of ROCm 6.3, is opened once more and left so.
static ol_result_t keep_open_if_new(void) {
  if (!stays_open && strverscmp(release, "1.15") >= 0) {
    TRY(HSA(init));
    stays_open = true;
  }
  return OL_SUCCESS;
}

static ol_result_t finish_start(void) {
  TRY(read_release());
  TRY(keep_open_if_new());
  anchor.ns = 0;
  return HSA(system_get_info, HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &anchor.frequency);
}

ol_result_t rocr_start(void) {
  // If anything kept ROCr open, a child would have its queues but not its threads.
  if (loader && loader != getpid())
    return fail(OL_ERRC_UNSUPPORTED, "this process was forked from one that had started ROCr; "
                                     "fork before the first use of a device, or exec");
  TRY(rocr_check_intact());
  TRY(check_device_node());
  TRY(check_address_space());
  if (!loader)
    TRY(load());
  TRY(HSA(init));
  ol_result_t result = finish_start();
  if (result)
    rocr_stop();
  return result;
}

void rocr_stop(void) {
  if (rocr_is_intact())
    rocr.shut_down();
}

// Reading HSA's clock is a system call, which may be interrupted. The quickest of a few is best.
static void match_clocks(void) {
  uint64_t quickest = UINT64_MAX;
  for (unsigned i = 0; i < AMDGPU_CLOCK_SAMPLES; i++) {
    uint64_t ticks = 0, before = now_ns();
    hsa_status_t status = rocr.system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &ticks);
    uint64_t taken = now_ns() - before;
    if (status == HSA_STATUS_SUCCESS && taken < quickest) {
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
