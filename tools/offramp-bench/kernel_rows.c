// The CPU rows, against PoCL with the same kernels. Both sides work on the same arrays.
#include "base/macros.h"
#include "launches.h"
#include "workloads.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>

// clang-format off
#define OPENCL_FUNCTIONS(X) \
  X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clCreateContext) \
  X(clCreateCommandQueue) X(clCreateProgramWithSource) X(clBuildProgram) X(clCreateKernel) \
  X(clCreateBuffer) X(clSetKernelArg) X(clEnqueueNDRangeKernel) X(clFinish) \
  X(clReleaseMemObject) X(clReleaseKernel)
// clang-format on
#define DECLARE(name) __typeof__(name) *(name);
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
  job_check(job);
  return each;
}

#define ROW(name, goal, ours, theirs) {"cpu: " name, "PoCL", goal, ours, theirs, 0, false}
#define JOB(name, goal, workload) {ROW(name, goal, run_job, pocl_job), &(workload)}

static const struct {
  struct row row;
  const struct workload *workload; // NULL for a launch row
} rows[] = {
    {.row = ROW("launch, streamed", 0.1, launch_streamed, pocl_streamed)},
    {.row = ROW("launch + sync", 0.1, launch_and_sync, pocl_launch_and_sync)},
    JOB("triad", 1.05, triad),
    JOB("polynomial", 1.05, polynomial),
    JOB("Black-Scholes", 1.05, black_scholes),
    JOB("tree reduction", 0.25, reduction),
    JOB("tiled matrix product", 0.25, matrix_product),
    JOB("tiled stencil", 0.6, stencil),
};

static void compare_launches(const struct row *row) {
  struct launcher launcher = launcher_create(host);
  bind_kernel("count", (void *[]){launcher.counter}, 1, sizeof *launcher.counter);
  compare(row, &launcher);
  unbind_kernel();
}

static void compare_jobs(const struct row *row, const struct workload *workload) {
  struct job job = job_create(workload);
  void *arrays[] = {job.arguments.out, job.arguments.a, job.arguments.b};
  bind_kernel(workload->kernel, arrays, COUNT_OF(arrays), job.bytes);
  CL(clSetKernelArg(cl.kernel, COUNT_OF(arrays), sizeof job.arguments.n, &job.arguments.n));
  compare(row, &job);
  unbind_kernel();
  job_destroy(&job);
}

static void run_rows(void) {
  const char *why_not = NULL;
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    if (!is_wanted(&rows[i].row))
      continue;
    if (!cl.program && !why_not)
      why_not = open_pocl();
    if (why_not)
      skip(&rows[i].row, why_not);
    else if (rows[i].workload)
      compare_jobs(&rows[i].row, rows[i].workload);
    else
      compare_launches(&rows[i].row);
  }
}

static const struct row *row_at(size_t index) {
  return index < COUNT_OF(rows) ? &rows[index].row : NULL;
}

const struct suite kernel_suite = {row_at, run_rows};
