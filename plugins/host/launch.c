// Running kernels. A unit is a work-group, numbered along x, then y, then z.
#include "fp_mode.h"
#include "program.h"

#include <ffi.h>
#include <string.h>

_Static_assert((size_t)HOST_DATA_ALIGNMENT >= (size_t)HOST_IMAGE_ARGUMENT_ALIGNMENT,
               "kernels count on this");

struct share {
  const struct command *command;
  uint64_t first, end;
};

struct host_checks host_checks;

uint64_t host_launch_units(const struct command *command) {
  ol_dimensions_t count = command->launch.group_count;
  const struct plugin_kernel *kernel = command->launch.kernel;
  return kernel->is_plain || kernel->is_checked ? 1 : (uint64_t)count.x * count.y * count.z;
}

static ol_result_t call_plain_function(const void *argument) {
  const struct command *command = ((const struct share *)argument)->command;
  unsigned count = (unsigned)((command->data_size + sizeof(void *) - 1) / sizeof(void *));
  void *words[count + 1], *values[count + 1];
  ffi_type *types[count + 1];
  for (unsigned i = 0; i < count; i++) {
    words[i] = NULL;
    values[i] = (void *)&words[i];
    types[i] = &ffi_type_pointer;
  }
  memcpy((void *)words, command->data, command->data_size);
  ffi_cif signature;
  if (ffi_prep_cif(&signature, FFI_DEFAULT_ABI, count, &ffi_type_void, types) != FFI_OK)
    return fail(OL_ERRC_BACKEND_FAILURE, "libffi cannot call a function of %u arguments", count);
  ffi_call(&signature, FFI_FN(command->launch.kernel->function), NULL, values);
  return OL_SUCCESS;
}

static void **thread_slot(void) {
  static _Thread_local void *slot;
  return &slot;
}

static ol_result_t report_trap(const struct plugin_kernel *kernel, const struct host_position *at) {
  if (strcmp(kernel->name, HOST_IMAGE_INIT) == 0)
    return fail(OL_ERRC_BACKEND_FAILURE, "a constructor of the program trapped");
  return fail(OL_ERRC_BACKEND_FAILURE,
              "kernel '%s' trapped in group (%u, %u, %u), item (%u, %u, %u)", kernel->name,
              at->group[0], at->group[1], at->group[2], at->item[0], at->item[1], at->item[2]);
}

// `top` is that of the stack to run them on, or NULL for this one.
static inline ol_result_t run_groups(const struct share *share, uint32_t dynamic_local_memory,
                                     char *top) {
  const struct launch *wanted = &share->command->launch;
  ol_dimensions_t size = wanted->group_size, count = wanted->group_count;
  struct host_launch launch = {.size = sizeof launch,
                               .position = {.group_size = {size.x, size.y, size.z},
                                            .group_count = {count.x, count.y, count.z}},
                               .dynamic_local_memory = dynamic_local_memory,
                               .thread_slot = thread_slot};
  host_kernel_entry *entry = (host_kernel_entry *)wanted->kernel->function;
  uint32_t *group = launch.position.group;
  for (uint64_t unit = share->first; unit < share->end; unit += launch.groups) {
    // A small launch would notice the divisions.
    uint64_t row = unit ? unit / count.x : 0, left = share->end - unit;
    uint64_t layer = row ? row / count.y : 0;
    group[0] = (uint32_t)(unit - row * count.x);
    group[1] = (uint32_t)(row - layer * count.y);
    group[2] = (uint32_t)layer;
    launch.groups = left < count.x - group[0] ? (uint32_t)left : count.x - group[0];
    const void *arguments = share->command->data;
    if ((top ? stack_call_entry(arguments, &launch, entry, top) : entry(arguments, &launch)) !=
        HOST_KERNEL_DONE)
      return report_trap(wanted->kernel, &launch.position);
  }
  return OL_SUCCESS;
}

// The sanitizer knows a thread's own stack, and sees an overrun as it happens.
static ol_result_t run_sanitized(const void *argument) {
  const struct share *share = argument;
  return run_groups(share, share->command->launch.dynamic_local_memory, NULL);
}

struct placed_share {
  const struct share *share;
  uint32_t dynamic_local_memory;
  char *top;
};

static ol_result_t run_placed(const void *argument) {
  const struct placed_share *placed = argument;
  return run_groups(placed->share, placed->dynamic_local_memory, placed->top);
}

static ol_result_t run_plain(const void *share) {
  return run_with_stack(0, call_plain_function, share);
}

static ol_result_t run_guarded(const struct share *share, size_t stack) {
  const struct launch *launch = &share->command->launch;
  struct local_plan plan = local_plan_make(launch->kernel->frame, stack + stack_headroom(),
                                           launch->dynamic_local_memory);
  char *top;
  TRY(stack_borrow(plan.stack, &top));
  if (plan.margin_depth)
    local_margin_lay(top - plan.margin_depth);
  ol_result_t result =
      host_checks.guard
          ? host_checks.guard(launch->kernel->name, false, run_placed,
                              &(struct placed_share){share, (uint32_t)plan.amount, top})
          : run_groups(share, (uint32_t)plan.amount, top);
  if (plan.margin_depth && !local_margin_is_intact(top - plan.margin_depth))
    result = fail(OL_ERRC_BACKEND_FAILURE,
                  "kernel '%s' wrote past its dynamic local memory; DynSharedMemory is %u",
                  launch->kernel->name, launch->dynamic_local_memory);
  stack_return(top);
  return result;
}

static ol_result_t run_share(const struct share *share) {
  const struct launch *launch = &share->command->launch;
  const struct plugin_kernel *kernel = launch->kernel;
  if (kernel->is_plain)
    return host_checks.guard ? host_checks.guard(kernel->name, true, run_plain, share)
                             : run_plain(share);
  if (kernel->is_checked)
    return host_checks.run(kernel->name, kernel->function, share->command);
  uint64_t items = (uint64_t)launch->group_size.x * launch->group_size.y * launch->group_size.z;
  size_t stack = kernel->info.stack + kernel->info.stack_per_item * items;
  if (kernel->is_sanitized)
    return run_with_stack(stack + launch->dynamic_local_memory, run_sanitized, share);
  return run_guarded(share, stack);
}

ol_result_t host_launch_run(const struct command *command, uint64_t first, uint64_t end) {
  const struct plugin_kernel *kernel = command->launch.kernel;
  if (kernel->library && kernel->library->kernels_running++ < 0)
    return fail(OL_ERRC_BACKEND_FAILURE,
                "kernel '%s' cannot run: the process is exiting, and its program's destructors "
                "have run",
                kernel->name);
  struct fp_mode own = fp_mode_enter();
  ol_result_t result = run_share(&(struct share){command, first, end});
  fp_mode_leave(own);
  if (kernel->library)
    kernel->library->kernels_running--;
  return result;
}
