// The runner for the OpenCL runtime that OCL_ICD_VENDORS names. Its file is the kernel's source.
#include "runner.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// clang-format off
#define OPENCL_FUNCTIONS(X) \
  X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo) X(clCreateContext) \
  X(clCreateCommandQueue) X(clCreateProgramWithSource) X(clBuildProgram) X(clGetProgramBuildInfo) \
  X(clCreateKernel) X(clCreateBuffer) X(clSetKernelArg) X(clEnqueueNDRangeKernel) X(clFinish)
// clang-format on
#define DECLARE(name) __typeof__(name) *(name);
#define LOAD(name)                                                                                 \
  if (!library || !(cl.name = (__typeof__(cl.name))dlsym(library, #name)))                         \
    errx(EXIT_FAILURE, "%s", dlerror());
#define CL(call) (cl.call == CL_SUCCESS ? (void)0 : errx(EXIT_FAILURE, "%s failed", #call))

static struct {
  OPENCL_FUNCTIONS(DECLARE)
} cl;
static cl_command_queue queue;
static cl_kernel kernel;
static size_t grid[2], group[2];

// Such as "Intel 2026.2" or "PoCL 7.1".
static void name_runtime(cl_platform_id platform, cl_device_id device,
                         struct runner_greeting *out) {
  char vendor[256] = "", version[256] = "";
  CL(clGetPlatformInfo(platform, CL_PLATFORM_VENDOR, sizeof vendor, vendor, NULL));
  CL(clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof version, version, NULL));
  const char *name = strcasestr(vendor, "pocl") ? "PoCL" : vendor;
  size_t major = strcspn(version, ".");
  size_t length = version[major] ? major + 1 + strspn(version + major + 1, "0123456789") : major;
  snprintf(out->runtime, sizeof out->runtime, "%.*s %.*s", (int)strcspn(name, " ("), name,
           (int)length, version);
}

static cl_device_id open_device(const struct job *job, struct runner_greeting *out_greeting) {
  if (job->is_on_one_core) {
    setenv("POCL_DEVICES", "basic", true); // it runs kernels in the caller
    setenv("DPCPP_CPU_NUM_CUS", "1", true);
  }
  void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
  OPENCL_FUNCTIONS(LOAD)
  cl_platform_id platform;
  cl_device_id device;
  if (cl.clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
      cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL) != CL_SUCCESS)
    _exit(RUNNER_HAS_NO_DEVICE);
  name_runtime(platform, device, out_greeting);
  return device;
}

void runtime_open(const struct job *job, struct runner_greeting *out_greeting) {
  const struct workload *workload = job->workload;
  cl_device_id device = open_device(job, out_greeting);
  cl_context context = cl.clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = cl.clCreateCommandQueue(context, device, 0, NULL);
  cl_program program =
      cl.clCreateProgramWithSource(context, 1, &(const char *){job->file}, NULL, NULL);
  // Oclgrind cannot build OpenCL C 3.0.
  const char *options = job->is_small ? "-w -I ." : "-w -I . -cl-std=CL3.0";
  if (cl.clBuildProgram(program, 1, &device, options, NULL, NULL) != CL_SUCCESS) {
    static char log[1 << 16];
    cl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    errx(EXIT_FAILURE, "%s cannot build %s:\n%s", out_greeting->runtime, workload->name, log);
  }
  kernel = cl.clCreateKernel(program, workload->name, NULL);
  cl_uint index = 0;
  for (size_t i = 0; i < job->array_count; i++) {
    cl_mem buffer =
        cl.clCreateBuffer(context, CL_MEM_USE_HOST_PTR,
                          workload->arrays[i].words * sizeof(uint32_t), job->arrays[i], NULL);
    CL(clSetKernelArg(kernel, index++, sizeof(cl_mem), (void *)&buffer));
  }
  for (size_t i = 0; i < job->number_count; i++)
    CL(clSetKernelArg(kernel, index++, sizeof(uint32_t), &workload->numbers[i]));
  for (size_t side = 0; side < 2; side++) {
    group[side] = workload->group[side];
    grid[side] = group[side] * job->groups[side];
  }
}

void runtime_launch(void) {
  CL(clEnqueueNDRangeKernel(queue, kernel, grid[1] > 1 ? 2 : 1, NULL, grid, group, 0, NULL, NULL));
}

void runtime_sync(void) { CL(clFinish(queue)); }
