// Loads kernels/transfer.c, which the build compiles for every GPU and puts into the library.
#include "amdgpu.h"

#include <string.h>

__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        "own_kernels: .incbin \"amdgpu_own_kernels.bin\"\n"
        "own_kernels_end:\n"
        ".popsection");
extern const char own_kernels[] __attribute__((visibility("hidden")));
extern const char own_kernels_end[] __attribute__((visibility("hidden")));

struct choice {
  const struct plugin_device *device;
  struct image image;
  size_t target; // the device's first that has an image
};

static void consider(const struct image *image, void *argument) {
  struct choice *choice = argument;
  for (size_t i = 0; i < choice->target; i++) {
    if (strcmp(image->arch, choice->device->targets[i].processor) == 0) {
      choice->image = *image;
      choice->target = i;
    }
  }
}

ol_result_t amdgpu_load_own_kernels(struct plugin_device *device) {
  struct choice choice = {.device = device, .target = device->target_count};
  container_visit(own_kernels, (uintptr_t)own_kernels_end - (uintptr_t)own_kernels, consider,
                  &choice);
  if (!choice.image.bytes)
    return fail(OL_ERRC_UNSUPPORTED,
                "this build of Offramp does not support %s; add it to OFFRAMP_AMDGPU_ARCHS",
                device->targets[0].processor);
  const struct plugin_program_ops *ops = &amdgpu_program_ops;
  struct symbol_info copy, fill;
  TRY(ops->load(device, &choice.image, &device->own_program));
  TRY(ops->find(device->own_program, "copy", OL_SYMBOL_KIND_KERNEL, &copy));
  TRY(ops->find(device->own_program, "fill", OL_SYMBOL_KIND_KERNEL, &fill));
  device->copy_kernel = copy.kernel;
  device->fill_kernel = fill.kernel;
  return OL_SUCCESS;
}
