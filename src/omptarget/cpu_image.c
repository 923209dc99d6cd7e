// Makes code on the CPU device see itself as being on a device.
#include "formats/elf_image.h"
#include "omptarget/module.h"

#include <ffi.h>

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

void *cpu_image_bind(char *bytes, size_t size, int device_number) {
  struct elf_image image;
  if (elf_image_open(&image, bytes, size))
    return NULL; // loading it will say what is wrong
  struct binding *binding = NULL;
  if (elf_image_define_import(&image, NULL, "omp_get_device_num", 0))
    elf_image_define_import(&image, bytes, "omp_get_device_num",
                            make_constant_function(device_number, &binding));
  elf_image_define_import(&image, bytes, "omp_is_initial_device", (uintptr_t)is_initial_device);
  elf_image_close(&image);
  return binding;
}

void cpu_image_release(void *binding) {
  if (binding)
    ffi_closure_free(binding);
}
