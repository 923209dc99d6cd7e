// Fills: the driver's memset where it applies, and otherwise a kernel of our own.
#include "kernels/fill.h"
#include "base/arithmetic.h"
#include "module.h"
#include "stream.h"

#include <string.h>

// The size of the fill kernel's grid. Fills of 8 MiB and 256 MiB, 1,024: 6.0 and 90 us, 2,048: 7.5
// and 94 us, 4,096: 10.7 and 90 us.
enum { CUDA_FILL_ITEMS_PER_SM = 1024 };
// The driver's memset takes no SM up to this size, and is a kernel beyond it: H100 and H200.
enum { CUDA_INLINE_MEMSET = 4 * KIB };

__attribute__((visibility("hidden"))) extern const char cuda_fill_image[], cuda_fill_image_end[];
__asm__(".pushsection .rodata\n"
        ".globl cuda_fill_image, cuda_fill_image_end\n"
        ".hidden cuda_fill_image, cuda_fill_image_end\n"
        ".balign 16\n"
        "cuda_fill_image: .incbin \"" FILL_IMAGE "\"\n"
        "cuda_fill_image_end: .byte 0\n"
        ".popsection");

static ol_result_t load_module(struct plugin_device *root) {
  struct cuda_choice choice;
  TRY(cuda_choose_code(root, cuda_fill_image,
                       (uintptr_t)cuda_fill_image_end - (uintptr_t)cuda_fill_image, &choice));
  return cuda_load_module(choice.image, &root->fill_module);
}

ol_result_t cuda_load_fill_kernel(struct plugin_device *root) {
  if (root->fill_kernel)
    return OL_SUCCESS;
  pthread_mutex_lock(&root->fill_lock);
  ol_result_t result = root->fill_module ? OL_SUCCESS : load_module(root);
  CUfunction kernel;
  if (!result && !(result = CU(ModuleGetFunction, &kernel, root->fill_module, FILL_KERNEL_NAME)))
    root->fill_kernel = kernel;
  pthread_mutex_unlock(&root->fill_lock);
  return result;
}

// Gives the GPU enough items to keep its memory busy, along the rows first.
static struct launch plan(struct fill_shape *shape, unsigned sm_count) {
  size_t wanted = (size_t)sm_count * CUDA_FILL_ITEMS_PER_SM;
  bool is_aligned = (shape->target | (shape->height > 1 ? shape->pitch : 0)) % FILL_VECTOR == 0;
  size_t vectors = divide_up(shape->width + (is_aligned ? 0 : FILL_VECTOR - 1), FILL_VECTOR);
  size_t cycle = shape->period / smaller(lowest_bit(shape->period), FILL_VECTOR);
  shape->columns = smaller(vectors, wanted > cycle ? wanted - wanted % cycle : cycle);

  uint32_t across = 1;
  while (across < shape->columns && across < CUDA_FILL_GROUP_ITEMS)
    across *= 2;
  uint32_t down = CUDA_FILL_GROUP_ITEMS / across;
  size_t groups_across = divide_up(shape->columns, across);
  size_t groups_down = smaller(divide_up(shape->height, down),
                               divide_up(wanted, groups_across * CUDA_FILL_GROUP_ITEMS));
  return (struct launch){.group_count = {(uint32_t)groups_across, (uint32_t)groups_down, 1},
                         .group_size = {across, down, 1}};
}

static ol_result_t run_kernel(struct plugin_stream *stream, struct fill_shape shape,
                              const void *pattern) {
  struct launch launch = plan(&shape, stream->device->sm_count);
  struct fill_arguments arguments = {.shape = shape};
  if (shape.period <= CUDA_FILL_INLINE_PATTERN)
    memcpy(arguments.pattern, pattern, shape.period);
  return cuda_launch(stream, stream->root->fill_kernel, &launch, &arguments, sizeof arguments);
}

static bool repeats_every(const char *pattern, size_t size, size_t period) {
  return size % period == 0 && memcmp(pattern, pattern + period, size - period) == 0;
}

// The unit of the driver's memset that does the fill, or 0 if there is none.
static size_t memset_unit(const struct command *command) {
  const struct transfer *fill = &command->transfer;
  if (fill->height != 1 || !fill->target.owner)
    return 0;
  if (repeats_every(command->data, command->data_size, 1))
    return 1;
  bool is_of_words = repeats_every(command->data, command->data_size, sizeof(uint32_t)) &&
                     (uintptr_t)fill->target.address % sizeof(uint32_t) == 0;
  return is_of_words ? sizeof(uint32_t) : 0;
}

bool cuda_fill_is_kernel(const struct command *command) {
  return command->transfer.width > CUDA_INLINE_MEMSET || !memset_unit(command);
}

ol_result_t cuda_submit_fill(struct plugin_stream *stream, const struct command *command) {
  const struct transfer *fill = &command->transfer;
  const char *pattern = command->data;
  size_t period = command->data_size, unit = memset_unit(command);
  CUdeviceptr target = (CUdeviceptr)fill->target.address;
  if (unit == 1)
    return CU(MemsetD8Async, target, (unsigned char)*pattern, fill->width, stream->handle);
  if (unit) {
    uint32_t word;
    memcpy(&word, pattern, sizeof word);
    return CU(MemsetD32Async, target, word, fill->width / sizeof word, stream->handle);
  }

  TRY(cuda_load_fill_kernel(stream->root));
  for (size_t done = 0; period > CUDA_FILL_INLINE_PATTERN && done < period;
       done += CUDA_FILL_INLINE_PATTERN) {
    size_t size = smaller(period - done, CUDA_FILL_INLINE_PATTERN);
    struct fill_shape piece = {.target = target + done, .width = size, .height = 1, .period = size};
    TRY(run_kernel(stream, piece, pattern + done));
  }
  struct fill_shape shape = {.target = target,
                             .pitch = fill->target.pitch,
                             .width = fill->width,
                             .height = fill->height,
                             .period = period};
  return run_kernel(stream, shape, pattern);
}
