// The CPU rows, against PoCL with the same kernels. Both sides work on the same arrays.
#include "launches.h"
#include "support/list.h"
#include "workloads.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>

#define OPENCL_FUNCTIONS(X)                                                                        \
  X(clGetPlatformIDs)                                                                              \
  X(clGetPlatformInfo) X(clGetDeviceIDs) X(clCreateContext) X(clCreateCommandQueue)                \
      X(clCreateProgramWithSource) X(clBuildProgram) X(clCreateKernel) X(clCreateBuffer)           \
          X(clSetKernelArg) X(clEnqueueNDRangeKernel) X(clFinish) X(clReleaseMemObject)            \
              X(clReleaseKernel)
#define DECLARE(name) __typeof__(name) *name;
#define LOAD(name)                                                                                 \
  if (!(cl.name = (__typeof__(cl.name))dlsym(library, #name)))                                     \
    die("%s", dlerror());
#define CL(call) (cl.call == CL_SUCCESS ? (void)0 : die("%s failed", #call))

static const char source[] = {
#include "kernel_source.inc"
    0};

static struct {
  OPENCL_FUNCTIONS(DECLARE)
  cl_context context;
  cl_command_queue queue;
  cl_program program;
  // Of the row at hand.
  cl_kernel kernel;
  cl_mem buffers[3];
  cl_uint buffer_count;
} cl;

static cl_device_id find_pocl(void) {
  cl_platform_id platforms[16];
  cl_uint count = 0;
  cl.clGetPlatformIDs(COUNT_OF(platforms), platforms, &count);
  for (cl_uint i = 0; i < count && i < COUNT_OF(platforms); i++) {
    char name[256] = "";
    cl_device_id device;
    cl.clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
    if (strcmp(name, "Portable Computing Language") == 0 &&
        cl.clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL) == CL_SUCCESS)
      return device;
  }
  return NULL;
}

// Returns NULL, or why there is no peer.
static const char *open_pocl(void) {
  void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
  if (!library)
    return "there is no libOpenCL.so.1; install pocl-opencl-icd";
  OPENCL_FUNCTIONS(LOAD)
  cl_device_id device = find_pocl();
  if (!device)
    return "OpenCL has no PoCL device; install pocl-opencl-icd";
  cl.context = cl.clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl.queue = cl.clCreateCommandQueue(cl.context, device, 0, NULL);
  cl.program = cl.clCreateProgramWithSource(cl.context, 1, &(const char *){source}, NULL, NULL);
  CL(clBuildProgram(cl.program, 1, &device, "-w", NULL, NULL));
  return NULL;
}

static void bind_kernel(const char *name, void *const *arrays, cl_uint count, size_t bytes) {
  cl.kernel = cl.clCreateKernel(cl.program, name, NULL);
  for (cl_uint i = 0; i < count; i++) {
    cl.buffers[i] = cl.clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, bytes, arrays[i], NULL);
    CL(clSetKernelArg(cl.kernel, i, sizeof(cl_mem), (void *)&cl.buffers[i]));
  }
  cl.buffer_count = count;
}

static void unbind_kernel(void) {
  CL(clReleaseKernel(cl.kernel));
  for (cl_uint i = 0; i < cl.buffer_count; i++)
    CL(clReleaseMemObject(cl.buffers[i]));
}

static void enqueue(const size_t grid[2], const size_t group[2]) {
  CL(clEnqueueNDRangeKernel(cl.queue, cl.kernel, 2, NULL, grid, group, 0, NULL, NULL));
}

static const size_t one_item[] = {1, 1};

static double pocl_streamed(void *launcher, size_t count) {
  double each = TIME(count, enqueue(one_item, one_item), CL(clFinish(cl.queue)));
  launcher_check(launcher, count);
  return each;
}

static double pocl_launch_and_sync(void *launcher, size_t count) {
  double each = TIME(count, enqueue(one_item, one_item); CL(clFinish(cl.queue)), );
  launcher_check(launcher, count);
  return each;
}

static double pocl_job(void *state, size_t count) {
  const struct job *job = state;
  const struct workload *workload = job->workload;
  size_t grid[] = {workload->columns, workload->rows};
  size_t group[] = {workload->group_columns, workload->group_rows};
  double each = TIME(count, enqueue(grid, group); CL(clFinish(cl.queue)), );
  job_check(job, job->arguments.out);
  return each;
}

#define JOB(name, goal) {"cpu: " name, "PoCL", goal, run_job, pocl_job, 0, false}

void run_kernel_rows(void) {
  static const struct row rows[] = {
      {"cpu: launch, streamed", "PoCL", 0.1, launch_streamed, pocl_streamed, 0, false},
      {"cpu: launch + sync", "PoCL", 0.1, launch_and_sync, pocl_launch_and_sync, 0, false},
      JOB("triad", 1.05),
      JOB("polynomial", 1.05),
      JOB("Black-Scholes", 1.05),
      JOB("tree reduction", 0.25),
      JOB("tiled matrix product", 0.25),
      JOB("tiled stencil", 0.6),
  };
  static const struct workload *const workloads[COUNT_OF(rows)] = {
      NULL, NULL, &triad, &polynomial, &black_scholes, &reduction, &matrix_product, &stencil};
  if (!any_is_wanted(rows, COUNT_OF(rows)))
    return;
  const char *why_not = open_pocl();
  if (why_not) {
    skip_rows(rows, COUNT_OF(rows), why_not);
    return;
  }
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    if (!is_wanted(rows[i].name))
      continue;
    if (!workloads[i]) {
      struct launcher launcher = launcher_create(host);
      bind_kernel("count", (void *[]){launcher.counter}, 1, sizeof *launcher.counter);
      compare(&rows[i], &launcher);
      unbind_kernel();
      continue;
    }
    struct job job = job_create(workloads[i]);
    bind_kernel(workloads[i]->kernel,
                (void *[]){job.arguments.out, job.arguments.a, job.arguments.b}, 3, job.bytes);
    CL(clSetKernelArg(cl.kernel, 3, sizeof job.arguments.n, &job.arguments.n));
    compare(&rows[i], &job);
    unbind_kernel();
    job_destroy(&job);
  }
}
