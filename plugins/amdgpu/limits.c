// The memory that is set aside for kernels: their stacks and their output.
#include "amdgpu.h"
#include "base/arithmetic.h"

enum { STACK_ALIGNMENT = 16 };

static ol_result_t no_heap(void) {
  return fail(OL_ERRC_UNSUPPORTED, "kernels on AMD GPUs have no heap");
}

ol_result_t amdgpu_set_limit(struct plugin_device *device, ol_device_limit_t limit, size_t value) {
  if (limit == OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE)
    return printer_set_size(&device->printer, value);
  if (limit != OL_DEVICE_LIMIT_STACK_SIZE)
    return no_heap();
  if (value > MAX_PRIVATE_SEGMENT)
    return fail(OL_ERRC_INVALID_SIZE, "an item's stack can have %d bytes, not %zu",
                MAX_PRIVATE_SEGMENT, value);
  device->stack_size = (uint32_t)round_up(value, STACK_ALIGNMENT);
  return OL_SUCCESS;
}

ol_result_t amdgpu_get_limit(struct plugin_device *device, ol_device_limit_t limit,
                             size_t *out_value) {
  if (limit != OL_DEVICE_LIMIT_STACK_SIZE && limit != OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE)
    return no_heap();
  *out_value =
      limit == OL_DEVICE_LIMIT_STACK_SIZE ? device->stack_size : printer_size(&device->printer);
  return OL_SUCCESS;
}
