#include "omptarget/device.h"

#include "base/thread.h"
#include "formats/openmp_initial_device.h"
#include "formats/selector.h"
#include "omptarget/library.h"
#include "omptarget/settings.h"
#include "omptarget/tool.h"

#include <omp.h>
#include <string.h>

ol_device_handle_t host_handle;

static _Atomic enum offload_policy policy; // set by `devices_open`

// These only grow, under numbering_lock. An element of `numbered` is written before the count that
// covers it, and is read with no lock.
static pthread_mutex_t numbering_lock = PTHREAD_MUTEX_INITIALIZER;
static VECTOR(struct device *, 8) candidates; // GPUs first
static struct device **_Atomic numbered;
static atomic_int numbered_count;
static atomic_uint numbered_version;
static atomic_bool wants_all_devices;
static const char lacks_image[] = "the program has no image for it";

//===-- Discovery ---------------------------------------------------------------------------===//

void device_query(ol_device_handle_t handle, ol_device_info_t name, size_t size, void *out_value) {
  must(olGetDeviceInfo(handle, name, size, out_value), NULL, "describe a device");
}

static char *query_text(ol_device_handle_t handle, ol_device_info_t name) {
  size_t size;
  must(olGetDeviceInfoSize(handle, name, &size), NULL, "describe a device");
  char *text = allocated(malloc(size));
  device_query(handle, name, size, text);
  return text;
}

static struct device *describe(ol_device_handle_t handle) {
  struct device *device = allocated(calloc(1, sizeof *device));
  device->handle = handle;
  device->number = -1;
  device->left_out = lacks_image;
  ol_platform_handle_t platform;
  device_query(handle, OL_DEVICE_INFO_PLATFORM, sizeof(void *), (void *)&platform);
  must(olGetPlatformInfo(platform, OL_PLATFORM_INFO_BACKEND, sizeof device->backend,
                         &device->backend),
       NULL, "describe a platform");
  device->name = query_text(handle, OL_DEVICE_INFO_NAME);
  device->uid = query_text(handle, OL_DEVICE_INFO_UID);
  ol_device_usm_access_capability_flags_t access;
  device_query(handle, OL_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT, sizeof access, &access);
  device->reaches_host_memory = access;
  pthread_mutex_init(&device->load_lock, NULL);
  short_mutex_init(&device->lock);
  pthread_cond_init(&device->settled, NULL);
  list_init(&device->modules);
  pthread_rwlock_init(&device->indirect_lock, NULL);
  VECTOR_INIT(device->idle_queues);
  VECTOR_INIT(device->mirrors);
  VECTOR_INIT(device->read_only);
  return device;
}

static bool is_candidate(ol_device_handle_t handle) {
  FOR_VECTOR (struct device *, device, candidates) {
    if ((*device)->handle == handle)
      return true;
  }
  return false;
}

// Makes room for a number for each candidate.
static void grow_table(void) {
  // A reader may still be using an earlier table, so all are kept. Each backend adds at most one.
  static struct device **tables[OL_PLATFORM_BACKEND_LAST];
  static size_t table_count;
  struct device **table = tables[table_count++] =
      (struct device **)allocated(calloc(candidates.count, sizeof(void *)));
  for (int i = 0; i < numbered_count; i++)
    table[i] = numbered[i];
  numbered = table;
}

// Puts the new ones before the other candidates. Their drivers open with no lock of ours held.
static void add_selected_devices(ol_device_type_t type) {
  size_t count = 0;
  must(olGetSelectedDevices(NULL, type, 0, NULL, &count), NULL, "select the devices");
  if (!count)
    return;
  ol_device_handle_t *handles = (ol_device_handle_t *)allocated(calloc(count, sizeof(void *)));
  must(olGetSelectedDevices(NULL, type, count, handles, NULL), NULL, "select the devices");
  pthread_mutex_lock(&numbering_lock);
  size_t known = candidates.count;
  while (count--) {
    if (is_candidate(handles[count]))
      continue;
    (void)VECTOR_ADD(candidates);
    memmove((void *)(candidates.data + 1), (void *)candidates.data,
            (candidates.count - 1) * sizeof(void *));
    *candidates.data = describe(handles[count]);
  }
  if (candidates.count > known)
    grow_table();
  pthread_mutex_unlock(&numbering_lock);
  free((void *)handles);
}

// The runtime passes over the backends that nobody has started it for.
static void start_runtime(unsigned backend_set) {
  ol_platform_backend_t backends[OL_PLATFORM_BACKEND_LAST];
  ol_init_args_t arguments = {sizeof arguments, 0, backends};
  for (ol_platform_backend_t backend = 0; backend < OL_PLATFORM_BACKEND_LAST; backend++) {
    if (backend_set >> backend & 1)
      backends[arguments.NumPlatforms++] = backend;
  }
  must(olInitWithArgs(&arguments), NULL, "start the runtime");
}

static void discover(void) {
  settings_read();
  VECTOR_INIT(candidates);
  if (policy == OFFLOAD_DISABLED)
    return;
  start_runtime(1 << OL_PLATFORM_BACKEND_HOST);
  must(olGetDevices(NULL, OL_DEVICE_TYPE_HOST, 1, &host_handle, NULL), NULL, "find the host");
  add_selected_devices(OL_DEVICE_TYPE_CPU);
}

void devices_open(unsigned gpus) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static atomic_uint opened;
  // Outside the once: this may start libomp, which starts a tool and asks us for the devices.
  policy = (enum offload_policy)__kmpc_get_target_offload();
  pthread_once(&once, discover);
  if (policy == OFFLOAD_DISABLED || !(gpus & ~opened))
    return;
  start_runtime(gpus);
  add_selected_devices(OL_DEVICE_TYPE_GPU);
  opened |= gpus;
}

// A context takes 0.15 s to make, which would otherwise fall into the program's first construct,
// and so into its own timings. Of several GPUs, a process often uses just one, and each context
// would take some hundred MiB.
void devices_wake_only_gpu(const struct library *library) {
  if (policy == OFFLOAD_DISABLED)
    return;
  const struct device *only = NULL;
  size_t count = 0;
  pthread_mutex_lock(&numbering_lock);
  FOR_VECTOR (struct device *, device, candidates) {
    if ((*device)->backend == OL_PLATFORM_BACKEND_CUDA && !count++)
      only = *device;
  }
  pthread_mutex_unlock(&numbering_lock);
  // A failure is reported at the first use.
  ol_queue_handle_t queue;
  if (count == 1 && library_image(library, only, &(struct image){0}) &&
      !olCreateQueue(only->handle, &queue))
    olDestroyQueue(queue);
}

void devices_visit(void (*visit)(struct device *, void *), void *argument) {
  for (int number = 0; number < numbered_count; number++)
    visit(numbered[number], argument);
}

//===-- Numbering ---------------------------------------------------------------------------===//

static void consider(struct device *device) {
  static const char lacks_memory[] = "the program requires unified_shared_memory, and the device "
                                     "cannot reach ordinary host memory";
  bool is_unfit = has_unified_shared_memory() && !device->reaches_host_memory;
  if (device->number >= 0) {
    if (is_unfit)
      FATAL(NULL, "device %d (%s) is already in use, but now %s", device->number, device->name,
            lacks_memory);
  } else if (!wants_all_devices && !libraries_have_image(device)) {
    device->left_out = lacks_image;
  } else if (is_unfit) {
    if (device->left_out != lacks_memory)
      warn(NULL, "leaving out %s: %s", device->name, lacks_memory);
    device->left_out = lacks_memory;
  } else {
    device->number = numbered_count;
    numbered[device->number] = device;
    tool_initial_device = ++numbered_count;
  }
}

int device_count(void) {
  if (numbered_version != libraries_version) {
    unsigned version = libraries_version;
    devices_open(libraries_gpus);
    pthread_mutex_lock(&numbering_lock);
    FOR_VECTOR (struct device *, device, candidates)
      consider(*device);
    numbered_version = version;
    pthread_mutex_unlock(&numbering_lock);
  }
  return numbered_count;
}

struct device *device_at(int number) { return numbered[number]; }

EXPORT void __tgt_init_all_rtls(void) {
  devices_open(ALL_GPUS);
  wants_all_devices = true;
  libraries_version++;
}

//===-- Choosing one ------------------------------------------------------------------------===//

static _Noreturn void explain_devices(void) {
  devices_open(ALL_GPUS); // to name the GPUs that are left out
  pthread_mutex_lock(&numbering_lock);
  FOR_VECTOR (struct device *, slot, candidates) {
    const struct device *device = *slot;
    if (device->number >= 0)
      note("Device %d is %s.", device->number, device->name);
    else
      note("%s is left out: %s.", device->name, device->left_out);
  }
  const char *selector = getenv(SELECTOR_VARIABLE);
  if (selector)
    note(SELECTOR_VARIABLE " is '%s'.", selector);
  libraries_note_images();
  fatal_end();
}

static struct device *device_for_use(int64_t number) {
  struct device *device = numbered[number];
  if (has_tool)
    tool_meet(device);
  return device;
}

struct device *device_of_construct(const struct location *location, int64_t number) {
  if (number == NAMED_INITIAL_DEVICE)
    return NULL;
  int count = device_count();
  if (!count && number != omp_invalid_device) {
    if (policy != OFFLOAD_MANDATORY || number == 0)
      return NULL;
    fatal_begin(location, "OMP_TARGET_OFFLOAD is mandatory, but there is no device to offload to");
    explain_devices();
  }
  bool is_default = number == DEFAULT_DEVICE;
  if (is_default && (number = omp_get_default_device()) == INITIAL_DEVICE)
    return NULL;
  if (number < 0 || number > count) {
    fatal_begin(location, "there is no device %ld%s", number,
                is_default ? ", which is the default device" : "");
    note("A device number must be from 0 to %d, the last being the initial device.", count);
    explain_devices();
  }
  return number == count ? NULL : device_for_use(number);
}

bool device_of_routine(const char *routine, int number, struct device **out_device) {
  int count = device_count();
  if (number == omp_invalid_device)
    FATAL(NULL, "%s was given omp_invalid_device", routine);
  if (number < INITIAL_DEVICE || number > count) {
    warn(NULL, "%s: there is no device %d; the numbers are 0 to %d", routine, number, count);
    return false;
  }
  *out_device = number == INITIAL_DEVICE || number == count ? NULL : device_for_use(number);
  return true;
}

//===-- Queues ------------------------------------------------------------------------------===//

ol_queue_handle_t device_take_queue(struct device *device) {
  if (device->idle_queues.count)
    return device->idle_queues.data[--device->idle_queues.count];
  ol_queue_handle_t queue;
  // A tool may trace with the device's own times.
  ol_queue_desc_t timed = {sizeof timed, .Flags = OL_QUEUE_FLAG_PROFILING_ENABLE};
  must_on(device,
          has_tool ? olCreateQueueWithDesc(device->handle, &timed, &queue)
                   : olCreateQueue(device->handle, &queue),
          NULL, "create a queue");
  return queue;
}

void device_return_queue(struct device *device, ol_queue_handle_t queue) {
  *VECTOR_ADD(device->idle_queues) = queue;
}
