// The routines that allocate, copy and set device memory.
#include "omptarget/indirect.h"
#include "omptarget/tool.h"

#include <limits.h>
#include <omp.h>
#include <string.h>

enum { FAILURE = -1 };

// Turns a result into a routine's, and tells the user what the number cannot.
static int status_of(const char *routine, ol_result_t error) {
  if (error)
    warn(NULL, "%s: %s", routine, error->Details);
  return error ? FAILURE : 0;
}

//===-- Allocating --------------------------------------------------------------------------===//

static void *allocate(const char *routine, ol_alloc_type_t type, size_t size, int number) {
  struct device *device;
  if (!device_of_routine(routine, number, &device) || !size)
    return NULL;
  if (!device)
    return malloc(size);
  if (!device->has_allocated)
    device->has_allocated = true;
  // Programs find out how much fits by trying, so a failure is no news.
  struct operation operation = {.kind = ompt_target_data_alloc, .to_device = device, .size = size};
  if (has_tool)
    tool_operation_begin(&operation);
  if (olMemAlloc(device->handle, type, size, &operation.to))
    operation.to = NULL;
  if (has_tool)
    tool_operation_end(&operation, NULL);
  return operation.to;
}

static void deallocate(const char *routine, void *address, int number) {
  struct device *device;
  if (!address || !device_of_routine(routine, number, &device))
    return;
  if (device)
    status_of(routine, device_free(device, address));
  else
    free(address);
}

// NOLINTBEGIN(bugprone-macro-parentheses): these are definitions
#define ALLOCATOR(allocate_name, free_name, type)                                                  \
  EXPORT void *allocate_name(size_t size, int number) {                                            \
    NOTE_CALLER();                                                                                 \
    return allocate(__func__, type, size, number);                                                 \
  }                                                                                                \
  EXPORT void free_name(void *address, int number) {                                               \
    NOTE_CALLER();                                                                                 \
    deallocate(__func__, address, number);                                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)

ALLOCATOR(omp_target_alloc, omp_target_free, OL_ALLOC_TYPE_DEVICE)
ALLOCATOR(llvm_omp_target_alloc_device, llvm_omp_target_free_device, OL_ALLOC_TYPE_DEVICE)
ALLOCATOR(llvm_omp_target_alloc_host, llvm_omp_target_free_host, OL_ALLOC_TYPE_HOST)
ALLOCATOR(llvm_omp_target_alloc_shared, llvm_omp_target_free_shared, OL_ALLOC_TYPE_MANAGED)

// Only a GPU's teams have such memory, and there the device runtime answers.
EXPORT void *llvm_omp_target_dynamic_shared_alloc(void) { return NULL; }

EXPORT void *llvm_omp_target_lock_mem(void *address, size_t size, int number) {
  struct device *device;
  if (!device_of_routine(__func__, number, &device))
    return NULL;
  void *pinned = address;
  if (device && status_of(__func__, olMemRegister(device->handle, address, size, 0, &pinned)))
    return NULL;
  return pinned;
}

EXPORT void llvm_omp_target_unlock_mem(void *address, int number) {
  struct device *device;
  if (device_of_routine(__func__, number, &device) && device)
    status_of(__func__, olMemUnregister(device->handle, address));
}

//===-- Jobs --------------------------------------------------------------------------------===//

// One side of a copy.
struct side {
  char *address;
  struct device *device; // NULL for the initial device
};

// An outer dimension of a copy. The pitches are in bytes.
struct axis {
  size_t count, to_pitch, from_pitch;
};

// A copy or a fill whose arguments are checked, and no longer needed.
struct job {
  const char *routine;
  const void *caller;   // for a tool
  struct side to, from; // a fill has no source
  size_t width;
  char value;
  size_t axis_count;
  struct axis axes[];
};

static const char lacks_address[] = "the source or the destination is NULL";

static struct job *new_job(const char *routine, size_t axis_count, void *to, int to_number) {
  struct device *device;
  if (!device_of_routine(routine, to_number, &device))
    return NULL;
  struct job *job = allocated(malloc(sizeof *job + axis_count * sizeof *job->axes));
  *job = (struct job){.routine = routine,
                      .caller = has_tool ? tool_caller : NULL,
                      .to = {to, device},
                      .axis_count = axis_count};
  return job;
}

static struct job *refuse(struct job *job, const char *problem) {
  if (problem)
    warn(NULL, "%s: %s", job->routine, problem);
  free(job);
  return NULL;
}

static struct job *with_source(struct job *job, const void *from, int from_number) {
  if (!job)
    return NULL;
  job->from.address = (char *)from;
  if (!device_of_routine(job->routine, from_number, &job->from.device))
    return refuse(job, NULL);
  return job;
}

// A job of no bytes needs no addresses, as an allocation of no bytes is NULL.
static struct job *copy_job(const char *routine, void *to, const void *from, size_t size,
                            size_t to_offset, size_t from_offset, int to_number, int from_number) {
  struct job *job = with_source(new_job(routine, 0, to, to_number), from, from_number);
  if (!job || !size)
    return job;
  if (!to || !from)
    return refuse(job, lacks_address);
  job->to.address += to_offset;
  job->from.address += from_offset;
  job->width = size;
  return job;
}

#define RECTANGLE_PARAMETERS                                                                       \
  void *to, const void *from, size_t element_size, int rank, const size_t *volume,                 \
      const size_t *to_offsets, const size_t *from_offsets, const size_t *to_sizes,                \
      const size_t *from_sizes, int to_number, int from_number
#define RECTANGLE_ARGUMENTS                                                                        \
  to, from, element_size, rank, volume, to_offsets, from_offsets, to_sizes, from_sizes, to_number, \
      from_number

static struct job *rectangle_job(const char *routine, RECTANGLE_PARAMETERS) {
  struct job *job = with_source(new_job(routine, rank > 1 ? (size_t)rank - 1 : 0, to, to_number),
                                from, from_number);
  if (!job)
    return NULL;
  if (!to || !from)
    return refuse(job, lacks_address);
  if (rank < 1 || !element_size || !volume || !to_offsets || !from_offsets || !to_sizes ||
      !from_sizes)
    return refuse(job, "it needs an element size, a dimension, and all five arrays");
  size_t to_pitch = element_size, from_pitch = element_size;
  for (int i = rank; i--; to_pitch *= to_sizes[i], from_pitch *= from_sizes[i]) {
    // The outermost size places nothing, and programs are careless with it.
    if (i && (volume[i] > to_sizes[i] || to_offsets[i] > to_sizes[i] - volume[i] ||
              volume[i] > from_sizes[i] || from_offsets[i] > from_sizes[i] - volume[i]))
      return refuse(job, "the volume at its offsets does not fit in the arrays' dimensions");
    job->to.address += to_offsets[i] * to_pitch;
    job->from.address += from_offsets[i] * from_pitch;
    if (i == rank - 1)
      job->width = volume[i] * element_size;
    else
      job->axes[i] = (struct axis){volume[i], to_pitch, from_pitch};
  }
  return job;
}

static struct job *fill_job(const char *routine, void *to, int value, size_t size, int number) {
  struct job *job = new_job(routine, 0, to, number);
  if (!job)
    return NULL;
  if (size && !to)
    return refuse(job, "the destination is NULL");
  job->value = (char)value;
  job->width = size;
  return job;
}

// As a mapping's copies do. A GPU's memory is out of reach, and keeps what it gets.
static void translate_pointers(const struct job *job, char *to, size_t rows, size_t pitch) {
  struct device *source = job->from.device, *target = job->to.device;
  bool leaves = source && source->indirect_count && (!target || device_is_cpu(target));
  bool enters = target && target->indirect_count;
  for (size_t row = 0; (leaves || enters) && row < rows; row++) {
    if (leaves)
      indirect_translate(source, to + row * pitch, job->width, false, NULL, job->routine);
    if (enters)
      indirect_translate(target, to + row * pitch, job->width, true, NULL, job->routine);
  }
}

// With offloading disabled the runtime is not started, so the initial device does without it.
static ol_result_t copy_from_axis(const struct job *job, size_t first, char *to, const char *from) {
  ol_device_handle_t to_device = device_handle(job->to.device);
  ol_device_handle_t from_device = device_handle(job->from.device);
  bool is_on_host = !job->to.device && !job->from.device;
  if (first == job->axis_count && is_on_host) {
    memmove(to, from, job->width);
    return OL_SUCCESS;
  }
  const struct axis *axis = first < job->axis_count ? &job->axes[first] : NULL;
  if (first + 1 >= job->axis_count && !is_on_host) {
    ol_result_t error = axis ? olMemcpy2D(NULL, to, to_device, axis->to_pitch, from, from_device,
                                          axis->from_pitch, job->width, axis->count)
                             : olMemcpy(NULL, to, to_device, from, from_device, job->width);
    if (!error)
      translate_pointers(job, to, axis ? axis->count : 1, axis ? axis->to_pitch : 0);
    return error;
  }
  ol_result_t result = OL_SUCCESS;
  for (size_t i = 0; i < axis->count && !result; i++)
    result = copy_from_axis(job, first + 1, to + i * axis->to_pitch, from + i * axis->from_pitch);
  return result;
}

static ol_result_t perform(const struct job *job) {
  if (job->from.address)
    return copy_from_axis(job, 0, job->to.address, job->from.address);
  if (job->to.device)
    return olMemFill(NULL, job->to.address, 1, &job->value, job->width);
  memset(job->to.address, job->value, job->width);
  return OL_SUCCESS;
}

// To a tool, a fill is a copy of its value.
static ol_result_t perform_and_tell(struct job *job) {
  struct operation operation = {.kind = job->from.device ? ompt_target_data_transfer_from_device
                                                         : ompt_target_data_transfer_to_device,
                                .from = job->from.address ? job->from.address : &job->value,
                                .to = job->to.address,
                                .from_device = job->from.device,
                                .to_device = job->to.device,
                                .size = job->width};
  for (size_t i = 0; i < job->axis_count; i++)
    operation.size *= job->axes[i].count;
  tool_caller = job->caller;
  tool_operation_begin(&operation);
  ol_result_t result = perform(job);
  tool_operation_end(&operation, NULL);
  return result;
}

// Does a job and frees it.
static int run(struct job *job) {
  if (!job)
    return FAILURE;
  bool is_told = has_tool && (job->to.device || job->from.device);
  int status =
      job->width ? status_of(job->routine, is_told ? perform_and_tell(job) : perform(job)) : 0;
  free(job);
  return status;
}

static int32_t run_task(int32_t thread, struct task *task) {
  (void)thread;
  struct job *job = *(struct job **)task->shared;
  const char *routine = job->routine;
  if (run(job))
    FATAL(NULL, "%s failed after it had returned, so the program has no way to know", routine);
  return 0;
}

// Makes a job a target task that depends on the depend objects.
static int defer(struct job *job, int object_count, const omp_depend_t *objects) {
  if (job && (object_count < 0 || (object_count && !objects)))
    job = refuse(job, "the list of depend objects is NULL, or its length is negative");
  if (!job)
    return FAILURE;
  VECTOR(struct dependence, 8) dependences;
  VECTOR_INIT(dependences);
  for (int i = 0; i < object_count; i++) {
    const struct dependence *list = objects[i];
    for (size_t j = 0; j < list[-1].address; j++)
      *VECTOR_ADD(dependences) = list[j];
  }
  int32_t thread = __kmpc_global_thread_num(&nowhere);
  struct task *task = __kmpc_omp_target_task_alloc(&nowhere, thread, TASK_TIED, sizeof *task,
                                                   sizeof(void *), run_task, DEFAULT_DEVICE);
  *(struct job **)task->shared = job;
  __kmpc_omp_task_with_deps(&nowhere, thread, task, (int32_t)dependences.count, dependences.data, 0,
                            NULL);
  VECTOR_FREE(dependences);
  return 0;
}

//===-- Copying and setting -----------------------------------------------------------------===//

EXPORT int omp_target_memcpy(void *to, const void *from, size_t size, size_t to_offset,
                             size_t from_offset, int to_number, int from_number) {
  NOTE_CALLER();
  return size ? run(copy_job(__func__, to, from, size, to_offset, from_offset, to_number,
                             from_number))
              : 0;
}

EXPORT int omp_target_memcpy_async(void *to, const void *from, size_t size, size_t to_offset,
                                   size_t from_offset, int to_number, int from_number,
                                   int object_count, omp_depend_t *objects) {
  NOTE_CALLER();
  return defer(copy_job(__func__, to, from, size, to_offset, from_offset, to_number, from_number),
               object_count, objects);
}

// With no pointers, these two return how many dimensions they take.
EXPORT int omp_target_memcpy_rect(RECTANGLE_PARAMETERS) {
  NOTE_CALLER();
  return to || from ? run(rectangle_job(__func__, RECTANGLE_ARGUMENTS)) : INT_MAX;
}

EXPORT int omp_target_memcpy_rect_async(RECTANGLE_PARAMETERS, int object_count,
                                        omp_depend_t *objects) {
  NOTE_CALLER();
  return to || from ? defer(rectangle_job(__func__, RECTANGLE_ARGUMENTS), object_count, objects)
                    : INT_MAX;
}

EXPORT void *omp_target_memset(void *to, int value, size_t size, int number) {
  NOTE_CALLER();
  return run(fill_job(__func__, to, value, size, number)) ? NULL : to;
}

EXPORT void *omp_target_memset_async(void *to, int value, size_t size, int number, int object_count,
                                     omp_depend_t *objects) {
  NOTE_CALLER();
  return defer(fill_job(__func__, to, value, size, number), object_count, objects) ? NULL : to;
}
