// A kernel's parameters: finding them, answering for them, and laying arguments out by them.
#include "base/arithmetic.h"
#include "core/object/info.h"
#include "core/program/program.h"
#include "formats/elf_image.h"

#include <stdlib.h>
#include <string.h>

// The driver may know where the parameters are, even those of compressed code.
static ol_result_t ask_driver(const struct program *program, struct symbol *kernel) {
  const struct plugin_program_ops *ops = program->ops;
  struct plugin_kernel *loaded = kernel->info.kernel;
  size_t count = 0, offset, size;
  while (ops->locate_parameter && ops->locate_parameter(loaded, count, &offset, &size))
    count++;
  if (!count)
    return OL_SUCCESS;
  struct signature *own = malloc(sizeof *own + count * sizeof *own->parameters);
  if (!own)
    return out_of_memory();
  *own = (struct signature){kernel->name, (void *)(own + 1), count, kernel->info.argument_size};
  for (size_t i = 0; i < count; i++) {
    ops->locate_parameter(loaded, i, &offset, &size);
    own->parameters[i] = (struct kernel_parameter){(uint32_t)offset, (uint32_t)size,
                                                   OL_KERNEL_PARAMETER_KIND_UNKNOWN, .name = ""};
  }
  kernel->signature = kernel->own_signature = own;
  return OL_SUCCESS;
}

ol_result_t parameters_find(struct program *program, struct symbol *kernel) {
  static const struct signature none = {0};
  const struct symbol_info *info = &kernel->info;
  // A bare cubin says no more than its driver does, and reading it means reading all its kernels.
  const struct image *image = &program->image;
  if (program->ops->locate_parameter && !image->signatures && is_elf(image->bytes, image->size)) {
    kernel->signature = info->max_argument_size ? NULL : &none;
    TRY(ask_driver(program, kernel));
    if (kernel->signature)
      return OL_SUCCESS;
  }
  if (!program->has_read_signatures) {
    ol_result_t error = signatures_read(&program->image, &program->signatures);
    if (error)
      signatures_free(&program->signatures);
    // A kernel whose parameters make no sense can still be launched.
    if (error && error->Code != OL_ERRC_INVALID_BINARY)
      return error;
    program->has_read_signatures = true;
  }
  const struct signature *found = signatures_find(&program->signatures, kernel->name);
  // A fatbin's codes may differ, and this may be another's.
  if (found && (program->image.signatures ? found->size <= info->max_argument_size
                                          : found->size == info->argument_size))
    kernel->signature = found;
  else if (!info->max_argument_size)
    kernel->signature = &none;
  return kernel->signature ? OL_SUCCESS : ask_driver(program, kernel);
}

ol_result_t parameters_check_known(const struct symbol *kernel) {
  if (kernel->signature)
    return OL_SUCCESS;
  return fail(OL_ERRC_UNSUPPORTED, "the image does not describe the parameters of kernel '%s'",
              kernel->name);
}

struct indexed {
  const struct symbol *kernel;
  size_t index;
};

static ol_result_t query(struct indexed subject, ol_kernel_parameter_info_t name,
                         struct answer *answer) {
  const struct symbol *kernel = subject.kernel;
  TRY(symbol_check_is_kernel(kernel));
  TRY(parameters_check_known(kernel));
  if (subject.index >= kernel->signature->count)
    return fail(OL_ERRC_INVALID_VALUE, "Index is %zu, but kernel '%s' has %zu parameters",
                subject.index, kernel->name, kernel->signature->count);
  const struct kernel_parameter *parameter = &kernel->signature->parameters[subject.index];
  switch (name) {
  case OL_KERNEL_PARAMETER_INFO_OFFSET:
    return answer_number(answer, parameter->offset);
  case OL_KERNEL_PARAMETER_INFO_SIZE:
    return answer_number(answer, parameter->size);
  case OL_KERNEL_PARAMETER_INFO_KIND:
    return answer_number(answer, parameter->kind);
  default:
    return answer_bytes(answer, parameter->name, strlen(parameter->name) + 1);
  }
}

static ol_result_t reply_to(struct indexed subject, ol_kernel_parameter_info_t name,
                            struct reply reply) {
  struct answer answer;
  TRY(query(subject, name, &answer));
  return info_reply(&api_type_ol_kernel_parameter_info_t, name, &answer, reply);
}

ol_result_t api_get_kernel_parameter_info(struct symbol *kernel, size_t index,
                                          ol_kernel_parameter_info_t name, size_t capacity,
                                          void *value) {
  return reply_to((struct indexed){kernel, index}, name,
                  (struct reply){.value = value, .capacity = capacity});
}

ol_result_t api_get_kernel_parameter_info_size(struct symbol *kernel, size_t index,
                                               ol_kernel_parameter_info_t name, size_t *out_size) {
  return reply_to((struct indexed){kernel, index}, name, (struct reply){.size = out_size});
}

//===-- Laying out an array of arguments ----------------------------------------------------===//

static ol_result_t refuse_argument(const struct symbol *kernel, size_t index, size_t size) {
  const struct kernel_parameter *parameter = &kernel->signature->parameters[index];
  const char *name = parameter->name;
  return fail(OL_ERRC_INVALID_ARGUMENT,
              "parameter %zu%s%s%s of kernel '%s' takes %u bytes, but ArgSizes[%zu] is %zu", index,
              *name ? " ('" : "", name, *name ? "')" : "", kernel->name, parameter->size, index,
              size);
}

static ol_result_t check_described(const struct symbol *kernel, const struct argument_array *array,
                                   size_t *out_size) {
  const struct signature *signature = kernel->signature;
  if (array->count != signature->count)
    return fail(OL_ERRC_INVALID_ARGUMENT, "kernel '%s' has %zu parameters, but NumArgs is %zu",
                kernel->name, signature->count, array->count);
  for (size_t i = 0; i < array->count; i++) {
    if (array->sizes[i] != signature->parameters[i].size)
      return refuse_argument(kernel, i, array->sizes[i]);
  }
  *out_size = larger(signature->size, kernel->info.argument_size);
  return OL_SUCCESS;
}

// A size does not tell an alignment: eight bytes may be a pointer or two ints. So sizes alone place
// the arguments only if none but the last could need padding before it, and the last ends where the
// parameters do. A plain function of the host takes a word for each.
static ol_result_t check_undescribed(const struct symbol *kernel,
                                     const struct argument_array *array, size_t *out_size) {
  const struct symbol_info *info = &kernel->info;
  bool is_sized = info->max_argument_size == info->argument_size;
  bool takes_words = !is_sized && device_is_host(kernel->program->device);
  size_t packed = 0, padding = 0;
  for (size_t i = 0; i < array->count; i++) {
    size_t size = array->sizes[i], alignment = larger(lowest_bit(size), 1);
    if (size > info->max_argument_size - packed || (takes_words && size != sizeof(void *)))
      return fail(OL_ERRC_INVALID_ARGUMENT,
                  "ArgSizes[%zu] is %zu, which parameter %zu of kernel '%s' cannot take", i, size,
                  i, kernel->name);
    if (info->argument_alignment)
      alignment = smaller(alignment, info->argument_alignment);
    padding = round_up(packed, alignment) - packed;
    if (padding && !(is_sized && i + 1 == array->count))
      return fail(OL_ERRC_UNSUPPORTED,
                  "the image does not describe kernel '%s', and sizes do not tell where argument "
                  "%zu goes; compile it anew with offramp-cc, or pass one buffer",
                  kernel->name, i);
    packed += size;
  }
  if (is_sized && info->argument_size - packed > padding)
    return fail(OL_ERRC_INVALID_ARGUMENT, "kernel '%s' takes %zu bytes of arguments, but got %zu",
                kernel->name, info->argument_size, packed + padding);
  *out_size = is_sized ? info->argument_size : packed;
  return OL_SUCCESS;
}

ol_result_t arguments_check(const struct symbol *kernel, const struct argument_array *array,
                            size_t *out_size) {
  TRY(symbol_check_is_kernel(kernel));
  TRY(kernel->signature ? check_described(kernel, array, out_size)
                        : check_undescribed(kernel, array, out_size));
  for (size_t i = 0; i < array->count; i++) {
    if (!array->values[i] && array->sizes[i])
      return fail(OL_ERRC_INVALID_NULL_POINTER, "ArgPtrs[%zu] is NULL, for kernel '%s'", i,
                  kernel->name);
  }
  return OL_SUCCESS;
}

void arguments_pack(const struct symbol *kernel, const struct argument_array *array, char *buffer,
                    size_t size) {
  memset(buffer, 0, size);
  for (size_t i = 0, end = 0; i < array->count; end += array->sizes[i++]) {
    size_t offset = kernel->signature       ? kernel->signature->parameters[i].offset
                    : i + 1 == array->count ? size - array->sizes[i]
                                            : end;
    if (array->sizes[i])
      memcpy(buffer + offset, array->values[i], array->sizes[i]);
  }
}
