// The functions of libc and libdrm through which ROCr meets the kernel. Whatever does not concern
// the GPU is passed on.
#include "driver/kfd.h"
#include "driver/memory.h"
#include "driver/topology.h"
#include "machine.h"

#include <amdgpu.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xf86drm.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

// Exports `sim_NAME` as NAME.
#define INTERPOSE(name)                                                                            \
  extern __typeof__(name)(name) __attribute__((alias("sim_" #name), visibility("default")))

static void start(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, settings_load);
}

static bool is_device(const char *path) { return !strcmp(path, "/dev/kfd"); }

// To those who only look, the device node is another that anyone may read and write.
static const char *stand_in(const char *path) { return is_device(path) ? "/dev/null" : path; }

static int sim_access(const char *path, int mode) { return NEXT(access)(stand_in(path), mode); }
INTERPOSE(access);

static int sim_stat(const char *path, struct stat *status) {
  return NEXT(stat)(stand_in(path), status);
}
INTERPOSE(stat);

static int sim_open(const char *path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
  va_end(arguments);
  if (!is_device(path) && !strstr(path, "/dev/dri/renderD"))
    return NEXT(open)(path, flags, mode);
  start();
  return memory_open();
}
INTERPOSE(open);

static int sim_ioctl(int descriptor, unsigned long request, ...) {
  va_list arguments;
  va_start(arguments, request);
  void *argument = va_arg(arguments, void *);
  va_end(arguments);
  if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE || !memory_is_behind(descriptor))
    return NEXT(ioctl)(descriptor, request, argument);
  int error = kfd_ioctl(_IOC_NR(request), argument);
  if (error)
    errno = error;
  return error ? -1 : 0;
}
INTERPOSE(ioctl);

static FILE *sim_fopen(const char *path, const char *mode) {
  if (!topology_holds(path))
    return NEXT(fopen)(path, mode);
  start();
  return topology_open(path);
}
INTERPOSE(fopen);

// ROCr lists one folder of the topology, that of the nodes, and does so under a lock of its own.
static struct {
  unsigned next;
  struct dirent entry;
} nodes;

static DIR *sim_opendir(const char *path) {
  if (!topology_holds(path))
    return NEXT(opendir)(path);
  start();
  nodes.next = 0;
  return (DIR *)&nodes;
}
INTERPOSE(opendir);

static struct dirent *sim_readdir(DIR *folder) {
  if (folder != (DIR *)&nodes)
    return NEXT(readdir)(folder);
  if (nodes.next == topology_node_count())
    return NULL;
  nodes.entry.d_type = DT_DIR;
  snprintf(nodes.entry.d_name, sizeof nodes.entry.d_name, "%u", nodes.next++);
  return &nodes.entry;
}
INTERPOSE(readdir);

static int sim_closedir(DIR *folder) {
  return folder == (DIR *)&nodes ? 0 : NEXT(closedir)(folder);
}
INTERPOSE(closedir);

static int sim_drmOpenRender(int minor) {
  (void)minor;
  return memory_open();
}
INTERPOSE(drmOpenRender);

static int sim_drmClose(int descriptor) { return close(descriptor); }
INTERPOSE(drmClose);

// A device's handle is its descriptor, which is never 0.
static int sim_amdgpu_device_initialize(int descriptor, uint32_t *out_major, uint32_t *out_minor,
                                        amdgpu_device_handle *out_device) {
  *out_major = 3;
  *out_minor = 49;
  *out_device = (amdgpu_device_handle)(intptr_t)descriptor;
  return 0;
}
INTERPOSE(amdgpu_device_initialize);

static int sim_amdgpu_device_deinitialize(amdgpu_device_handle device) {
  (void)device;
  return 0;
}
INTERPOSE(amdgpu_device_deinitialize);

static int sim_amdgpu_device_get_fd(amdgpu_device_handle device) {
  return fcntl((int)(intptr_t)device, F_DUPFD_CLOEXEC, 1);
}
INTERPOSE(amdgpu_device_get_fd);

static const char *sim_amdgpu_get_marketing_name(amdgpu_device_handle device) {
  (void)device;
  return "Simulated gfx90a";
}
INTERPOSE(amdgpu_get_marketing_name);

static int sim_amdgpu_query_gpu_info(amdgpu_device_handle device, struct amdgpu_gpu_info *out) {
  (void)device;
  *out = (struct amdgpu_gpu_info){.gpu_counter_freq = 1000000 / NANOSECONDS_PER_TICK}; // In kHz.
  return 0;
}
INTERPOSE(amdgpu_query_gpu_info);
