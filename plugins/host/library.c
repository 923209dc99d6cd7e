// Shared objects, loaded from memory.
#include "program.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

// A tool reads a library by its path, which works only while the descriptor is open. This many may
// stay open, so that any number of programs fit under a small limit on open files.
enum { MAX_KEPT_DESCRIPTORS = 32 };
static atomic_uint kept_descriptors;

// The loader takes a path that it has seen for a library that it has, and descriptors are reused.
// So each load spells its path differently, with a serial number in "/" and "./". The process is
// named by number, since "self" would mean the debugger.
static void spell_path(int descriptor, char *path, size_t size) {
  static _Atomic uint64_t loads;
  char process[16] = "self";
  // In a PID namespace, /proc may know the process by another number than getpid's.
  ssize_t length = readlink("/proc/self", process, sizeof process - 1);
  process[length > 0 ? (size_t)length : strlen(process)] = 0;
  size_t used = (size_t)snprintf(path, size, "/proc/%s/fd/", process);
  for (uint64_t serial = ++loads; serial; serial >>= 1)
    used += (size_t)snprintf(path + used, size - used, serial & 1 ? "./" : "/");
  snprintf(path + used, size - used, "%d", descriptor);
}

// perf looks for symbols after the process has ended, so it needs a real file. It tells the
// programs that it starts where its cache of such files is. Returns -1 if there is none.
static int create_for_perf(void) {
  const char *cache = secure_getenv("PERF_BUILDID_DIR");
  char *path;
  if (!cache || asprintf(&path, "%s/offramp-XXXXXX.so", cache) < 0)
    return -1;
  mkdir(cache, 0777);
  int descriptor = mkostemps(path, strlen(".so"), O_CLOEXEC);
  free(path);
  return descriptor;
}

static ol_result_t write_image(int descriptor, const struct image *image) {
  // Writing past this limit would raise SIGXFSZ.
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && image->size > limit.rlim_cur)
    return fail(OL_ERRC_OUT_OF_RESOURCES, "an image of %zu bytes exceeds the limit on file size",
                image->size);
  for (size_t done = 0; done < image->size;) {
    ssize_t written = write(descriptor, (const char *)image->bytes + done, image->size - done);
    if (written > 0)
      done += (size_t)written;
    else if (written == 0 || errno != EINTR)
      return fail(OL_ERRC_OUT_OF_RESOURCES, "no room for an image of %zu bytes: %s", image->size,
                  strerrordesc_np(written ? errno : ENOSPC));
  }
  return OL_SUCCESS;
}

static ol_result_t load_file(int descriptor, void **out_handle) {
  char path[192];
  spell_path(descriptor, path, sizeof path);
  errno = 0;
  if ((*out_handle = dlopen(path, RTLD_NOW | RTLD_LOCAL)))
    return OL_SUCCESS;
  bool is_exhausted = errno == ENOMEM || errno == EMFILE || errno == ENFILE;
  // The path says nothing, and would make each such error a new one to remember.
  const char *reason = dlerror();
  if (reason && strncmp(reason, path, strlen(path)) == 0)
    reason += strlen(path) + strspn(reason + strlen(path), ": ");
  return fail(is_exhausted ? OL_ERRC_OUT_OF_RESOURCES : OL_ERRC_INVALID_BINARY,
              "the image does not load: %s", reason ? reason : "no reason given");
}

static bool may_keep_descriptor(void) {
  if (++kept_descriptors <= MAX_KEPT_DESCRIPTORS)
    return true;
  kept_descriptors--;
  return false;
}

ol_result_t library_open(const struct image *image, bool is_for_tools,
                         struct library *out_library) {
  int descriptor = is_for_tools ? create_for_perf() : -1;
  if (descriptor < 0)
    descriptor = memfd_create("offramp-image", MFD_CLOEXEC);
  if (descriptor < 0)
    return fail(OL_ERRC_OUT_OF_RESOURCES, "memfd_create: %s", strerrordesc_np(errno));
  ol_result_t result = write_image(descriptor, image);
  if (!result)
    result = load_file(descriptor, &out_library->handle);
  bool is_kept = !result && is_for_tools && may_keep_descriptor();
  out_library->descriptor = is_kept ? descriptor : -1;
  if (!is_kept)
    close(descriptor);
  return result;
}

void library_close(const struct library *library) {
  dlclose(library->handle);
  if (library->descriptor >= 0) {
    close(library->descriptor);
    kept_descriptors--;
  }
}
