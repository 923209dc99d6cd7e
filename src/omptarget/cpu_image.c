#include "omptarget/cpu_image.h"

#include "formats/elf_image.h"
#include "omptarget/fortran.h"

#include <dlfcn.h>
#include <ffi.h>
#include <link.h>
#include <string.h>

//===-- Routines ----------------------------------------------------------------------------===//

// The device lives in the function itself, since libomp's threads call it too. It lasts for ever.
struct closure {
  ffi_closure closure;
  ffi_cif signature;
};

static void answer(ffi_cif *signature, void *out_result, void **arguments, void *device) {
  (void)signature, (void)arguments;
  *(ffi_sarg *)out_result = ((const struct device *)device)->number;
}

// Returns the address of the device's omp_get_device_num. Only the first call makes it.
static uintptr_t number_routine(struct device *device) {
  if (device->number_routine)
    return device->number_routine;
  void *code;
  struct closure *closure = allocated(ffi_closure_alloc(sizeof *closure, &code));
  if (ffi_prep_cif(&closure->signature, FFI_DEFAULT_ABI, 0, &ffi_type_sint, NULL) != FFI_OK ||
      ffi_prep_closure_loc(&closure->closure, &closure->signature, answer, device, code) != FFI_OK)
    FATAL(NULL, "libffi cannot make omp_get_device_num for device %d", device->number);
  return device->number_routine = (uintptr_t)code;
}

static int is_initial_device(void) { return 0; }

void cpu_image_bind_routines(char *bytes, size_t size, struct device *device) {
  struct elf_image image;
  if (elf_image_open(&image, bytes, size))
    return; // loading it will say what is wrong
  if (elf_image_define_import(&image, NULL, "omp_get_device_num", 0))
    elf_image_define_import(&image, bytes, "omp_get_device_num", number_routine(device));
  elf_image_define_import(&image, bytes, "omp_is_initial_device", (uintptr_t)is_initial_device);
  fortran_bind_routines(&image, bytes);
  elf_image_close(&image);
}

//===-- Other images ------------------------------------------------------------------------===//

const void *dynamic_section_of(const void *address) {
  struct link_map *map;
  return dladdr1(address, &(Dl_info){0}, (void **)&map, RTLD_DL_LINKMAP) ? map->l_ld : NULL;
}

struct linking {
  struct elf_image image, other;
  char *bytes;
  uintptr_t base;      // of `other`
  void *handle;        // of its host library,
  const void *dynamic; // and that one's dynamic section
};

struct search {
  const char *name;
  struct elf_symbol found;
};

static bool keep_last(const struct elf_symbol *symbol, void *argument) {
  struct search *search = argument;
  if (!strcmp(symbol->name, search->name))
    search->found = *symbol;
  return true;
}

// clang hides a device's functions, so they are only in the full table. Static ones are there too,
// and come first. So a name counts only if the host library exports it.
static bool bind_import(const struct elf_symbol *import, void *argument) {
  const struct linking *linking = argument;
  struct search search = {.name = import->name};
  if (!elf_image_find_symbol(&linking->other, SHT_DYNSYM, import->name, &search.found) &&
      GELF_ST_TYPE(import->entry.st_info) == STT_FUNC &&
      elf_image_find_symbol(&linking->other, SHT_SYMTAB, import->name, &(struct elf_symbol){0}) &&
      dynamic_section_of(dlsym(linking->handle, import->name)) == linking->dynamic)
    elf_image_visit_symbols(&linking->other, SHT_SYMTAB, keep_last, &search);
  unsigned type = GELF_ST_TYPE(search.found.entry.st_info);
  if (search.found.name && (type == STT_FUNC || type == STT_OBJECT))
    elf_image_define_import(&linking->image, linking->bytes, import->name,
                            linking->base + search.found.entry.st_value);
  return true;
}

void cpu_image_bind_libraries(char *bytes, size_t size,
                              bool (*find)(const void *dynamic, struct loaded_image *out_image,
                                           void *argument),
                              void *argument) {
  struct linking linking = {0};
  linking.bytes = bytes;
  if (elf_image_open(&linking.image, bytes, size))
    return;
  const char *name;
  for (size_t i = 0; (name = elf_image_needed(&linking.image, i)); i++) {
    // The handle keeps the library loaded, and so its image.
    if (!(linking.handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)))
      continue;
    struct link_map *map;
    struct loaded_image other;
    if (!dlinfo(linking.handle, RTLD_DI_LINKMAP, (void *)&map) &&
        find(map->l_ld, &other, argument) &&
        !elf_image_open(&linking.other, other.image.bytes, other.image.size)) {
      linking.base = other.base;
      linking.dynamic = map->l_ld;
      elf_image_visit_imports(&linking.image, bind_import, &linking);
      elf_image_close(&linking.other);
    }
    dlclose(linking.handle);
  }
  elf_image_close(&linking.image);
}

// The mark takes the place of the entry point, which a shared object does not use.
uint64_t cpu_image_mark(char *bytes, size_t size) {
  static _Atomic uint64_t last = (uint64_t)1 << 63; // above any address
  uint64_t mark = ++last;
  if (size >= sizeof(Elf64_Ehdr))
    memcpy(bytes + offsetof(Elf64_Ehdr, e_entry), &mark, sizeof mark);
  return mark;
}

// `mark_then_base` is the one on the way in, and the other on the way out.
static int has_mark(struct dl_phdr_info *object, size_t size, void *mark_then_base) {
  (void)size;
  for (int i = 0; i < object->dlpi_phnum; i++) {
    const Elf64_Phdr *segment = &object->dlpi_phdr[i];
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)(object->dlpi_addr + segment->p_vaddr);
    if (segment->p_type == PT_LOAD && !segment->p_offset && segment->p_flags & PF_R &&
        header->e_entry == *(uint64_t *)mark_then_base) {
      *(uint64_t *)mark_then_base = object->dlpi_addr;
      return true;
    }
  }
  return false;
}

uintptr_t cpu_image_base(uint64_t mark) { return dl_iterate_phdr(has_mark, &mark) ? mark : 0; }
