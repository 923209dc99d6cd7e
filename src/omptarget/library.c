#include "omptarget/library.h"

#include "formats/elf_image.h"
#include "omptarget/module.h"

#include <string.h>

pthread_mutex_t libraries_lock = PTHREAD_MUTEX_INITIALIZER;
struct list libraries = LIST_INITIALIZER(libraries);
atomic_uint libraries_version = 1, libraries_unloaded, requirements;

//===-- Images ------------------------------------------------------------------------------===//

// Passes over an image that cannot be read, since the program may have no need of it. Returns what
// is wrong with the last such one, or NULL.
static const char *visit_images(const struct descriptor *descriptor,
                                void (*visit)(const struct image *, void *), void *argument) {
  const char *problem = NULL;
  for (int32_t i = 0; i < descriptor->image_count; i++) {
    const struct device_image *image = &descriptor->images[i];
    size_t size = (size_t)(image->end - image->begin);
    const char *damage = size >= 4 && !memcmp(image->begin, "BC\xc0\xde", 4)
                             ? "it is LLVM bitcode; compile the program without -fopenmp-target-jit"
                             : container_visit(image->begin, size, visit, argument);
    problem = damage ? damage : problem;
  }
  return problem;
}

static unsigned machine_of(const struct image *image) {
  Elf64_Ehdr header = {0};
  if (is_elf(image->bytes, image->size) && image->size >= sizeof header)
    memcpy(&header, image->bytes, sizeof header);
  return header.e_machine;
}

struct choice {
  const struct device *device;
  struct image *image;
  bool is_made;
};

static void choose(const struct image *image, void *argument) {
  struct choice *choice = argument;
  if (choice->is_made)
    return;
  must(olIsValidBinary(choice->device->handle, image->bytes, image->size, &choice->is_made), NULL,
       "examine a device image");
  *choice->image = *image;
}

bool library_image(const struct library *library, const struct device *device,
                   struct image *out_image) {
  struct choice choice = {device, out_image, false};
  visit_images(library->descriptor, choose, &choice);
  return choice.is_made;
}

bool libraries_have_image(const struct device *device) {
  bool found = false;
  struct image image;
  pthread_mutex_lock(&libraries_lock);
  FOR_LIST (node, &libraries)
    found = found || library_image(CONTAINER_OF(node, struct library, link), device, &image);
  pthread_mutex_unlock(&libraries_lock);
  return found;
}

static void note_image(const struct image *image, void *unused) {
  (void)unused;
  unsigned machine = machine_of(image);
  const char *target = machine == EM_X86_64   ? "x86-64"
                       : machine == EM_CUDA   ? "an NVIDIA GPU"
                       : machine == EM_AMDGPU ? "an AMD GPU"
                       : machine ? "a processor that Offramp has no backend for"
                                 : "a just-in-time compiler, which Offramp does not have";
  struct elf_image elf;
  const char *damage = machine ? elf_image_open(&elf, image->bytes, image->size) : NULL;
  if (machine)
    elf_image_close(&elf);
  note("The program has an image for %s%s%s.", target, damage ? ", which is damaged: " : "",
       damage ? damage : "");
}

void libraries_note_images(void) {
  pthread_mutex_lock(&libraries_lock);
  if (list_empty(&libraries))
    note("The program has no device image; compile it with --offload-arch or -fopenmp-targets.");
  FOR_LIST (node, &libraries)
    visit_images(CONTAINER_OF(node, struct library, link)->descriptor, note_image, NULL);
  pthread_mutex_unlock(&libraries_lock);
}

//===-- Registration ------------------------------------------------------------------------===//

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

static void spot_gpu_image(const struct image *image, void *out_found) {
  *(bool *)out_found |= machine_of(image) != EM_X86_64;
}

EXPORT void __tgt_register_lib(const struct descriptor *descriptor) {
  static uint64_t last_serial; // guarded by libraries_lock
  // Exit handlers run in reverse. A driver that starts now therefore stops after the library's
  // destructors, which may still offload.
  bool is_for_gpu = false;
  const char *problem = visit_images(descriptor, spot_gpu_image, &is_for_gpu);
  if (problem && __kmpc_get_target_offload() != OFFLOAD_DISABLED)
    warn(NULL, "ignoring a device image: %s", problem);
  if (is_for_gpu)
    devices_open();

  struct library *library = allocated(malloc(sizeof *library));
  library->descriptor = descriptor;
  FOR_ENTRIES (entry, library) {
    if (entry->kind == ENTRY_KIND_OPENMP && entry->flags & ENTRY_REQUIRES)
      require((unsigned)entry->data);
  }
  pthread_mutex_lock(&libraries_lock);
  library->serial = ++last_serial;
  list_append(&libraries, &library->link);
  libraries_version++;
  pthread_mutex_unlock(&libraries_lock);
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
