// Shared objects, loaded from memory.
#include "fp_mode.h"
#include "program.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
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

// With the loader a library has a name in backtraces, and up to this many slow it down little.
enum { MAX_ATTACHED_LIBRARIES = 256 };
static atomic_uint attached_libraries;

// Writes the path of a folder of descriptors, and returns its length. `self` is a link in /proc.
// It is followed here, since it would mean the debugger later; and in a PID namespace, /proc may
// know the process by another number than getpid's.
static size_t spell_folder(const char *self, char *path, size_t size) {
  char owner[32];
  ssize_t length = readlink(self, owner, sizeof owner);
  if (length <= 0)
    return (size_t)snprintf(path, size, "%s/fd/", self);
  return (size_t)snprintf(path, size, "/proc/%.*s/fd/", (int)length, owner);
}

// The loader takes a path that it has seen for a library that it has, and descriptors are reused.
// So each load spells its path differently, with a serial number in "/" and "./".
static void spell_path(const char *self, int descriptor, char *path, size_t size) {
  static _Atomic uint64_t loads;
  size_t used = spell_folder(self, path, size);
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

static ol_result_t write_image(int descriptor, const char *bytes, size_t size) {
  // Writing past this limit would raise SIGXFSZ.
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
    return fail(OL_ERRC_OUT_OF_RESOURCES, "an image of %zu bytes exceeds the limit on file size",
                size);
  for (size_t done = 0; done < size;) {
    ssize_t written = write(descriptor, bytes + done, size - done);
    if (written > 0)
      done += (size_t)written;
    else if (written == 0 || errno != EINTR)
      return fail(OL_ERRC_OUT_OF_RESOURCES, "no room for an image of %zu bytes: %s", size,
                  strerrordesc_np(written ? errno : ENOSPC));
  }
  return OL_SUCCESS;
}

static ol_result_t load_file(int descriptor, void **out_handle) {
  char path[192];
  // The process's folder outlasts this thread's, but is empty once the main thread has ended.
  spell_path("/proc/self", descriptor, path, sizeof path);
  if (access(path, F_OK) != 0)
    spell_path("/proc/thread-self", descriptor, path, sizeof path);
  errno = 0;
  struct fp_mode own = fp_mode_enter();
  *out_handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  fp_mode_leave(own);
  if (*out_handle)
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

static ol_result_t write_edited(int descriptor, const struct elf_image *elf,
                                struct library *library) {
  char *copy = malloc(elf->size);
  if (!copy)
    return out_of_memory();
  destructors_take_over(elf, memcpy(copy, elf->bytes, elf->size), library);
  elf_image_define_import(elf, copy, HOST_IMAGE_AWAIT_GRID, (uintptr_t)host_await_grid);
  struct host_image image;
  bool is_checked = !host_image_read(elf, &image) && image.header.flags & HOST_IMAGE_CHECKED;
  for (const struct host_import *import = host_checks.imports; is_checked && import->name; import++)
    elf_image_define_import(elf, copy, import->name, import->address);
  ol_result_t result = write_image(descriptor, copy, elf->size);
  free(copy);
  return result;
}

static void settle(const struct elf_image *elf, enum library_kind kind, struct library *library) {
  struct link_map *map;
  dlinfo(library->handle, RTLD_DI_LINKMAP, (void *)&map);
  library->base = (char *)map->l_addr;
  if (kind != LIBRARY_OF_KERNELS || attached_libraries < MAX_ATTACHED_LIBRARIES ||
      !library_detach(elf, library))
    attached_libraries++;
  destructors_keep(library);
}

ol_result_t library_open(const struct elf_image *elf, enum library_kind kind,
                         struct library *library) {
  bool is_for_tools = kind == LIBRARY_FOR_TOOLS;
  int descriptor = is_for_tools ? create_for_perf() : -1;
  if (descriptor < 0)
    descriptor = memfd_create("offramp-image", MFD_CLOEXEC);
  if (descriptor < 0)
    return fail(OL_ERRC_OUT_OF_RESOURCES, "memfd_create: %s", strerrordesc_np(errno));
  ol_result_t result = write_edited(descriptor, elf, library);
  if (!result)
    result = load_file(descriptor, &library->handle);
  if (!result)
    settle(elf, kind, library);
  bool is_kept = !result && is_for_tools && may_keep_descriptor();
  library->descriptor = is_kept ? descriptor : -1;
  if (!is_kept)
    close(descriptor);
  return result;
}

void *library_address(const struct library *library, const struct elf_symbol *symbol) {
  return library->handle ? dlsym(library->handle, symbol->name)
                         : library->base + symbol->entry.st_value;
}

void library_close(struct library *library) {
  struct fp_mode own = fp_mode_enter();
  destructors_run(library);
  fp_mode_leave(own);
  if (library->kernels_running < 0) // `exit` may still be in its destructors
    return;
  if (library->handle) {
    dlclose(library->handle);
    attached_libraries--;
  } else {
    library_free_detached(library);
  }
  if (library->descriptor >= 0) {
    close(library->descriptor);
    kept_descriptors--;
  }
}
