// The memory that is set aside for kernels: their stacks, their heap and their output.
#include "amdgpu.h"
#include "base/arithmetic.h"

enum { STACK_ALIGNMENT = 16 };

enum { DEFAULT_HEAP_SIZE = 8 << 20 }; // as on NVIDIA's GPUs

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;

// Caller holds heap_lock.
static size_t heap_size(const struct plugin_device *device) {
  return device->heap_size ? device->heap_size : DEFAULT_HEAP_SIZE;
}

static ol_result_t set_heap_size(struct plugin_device *device, size_t size) {
  if (size > SIZE_MAX / 2)
    return fail(OL_ERRC_INVALID_SIZE, "a heap cannot have %zu bytes", size);
  size = round_up(larger(size, 1), GPU_HEAP_PAGE);
  ol_result_t result = OL_SUCCESS;
  pthread_mutex_lock(&heap_lock);
  if (device->heap.pages && size != heap_size(device))
    result = fail(OL_ERRC_UNSUPPORTED,
                  "the heap's size is fixed once a program that allocates is loaded");
  else
    device->heap_size = size;
  pthread_mutex_unlock(&heap_lock);
  return result;
}

ol_result_t amdgpu_heap(struct plugin_device *device,
                        ol_result_t (*clear)(struct plugin_device *device, void *address,
                                             size_t size),
                        struct gpu_heap *out_heap) {
  ol_result_t result = OL_SUCCESS;
  pthread_mutex_lock(&heap_lock);
  if (!device->heap.pages) {
    size_t size = heap_size(device), page_count = size / GPU_HEAP_PAGE;
    size_t bits_size = page_count * sizeof(uint64_t);
    struct allocation_request request = {OL_ALLOC_TYPE_DEVICE, size + bits_size, GPU_HEAP_UNIT,
                                         false};
    char *pages = NULL;
    result = amdgpu_memory_ops.allocate(device, &request, (void **)&pages);
    if (!result && (result = clear(device, pages + size, bits_size)))
      amdgpu_memory_ops.free(device, OL_ALLOC_TYPE_DEVICE, pages);
    if (!result)
      device->heap = (struct gpu_heap){pages, (uint64_t *)(pages + size), page_count};
  }
  *out_heap = device->heap;
  pthread_mutex_unlock(&heap_lock);
  return result;
}

void amdgpu_free_heap(struct plugin_device *device) {
  if (device->heap.pages)
    amdgpu_memory_ops.free(device, OL_ALLOC_TYPE_DEVICE, device->heap.pages);
  device->heap = (struct gpu_heap){0};
}

ol_result_t amdgpu_set_limit(struct plugin_device *device, ol_device_limit_t limit, size_t value) {
  if (limit == OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE)
    return printer_set_size(&device->printer, value);
  if (limit == OL_DEVICE_LIMIT_HEAP_SIZE)
    return set_heap_size(device, value);
  if (value > MAX_PRIVATE_SEGMENT)
    return fail(OL_ERRC_INVALID_SIZE, "an item's stack can have %d bytes, not %zu",
                MAX_PRIVATE_SEGMENT, value);
  device->stack_size = (uint32_t)round_up(value, STACK_ALIGNMENT);
  return OL_SUCCESS;
}

ol_result_t amdgpu_get_limit(struct plugin_device *device, ol_device_limit_t limit,
                             size_t *out_value) {
  if (limit == OL_DEVICE_LIMIT_HEAP_SIZE) {
    pthread_mutex_lock(&heap_lock);
    *out_value = heap_size(device);
    pthread_mutex_unlock(&heap_lock);
    return OL_SUCCESS;
  }
  *out_value =
      limit == OL_DEVICE_LIMIT_STACK_SIZE ? device->stack_size : printer_size(&device->printer);
  return OL_SUCCESS;
}
