// Makes code on the CPU device see itself as being on a device.
#include "formats/elf_image.h"
#include "omptarget/module.h"

#include <ffi.h>
#include <string.h>

// The number lives in the function itself, since libomp's threads call it too.
struct binding {
  ffi_closure closure;
  ffi_cif signature;
};

static void answer(ffi_cif *signature, void *out_result, void **arguments, void *number) {
  (void)signature, (void)arguments;
  *(ffi_sarg *)out_result = (intptr_t)number;
}

// Returns the address of a function that returns `number`.
static uintptr_t make_constant_function(int number, struct binding **out_binding) {
  void *code;
  struct binding *binding = *out_binding = allocated(ffi_closure_alloc(sizeof *binding, &code));
  if (ffi_prep_cif(&binding->signature, FFI_DEFAULT_ABI, 0, &ffi_type_sint, NULL) != FFI_OK ||
      ffi_prep_closure_loc(&binding->closure, &binding->signature, answer, (void *)(intptr_t)number,
                           code) != FFI_OK)
    FATAL(NULL, "libffi cannot make omp_get_device_num for device %d", number);
  return (uintptr_t)code;
}

static int is_initial_device(void) { return 0; }

// Returns the entry of an imported symbol in `bytes`, or NULL.
static char *find_import(const struct elf_image *image, char *bytes, const char *name) {
  for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
      continue;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
      const char *found = elf_strptr(image->elf, header.sh_link, symbol.st_name);
      if (symbol.st_shndx == SHN_UNDEF && found && !strcmp(found, name))
        return bytes + header.sh_offset + (size_t)i * sizeof(Elf64_Sym);
    }
  }
  return NULL;
}

// The loader takes a hidden, absolute symbol as it stands, without looking for its name.
static void define(char *entry, uintptr_t address) {
  Elf64_Sym symbol;
  memcpy(&symbol, entry, sizeof symbol);
  symbol.st_other = STV_HIDDEN;
  symbol.st_shndx = SHN_ABS;
  symbol.st_value = address;
  memcpy(entry, &symbol, sizeof symbol);
}

void *cpu_image_bind(char *bytes, size_t size, int device_number) {
  struct elf_image image;
  if (elf_image_open(&image, bytes, size))
    return NULL; // loading it will say what is wrong
  char *get_number = find_import(&image, bytes, "omp_get_device_num");
  char *is_initial = find_import(&image, bytes, "omp_is_initial_device");
  elf_image_close(&image);

  struct binding *binding = NULL;
  if (get_number)
    define(get_number, make_constant_function(device_number, &binding));
  if (is_initial)
    define(is_initial, (uintptr_t)is_initial_device);
  return binding;
}

void cpu_image_release(void *binding) {
  if (binding)
    ffi_closure_free(binding);
}
