#include "core/check/arguments.h"

#include "base/arithmetic.h"
#include "core/check/blocks.h"
#include "core/memory/pinning.h"
#include "core/memory/slab.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 4 * KIB, WORD = sizeof(void *) };

// What OpenMP passes to a kernel in place of that pointer, whatever the kernel's name.
#define NO_LAUNCH_ENVIRONMENT UINTPTR_MAX

// Of programs, also of those that have been destroyed. Guarded by check_lock.
static struct range_map variables;

void arguments_note_variable(const void *address, size_t size) {
  struct range *range = size ? malloc(sizeof *range) : NULL;
  if (!range)
    return;
  *range = (struct range){(uintptr_t)address, (uintptr_t)address + size};
  pthread_mutex_lock(&check_lock);
  struct range *met;
  while ((met = range_map_insert(&variables, range)) && met != range) {
    range_map_remove(&variables, met);
    free(met);
  }
  pthread_mutex_unlock(&check_lock);
  if (!met)
    free(range);
}

void arguments_stop(void) {
  for (struct range *range; (range = range_map_any(&variables)); free(range))
    range_map_remove(&variables, range);
}

bool address_is_in_variable(uintptr_t address) { return range_map_at(&variables, (void *)address); }

bool address_is_mapped(uintptr_t address) {
  return mincore((void *)(address & -(uintptr_t)PAGE), 1, &(unsigned char){0}) == 0;
}

// OpenMP shifts a pointer back to the start of an array of which only a part is mapped, and passes
// one that is not mapped as it is. So such a kernel's pointers may be anything.
static bool is_from_openmp(const struct symbol *kernel) {
  static const char prefix[] = "__omp_offloading_";
  return strncmp(kernel->name, prefix, strlen(prefix)) == 0;
}

unsigned launch_quiet_unit(const struct work *launch) {
  const struct signature *signature = launch->kernel->signature;
  return signature && signature->count ? signature->parameters[0].quiet_unit : 0;
}

// `list` has numbers with commas between them, or is NULL.
static bool is_listed(const char *list, size_t number) {
  for (char *end; list; list = *end == ',' ? end + 1 : NULL)
    if (strtoul(list, &end, 10) == number && end != list)
      return true;
  return false;
}

bool arguments_next(struct argument_walk *walk, struct pointer_argument *out_argument) {
  const struct command *command = &walk->launch->command;
  const struct symbol *kernel = walk->launch->kernel;
  const struct kernel_parameter whole = {.size = (uint32_t)command->data_size};
  size_t count = kernel->signature ? kernel->signature->count : 1;
  for (; walk->index < count; walk->index++) {
    const struct kernel_parameter *parameter =
        kernel->signature ? &kernel->signature->parameters[walk->index] : &whole;
    if (parameter->kind == OL_KERNEL_PARAMETER_KIND_FLOATING_POINT)
      continue;
    bool is_pointer = parameter->kind == OL_KERNEL_PARAMETER_KIND_POINTER;
    size_t end = smaller((size_t)parameter->offset + parameter->size, command->data_size);
    walk->offset = larger(walk->offset, round_up(parameter->offset, WORD));
    while (walk->offset + WORD <= end) {
      size_t offset = walk->offset - parameter->offset;
      *out_argument = (struct pointer_argument){.index = walk->index,
                                                .offset = offset,
                                                .is_member = is_listed(parameter->pointers, offset),
                                                .is_certain = is_pointer && !is_from_openmp(kernel),
                                                .is_read_only = parameter->is_read_only};
      memcpy(&out_argument->value, (const char *)command->data + walk->offset, WORD);
      walk->offset += WORD;
      if (out_argument->value && out_argument->value != NO_LAUNCH_ENVIRONMENT)
        return true;
    }
  }
  return false;
}

//===-- Judging a pointer -------------------------------------------------------------------===//

struct verdict {
  bool is_wrong;
  enum report_kind kind;
  struct phrase reason;
};

static struct verdict wrong(enum report_kind kind, struct phrase reason) {
  return (struct verdict){true, kind, reason};
}

static bool reaches(const struct device *device, struct span span) {
  bool is_same_platform = span.root->platform == device->platform;
  if (span.type != OL_ALLOC_TYPE_DEVICE)
    return is_same_platform || device_is_host(device);
  return span.root == device->root ||
         (is_same_platform && device->plugin->backend == OL_PLATFORM_BACKEND_AMDGPU);
}

static bool is_registered(const struct device *device, uintptr_t address) {
  struct range byte = {address, address + 1};
  struct resource *registration = NULL;
  if (pinned_alias(device->platform, byte, &registration))
    resource_release(registration);
  return registration || pinned_for_a_gpu(byte) ||
         (uintptr_t)pinned_original((void *)address) != address;
}

// Whether the device reaches it, though Offramp did not allocate it for that.
static bool is_known_otherwise(const struct device *device, uintptr_t address) {
  pthread_mutex_lock(&check_lock);
  bool is_variable = address_is_in_variable(address);
  pthread_mutex_unlock(&check_lock);
  const struct plugin_memory_ops *ops = device->plugin->memory;
  for (size_t i = 0; ops->is_device_memory && i < device->platform->device_count; i++)
    if (ops->is_device_memory(device->platform->devices[i]->driver_device, (void *)address))
      return true;
  return is_variable || is_registered(device, address);
}

static struct verdict judge_foreign(struct device *device, uintptr_t address) {
  if (slabs_look_up((void *)address, &(struct allocation){0}) != ADDRESS_UNKNOWN)
    return wrong(REPORT_ARGUMENT,
                 phrase("which is in no allocation: it was freed, or lies far outside its own"));
  if (is_known_otherwise(device, address) || is_known_otherwise(device, address - 1))
    return (struct verdict){0};
  if (!address_is_mapped(address) && !address_is_mapped(address - 1))
    return wrong(REPORT_ARGUMENT,
                 phrase("which is the address of nothing; are the arguments in the right order?"));
  uint64_t shares = 0;
  device_query_number(device, OL_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT, &shares);
  bool works_here = shares || device_is_host(device);
  return wrong(works_here ? REPORT_PORTABILITY : REPORT_ARGUMENT,
               phrase("which is ordinary memory that %s cannot reach; use olMemAlloc or "
                      "olMemRegister",
                      works_here ? "most GPUs" : "this GPU"));
}

static struct verdict judge(struct device *device, uintptr_t address) {
  struct verdict verdict = {0};
  pthread_mutex_lock(&check_lock);
  const struct checked_block *block = block_at(address);
  bool is_out_of_reach = block && !reaches(device, block->span);
  bool may_be_registered = is_out_of_reach && device_is_host(block->span.root);
  if (block && block->state != BLOCK_LIVE)
    verdict =
        wrong(REPORT_FREED, phrase("which is %s", block_describe_address(block, address).text));
  else if (block && address - block->range.begin > block->span.size)
    verdict = wrong(REPORT_ARGUMENT, phrase("which is past the end, at %s",
                                            block_describe_address(block, address).text));
  else if (is_out_of_reach)
    verdict =
        wrong(REPORT_ARGUMENT, phrase("which is on a device that this one cannot reach, in %s",
                                      block_describe(block).text));
  pthread_mutex_unlock(&check_lock);
  if (!block)
    return judge_foreign(device, address);
  if (may_be_registered && (is_registered(device, address) || is_registered(device, address - 1)))
    return (struct verdict){0};
  return verdict;
}

// Other compilers' PTX does not say which of its words are pointers, nor does a plain function. One
// that is exactly a freed address is hardly anything else. But a struct may hold one unused.
static bool is_surely_freed(const struct symbol *kernel, const struct pointer_argument *argument) {
  const struct kernel_parameter *parameter =
      kernel->signature ? &kernel->signature->parameters[argument->index] : NULL;
  if (!parameter || parameter->kind != OL_KERNEL_PARAMETER_KIND_UNKNOWN ||
      parameter->size != WORD || is_from_openmp(kernel))
    return false;
  pthread_mutex_lock(&check_lock);
  const struct checked_block *block = block_at(argument->value);
  bool is_freed = block && block->state != BLOCK_LIVE;
  pthread_mutex_unlock(&check_lock);
  return is_freed;
}

static ol_result_t refuse(const struct work *launch, const struct pointer_argument *argument,
                          const struct verdict *verdict) {
  const char *kernel = launch->kernel_name;
  const char *name = launch->kernel->signature->parameters[argument->index].name;
  struct phrase where = origin_describe(origin_of_call());
  struct phrase which = *name ? phrase("argument %zu ('%s')", argument->index, name)
                              : phrase("argument %zu", argument->index);
  if (argument->is_member)
    which = phrase("the pointer at offset %zu of %s", argument->offset, which.text);
  return report_error(report(verdict->kind, OL_ERRC_INVALID_ARGUMENT,
                             phrase("%s %s %s", where.text, which.text, kernel).text,
                             "kernel '%s', launched at %s: %s is %#lx, %s", kernel, where.text,
                             which.text, argument->value, verdict->reason.text));
}

ol_result_t arguments_admit(struct device *device, const struct work *launch) {
  ol_result_t result = OL_SUCCESS;
  struct pointer_argument argument;
  for (struct argument_walk walk = {.launch = launch}; arguments_next(&walk, &argument);) {
    if (!argument.is_certain && !argument.is_member && !is_surely_freed(launch->kernel, &argument))
      continue;
    struct verdict verdict = judge(device, argument.value);
    ol_result_t error = verdict.is_wrong && report_is_wanted(verdict.kind)
                            ? refuse(launch, &argument, &verdict)
                            : OL_SUCCESS;
    result = result ? result : error;
  }
  return result;
}
