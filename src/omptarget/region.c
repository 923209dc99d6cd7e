// Target regions and data constructs, from the clauses to the last copy.
#include "omptarget/region.h"

#include "base/arithmetic.h"
#include "omptarget/construct.h"
#include "omptarget/fortran.h"
#include "omptarget/initial_thread.h"
#include "omptarget/settings.h"

#include <stdalign.h>
#include <stdio.h>
#include <string.h>

//===-- Private data ------------------------------------------------------------------------===//

// One allocation, set by one copy, holds all that a launch has to itself: the launch environment
// and the firstprivate items, and after them what starts out undefined.
struct private_block {
  char *address;
  size_t size, filled_size;
};

static bool is_private(const struct item *item) {
  return item->role == ROLE_PRIVATE || item->role == ROLE_PRIVATE_POINTER;
}

static bool is_filled(const struct item *item) {
  return item->role == ROLE_PRIVATE_POINTER || item->type & TYPE_TO;
}

static struct range private_range(const struct item *item) {
  return item->role == ROLE_PRIVATE ? item->host : item->pointer;
}

// Returns the offset of `size` new bytes, aligned as `like` is.
static size_t reserve(struct private_block *block, size_t size, uintptr_t like) {
  size_t offset = round_up(block->size, lowest_bit(like | CACHE_LINE));
  block->size = offset + size;
  return offset;
}

static void lay_out(struct construct *construct, struct private_block *block, bool filled) {
  FOR_VECTOR (struct item, item, construct->items) {
    if (is_private(item) && is_filled(item) == filled) {
      struct range host = private_range(item);
      item->private_offset = reserve(block, range_size(host), host.begin);
    }
  }
}

// The offset in the block of the private copy of a host address, or -1.
static ptrdiff_t private_offset_of(const struct construct *construct, uintptr_t address) {
  FOR_VECTOR (const struct item, item, construct->items) {
    if (item->role == ROLE_PRIVATE && is_filled(item) &&
        range_contains(item->host, (struct range){address, address + 1}))
      return (ptrdiff_t)(item->private_offset + (address - item->host.begin));
  }
  return -1;
}

static void fill(const struct construct *construct, const struct private_block *block,
                 char *contents) {
  FOR_VECTOR (const struct item, item, construct->items) {
    struct range host = private_range(item);
    if (is_private(item) && is_filled(item) && range_size(host))
      memcpy(contents + item->private_offset, (const void *)host.begin, range_size(host));
    if (item->role == ROLE_PRIVATE_POINTER)
      memcpy(contents + item->private_offset, (const void *)&item->device_base, sizeof(void *));
  }
  FOR_VECTOR (const struct item, item, construct->items) {
    ptrdiff_t field =
        item->role == ROLE_CAPTURE ? private_offset_of(construct, item->pointer.begin) : -1;
    if (field < 0)
      continue;
    ptrdiff_t pointee = private_offset_of(construct, item->base);
    char *value = pointee < 0 ? item->device_base : block->address + pointee;
    memcpy(contents + field, (const void *)&value, sizeof value);
  }
}

// Returns the block, or NULL if none is needed. With a reduction it starts with the environment.
static char *make_private_block(struct construct *construct, size_t reduction_size) {
  if (!reduction_size && !(construct->types & TYPE_PRIVATE))
    return NULL;
  struct private_block block = {.size = reduction_size ? sizeof(struct launch_environment) : 0};
  lay_out(construct, &block, true);
  block.filled_size = block.size;
  lay_out(construct, &block, false);
  size_t reduction_offset = reduction_size ? reserve(&block, reduction_size, 0) : 0;
  if (!block.size)
    return NULL;
  must_on(construct->device,
          olMemAllocWithCodeLoc(construct->device->handle, OL_ALLOC_TYPE_DEVICE, block.size,
                                (void **)&block.address, construct->code_location),
          construct->location, "allocate this region's private data");
  if (has_tool)
    tool_operation_done((struct operation){.kind = ompt_target_data_alloc,
                                           .to = block.address,
                                           .to_device = construct->device,
                                           .size = block.size});
  // The CPU's block needs no copy, unless that is to be told of or has pointers to translate.
  if (device_is_cpu(construct->device) && !has_tool && !info_wanted(INFO_COPIES) &&
      !construct->device->indirect_count) {
    fill(construct, &block, block.address);
  } else if (block.filled_size) {
    char *contents = allocated(calloc(1, block.filled_size));
    if (reduction_size)
      *(struct launch_environment *)contents =
          (struct launch_environment){.reduction_buffer = block.address + reduction_offset};
    fill(construct, &block, contents);
    construct_upload(construct, block.address, contents, block.filled_size);
  }
  return block.address;
}

//===-- Target regions ----------------------------------------------------------------------===//

static void tell_items(const struct construct *construct, const char *what) {
  static const char *const motions[] = {"alloc", "to", "from", "tofrom"};
  if (!info_wanted(INFO_ARGUMENTS))
    return;
  flockfile(stderr);
  inform(construct->location, "device %d: %s", construct->device->number, what);
  FOR_VECTOR (const struct item, item, construct->items) {
    const char *kind = item->type & TYPE_LITERAL  ? "firstprivate"
                       : is_private(item)         ? is_filled(item) ? "firstprivate" : "private"
                       : item->type & TYPE_ATTACH ? "attach"
                       : item->type & TYPE_DELETE ? "delete"
                       : item->type & TYPE_RETURN ? "use_device_addr"
                                                  : motions[item->type & (TYPE_TO | TYPE_FROM)];
    note("%s: %s, %zu bytes%s", kind, describe_name(item->name).text, range_size(item->host),
         item->type & TYPE_IMPLICIT ? ", implicit" : "");
  }
  funlockfile(stderr);
}

static const char *name_of_mode(enum kernel_mode mode) {
  return mode == MODE_BARE                ? "bare"
         : mode == MODE_GENERIC           ? "generic"
         : mode == MODE_GENERIC_MADE_SPMD ? "generic-SPMD"
                                          : "SPMD";
}

static void tell_launch(const struct construct *construct, const struct kernel *kernel,
                        const ol_kernel_launch_size_args_t *shape) {
  const struct device *device = construct->device;
  ol_dimensions_t teams = shape->NumGroups, threads = shape->GroupSize;
  if (kernel->is_one_call)
    inform(construct->location, "device %d: launching %s", device->number, kernel->name);
  else
    inform(construct->location, "device %d: launching %s with %lu teams of %u threads in %s mode",
           device->number, kernel->name, (uint64_t)teams.x * teams.y * teams.z,
           threads.x * threads.y * threads.z, name_of_mode(kernel->environment.mode));
}

struct submission {
  const struct construct *construct;
  const struct kernel *kernel;
  const void *arguments;
  size_t size;
  const ol_kernel_launch_size_args_t *shape;
  const struct launch_request *request;
};

// `values` are in clang 22's order. Gives the submission clang 23's, by way of `pointers`.
static void pass_as_clang_23(struct submission *submission, uintptr_t *values, size_t count,
                             uintptr_t ***out_pointers) {
  uintptr_t environment = values[0];
  memmove(values, values + 1, (count - 1) * sizeof *values);
  values[count - 1] = environment;
  if (!submission->kernel->is_one_call)
    return;
  *out_pointers = (uintptr_t **)allocated(malloc(count * sizeof(void *)));
  for (size_t i = 0; i < count; i++)
    (*out_pointers)[i] = &values[i];
  submission->arguments = (const void *)out_pointers;
  submission->size = sizeof(void *);
}

static ol_result_t submit(void *argument) {
  const struct submission *it = argument;
  return olLaunchKernelWithCodeLoc(it->construct->queue, it->construct->device->handle,
                                   it->kernel->symbol, it->arguments, it->size, it->shape,
                                   it->construct->code_location);
}

static ol_result_t submit_team(void *argument, uintptr_t environment) {
  struct submission own = *(const struct submission *)argument;
  uintptr_t *values = memcpy(allocated(malloc(own.size)), own.arguments, own.size);
  values[0] = environment;
  own.arguments = values;
  ol_result_t result = submit(&own);
  free(values);
  return result;
}

static ol_result_t start(struct submission *submission) {
  const struct kernel *kernel = submission->kernel;
  if (!kernel->is_one_call || kernel->is_leaf)
    return submit(submission);
  if (kernel->environment.mode == MODE_BARE)
    return initial_threads_run(1,
                               &(struct initial_task){submit, submission, kernel->may_set_controls,
                                                      submission->request->threads[0]});
  return fortran_run_teams(kernel, submission->request, submit_team, submission);
}

static ol_result_t start_and_tell(struct construct *construct, struct submission *submission) {
  ol_dimensions_t teams = submission->shape->NumGroups;
  struct operation operation = {.to_device = construct->device,
                                .requested_teams = submission->request->teams[0],
                                .teams = teams.x * teams.y * teams.z};
  construct_take_queue(construct); // which times the kernel
  tool_operation_begin(&operation);
  ol_result_t result = start(submission);
  tool_operation_end(&operation, construct->queue);
  return result;
}

// What a kernel uses until it has ended. Either may be NULL.
struct launch_memory {
  char *private_block;
  struct reduction *reduction;
};

static struct launch_memory launch(struct construct *construct, struct kernel *kernel,
                                   const struct launch_request *request) {
  const struct device *device = construct->device;
  ol_kernel_launch_size_args_t shape = {1, {1, 1, 1}, {1, 1, 1}, 0};
  if (!kernel->is_one_call)
    shape = launch_shape(device, kernel, request);

  const struct kernel_environment *environment = &kernel->environment;
  size_t slot_size = (size_t)environment->reduction_size;
  char *block = make_private_block(
      construct, kernel->has_own_runtime ? 0 : slot_size * (size_t)environment->reduction_length);
  struct reduction *reduction = NULL;
  if (slot_size && kernel->has_own_runtime)
    reduction =
        reduction_take(&kernel->reduction, device, construct->queue, shape.NumGroups.x, slot_size);

  VECTOR(uintptr_t, OPENMP_INLINE_ITEMS) arguments;
  VECTOR_INIT(arguments);
  if (request->has_environment)
    *VECTOR_ADD(arguments) =
        slot_size ? (uintptr_t)(reduction ? reduction->slots : block) : UINTPTR_MAX;
  FOR_VECTOR (const struct item, item, construct->items) {
    if (!(item->type & TYPE_ARGUMENT))
      continue;
    uintptr_t value = (uintptr_t)item->device_base;
    if (is_private(item))
      value = (uintptr_t)block + item->private_offset +
              (item->role == ROLE_PRIVATE ? item->base - item->host.begin : 0);
    *VECTOR_ADD(arguments) = value;
  }

  if (info_wanted(INFO_LAUNCHES))
    tell_launch(construct, kernel, &shape);
  struct submission submission = {
      construct, kernel, arguments.data, arguments.count * sizeof(uintptr_t), &shape, request};
  uintptr_t **pointers = NULL;
  if (request->is_from_clang_23 && arguments.count)
    pass_as_clang_23(&submission, arguments.data, arguments.count, &pointers);
  ol_result_t error = has_tool ? start_and_tell(construct, &submission) : start(&submission);
  free((void *)pointers);
  if (error)
    FATAL(construct->location, "this construct failed on device %d (%s): %s", device->number,
          device->name, error->Details);
  VECTOR_FREE(arguments);
  return (struct launch_memory){block, reduction};
}

static bool may_be_reduced(const struct item *item, size_t slot_size) {
  const uint64_t type = TYPE_ARGUMENT | TYPE_TO | TYPE_FROM;
  return item->role == ROLE_MAP && (item->type & type) == type && !item->pointer.begin &&
         range_size(item->host) <= slot_size;
}

// One thread reads and writes the originals of a reduction across teams, once. So their device
// copies can lie in the host's memory, and need no copy command before the launch or after it. They
// are not marked, but if all that could be one fit in a team's slot together, none is anything
// else. Were that wrong, it would only be slow: NVIDIA's atomic operations work on such memory too.
static void find_reduced_items(struct construct *construct, const struct kernel *kernel) {
  // The thread takes a microsecond for each word that it reads over the bus.
  enum { MOST_BYTES_ON_HOST = 64 };
  size_t slot_size = (size_t)kernel->environment.reduction_size, total = 0;
  if (!slot_size || slot_size > MOST_BYTES_ON_HOST || !kernel->has_own_runtime || has_tool ||
      construct->device->backend != OL_PLATFORM_BACKEND_CUDA)
    return;
  FOR_VECTOR (const struct item, item, construct->items)
    total += may_be_reduced(item, slot_size) ? range_size(item->host) : 0;
  FOR_VECTOR (struct item, item, construct->items)
    item->is_reduced = total <= slot_size && may_be_reduced(item, slot_size);
}

int region_run(const struct location *location, int64_t device_number, const void *region,
               const struct clauses *clauses, const struct launch_request *request) {
  struct device *device = device_of_construct(location, device_number);
  if (!device)
    return 1;
  struct construct construct;
  construct_begin(&construct, device, location, clauses, true);
  struct kernel *kernel = kernel_of_region(device, location, region, request->is_deferred);
  if (!kernel) {
    construct_end(&construct);
    return 0;
  }
  if (has_tool)
    tool_construct_begin(device, ompt_target);
  tell_items(&construct, "target region");
  find_reduced_items(&construct, kernel);
  map_enter(&construct);

  // On a GPU the copies in, the kernel and the copies out can share one wait. But then the new
  // mappings stay owned while the kernel runs, so it is done only while nobody else may want them.
  if (!construct.queue || construct.is_contended || request->is_deferred)
    construct_settle(&construct);
  struct launch_memory memory = launch(&construct, kernel, request);
  if (construct.is_owner)
    map_exit(&construct, true);
  construct_settle(&construct);
  if (memory.private_block)
    must_on(device, device_free(device, memory.private_block), location,
            "free this region's private data");
  if (memory.reduction)
    reduction_give_back(&kernel->reduction, memory.reduction);
  map_exit(&construct, false);
  construct_end(&construct);
  kernel_release(kernel);
  if (has_tool)
    tool_construct_end(device, ompt_target);

  if (info_wanted(INFO_TABLE)) {
    pthread_mutex_lock(&device->lock);
    table_dump(device, location);
    pthread_mutex_unlock(&device->lock);
  }
  return 0;
}

//===-- Data constructs ---------------------------------------------------------------------===//

void data_run(enum data_step step, const struct location *location, int64_t device_number,
              const struct clauses *clauses) {
  static const char *const names[] = {"entering data", "leaving data", "updating data"};
  static const ompt_target_t kinds[] = {ompt_target_enter_data, ompt_target_exit_data,
                                        ompt_target_update};
  struct device *device = device_of_construct(location, device_number);
  if (!device)
    return;
  struct construct construct;
  construct_begin(&construct, device, location, clauses, step == DATA_ENTER);
  if (has_tool)
    tool_construct_begin(device, kinds[step]);
  tell_items(&construct, names[step]);
  if (step == DATA_ENTER) {
    map_enter(&construct);
    FOR_VECTOR (const struct item, item, construct.items) {
      if (item->type & TYPE_RETURN)
        clauses->bases[item->clause] =
            !item->mapping && item->type & TYPE_NULL_IF_ABSENT ? NULL : item->device_base;
    }
  } else if (step == DATA_EXIT) {
    map_exit(&construct, false);
  } else {
    map_update(&construct);
  }
  construct_end(&construct);
  if (has_tool)
    tool_construct_end(device, kinds[step]);
}
