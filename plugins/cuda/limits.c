// The memory that is set aside for kernels: their stacks, their heap and their output.
#include "chain.h"

static const CUlimit limits[] = {[OL_DEVICE_LIMIT_STACK_SIZE] = CU_LIMIT_STACK_SIZE,
                                 [OL_DEVICE_LIMIT_HEAP_SIZE] = CU_LIMIT_MALLOC_HEAP_SIZE,
                                 [OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE] = CU_LIMIT_PRINTF_FIFO_SIZE};

static ol_result_t set_drivers_limit(struct plugin_device *device, ol_device_limit_t limit,
                                     size_t value) {
  IN_CONTEXT(device->context);
  CUresult status = cuda.CtxSetLimit(limits[limit], value);
  cuda_chains_retire(device); // they were built with the old limit
  if (status == CUDA_ERROR_INVALID_VALUE)
    return fail(OL_ERRC_INVALID_SIZE,
                "the limit cannot be %zu bytes, or a program has used it already", value);
  return cuda_result(status, "cuCtxSetLimit");
}

// The driver's buffer, which kernels from nvcc print to, is given the size of ours.
ol_result_t cuda_set_limit(struct plugin_device *device, ol_device_limit_t limit, size_t value) {
  if (limit != OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE)
    return set_drivers_limit(device, limit, value);
  size_t before = printer_size(&device->printer);
  TRY(printer_set_size(&device->printer, value));
  ol_result_t result = set_drivers_limit(device, limit, printer_size(&device->printer));
  if (result)
    printer_set_size(&device->printer, before);
  return result;
}

ol_result_t cuda_get_limit(struct plugin_device *device, ol_device_limit_t limit,
                           size_t *out_value) {
  IN_CONTEXT(device->context);
  if (limit != OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE)
    return CU(CtxGetLimit, out_value, limits[limit]);
  *out_value = printer_size(&device->printer);
  return OL_SUCCESS;
}
