// The memory that is set aside for kernels: their stacks and their output.
#include "amdgpu.h"
#include "support/arithmetic.h"

enum { STACK_ALIGNMENT = 16, MIN_PRINT_SIZE = 4 * KIB, MAX_PRINT_SIZE = 1024 * MIB };

static ol_result_t no_heap(void) {
  return fail(OL_ERRC_UNSUPPORTED, "kernels on AMD GPUs have no heap");
}

static ol_result_t set_print_size(struct plugin_device *device, size_t value) {
  if (value > MAX_PRINT_SIZE)
    return fail(OL_ERRC_INVALID_SIZE, "the print buffer can have %d bytes, not %zu", MAX_PRINT_SIZE,
                value);
  size_t size = MIN_PRINT_SIZE;
  while (size < value)
    size *= 2;
  pthread_mutex_lock(&device->print_lock);
  bool is_fixed = device->printer.buffer && size != device->print_size;
  if (!is_fixed)
    device->print_size = size;
  pthread_mutex_unlock(&device->print_lock);
  return is_fixed ? fail(OL_ERRC_UNSUPPORTED,
                         "the print buffer's size is fixed once a program that prints is loaded")
                  : OL_SUCCESS;
}

ol_result_t amdgpu_set_limit(struct plugin_device *device, ol_device_limit_t limit, size_t value) {
  if (limit == OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE)
    return set_print_size(device, value);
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
  *out_value = limit == OL_DEVICE_LIMIT_STACK_SIZE ? device->stack_size : device->print_size;
  return OL_SUCCESS;
}

ol_result_t amdgpu_print_buffer(struct plugin_device *device, void **out_buffer) {
  ol_result_t result = OL_SUCCESS;
  pthread_mutex_lock(&device->print_lock);
  *out_buffer = device->printer.buffer;
  if (!*out_buffer) {
    size_t size = sizeof(struct gpu_print_buffer) + device->print_size;
    result = amdgpu_allocate_shared(device->host_pool, size, out_buffer);
    if (!result)
      gpu_print_attach(&device->printer, *out_buffer, size);
  }
  pthread_mutex_unlock(&device->print_lock);
  return result;
}
