// Images that are LLVM bitcode, from -fopenmp-target-jit. olCreateProgram would compile them, but
// this library has to read and edit the result.
#include "formats/elf_image.h"
#include "jit/jit.h"
#include "omptarget/module.h"

#include <string.h>

static void find_object(const struct image *image, void *out_object) {
  if (is_elf(image->bytes, image->size))
    *(struct image *)out_object = *image;
}

char *bitcode_image_compile(const struct device *device, const char *bitcode, size_t *size) {
  char arch[IMAGE_LABEL_SIZE];
  must(olGetDeviceInfo(device->handle, OL_DEVICE_INFO_ARCHITECTURE, sizeof arch, arch), NULL,
       "ask for a device's architecture");
  ol_compile_desc_t request = {
      .Language = OL_SOURCE_LANGUAGE_LLVM_IR, .Source = bitcode, .SourceSize = *size};
  struct jit_result compiled;
  must(jit_compile(&request, arch, &compiled), NULL, "compile the program's bitcode");
  struct image object = {0};
  container_visit(compiled.file.bytes, compiled.file.size, find_object, &object);
  if (!object.bytes)
    FATAL(NULL, "compiling the program's bitcode for %s needs the CUDA toolkit's ptxas", arch);
  free(compiled.log.bytes);
  *size = object.size;
  return memmove(compiled.file.bytes, object.bytes, object.size);
}
