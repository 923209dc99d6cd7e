#include "omptarget/module.h"

#include "base/arithmetic.h"
#include "base/wait.h"
#include "formats/bitcode.h"
#include "formats/elf_image.h"
#include "formats/gpu_heap.h"
#include "formats/host_image.h"
#include "omptarget/cpu_image.h"
#include "omptarget/indirect.h"
#include "omptarget/leaf_kernel.h"
#include "omptarget/read_only.h"
#include "omptarget/settings.h"
#include "omptarget/table.h"
#include "omptarget/tool.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

// How long a thread waits for another to load the CPU's images. A small one takes 40 us.
enum { OPENMP_LOAD_PATIENCE_SECONDS = 1 };

// A declare-target variable, or an indirect function or vtable.
struct variable {
  char *name;
  struct range host;
  uint32_t flags;
  bool is_link;   // it is the pointer through which code reaches a variable
  void *referent; // for the device's copy, if it is a pointer to a variable that stays on the host
  char *address;  // on the device
  struct mapping *mapping; // NULL if another module has the variable too
};

struct module {
  struct list link;
  uint64_t library;   // its serial number
  struct image image; // in the library, so valid only while that is known to be there
  char *compiled;     // what `image` is instead, if the library has bitcode
  ol_program_handle_t program;
  bool has_own_runtime;
  const void *dynamic; // its library's
  uintptr_t base;      // where the CPU has it, or 0
  VECTOR(struct indirect_call, 1) calls;
  void *indirect_calls; // a GPU's copy of those
  VECTOR(struct variable, 4) variables;
  struct list kernels; // guarded by the device's lock
  atomic_uint regions; // that run its kernels now; rises only under a lock that unloading takes
};

// Caller holds libraries_lock.
static struct module *module_of(struct device *device, uint64_t library) {
  FOR_LIST (node, &device->modules) {
    struct module *module = CONTAINER_OF(node, struct module, link);
    if (module->library == library)
      return module;
  }
  return NULL;
}

static void destroy(struct module *module) {
  // At exit the driver may be gone already, and there is nothing to do about an error.
  olDestroyProgram(module->program);
  if (module->indirect_calls)
    olMemFree(module->indirect_calls);
  VECTOR_FREE(module->calls);
  free(module->compiled);
  FOR_VECTOR (struct variable, variable, module->variables)
    free(variable->name);
  VECTOR_FREE(module->variables);
  FOR_LIST (node, &module->kernels) {
    struct kernel *kernel = CONTAINER_OF(node, struct kernel, link);
    reduction_free(kernel->reduction);
    free(kernel);
  }
  free(module);
}

//===-- Loading -----------------------------------------------------------------------------===//

static void copy_variable(struct module *module, const struct offload_entry *entry) {
  static const char suffix[] = "_decl_tgt_ref_ptr";
  struct variable *variable = VECTOR_ADD(module->variables);
  uintptr_t address = (uintptr_t)entry->address;
  *variable = (struct variable){
      .name = allocated(strdup(entry->name)),
      .host = {address, address + (entry->flags & ENTRY_INDIRECT ? 1 : entry->size)},
      .flags = entry->flags,
      .is_link = entry->size == sizeof(void *) && strstr(entry->name, suffix)};
  if (has_unified_shared_memory() && variable->is_link)
    variable->referent = *(void **)entry->address;
}

// Copies all that loading needs of the next library, since another thread may close it meanwhile.
static struct module *next_module(struct device *device, uint64_t after, char **out_bytes) {
  struct module *module = NULL;
  pthread_mutex_lock(&libraries_lock);
  FOR_LIST (node, &libraries) {
    const struct library *library = CONTAINER_OF(node, struct library, link);
    struct image image;
    if (library->serial <= after || module_of(device, library->serial) ||
        !library_image(library, device, &image))
      continue;
    module = allocated(calloc(1, sizeof *module));
    module->library = library->serial;
    module->image = image;
    module->dynamic = library->dynamic;
    list_init(&module->kernels);
    VECTOR_INIT(module->calls);
    VECTOR_INIT(module->variables);
    FOR_ENTRIES (entry, library) {
      if (entry->kind == ENTRY_KIND_OPENMP && entry->address && entry->size)
        copy_variable(module, entry);
    }
    *out_bytes = memcpy(allocated(malloc(image.size)), image.bytes, image.size);
    break;
  }
  pthread_mutex_unlock(&libraries_lock);
  return module;
}

// Returns NULL if there is none.
static char *find_global(const struct module *module, const char *name, size_t *out_size) {
  ol_symbol_handle_t symbol;
  ol_result_t result = olGetSymbol(module->program, name, OL_SYMBOL_KIND_GLOBAL_VARIABLE, &symbol);
  if (result && result->Code == OL_ERRC_NOT_FOUND)
    return NULL;
  char *address = NULL;
  if (!result)
    result = olGetSymbolInfo(symbol, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, sizeof address,
                             (void *)&address);
  if (!result)
    result = olGetSymbolInfo(symbol, OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE, sizeof(size_t), out_size);
  must(result, NULL, "find a variable on the device");
  return address;
}

static void upload(const struct device *device, void *to, const void *from, size_t size) {
  must_on(device, olMemcpy(NULL, to, device->handle, from, host_handle, size), NULL,
          "set up an image");
}

static bool is_indirect(const struct variable *variable) {
  return variable->flags & (ENTRY_INDIRECT | ENTRY_INDIRECT_VTABLE);
}

static void resolve(const struct device *device, const struct module *module,
                    struct variable *variable) {
  size_t size, host_size = range_size(variable->host);
  char *address = find_global(module, variable->name, &size);
  if (!address)
    FATAL(NULL, "the image for device %d has no declare-target variable '%s'", device->number,
          variable->name);
  variable->address = address;
  if (is_indirect(variable))
    must_on(device,
            olMemcpy(NULL, (void *)&variable->address, host_handle, address, device->handle,
                     sizeof address),
            NULL, "find an indirect function");
  else if (size < host_size)
    FATAL(NULL, "the declare-target variable '%s' has %zu bytes on the host but %zu on device %d",
          variable->name, host_size, size, device->number);
  else if (variable->referent)
    upload(device, address, (const void *)&variable->referent, sizeof address);
}

static void list_indirect_calls(struct module *module) {
  FOR_VECTOR (struct variable, variable, module->variables) {
    size_t size = is_indirect(variable) ? range_size(variable->host) : 0;
    for (size_t slot = 0; slot < size; slot += sizeof(void *))
      *VECTOR_ADD(module->calls) =
          (struct indirect_call){variable->host.begin + slot, (uintptr_t)variable->address + slot};
  }
  indirect_sort(module->calls.data, module->calls.count);
}

// The table in which the device runtime looks up host function pointers. Returns its length.
static size_t upload_indirect_calls(const struct device *device, struct module *module) {
  size_t size = module->calls.count * sizeof *module->calls.data;
  if (size) {
    must_on(device, olMemAlloc(device->handle, OL_ALLOC_TYPE_DEVICE, size, &module->indirect_calls),
            NULL, "allocate the table of indirect functions");
    upload(device, module->indirect_calls, module->calls.data, size);
  }
  return module->calls.count;
}

// Of the counter behind omp_get_wtime, in Hz. NVIDIA's counts nanoseconds, and AMD's ticks.
static uint64_t clock_frequency(const struct device *device) {
  size_t tick_ns = 1;
  if (device->backend == OL_PLATFORM_BACKEND_AMDGPU)
    device_query(device->handle, OL_DEVICE_INFO_PROFILING_TIMER_RESOLUTION, sizeof tick_ns,
                 &tick_ns);
  return NS_PER_SECOND / tick_ns;
}

static void write_environment(const struct device *device, struct module *module) {
  // As on NVIDIA's and AMD's data-centre GPUs. The device runtime only sizes tables by it.
  enum { THREADS_PER_COMPUTE_UNIT = 2048 };
  size_t size;
  char *address = find_global(module, OWN_DEVICE_ENVIRONMENT, &size);
  module->has_own_runtime = address;
  if (!address)
    address = find_global(module, LLVM_DEVICE_ENVIRONMENT, &size);
  if (!address)
    return;
  size_t call_count = upload_indirect_calls(device, module);
  struct device_environment environment = {
      .debug_kind = (uint32_t)settings.debug_kind,
      .device_count = (uint32_t)device_count(),
      .device_number = (uint32_t)device->number,
      .dynamic_memory = (uint32_t)settings.dynamic_memory,
      .clock_frequency = clock_frequency(device),
      .indirect_calls = module->indirect_calls,
      .indirect_call_count = call_count,
      .default_teams = (uint32_t)settings.default_teams,
      .default_threads = (uint32_t)settings.default_threads,
      .hardware_parallelism = device->compute_units * (THREADS_PER_COMPUTE_UNIT / device->lanes)};
  upload(device, address, &environment, smaller(size, sizeof environment));
}

static void set_limit(const struct device *device, ol_device_limit_t limit, size_t value,
                      const char *variable) {
  ol_result_t error = value ? olSetDeviceLimit(device->handle, limit, value) : OL_SUCCESS;
  if (error)
    warn(NULL, "ignoring %s on device %d: %s", variable, device->number, error->Details);
}

static void set_up_gpu(struct device *device) {
  device_query(device->handle, OL_DEVICE_INFO_NUM_LANES, sizeof(uint32_t), &device->lanes);
  device_query(device->handle, OL_DEVICE_INFO_NUM_COMPUTE_UNITS, sizeof(uint32_t),
               &device->compute_units);
  set_limit(device, OL_DEVICE_LIMIT_STACK_SIZE, settings.stack_size, "LIBOMPTARGET_STACK_SIZE");
  set_limit(device, OL_DEVICE_LIMIT_HEAP_SIZE, settings.heap_size, "LIBOMPTARGET_HEAP_SIZE");
}

// Several libraries can define a variable, as C++ does an inline one, and the host then uses one
// definition. But each image's code is bound to its own. Caller holds the device's lock.
static void reconcile(struct device *device, const struct variable *variable) {
  const struct mapping *first = table_find(device, variable->host);
  if (first->kind != MAPPING_GLOBAL || first->address == variable->address ||
      is_indirect(variable) || variable->referent)
    return;
  if (variable->is_link) {
    *VECTOR_ADD(device->mirrors) = (struct mirror){variable->host.begin, variable->address};
    const struct range *attached = range_map_any(&first->attachments);
    if (attached)
      upload(device, variable->address,
             (const void *)&CONTAINER_OF(attached, struct attachment, host)->value, sizeof(void *));
  } else if (!is_read_only(device, variable->host.begin)) {
    fatal_begin(NULL, "device %d cannot have one copy of the declare-target variable '%s'",
                device->number, variable->name);
    note("More than one executable or library defines it, and each has a device image of its own.");
    note("Define it in just one, make it const, or declare it with 'link'.");
    fatal_end();
  }
}

static void forget_mirror(struct device *device, const struct variable *variable) {
  for (size_t i = device->mirrors.count; i--;) {
    if (device->mirrors.data[i].address == variable->address)
      device->mirrors.data[i] = device->mirrors.data[--device->mirrors.count];
  }
}

// Makes the module's variables present. Returns false if its library has gone, or has a module.
static bool install(struct device *device, struct module *module) {
  bool is_wanted = false;
  pthread_mutex_lock(&libraries_lock);
  FOR_LIST (node, &libraries)
    is_wanted |= CONTAINER_OF(node, struct library, link)->serial == module->library;
  is_wanted = is_wanted && !module_of(device, module->library);
  if (is_wanted) {
    list_append(&device->modules, &module->link);
    pthread_mutex_lock(&device->lock);
    FOR_VECTOR (struct variable, variable, module->variables) {
      variable->mapping = table_add_permanent(device, MAPPING_GLOBAL, variable->host,
                                              variable->address, variable->name);
      if (!variable->mapping)
        reconcile(device, variable);
    }
    if (device_is_cpu(device))
      indirect_add(device, module, module->calls.data, module->calls.count);
    pthread_mutex_unlock(&device->lock);
  }
  pthread_mutex_unlock(&libraries_lock);
  return is_wanted;
}

// An image for the CPU needs the dynamic loader's lock. A library's constructor holds that and may
// offload, so it cannot wait for ever for a thread that is loading. Returns false if it gave up; it
// then loads a copy too, and the first to be installed counts.
static bool lock_for_loading(struct device *device) {
  if (!device_is_cpu(device))
    return !pthread_mutex_lock(&device->load_lock);
  // This takes the loader's lock, and so first waits out a constructor that is already running.
  dladdr(&libraries, &(Dl_info){0});
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += OPENMP_LOAD_PATIENCE_SECONDS;
  return !pthread_mutex_timedlock(&device->load_lock, &deadline);
}

// A library's constructor runs before those of its users, so its image is loaded by now.
static bool find_image(const void *dynamic, struct loaded_image *out_image, void *device) {
  bool is_found = false;
  pthread_mutex_lock(&libraries_lock);
  FOR_LIST (node, &((struct device *)device)->modules) {
    const struct module *module = CONTAINER_OF(node, struct module, link);
    if (module->dynamic == dynamic && module->base) {
      *out_image = (struct loaded_image){module->image, module->base};
      is_found = true;
    }
  }
  pthread_mutex_unlock(&libraries_lock);
  return is_found;
}

// With its NUL, as a table of symbols has it.
static bool mentions(const char *bytes, size_t size, const char *name) {
  return memmem(bytes, size, name, strlen(name) + 1);
}

// Sees to what a GPU's image needs from the host, before it is loaded.
static void provide_services(const struct device *device, const char *bytes, size_t size) {
  // Our runtime puts tasks and shared variables on the heap, for every thread that is running.
  enum { HEAP_PER_COMPUTE_UNIT = 1 << 20 };
  bool allocates = mentions(bytes, size, "malloc") || mentions(bytes, size, GPU_HEAP_VARIABLE);
  // It fails if an earlier image has fixed the size.
  if (allocates && !settings.heap_size && mentions(bytes, size, OWN_DEVICE_ENVIRONMENT))
    olSetDeviceLimit(device->handle, OL_DEVICE_LIMIT_HEAP_SIZE,
                     (size_t)device->compute_units * HEAP_PER_COMPUTE_UNIT);
  // Not an error, since the calls may never be reached.
  if (mentions(bytes, size, "__llvm_rpc_client"))
    warn(NULL,
         "the image for device %d uses LLVM's RPC server, which Offramp lacks, so a region that "
         "prints, allocates or asserts will fault or hang; build it with Offramp's openmp.cfg",
         device->number);
}

// `bytes` is the loader's own copy of the image.
static void create_program(struct device *device, struct module *module, char *bytes) {
  size_t size = module->image.size;
  uint64_t mark = 0;
  if (device_is_cpu(device)) {
    mark = cpu_image_mark(bytes, size);
    cpu_image_bind_routines(bytes, size, device);
    if (module->library > 1) // the first has none to bind to
      cpu_image_bind_libraries(bytes, size, find_image, device);
  } else {
    provide_services(device, bytes, size);
  }
  ol_result_t error = olCreateProgram(device->handle, bytes, size, &module->program);
  if (error)
    FATAL(NULL, "cannot load the program on device %d (%s): %s", device->number, device->name,
          error->Details);
  module->base = mark ? cpu_image_base(mark) : 0;
}

void modules_load(struct device *device) {
  tool_meet(device);
  bool is_locked = lock_for_loading(device);
  unsigned version = libraries_version;
  if (!device_is_cpu(device) && !device->lanes)
    set_up_gpu(device);
  char *bytes;
  uint64_t last = 0;
  for (struct module *module; (module = next_module(device, last, &bytes));) {
    last = module->library;
    if (is_bitcode(bytes, module->image.size)) {
      module->image.bytes = module->compiled =
          bitcode_image_compile(device, bytes, &module->image.size);
      bytes = memcpy(allocated(realloc(bytes, module->image.size)), module->compiled,
                     module->image.size);
    }
    create_program(device, module, bytes);
    if (has_tool)
      tool_image_loaded(device, module->image.bytes, module->image.size, (void *)module->base,
                        module->library);
    free(bytes);
    FOR_VECTOR (struct variable, variable, module->variables)
      resolve(device, module, variable);
    list_indirect_calls(module);
    if (!device_is_cpu(device))
      write_environment(device, module);
    if (!install(device, module))
      destroy(module);
  }
  device->loaded_version = version;
  if (is_locked)
    pthread_mutex_unlock(&device->load_lock);
}

void modules_unload(struct device *device, void *serial) {
  struct list gone = LIST_INITIALIZER(gone);
  pthread_mutex_lock(&libraries_lock);
  pthread_mutex_lock(&device->lock);
  FOR_LIST (node, &device->modules) {
    struct module *module = CONTAINER_OF(node, struct module, link);
    if (serial && module->library != *(const uint64_t *)serial)
      continue;
    FOR_VECTOR (struct variable, variable, module->variables) {
      if (variable->mapping)
        table_discard(device, variable->mapping);
      else
        forget_mirror(device, variable);
    }
    indirect_remove(device, module);
    FOR_LIST (kernel, &module->kernels)
      range_map_remove(&device->kernels, &CONTAINER_OF(kernel, struct kernel, link)->key);
    list_remove(node);
    // A region still runs only if another thread is exiting the program, and then nothing leaks.
    if (!module->regions)
      list_append(&gone, node);
  }
  if (!serial)
    device->loaded_version = 0;
  pthread_mutex_unlock(&device->lock);
  pthread_mutex_unlock(&libraries_lock);
  // The latest first, since its destructors may use an earlier one.
  while (!list_empty(&gone)) {
    struct module *module = CONTAINER_OF(gone.previous, struct module, link);
    list_remove(&module->link);
    destroy(module);
  }
}

//===-- Kernels -----------------------------------------------------------------------------===//

// Returns the first module that has the region, and counts the region as running there.
// `*out_name` is set if any library knows it.
static struct module *find_region(struct device *device, const void *region,
                                  const char **out_name) {
  struct module *module = NULL;
  pthread_mutex_lock(&libraries_lock);
  FOR_LIST (node, &libraries) {
    const struct library *library = CONTAINER_OF(node, struct library, link);
    FOR_ENTRIES (entry, library) {
      if (!module && entry->address == region && entry->kind == ENTRY_KIND_OPENMP) {
        *out_name = entry->name;
        module = module_of(device, library->serial);
      }
    }
  }
  if (module)
    module->regions++;
  pthread_mutex_unlock(&libraries_lock);
  return module;
}

static bool look_for_setter(const struct elf_symbol *import, void *out_is_found) {
  *(bool *)out_is_found =
      !strncmp(import->name, "omp_set_", strlen("omp_set_")) && !strstr(import->name, "lock");
  return !*(bool *)out_is_found;
}

// A kernel that has no environment is an ompx_bare one, or on the CPU one from clang.
static void read_kernel(const struct module *module, struct kernel *kernel) {
  struct elf_image elf;
  struct elf_symbol symbol;
  char *name;
  if (asprintf(&name, "%s_kernel_environment", kernel->name) < 0)
    allocated(NULL);
  const char *problem = elf_image_open(&elf, module->image.bytes, module->image.size);
  if (problem)
    FATAL(NULL, "cannot read the image of kernel %s: %s", kernel->name, problem);
  if (elf_image_find_symbol(&elf, SHT_SYMTAB, name, &symbol) ||
      elf_image_find_symbol(&elf, SHT_DYNSYM, name, &symbol)) {
    const void *bytes = elf_image_symbol_bytes(&elf, &symbol);
    if (bytes && symbol.entry.st_size >= sizeof kernel->environment)
      memcpy(&kernel->environment, bytes, sizeof kernel->environment);
    if (symbol.entry.st_size == KERNEL_ENVIRONMENT_SIZE_OF_CLANG_23)
      kernel->environment.reduction_length = 0;
  }
  if (kernel->is_one_call) {
    kernel->is_leaf = is_leaf_kernel(&elf, kernel->name);
    elf_image_visit_imports(&elf, look_for_setter, &kernel->may_set_controls);
  }
  elf_image_close(&elf);
  free(name);
}

static bool is_from_offramp_cc(const struct image *image) {
  struct elf_image elf;
  struct host_image host_image;
  bool is_from = !elf_image_open(&elf, image->bytes, image->size) &&
                 !host_image_read(&elf, &host_image) && host_image.header.version;
  elf_image_close(&elf);
  return is_from;
}

static struct kernel *add_kernel(struct device *device, const struct location *location,
                                 const void *region, bool is_deferred) {
  const char *name = NULL;
  struct module *module = find_region(device, region, &name);
  if (!name && is_deferred && libraries_unloaded)
    return NULL;
  if (!module) {
    fatal_begin(location, "this target region has no code for device %d (%s)", device->number,
                device->name);
    note(name ? "Its executable or library was not compiled for that device."
              : "Its executable or library has registered no device image.");
    libraries_note_images();
    fatal_end();
  }
  struct kernel *kernel = allocated(malloc(sizeof *kernel));
  *kernel = (struct kernel){
      .key = {(uintptr_t)region, (uintptr_t)region + 1}, .module = module, .name = name};
  must_on(device, olGetSymbol(module->program, name, OL_SYMBOL_KIND_KERNEL, &kernel->symbol),
          location, "find this region's kernel");
  kernel->is_one_call = device_is_cpu(device) && !is_from_offramp_cc(&module->image);
  read_kernel(module, kernel);
  if (!device_is_cpu(device)) {
    kernel->has_own_runtime = module->has_own_runtime;
    if (kernel->environment.reduction_size && !kernel->environment.reduction_length &&
        !kernel->has_own_runtime)
      FATAL(location, "a reduction across teams from clang 23 needs Offramp's device runtime, and "
                      "this region was linked with another");
    must(olGetSymbolInfo(kernel->symbol, OL_SYMBOL_INFO_KERNEL_MAX_WORK_GROUP_SIZE,
                         sizeof kernel->max_threads, &kernel->max_threads),
         location, "describe this region's kernel");
    must(olGetSymbolInfo(kernel->symbol, OL_SYMBOL_INFO_KERNEL_LOCAL_MEM_SIZE,
                         sizeof kernel->local_memory, &kernel->local_memory),
         location, "describe this region's kernel");
  }

  pthread_mutex_lock(&device->lock);
  struct range *key = allocated(range_map_insert(&device->kernels, &kernel->key));
  if (key == &kernel->key)
    list_append(&module->kernels, &kernel->link);
  else
    free(kernel); // another thread was quicker
  pthread_mutex_unlock(&device->lock);
  return CONTAINER_OF(key, struct kernel, key);
}

struct kernel *kernel_of_region(struct device *device, const struct location *location,
                                const void *region, bool is_deferred) {
  pthread_mutex_lock(&device->lock);
  struct range *key = range_map_at(&device->kernels, region);
  struct kernel *kernel = key ? CONTAINER_OF(key, struct kernel, key) : NULL;
  if (kernel)
    kernel->module->regions++;
  pthread_mutex_unlock(&device->lock);
  return kernel ? kernel : add_kernel(device, location, region, is_deferred);
}

void kernel_release(const struct kernel *kernel) { kernel->module->regions--; }
