// The memory that is set aside for kernels: their stacks, their heap and their output.
#include "device.h"

static const CUlimit limits[] = {[OL_DEVICE_LIMIT_STACK_SIZE] = CU_LIMIT_STACK_SIZE,
                                 [OL_DEVICE_LIMIT_HEAP_SIZE] = CU_LIMIT_MALLOC_HEAP_SIZE,
                                 [OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE] = CU_LIMIT_PRINTF_FIFO_SIZE};

// The driver's buffer, which kernels from nvcc print to, is given the size of ours.
ol_result_t cuda_set_limit(struct plugin_device *device, ol_device_limit_t limit, size_t value) {
  IN_CONTEXT(device->context);
  bool is_ring = limit == OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE;
  pthread_mutex_lock(&device->printer_lock);
  if (is_ring && device->printer.buffer) {
    pthread_mutex_unlock(&device->printer_lock);
    return fail(OL_ERRC_UNSUPPORTED,
                "the size is fixed, since a program that prints has been loaded");
  }
  CUresult status = cuda.CtxSetLimit(limits[limit], value);
  if (is_ring && !status)
    status = cuda.CtxGetLimit(&value, limits[limit]);
  if (is_ring && !status) // ours is a power of two
    device->print_capacity = (size_t)2 << (63 - __builtin_clzll((value - 1) | KIB));
  pthread_mutex_unlock(&device->printer_lock);
  if (status == CUDA_ERROR_INVALID_VALUE)
    return fail(OL_ERRC_INVALID_SIZE,
                "the limit cannot be %zu bytes, or a program has used it already", value);
  return cuda_result(status, "cuCtxSetLimit");
}

ol_result_t cuda_get_limit(struct plugin_device *device, ol_device_limit_t limit,
                           size_t *out_value) {
  IN_CONTEXT(device->context);
  if (limit != OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE)
    return CU(CtxGetLimit, out_value, limits[limit]);
  *out_value = device->print_capacity;
  return OL_SUCCESS;
}

ol_result_t cuda_prepare_printer(struct plugin_device *device) {
  void *buffer;
  ol_result_t result = OL_SUCCESS;
  pthread_mutex_lock(&device->printer_lock);
  size_t size = sizeof(struct gpu_print_buffer) + device->print_capacity;
  if (!device->printer.buffer &&
      !(result =
            CU(MemHostAlloc, &buffer, size, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)))
    gpu_print_attach(&device->printer, buffer, size);
  pthread_mutex_unlock(&device->printer_lock);
  return result;
}
