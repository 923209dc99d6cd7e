// Checking and enqueueing kernel launches.
#include "core/program/program.h"
#include "core/queue/queue.h"

#include <stdlib.h>

// An array of arguments is laid out on the stack up to this size, which was long CUDA's limit.
enum { SMALL_ARGUMENTS = 4 * KIB };

static inline ol_result_t check_kernel(const struct device *device, const struct symbol *kernel,
                                       size_t dynamic_local_memory) {
  TRY(symbol_check_is_kernel(kernel));
  if (kernel->program->device != device->root)
    return fail(OL_ERRC_INVALID_DEVICE, "kernel '%s' was loaded on another device", kernel->name);
  size_t limit = device->root->limits.local_memory, fixed = kernel->info.local_memory;
  if (dynamic_local_memory > limit || fixed > limit - dynamic_local_memory)
    return fail(
        OL_ERRC_INVALID_SIZE,
        "kernel '%s' needs %zu bytes of static and %zu of dynamic local memory, but a group "
        "can have %zu",
        kernel->name, fixed, dynamic_local_memory, limit);
  return OL_SUCCESS;
}

static ol_result_t check_queue(const struct queue *queue, const struct device *device) {
  if (queue && queue_device(queue) != device)
    return fail(OL_ERRC_INVALID_DEVICE, "the queue belongs to another device");
  return OL_SUCCESS;
}

static bool fits(ol_dimensions_t size, ol_dimensions_t limit) {
  // A side of 0 wraps around.
  return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z;
}

static ol_result_t refuse_size(const char *what, ol_dimensions_t size, ol_dimensions_t limit) {
  return fail(OL_ERRC_INVALID_SIZE, "%s is %u x %u x %u; it must be from 1 x 1 x 1 to %u x %u x %u",
              what, size.x, size.y, size.z, limit.x, limit.y, limit.z);
}

__attribute__((always_inline)) static inline ol_result_t
check_shape(const struct device_limits *limits, const struct symbol *kernel, ol_dimensions_t count,
            ol_dimensions_t size) {
  if (!fits(count, limits->group_count))
    return refuse_size("NumGroups", count, limits->group_count);
  if (!fits(size, limits->group_size))
    return refuse_size("GroupSize", size, limits->group_size);
  ol_dimensions_t required = kernel->info.required_group_size;
  if (required.x && (size.x != required.x || size.y != required.y || size.z != required.z))
    return fail(OL_ERRC_INVALID_SIZE,
                "GroupSize is %u x %u x %u, but kernel '%s' requires %u x %u x %u", size.x, size.y,
                size.z, kernel->name, required.x, required.y, required.z);
  uint64_t items = (uint64_t)size.x * size.y * size.z;
  if (items > kernel->info.group_items)
    return fail(OL_ERRC_INVALID_SIZE, "a group has %lu items, but kernel '%s' allows %u", items,
                kernel->name, kernel->info.group_items);
  uint64_t side = limits->items_per_side;
  if ((uint64_t)count.x * size.x > side || (uint64_t)count.y * size.y > side ||
      (uint64_t)count.z * size.z > side)
    return fail(OL_ERRC_INVALID_SIZE, "a side of the grid has more than %lu items", side);
  return OL_SUCCESS;
}

static ol_result_t refuse_arguments(const struct symbol *kernel, size_t size) {
  const struct symbol_info *info = &kernel->info;
  if (info->max_argument_size > info->argument_size)
    return fail(OL_ERRC_INVALID_ARGUMENT, "function '%s' can take %zu bytes of arguments, not %zu",
                kernel->name, info->max_argument_size, size);
  if (size < info->argument_size || kernel->most_argument_bytes == info->argument_size)
    return fail(OL_ERRC_INVALID_ARGUMENT, "kernel '%s' takes %zu bytes of arguments, but got %zu",
                kernel->name, info->argument_size, size);
  return fail(OL_ERRC_INVALID_ARGUMENT,
              "kernel '%s' takes %zu bytes of arguments, or %zu with tail padding, but got %zu",
              kernel->name, info->argument_size, kernel->most_argument_bytes, size);
}

// Inlined, so that the plain launch pays for no other caller.
__attribute__((always_inline)) static inline ol_result_t
describe(struct device *device, const struct symbol *kernel, const void *arguments, size_t size,
         const ol_kernel_launch_size_args_t *shape, struct work *out_work) {
  TRY(check_kernel(device, kernel, shape->DynSharedMemory));
  TRY(check_shape(&device->root->limits, kernel, shape->NumGroups, shape->GroupSize));
  const struct symbol_info *info = &kernel->info;
  if (size < info->argument_size || size > kernel->most_argument_bytes)
    return refuse_arguments(kernel, size);

  *out_work = (struct work){.kind = WORK_COMMAND,
                            .type = OL_COMMAND_KERNEL_LAUNCH,
                            .kernel = (struct symbol *)kernel,
                            .kernel_name = kernel->name,
                            .writes = device_is_host(device) ? ALL_MEMORY : (struct range){0},
                            .command = {.kind = COMMAND_LAUNCH,
                                        .data = arguments,
                                        .data_size = info->max_argument_size > info->argument_size
                                                         ? size
                                                         : info->argument_size,
                                        .launch = {info->kernel, shape->NumGroups, shape->GroupSize,
                                                   (uint32_t)shape->DynSharedMemory, false}}};
  return OL_SUCCESS;
}

ol_result_t api_launch_kernel(struct queue *queue, struct device *device, struct symbol *kernel,
                              const void *arguments, size_t size,
                              const ol_kernel_launch_size_args_t *shape) {
  TRY(check_queue(queue, device));
  struct work work;
  TRY(describe(device, kernel, arguments, size, shape, &work));
  return queue_enqueue_or_run(queue, device, &work);
}

//===-- Cooperative launches, and launches by an array --------------------------------------===//

// The kernel and the shape have been checked.
static ol_result_t count_resident_groups(struct device *device, const struct symbol *kernel,
                                         const ol_kernel_launch_size_args_t *shape,
                                         uint32_t *out_count) {
  ol_dimensions_t size = shape->GroupSize;
  TRY(device_open(device));
  return device->plugin->program->resident_groups(device->driver_device, kernel->info.kernel,
                                                  size.x * size.y * size.z, shape->DynSharedMemory,
                                                  out_count);
}

ol_result_t api_get_kernel_max_cooperative_group_count(struct device *device, struct symbol *kernel,
                                                       const ol_kernel_launch_size_args_t *shape,
                                                       uint32_t *out_count) {
  TRY(check_kernel(device, kernel, shape->DynSharedMemory));
  TRY(check_shape(&device->root->limits, kernel, (ol_dimensions_t){1, 1, 1}, shape->GroupSize));
  return count_resident_groups(device, kernel, shape, out_count);
}

static ol_result_t check_is_resident(struct device *device, const struct symbol *kernel,
                                     const ol_kernel_launch_size_args_t *shape) {
  uint32_t most;
  TRY(count_resident_groups(device, kernel, shape, &most));
  uint64_t groups = (uint64_t)shape->NumGroups.x * shape->NumGroups.y * shape->NumGroups.z;
  if (groups > most)
    return fail(OL_ERRC_INVALID_SIZE,
                "a cooperative launch of kernel '%s' can have %u such groups, not %lu",
                kernel->name, most, groups);
  return OL_SUCCESS;
}

static ol_result_t read_properties(const ol_kernel_launch_prop_t *list, bool *out_is_cooperative) {
  for (size_t i = 0; list && list[i].type != OL_KERNEL_LAUNCH_PROP_TYPE_NONE; i++) {
    if (list[i].type != OL_KERNEL_LAUNCH_PROP_TYPE_IS_COOPERATIVE)
      return fail(OL_ERRC_INVALID_ENUMERATION, "Properties[%zu] has the unknown type %u", i,
                  list[i].type);
    if (!list[i].data)
      return fail(OL_ERRC_INVALID_NULL_POINTER, "the data of Properties[%zu] is NULL", i);
    *out_is_cooperative = *(const bool *)list[i].data;
  }
  return OL_SUCCESS;
}

ol_result_t api_launch_kernel_with_arg_array(struct queue *queue, struct device *device,
                                             struct symbol *kernel,
                                             const ol_kernel_launch_size_args_t *shape,
                                             const ol_kernel_launch_prop_t *properties,
                                             size_t count, void **values, const size_t *sizes) {
  TRY(check_queue(queue, device));
  struct argument_array array = {count, values, sizes};
  size_t size;
  TRY(arguments_check(kernel, &array, &size));
  struct work work;
  TRY(describe(device, kernel, NULL, size, shape, &work));
  TRY(read_properties(properties, &work.command.launch.is_cooperative));
  if (work.command.launch.is_cooperative)
    TRY(check_is_resident(device, kernel, shape));

  char small[SMALL_ARGUMENTS], *buffer = size <= sizeof small ? small : malloc(size);
  if (!buffer)
    return out_of_memory();
  arguments_pack(kernel, &array, buffer, size);
  work.command.data = buffer;
  ol_result_t result = queue_enqueue_or_run(queue, device, &work);
  if (buffer != small)
    free(buffer);
  return result;
}

ol_result_t launch_describe_change(struct device *device, const struct work *launch,
                                   const void *arguments, size_t size,
                                   const ol_kernel_launch_size_args_t *shape,
                                   struct work *out_work) {
  const struct command *old = &launch->command;
  ol_kernel_launch_size_args_t old_shape = {3, old->launch.group_count, old->launch.group_size,
                                            old->launch.dynamic_local_memory};
  TRY(describe(device, launch->kernel, arguments ? arguments : old->data,
               arguments ? size : old->data_size, shape ? shape : &old_shape, out_work));
  out_work->command.launch.is_cooperative = old->launch.is_cooperative;
  return old->launch.is_cooperative && shape ? check_is_resident(device, launch->kernel, shape)
                                             : OL_SUCCESS;
}

ol_result_t api_calculate_optimal_occupancy(struct device *device, struct symbol *kernel,
                                            size_t dynamic_local_memory, size_t *out_items) {
  TRY(check_kernel(device, kernel, dynamic_local_memory));
  ol_dimensions_t required = kernel->info.required_group_size;
  if (required.x) {
    *out_items = (size_t)required.x * required.y * required.z;
    return OL_SUCCESS;
  }
  return device->plugin->program->best_group_items(kernel->info.kernel, dynamic_local_memory,
                                                   out_items);
}
