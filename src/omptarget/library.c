#include "omptarget/library.h"

#include "formats/bitcode.h"
#include "formats/elf_image.h"

#include <string.h>

pthread_mutex_t libraries_lock = PTHREAD_MUTEX_INITIALIZER;
struct list libraries = LIST_INITIALIZER(libraries);
atomic_uint libraries_version = 1, libraries_unloaded, requirements, libraries_gpus;

// Passes over an image that cannot be read, since the program may have no need of it. Returns what
// is wrong with the last such one, or NULL.
static const char *visit_images(const struct descriptor *descriptor,
                                void (*visit)(const struct image *, void *), void *argument) {
  const char *problem = NULL;
  for (int32_t i = 0; i < descriptor->image_count; i++) {
    const struct device_image *image = &descriptor->images[i];
    size_t size = (size_t)(image->end - image->begin);
    const char *damage = container_visit(image->begin, size, visit, argument);
    problem = damage ? damage : problem;
  }
  return problem;
}

static unsigned machine_of(const struct image *image) {
  static const unsigned machines[IR_FOR_OTHER + 1] = {
      [IR_FOR_HOST] = EM_X86_64, [IR_FOR_NVIDIA] = EM_CUDA, [IR_FOR_AMD] = EM_AMDGPU};
  char triple[IMAGE_LABEL_SIZE];
  if (is_bitcode(image->bytes, image->size) &&
      bitcode_read_triple(image->bytes, image->size, triple, sizeof triple))
    return machines[ir_target_of(triple)];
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

// A cubin does not name its compiler, but the size of a kernel's environment tells.
static bool look_for_environment(const struct elf_symbol *symbol, void *out_compiler) {
  if (!strstr(symbol->name, "_kernel_environment"))
    return true;
  *(unsigned *)out_compiler =
      symbol->entry.st_size == KERNEL_ENVIRONMENT_SIZE_OF_CLANG_23 ? CLANG_23 : CLANG_22;
  return false;
}

static void spot_compilers(const struct image *image, void *out_compilers) {
  static const char mark[] = "clang version 2";
  unsigned found = 0;
  const char *at = image->bytes, *end = at + image->size;
  while ((at = memmem(at, (size_t)(end - at), mark, strlen(mark))) && (at += strlen(mark)) < end)
    found |= *at < '3' ? CLANG_22 : CLANG_23;
  struct elf_image elf;
  if (!found && !elf_image_open(&elf, image->bytes, image->size)) {
    elf_image_visit_symbols(&elf, SHT_SYMTAB, look_for_environment, &found);
    elf_image_close(&elf);
  }
  *(unsigned *)out_compilers |= found;
}

unsigned libraries_compilers(void) {
  static unsigned compilers, version; // guarded by libraries_lock
  pthread_mutex_lock(&libraries_lock);
  if (version != libraries_version) {
    version = libraries_version;
    compilers = 0;
    FOR_LIST (node, &libraries) {
      unsigned own = 0;
      visit_images(CONTAINER_OF(node, struct library, link)->descriptor, spot_compilers, &own);
      compilers |= own ? own : CLANG_22 | CLANG_23;
    }
  }
  unsigned result = compilers;
  pthread_mutex_unlock(&libraries_lock);
  return result;
}

static void note_image(const struct image *image, void *unused) {
  (void)unused;
  unsigned machine = machine_of(image);
  const char *target = machine == EM_X86_64   ? "x86-64"
                       : machine == EM_CUDA   ? "an NVIDIA GPU"
                       : machine == EM_AMDGPU ? "an AMD GPU"
                       : machine              ? "a processor that Offramp has no backend for"
                                              : "no processor in particular";
  struct elf_image elf = {0};
  const char *damage =
      is_elf(image->bytes, image->size) ? elf_image_open(&elf, image->bytes, image->size) : NULL;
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

// Only a driver can tell about an image that is neither ELF nor bitcode, such as PTX.
static void spot_gpus(const struct image *image, void *out_gpus) {
  unsigned machine = machine_of(image);
  *(unsigned *)out_gpus |= machine == EM_CUDA     ? NVIDIA_GPUS
                           : machine == EM_AMDGPU ? AMD_GPUS
                           : machine              ? 0
                                                  : ALL_GPUS;
}

const char *descriptor_examine(const struct descriptor *descriptor, unsigned *out_gpus) {
  *out_gpus = 0;
  return visit_images(descriptor, spot_gpus, out_gpus);
}
