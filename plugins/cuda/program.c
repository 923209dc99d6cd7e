// Programs, which are CUDA modules: their symbols, constructors and destructors.
#include "base/arithmetic.h"
#include "chain.h"
#include "module.h"
#include "stream.h"

#include <stdlib.h>
#include <string.h>

struct name {
  char *text;
  ol_symbol_kind_t kind;
  size_t argument_size;
  ol_dimensions_t required_group_size;
};

struct plugin_program {
  struct plugin_device *device;
  CUmodule module;
  struct plugin_kernel *kernels;
  bool is_compressed;
  bool may_print; // through the driver, and not through our buffer
  // Its visible symbols. Those of compressed code are not known, but for the kernels.
  struct name *names;
  size_t name_count, name_capacity;
  const struct name **sorted_names; // by their text, once a kernel has been looked up
  bool lacks_memory;                // for a name
};

static bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

//===-- Names -------------------------------------------------------------------------------===//

static void add_name(struct cuda_symbol symbol, void *argument) {
  struct plugin_program *program = argument;
  if (program->name_count == program->name_capacity) {
    size_t capacity = 2 * program->name_capacity + 16;
    struct name *names = reallocarray(program->names, capacity, sizeof *names);
    if (!names) {
      program->lacks_memory = true;
      return;
    }
    program->names = names;
    program->name_capacity = capacity;
  }
  char *text = strndup(symbol.name, symbol.length);
  if (text)
    program->names[program->name_count++] =
        (struct name){text, symbol.kind, symbol.argument_size, symbol.required_group_size};
  else
    program->lacks_memory = true;
}

static bool can_ask_for_kernel_names(void) {
  return cuda.ModuleGetFunctionCount && cuda.ModuleEnumerateFunctions && cuda.FuncGetName;
}

static ol_result_t ask_for_kernel_names(struct plugin_program *program) {
  unsigned count = 0;
  if (can_ask_for_kernel_names())
    TRY(CU(ModuleGetFunctionCount, &count, program->module));
  if (!count)
    return OL_SUCCESS;
  CUfunction *functions = (CUfunction *)calloc(count, sizeof(CUfunction));
  if (!functions)
    return out_of_memory();
  ol_result_t result = CU(ModuleEnumerateFunctions, functions, count, program->module);
  for (unsigned i = 0; i < count && !result; i++) {
    const char *name;
    if (!(result = CU(FuncGetName, &name, functions[i])))
      add_name((struct cuda_symbol){name, strlen(name), OL_SYMBOL_KIND_KERNEL,
                                    .argument_size = CUDA_SIZE_UNKNOWN},
               program);
  }
  free((void *)functions);
  return result;
}

static bool is_internal(const char *name) {
  static const char *const prefixes[] = {"nvptx$device$", "__init_array_", "__fini_array_",
                                         "__offramp_", ".nv."};
  for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
    if (starts_with(name, prefixes[i]))
      return true;
  }
  return false;
}

static ol_result_t list(struct plugin_program *program, ol_symbol_kind_t kind,
                        bool (*visit)(const char *, void *), void *argument) {
  if (program->is_compressed && (kind != OL_SYMBOL_KIND_KERNEL || !can_ask_for_kernel_names()))
    return fail(OL_ERRC_UNSUPPORTED, "the driver cannot list these symbols of a compressed fatbin");
  for (size_t i = 0; i < program->name_count; i++) {
    const struct name *name = &program->names[i];
    if (name->kind == kind && !is_internal(name->text) && !visit(name->text, argument))
      break;
  }
  return OL_SUCCESS;
}

//===-- Constructors and destructors --------------------------------------------------------===//

// Clang gives each function a pointer named `entry`FUNCTION_HASH_PRIORITY, and adds a kernel that
// calls the array of pointers between two variables.
struct call_list {
  const char *kernel, *entry, *bounds[2];
  bool is_reversed;
};

static const struct call_list constructors = {
    "nvptx$device$init", "__init_array_object_", {"__init_array_start", "__init_array_end"}, false};
static const struct call_list destructors = {
    "nvptx$device$fini", "__fini_array_object_", {"__fini_array_start", "__fini_array_end"}, true};

// By priority, and then as they are in the file.
static int compare_entries(const void *left, const void *right) {
  const struct name *a = *(const struct name *const *)left, *b = *(const struct name *const *)right;
  unsigned long first = strtoul(strrchr(a->text, '_') + 1, NULL, 10);
  unsigned long second = strtoul(strrchr(b->text, '_') + 1, NULL, 10);
  return first != second ? (first > second) - (first < second) : (a > b) - (a < b);
}

static ol_result_t store_pointer(struct plugin_stream *stream, CUdeviceptr variable,
                                 CUdeviceptr value) {
  return cuda_submit(stream, &(struct command){.kind = COMMAND_WRITE,
                                               .data = &value,
                                               .data_size = sizeof value,
                                               .transfer.target.address = (char *)variable});
}

// Each pointer serves as an array of one. Building the whole array would take device memory, and
// freeing that waits for every stream.
static ol_result_t call_entry(struct plugin_program *program, const struct call_list *calls,
                              const char *entry, struct plugin_stream *stream) {
  CUfunction kernel;
  CUdeviceptr bound, variable;
  TRY(CU(ModuleGetFunction, &kernel, program->module, calls->kernel));
  TRY(CU(ModuleGetGlobal, &bound, NULL, program->module, entry));
  for (size_t i = 0; i < COUNT_OF(calls->bounds); i++, bound += sizeof bound) {
    TRY(CU(ModuleGetGlobal, &variable, NULL, program->module, calls->bounds[i]));
    TRY(store_pointer(stream, variable, bound));
  }
  struct launch once = {.group_count = {1, 1, 1}, .group_size = {1, 1, 1}};
  return cuda_launch(stream, kernel, &once, NULL, 0);
}

static ol_result_t call_all(struct plugin_program *program, const struct call_list *calls,
                            struct plugin_stream *stream) {
  const struct name **entries =
      (const struct name **)calloc(program->name_count + 1, sizeof(struct name *));
  if (!entries)
    return out_of_memory();
  size_t count = 0;
  for (size_t i = 0; i < program->name_count; i++) {
    if (starts_with(program->names[i].text, calls->entry))
      entries[count++] = &program->names[i];
  }
  qsort((void *)entries, count, sizeof(struct name *), compare_entries);
  ol_result_t result = OL_SUCCESS;
  for (size_t i = 0; i < count && !result; i++)
    result =
        call_entry(program, calls, entries[calls->is_reversed ? count - 1 - i : i]->text, stream);
  free((void *)entries);
  return result;
}

static ol_result_t connect_printer(struct plugin_program *program, struct plugin_stream *stream) {
  CUdeviceptr variable;
  size_t size;
  CUresult status = cuda.ModuleGetGlobal(&variable, &size, program->module, GPU_PRINT_VARIABLE);
  if (status != CUDA_ERROR_NOT_FOUND)
    TRY(cuda_result(status, "cuModuleGetGlobal"));
  if (status || size != sizeof variable)
    return OL_SUCCESS;
  void *buffer;
  TRY(printer_buffer(&program->device->printer, &buffer));
  return store_pointer(stream, variable, (CUdeviceptr)buffer);
}

static ol_result_t run_now(struct plugin_program *program, const struct call_list *calls) {
  struct plugin_stream *stream;
  TRY(cuda_stream_ops.create(program->device, &(struct stream_options){.priority = PRIORITY_NORMAL},
                             &stream));
  ol_result_t result = calls == &constructors ? connect_printer(program, stream) : OL_SUCCESS;
  if (!result)
    result = call_all(program, calls, stream);
  bool is_done; // most programs have given the stream nothing
  ol_result_t failure = cuda_stream_ops.query(stream, &is_done);
  if (!failure && !is_done)
    failure = cuda_stream_ops.sync(stream);
  cuda_stream_ops.destroy(stream);
  return result ? result : failure;
}

static ol_result_t check_needs_no(const struct plugin_program *program,
                                  const struct call_list *calls) {
  CUfunction kernel;
  CUresult status = cuda.ModuleGetFunction(&kernel, program->module, calls->kernel);
  if (!status)
    return fail(OL_ERRC_UNSUPPORTED, "the fatbin has constructors or destructors, which cannot be "
                                     "found in compressed code; build it with --no-compress");
  return status == CUDA_ERROR_NOT_FOUND ? OL_SUCCESS : cuda_result(status, "cuModuleGetFunction");
}

//===-- Loading -----------------------------------------------------------------------------===//

static ol_result_t rank(struct plugin_device *device, const struct image *image,
                        unsigned *out_rank) {
  struct cuda_choice choice;
  TRY(cuda_choose_code(device, image->bytes, image->size, &choice));
  *out_rank = cuda_code_rank(&choice.code);
  return OL_SUCCESS;
}

static void discard(struct plugin_program *program) {
  cuda_chains_forget_kernels(program->device, program->kernels);
  if (program->module)
    cuda.ModuleUnload(program->module);
  program->device->printer.driver_users -= program->may_print;
  for (size_t i = 0; i < program->name_count; i++)
    free(program->names[i].text);
  free(program->names);
  free((void *)program->sorted_names);
  for (struct plugin_kernel *kernel; (kernel = program->kernels); free(kernel))
    program->kernels = kernel->next;
  free(program);
}

static ol_result_t start(struct plugin_program *program, const struct cuda_choice *choice) {
  TRY(cuda_load_module(choice->image, &program->module));
  if (program->is_compressed) {
    TRY(check_needs_no(program, &constructors));
    TRY(check_needs_no(program, &destructors));
    TRY(ask_for_kernel_names(program));
  } else {
    TRY(cuda_code_visit(&choice->code, add_name, program));
  }
  return program->lacks_memory ? out_of_memory() : run_now(program, &constructors);
}

static bool mentions(const struct cuda_code *code, const char *name) {
  return memmem(code->bytes, code->size, name, strlen(name));
}

static ol_result_t load(struct plugin_device *device, const struct image *image,
                        struct plugin_program **out_program) {
  struct cuda_choice choice;
  TRY(cuda_choose_code(device, image->bytes, image->size, &choice));
  const struct cuda_code code = choice.code;
  struct plugin_program *program = malloc(sizeof *program);
  if (!program)
    return out_of_memory();
  *program =
      (struct plugin_program){.device = device,
                              .is_compressed = !code.bytes,
                              .may_print = !code.bytes || (mentions(&code, "vprintf") &&
                                                           !mentions(&code, GPU_PRINT_VARIABLE))};
  device->printer.driver_users += program->may_print;

  IN_CONTEXT(device->context);
  ol_result_t result = start(program, &choice);
  if (result)
    discard(program);
  else
    *out_program = program;
  return result;
}

static void unload(struct plugin_program *program) {
  IN_CONTEXT(program->device->context);
  run_now(program, &destructors);
  discard(program);
}

//===-- Symbols -----------------------------------------------------------------------------===//

static ol_result_t measure_arguments(CUfunction function, struct symbol_info *info) {
  CUresult status;
  for (size_t i = 0, offset, size; !(status = cuda.FuncGetParamInfo(function, i, &offset, &size));
       i++) {
    info->argument_size = info->max_argument_size = offset + size;
    info->argument_alignment = larger(info->argument_alignment, lowest_bit(offset | size));
  }
  return status == CUDA_ERROR_INVALID_VALUE ? OL_SUCCESS
                                            : cuda_result(status, "cuFuncGetParamInfo");
}

static int compare_names(const void *left, const void *right) {
  return strcmp((*(const struct name *const *)left)->text,
                (*(const struct name *const *)right)->text);
}

// Gives NULL if the image's names are not known.
static ol_result_t find_name(struct plugin_program *program, const char *text,
                             const struct name **out_name) {
  const struct name **sorted = program->sorted_names, *key = &(struct name){.text = (char *)text};
  size_t count = program->name_count, size = sizeof(struct name *);
  if (!sorted) {
    if (!(sorted = program->sorted_names = (const struct name **)calloc(count + 1, size)))
      return out_of_memory();
    for (size_t i = 0; i < count; i++)
      sorted[i] = &program->names[i];
    qsort((void *)sorted, count, size, compare_names);
  }
  const struct name **found = (const struct name **)bsearch(
      (const void *)&key, (const void *)sorted, count, size, compare_names);
  *out_name = found ? *found : NULL;
  return OL_SUCCESS;
}

static ol_result_t add_kernel(struct plugin_program *program, const char *name, CUfunction function,
                              struct symbol_info *info) {
  int local_memory, group_items, cluster_width = 0;
  TRY(CU(FuncGetAttribute, &local_memory, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function));
  TRY(CU(FuncGetAttribute, &group_items, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
  if (program->device->architecture >= 90)
    TRY(CU(FuncGetAttribute, &cluster_width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, function));
  // More than 48 KiB is opt-in. This only raises the limit, so no launch has to.
  TRY(CU(FuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
         (int)program->device->local_memory - local_memory));
  const struct name *known;
  TRY(find_name(program, name, &known));
  if (known)
    info->required_group_size = known->required_group_size;
  // An older driver cannot be asked, and yet refuses arguments that have tail padding.
  if (cuda.FuncGetParamInfo)
    TRY(measure_arguments(function, info));
  else if (known && known->argument_size != CUDA_SIZE_UNKNOWN)
    info->argument_size = info->max_argument_size = known->argument_size;
  else
    info->max_argument_size = cuda_max_argument_size(program->device);
  info->local_memory = (size_t)local_memory;
  info->group_items = (uint32_t)group_items;
  info->lanes = 32; // on every NVIDIA GPU
  if (!(info->kernel = malloc(sizeof *info->kernel)))
    return out_of_memory();
  // The driver refuses a grid that is not whole clusters, and a batch would tell of that too late.
  *info->kernel = (struct plugin_kernel){program->kernels, program->device, .function = function,
                                         .avoids_graphs = cluster_width != 0};
  program->kernels = info->kernel;
  return OL_SUCCESS;
}

static ol_result_t find(struct plugin_program *program, const char *name, ol_symbol_kind_t kind,
                        struct symbol_info *out_info) {
  IN_CONTEXT(program->device->context);
  bool is_kernel = kind == OL_SYMBOL_KIND_KERNEL;
  CUfunction function = NULL;
  CUdeviceptr address = 0;
  CUresult status = is_kernel
                        ? cuda.ModuleGetFunction(&function, program->module, name)
                        : cuda.ModuleGetGlobal(&address, &out_info->size, program->module, name);
  // The driver calls an empty name, and a symbol of the other kind, an invalid value.
  if (status == CUDA_ERROR_NOT_FOUND || status == CUDA_ERROR_INVALID_VALUE)
    return fail(OL_ERRC_NOT_FOUND, "the program has no %s named '%s'",
                is_kernel ? "kernel" : "variable", name);
  TRY(cuda_result(status, is_kernel ? "cuModuleGetFunction" : "cuModuleGetGlobal"));
  out_info->address = (void *)address;
  return is_kernel ? add_kernel(program, name, function, out_info) : OL_SUCCESS;
}

// Programs ask about occupancy before each launch, and mostly the same. So a kernel keeps the last
// question in the high half of a word, and the answer, which is not 0, in the low half.
static int recall(const _Atomic uint64_t *kept, uint32_t question) {
  uint64_t both = *kept;
  return both >> 32 == question ? (int)both : 0;
}

static void keep(_Atomic uint64_t *kept, uint32_t question, int answer) {
  *kept = (uint64_t)question << 32 | (uint32_t)answer;
}

static ol_result_t best_group_items(struct plugin_kernel *kernel, size_t dynamic_local_memory,
                                    size_t *out_items) {
  int groups, items = recall(&kernel->best_items, dynamic_local_memory);
  if (!items) {
    IN_CONTEXT(kernel->device->context);
    TRY(CU(OccupancyMaxPotentialBlockSize, &groups, &items, kernel->function, NULL,
           dynamic_local_memory, 0));
    keep(&kernel->best_items, dynamic_local_memory, items);
  }
  *out_items = (size_t)items;
  return OL_SUCCESS;
}

static ol_result_t resident_groups(struct plugin_device *device, struct plugin_kernel *kernel,
                                   uint32_t group_items, size_t dynamic_local_memory,
                                   uint32_t *out_count) {
  uint32_t question = dynamic_local_memory << 11 | group_items; // of at most 1,024
  int groups = recall(&kernel->resident_groups, question);
  if (!groups) {
    struct answer support;
    TRY(cuda_query(device, OL_DEVICE_INFO_COOPERATIVE_LAUNCH_SUPPORT, &support));
    if (!support.number)
      return fail(OL_ERRC_UNSUPPORTED, "this GPU or its driver has no cooperative launch");
    IN_CONTEXT(kernel->device->context);
    TRY(CU(OccupancyMaxActiveBlocksPerMultiprocessor, &groups, kernel->function, (int)group_items,
           dynamic_local_memory));
    keep(&kernel->resident_groups, question, groups);
  }
  *out_count = (uint32_t)groups * device->sm_count;
  return OL_SUCCESS;
}

static bool locate_parameter(struct plugin_kernel *kernel, size_t index, size_t *out_offset,
                             size_t *out_size) {
  IN_CONTEXT(kernel->device->context);
  return cuda.FuncGetParamInfo &&
         !cuda.FuncGetParamInfo(kernel->function, index, out_offset, out_size);
}

const struct plugin_program_ops cuda_program_ops = {
    .rank = rank,
    .load = load,
    .unload = unload,
    .find = find,
    .list = list,
    .best_group_items = best_group_items,
    .resident_groups = resident_groups,
    .locate_parameter = locate_parameter,
    .set_limit = cuda_set_limit,
    .get_limit = cuda_get_limit,
};
