#include "driver.h"

#include <dlfcn.h>

enum { OLDEST_DRIVER = 11040 };

struct cuda_driver cuda;

static const struct entry_point {
  const char *name;
  int release;
  bool is_optional;
  void **slot;
} entry_points[] = {
#define REQUIRED(name, release) {"cu" #name, release, false, (void **)&cuda.name},
#define OPTIONAL(name, release) {"cu" #name, release, true, (void **)&cuda.name},
    CUDA_REQUIRED(REQUIRED) CUDA_OPTIONAL(OPTIONAL)
#undef REQUIRED
#undef OPTIONAL
};

// Any other status is a BACKEND_FAILURE.
static const struct translation {
  CUresult status;
  ol_errc_t code;
  const char *advice;
} translations[] = {
    {CUDA_ERROR_OUT_OF_MEMORY, OL_ERRC_OUT_OF_RESOURCES, ""},
    {CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, OL_ERRC_OUT_OF_RESOURCES, ""},
    {CUDA_ERROR_NOT_SUPPORTED, OL_ERRC_UNSUPPORTED, ""},
    {CUDA_ERROR_NOT_FOUND, OL_ERRC_NOT_FOUND, ""},
    {CUDA_ERROR_INVALID_IMAGE, OL_ERRC_INVALID_BINARY, ""},
    {CUDA_ERROR_INVALID_SOURCE, OL_ERRC_INVALID_BINARY, ""},
    {CUDA_ERROR_NO_BINARY_FOR_GPU, OL_ERRC_INVALID_BINARY, ""},
    {CUDA_ERROR_INVALID_PTX, OL_ERRC_COMPILE_FAILURE, ""},
    {CUDA_ERROR_UNSUPPORTED_PTX_VERSION, OL_ERRC_COMPILE_FAILURE,
     "; update the NVIDIA driver, or build a cubin"},
    {CUDA_ERROR_JIT_COMPILER_NOT_FOUND, OL_ERRC_HOST_TOOL_NOT_FOUND,
     "; install the driver's libnvidia-ptxjitcompiler, or build a cubin"},
    {CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND, OL_ERRC_LINK_FAILURE, ""},
    {CUDA_ERROR_NO_DEVICE, OL_ERRC_NOT_FOUND, "; check nvidia-smi and CUDA_VISIBLE_DEVICES"},
    {CUDA_ERROR_STUB_LIBRARY, OL_ERRC_NOT_FOUND,
     "; take the toolkit's stubs folder off the library path"},
    {CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, OL_ERRC_BACKEND_FAILURE,
     "; reboot, so that the kernel module matches libcuda.so.1"},
};

// What has happened, if `status` is one that a context never recovers from; otherwise NULL.
static const char *find_fault(CUresult status) {
  switch (status) {
  case CUDA_ERROR_ASSERT:
  case CUDA_ERROR_HARDWARE_STACK_ERROR:
  case CUDA_ERROR_ILLEGAL_ADDRESS:
  case CUDA_ERROR_ILLEGAL_INSTRUCTION:
  case CUDA_ERROR_INVALID_ADDRESS_SPACE:
  case CUDA_ERROR_INVALID_PC:
  case CUDA_ERROR_LAUNCH_FAILED:
  case CUDA_ERROR_MISALIGNED_ADDRESS:
  case CUDA_ERROR_TENSOR_MEMORY_LEAK:
    return "a kernel faulted or trapped";
  case CUDA_ERROR_CONTAINED:
  case CUDA_ERROR_ECC_UNCORRECTABLE:
  case CUDA_ERROR_EXTERNAL_DEVICE:
  case CUDA_ERROR_LAUNCH_TIMEOUT:
  case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    return "the driver has stopped all kernels";
  default:
    return NULL;
  }
}

bool cuda_is_fault(CUresult status) { return find_fault(status); }

ol_result_t cuda_error(CUresult status, const char *call, const char *note) {
  const char *name = NULL, *text = NULL;
  if (cuda.GetErrorName(status, &name) || cuda.GetErrorString(status, &text))
    return fail(OL_ERRC_BACKEND_FAILURE, "%s failed with CUDA error %d", call, status);
  // Whichever call comes next learns of a fault, so its name would only mislead.
  if (cuda_is_fault(status))
    return fail(OL_ERRC_BACKEND_FAILURE, "%s, which ends this process's use of the GPU: %s (%s)",
                find_fault(status), name, text);

  struct translation found = {status, OL_ERRC_BACKEND_FAILURE, ""};
  for (size_t i = 0; i < COUNT_OF(translations); i++) {
    if (translations[i].status == status)
      found = translations[i];
  }
  return fail(found.code, "%s: %s (%s)%s%s%s", call, name, text, found.advice, *note ? ": " : "",
              note);
}

static ol_result_t resolve(void *library) {
  PFN_cuDriverGetVersion_v2020 get_version = dlsym(library, "cuDriverGetVersion");
  PFN_cuGetProcAddress_v11030 get_address = dlsym(library, "cuGetProcAddress");
  cuda = (struct cuda_driver){0};
  CUresult status = get_version ? get_version(&cuda.version) : CUDA_ERROR_NOT_FOUND;
  if (status == CUDA_ERROR_STUB_LIBRARY)
    return fail(OL_ERRC_NOT_FOUND,
                "libcuda.so.1 is the toolkit's stub; take its folder off the library path");
  if (status)
    return fail(OL_ERRC_BACKEND_FAILURE,
                "cuDriverGetVersion failed with CUDA error %d; reinstall the NVIDIA driver",
                status);
  if (cuda.version < OLDEST_DRIVER || !get_address)
    return fail(OL_ERRC_UNSUPPORTED,
                "the NVIDIA driver is for CUDA %d.%d; update it to one for 11.4 or later",
                cuda.version / 1000, cuda.version % 1000 / 10);

  for (size_t i = 0; i < COUNT_OF(entry_points); i++) {
    const struct entry_point *entry = &entry_points[i];
    if (entry->release > cuda.version)
      continue;
    status =
        get_address(entry->name, entry->slot, entry->release, CU_GET_PROC_ADDRESS_LEGACY_STREAM);
    bool is_absent = status ? status == CUDA_ERROR_NOT_FOUND || status == CUDA_ERROR_NOT_SUPPORTED
                            : !*entry->slot;
    if (is_absent && entry->is_optional)
      *entry->slot = NULL;
    else if (is_absent || status)
      return fail(OL_ERRC_BACKEND_FAILURE,
                  "libcuda.so.1 does not give %s (CUDA error %d); reinstall the NVIDIA driver",
                  entry->name, status);
  }
  return OL_SUCCESS;
}

ol_result_t cuda_open_driver(void) {
  // Never closed: the driver has threads and exit handlers of its own.
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return fail(OL_ERRC_NOT_FOUND, "%s; install the NVIDIA driver to use its GPUs", dlerror());
  TRY(resolve(library));
  return CU(Init, 0);
}

ol_result_t cuda_look_up(const void *address, struct pointer_info *info) {
  CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                 CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                 CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                 CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void *values[] = {&info->type, &info->is_managed, &info->ordinal, &info->start, &info->size};
  *info = (struct pointer_info){0};
  return CU(PointerGetAttributes, COUNT_OF(names), names, values, (CUdeviceptr)address);
}
