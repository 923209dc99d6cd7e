// What executables and shared libraries call as they are loaded and unloaded.
#include "omptarget/cpu_image.h"
#include "omptarget/host_teams.h"
#include "omptarget/module.h"

#include <omp.h>
#include <unistd.h>

// glibc's, behind C++'s thread_local.
int __cxa_thread_atexit_impl(void (*run)(void *), void *argument, void *owner);

static void finish_tasks(void *unused) {
  (void)unused;
  // With one thread nothing is deferred, and libomp may not even have started. An `exit` in a
  // parallel region is an emergency, and does not wait.
  if (__kmpc_global_num_threads(&nowhere) > 1 && !omp_get_level())
    __kmpc_omp_taskwait(&nowhere, __kmpc_global_thread_num(&nowhere));
}

// libomp runs what `nowait` has left pending only in its own destructor, when the images and the
// drivers have gone. A destructor of the main thread runs before any exit handler.
static void finish_tasks_at_exit(void) {
  static atomic_flag is_arranged = ATOMIC_FLAG_INIT;
  if (gettid() == getpid() && !atomic_flag_test_and_set(&is_arranged))
    __cxa_thread_atexit_impl(finish_tasks, NULL, &is_arranged);
}

static void require(unsigned flags) {
  static const struct {
    unsigned flag;
    const char *clause;
  } all_or_none[] = {{REQUIRES_REVERSE_OFFLOAD, "reverse_offload"},
                     {REQUIRES_UNIFIED_ADDRESS, "unified_address"},
                     {REQUIRES_UNIFIED_SHARED_MEMORY, "unified_shared_memory"}};
  unsigned earlier = 0;
  if (!flags || atomic_compare_exchange_strong(&requirements, &earlier, flags))
    return;
  for (size_t i = 0; i < COUNT_OF(all_or_none); i++) {
    if ((earlier ^ flags) & all_or_none[i].flag)
      FATAL(NULL, "'requires %s' must be in every compilation unit that offloads, or in none",
            all_or_none[i].clause);
  }
}

EXPORT void __tgt_register_requires(int64_t flags) {
  require((unsigned)flags);
  libraries_version++;
}

EXPORT void __tgt_register_lib(const struct descriptor *descriptor) {
  static uint64_t last_serial; // guarded by libraries_lock
  unsigned gpus;
  const char *problem = descriptor_examine(descriptor, &gpus);
  libraries_gpus |= gpus;
  struct library *library = allocated(malloc(sizeof *library));
  library->descriptor = descriptor;
  library->dynamic = dynamic_section_of(descriptor);
  host_teams_mend(library->dynamic);
  FOR_ENTRIES (entry, library) {
    if (entry->kind == ENTRY_KIND_OPENMP && entry->flags & ENTRY_REQUIRES)
      require((unsigned)entry->data);
  }
  pthread_mutex_lock(&libraries_lock);
  library->serial = ++last_serial;
  list_append(&libraries, &library->link);
  libraries_version++;
  pthread_mutex_unlock(&libraries_lock);
  finish_tasks_at_exit();

  // Only now may libomp start, since a tool then asks how many devices there are.
  if (problem && __kmpc_get_target_offload() != OFFLOAD_DISABLED)
    warn(NULL, "ignoring a device image: %s", problem);
  // Exit handlers run in reverse. A driver that starts now therefore stops after the library's
  // destructors, which may still offload.
  if (gpus)
    devices_open(gpus);
  if (gpus & NVIDIA_GPUS)
    devices_wake_only_gpu(library);
}

EXPORT void __tgt_unregister_lib(const struct descriptor *descriptor) {
  uint64_t serial = 0;
  pthread_mutex_lock(&libraries_lock);
  FOR_LIST (node, &libraries) {
    struct library *library = CONTAINER_OF(node, struct library, link);
    if (library->descriptor == descriptor) {
      serial = library->serial;
      list_remove(node);
      free(library);
      libraries_unloaded++;
      break;
    }
  }
  pthread_mutex_unlock(&libraries_lock);
  if (serial)
    devices_visit(modules_unload, &serial);
}
