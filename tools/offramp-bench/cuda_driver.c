#include "cuda_driver.h"

#include "formats/container.h"
#include "offramp_bench_kernels.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define QUOTE(name) #name
#define LOAD_AS(member, symbol) driver.member = (__typeof__(driver.member))find(library, symbol);
#define LOAD(name) LOAD_AS(name, QUOTE(name))

struct driver driver;

// The driver gets the PTX that our side loads from the kernel file.
static void keep_ptx(const struct image *image, void *out_ptx) {
  if (memmem(image->bytes, image->size, "\n.target sm_", 12) && *(const char *)image->bytes != 0x7f)
    *(char **)out_ptx = memcpy(must_allocate(image->size + 1), image->bytes, image->size);
}

static CUresult refuse(void) { return CUDA_ERROR_NOT_SUPPORTED; }

static void *find(void *library, const char *symbol) {
  void *function = dlsym(library, symbol);
  return function ? function : (void *)refuse;
}

void driver_load(void) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library)
    die("%s", dlerror());
  DRIVER_FUNCTIONS(LOAD)
  LOAD_AS(add_kernel_node, "cuGraphAddKernelNode")
  LOAD_AS(set_kernel_node, "cuGraphExecKernelNodeSetParams")
  LOAD_AS(prefetch, "cuMemPrefetchAsync")
  LOAD_AS(advise, "cuMemAdvise")
  ol_native_handle_t device;
  CHECK(olGetDeviceNativeHandle(gpu, &device));
  driver.device = (CUdevice)device;
}

void driver_open(void) {
  if (driver.context)
    return;
  driver_load();
  char *ptx = NULL;
  container_visit(offramp_bench_kernels, offramp_bench_kernels_size, keep_ptx, (void *)&ptx);
  CU(cuDevicePrimaryCtxRetain(&driver.context, driver.device));
  CU(cuCtxSetCurrent(driver.context));
  CU(cuModuleLoadData(&driver.module, ptx));
  CU(cuStreamCreate(&driver.stream, CU_STREAM_NON_BLOCKING));
  CU(cuEventCreate(&driver.event, CU_EVENT_DISABLE_TIMING));
  CU(cuCtxSetCurrent(NULL));
  free(ptx);
}

CUfunction driver_kernel(const char *name) {
  CUfunction kernel;
  CU(cuCtxSetCurrent(driver.context));
  CU(cuModuleGetFunction(&kernel, driver.module, name));
  CU(cuCtxSetCurrent(NULL));
  return kernel;
}
