// Modules and launches. Images are read with the plugin's own code, which a real GPU checks.
#include "base/macros.h"
#include "formats/cuda_image.h"
#include "formats/elf_image.h"
#include "internal.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A function or a variable that has been looked up.
struct CUfunc_st {
  struct object object;
  CUfunction next;
  CUmodule module;
  const struct twin *twin;
  unsigned cluster_width;
  int dynamic_local_memory;
  CUdeviceptr address;
  size_t size;
  char name[];
};

struct CUmod_st {
  struct object object;
  CUfunction symbols;
  struct cuda_code code;
  char bytes[];
};

static char call_log[4096];

// As the driver does, this believes what an image says about its size.
static size_t size_of(const char *image) {
  if (is_elf(image, SELFMAG)) {
    const Elf64_Ehdr *header = (const void *)image;
    size_t sections = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    size_t segments = header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr);
    return sections > segments ? sections : segments;
  }
  const uint64_t *words = (const void *)image;
  return cuda_is_fatbin(image, sizeof(uint32_t)) ? 2 * sizeof *words + words[1] : strlen(image);
}

// PTX that has the word "nonsense" in it does not compile.
CUresult ModuleLoadDataEx(CUmodule *out_module, const void *image, unsigned option_count,
                          CUjit_option *options, void **values) {
  ENTER(CONTEXT);
  EXPECT(option_count == 2 && options[0] == CU_JIT_ERROR_LOG_BUFFER &&
             options[1] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
         INVALID_VALUE);
  struct cuda_choice choice;
  EXPECT(!cuda_image_choose(image, size_of(image), ARCHITECTURE, UINT_MAX, &choice) &&
             choice.code.bytes,
         NO_BINARY_FOR_GPU);
  struct cuda_code code = choice.code;
  EXPECT(code.release <= (unsigned)driver_version() / 1000, INVALID_IMAGE);
  if (code.is_ptx && memmem(code.bytes, code.size, "nonsense", strlen("nonsense"))) {
    snprintf(values[0], (size_t)values[1], "error: not a known instruction: 'nonsense'");
    return CUDA_ERROR_INVALID_PTX;
  }
  CUmodule module = *out_module = object_create(MODULE, sizeof *module + code.size + 1);
  EXPECT(module, OUT_OF_MEMORY);
  module->code = code;
  module->code.bytes = memcpy(module->bytes, code.bytes, code.size);
  return CUDA_SUCCESS;
}

static void discard(CUfunction symbol) {
  if (symbol->address)
    free_variable(symbol->address);
  object_end(&symbol->object);
  free(symbol);
}

CUresult ModuleUnload(CUmodule module) {
  LOCK();
  if (!object_find(module, MODULE))
    misuse("cuModuleUnload was given %p, which is no module", (void *)module);
  if (graphs_use(module))
    misuse("module %p is unloaded before a graph of its kernels is destroyed", (void *)module);
  for (CUfunction symbol; (symbol = module->symbols); discard(symbol))
    module->symbols = symbol->next;
  object_end(&module->object);
  free(module);
  return CUDA_SUCCESS;
}

//===-- Symbols -----------------------------------------------------------------------------===//

static CUresult define_from_cubin(CUfunction variable, const struct cuda_code *code) {
  struct elf_image elf;
  struct elf_symbol symbol;
  EXPECT(!elf_image_open(&elf, code->bytes, code->size), OUT_OF_MEMORY);
  bool is_found = elf_image_find_symbol(&elf, SHT_SYMTAB, variable->name, &symbol);
  variable->size = is_found ? symbol.entry.st_size : 0;
  CUresult status = allocate_variable(variable->size, &variable->address);
  const void *initial = status ? NULL : elf_image_symbol_bytes(&elf, &symbol);
  if (initial)
    memcpy(translate(variable->address, variable->size), initial, variable->size);
  elf_image_close(&elf);
  return status;
}

// From such as ".b8 name[16] = {1, 2}" or ".u32 name = 3".
static CUresult define_from_ptx(CUfunction variable, const char *name) {
  const char *type = name;
  while (*type != '.')
    type--;
  char *at = (char *)name + strlen(variable->name);
  size_t width = strtoul(type + 2, NULL, 10) / 8;
  variable->size = width * (*at == '[' ? strtoul(at + 1, &at, 10) : 1);
  CHECK(allocate_variable(variable->size, &variable->address));
  char *bytes = translate(variable->address, variable->size);
  for (size_t done = 0; done < variable->size && *(at += strspn(at, "]= {,")) != '}';
       done += width) {
    uint64_t value = strtoull(at, &at, 10);
    memcpy(bytes + done, &value, width);
  }
  return CUDA_SUCCESS;
}

struct search {
  struct cuda_symbol wanted;
  const char *found;
};

static void match(struct cuda_symbol symbol, void *argument) {
  struct search *search = argument;
  if (symbol.kind == search->wanted.kind && symbol.length == search->wanted.length &&
      memcmp(symbol.name, search->wanted.name, symbol.length) == 0)
    search->found = symbol.name;
}

// Only PTX is read for it, and it holds for the whole module.
static unsigned read_cluster_width(const struct cuda_code *code) {
  static const char directive[] = ".reqnctapercluster";
  const char *at =
      code->is_ptx ? memmem(code->bytes, code->size, directive, strlen(directive)) : NULL;
  return at ? (unsigned)strtoul(at + strlen(directive), NULL, 10) : 0;
}

static CUresult find(CUmodule module, const char *name, bool is_kernel, CUfunction *out_symbol) {
  EXPECT(object_find(module, MODULE) && module->object.context == current, INVALID_HANDLE);
  EXPECT(*name, INVALID_VALUE);
  for (*out_symbol = module->symbols; *out_symbol; *out_symbol = (*out_symbol)->next) {
    if (strcmp((*out_symbol)->name, name) == 0 && is_kernel == !!(*out_symbol)->twin)
      return CUDA_SUCCESS;
  }
  struct search search = {
      .wanted = {name, strlen(name),
                 .kind = is_kernel ? OL_SYMBOL_KIND_KERNEL : OL_SYMBOL_KIND_GLOBAL_VARIABLE}};
  EXPECT(!cuda_code_visit(&module->code, match, &search), OUT_OF_MEMORY);
  if (!search.found && !is_kernel) {
    search.wanted.kind = OL_SYMBOL_KIND_KERNEL;
    EXPECT(!cuda_code_visit(&module->code, match, &search), OUT_OF_MEMORY);
    EXPECT(!search.found, INVALID_VALUE);
  }
  EXPECT(search.found, NOT_FOUND);
  EXPECT(!is_kernel || twin_find(name), NOT_SUPPORTED);

  CUfunction symbol = object_create(FUNCTION, sizeof *symbol + strlen(name) + 1);
  EXPECT(symbol, OUT_OF_MEMORY);
  memcpy(symbol->name, name, strlen(name) + 1);
  symbol->module = module;
  symbol->twin = is_kernel ? twin_find(name) : NULL;
  symbol->cluster_width = read_cluster_width(&module->code);
  symbol->dynamic_local_memory = 48 * KIB;
  CUresult status = is_kernel             ? CUDA_SUCCESS
                    : module->code.is_ptx ? define_from_ptx(symbol, search.found)
                                          : define_from_cubin(symbol, &module->code);
  if (status) {
    discard(symbol);
    return status;
  }
  symbol->next = module->symbols;
  *out_symbol = module->symbols = symbol;
  return CUDA_SUCCESS;
}

CUresult ModuleGetFunction(CUfunction *out_function, CUmodule module, const char *name) {
  ENTER(CONTEXT);
  return find(module, name, true, out_function);
}

CUresult ModuleGetGlobal(CUdeviceptr *out_address, size_t *out_size, CUmodule module,
                         const char *name) {
  ENTER(CONTEXT);
  CUfunction variable;
  CHECK(find(module, name, false, &variable));
  *out_address = variable->address;
  if (out_size)
    *out_size = variable->size;
  return CUDA_SUCCESS;
}

// Only compressed code needs these three, and the stand-in loads none.
CUresult ModuleGetFunctionCount(unsigned *out_count, CUmodule module) {
  misuse("cuModuleGetFunctionCount(%p, %p) is not expected", (void *)out_count, (void *)module);
}

CUresult ModuleEnumerateFunctions(CUfunction *out_functions, unsigned count, CUmodule module) {
  misuse("cuModuleEnumerateFunctions(%p, %u, %p) is not expected", (void *)out_functions, count,
         (void *)module);
}

CUresult FuncGetName(const char **out_name, CUfunction function) {
  misuse("cuFuncGetName(%p, %p) is not expected", (void *)out_name, (void *)function);
}

CUresult module_log_calls(CUmodule module, const char *array) {
  CUdeviceptr bounds[2] = {0};
  EXPECT(object_find(module, MODULE), ILLEGAL_ADDRESS);
  for (CUfunction symbol = module->symbols; symbol; symbol = symbol->next) {
    const char *rest =
        strncmp(symbol->name, array, strlen(array)) == 0 ? symbol->name + strlen(array) : "";
    if (strcmp(rest, "start") == 0 || strcmp(rest, "end") == 0)
      memcpy(&bounds[*rest == 'e'], translate(symbol->address, sizeof *bounds), sizeof *bounds);
  }
  for (CUfunction symbol = module->symbols; symbol; symbol = symbol->next) {
    size_t used = strlen(call_log);
    if (symbol->address >= bounds[0] && symbol->address < bounds[1])
      snprintf(call_log + used, sizeof call_log - used, "%s\n", symbol->name);
  }
  return CUDA_SUCCESS;
}

CUdeviceptr module_pointer(CUmodule module, const char *name) {
  CUdeviceptr pointer = 0;
  for (CUfunction symbol = module->symbols; symbol; symbol = symbol->next) {
    if (strcmp(symbol->name, name) == 0)
      memcpy(&pointer, translate(symbol->address, sizeof pointer), sizeof pointer);
  }
  return pointer;
}

void module_greet(CUmodule module) { module->object.context->greetings++; }

void stand_in_take_call_log(char *out_log, size_t size) {
  LOCK();
  snprintf(out_log, size, "%s", call_log);
  call_log[0] = '\0';
}

//===-- Functions ---------------------------------------------------------------------------===//

#define ENTER_WITH(function)                                                                       \
  ENTER(CONTEXT);                                                                                  \
  EXPECT(object_find(function, FUNCTION) && (function)->object.context == current, INVALID_HANDLE)

// No twin's parameters have padding between them.
static size_t offset_of(const struct twin *twin, size_t index) {
  size_t offset = 0;
  while (index)
    offset += twin->parameters[--index];
  return offset;
}

CUresult FuncGetParamInfo(CUfunction function, size_t index, size_t *out_offset, size_t *out_size) {
  ENTER_WITH(function);
  const struct twin *twin = function->twin;
  EXPECT(index < COUNT_OF(twin->parameters) && twin->parameters[index], INVALID_VALUE);
  *out_offset = offset_of(twin, index);
  *out_size = twin->parameters[index];
  return CUDA_SUCCESS;
}

CUresult FuncGetAttribute(int *out_value, CUfunction_attribute name, CUfunction function) {
  ENTER_WITH(function);
  *out_value = name == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK    ? 1024
               : name == CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH ? (int)function->cluster_width
                                                                  : 0;
  return CUDA_SUCCESS;
}

CUresult FuncSetAttribute(CUfunction function, CUfunction_attribute name, int value) {
  ENTER_WITH(function);
  EXPECT(name == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= LOCAL_MEMORY,
         INVALID_VALUE);
  function->dynamic_local_memory = value;
  return CUDA_SUCCESS;
}

CUresult OccupancyMaxPotentialBlockSize(int *out_groups, int *out_items, CUfunction function,
                                        CUoccupancyB2DSize memory_of, size_t memory, int most) {
  ENTER_WITH(function);
  EXPECT(!memory_of && !most && memory <= (size_t)function->dynamic_local_memory, INVALID_VALUE);
  *out_groups = 2 * SM_COUNT;
  *out_items = 1024;
  return CUDA_SUCCESS;
}

static CUresult run_kernel(struct operation *operation) {
  struct kernel_run *run = (struct kernel_run *)operation;
  if (!object_find(run->module, MODULE))
    misuse("kernel '%s' runs after its module was unloaded", run->twin->name);
  CUcontext context = ((struct object *)run->module)->context;
  EXPECT(run->has_started || !context->is_full, NOT_READY);
  run->has_started = true;
  CUresult status = run->twin->run(run);
  if (run->groups[0] >= SM_COUNT * SM_GROUPS)
    context->is_full = status == CUDA_ERROR_NOT_READY;
  return status;
}

CUresult describe_launch(const CUDA_KERNEL_NODE_PARAMS *launch, struct kernel_run **out_run,
                         size_t *out_size) {
  static union {
    struct kernel_run run;
    char bytes[sizeof(struct kernel_run) + 4 * KIB];
  } whole;
  CUfunction function = launch->func;
  void **extra = launch->extra;
  EXPECT(object_find(function, FUNCTION) && function->object.context == current, INVALID_HANDLE);
  EXPECT(launch->gridDimX - 1 < INT32_MAX && launch->gridDimY - 1 < UINT16_MAX &&
             launch->gridDimZ - 1 < UINT16_MAX &&
             (uint64_t)launch->blockDimX * launch->blockDimY * launch->blockDimZ - 1 < 1024 &&
             launch->sharedMemBytes <= (unsigned)function->dynamic_local_memory,
         INVALID_VALUE);
  EXPECT(!function->cluster_width || launch->gridDimX % function->cluster_width == 0,
         INVALID_CLUSTER_SIZE);
  EXPECT(!launch->kernelParams && (!extra || (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER &&
                                              extra[2] == CU_LAUNCH_PARAM_BUFFER_SIZE &&
                                              extra[4] == CU_LAUNCH_PARAM_END)),
         INVALID_VALUE);
  size_t size = extra ? *(size_t *)extra[3] : 0;
  EXPECT(size == offset_of(function->twin, COUNT_OF(function->twin->parameters)),
         LAUNCH_OUT_OF_RESOURCES);
  whole.run =
      (struct kernel_run){.operation = {.run = run_kernel, .entries = 1},
                          .twin = function->twin,
                          .module = function->module,
                          .groups = {launch->gridDimX, launch->gridDimY, launch->gridDimZ},
                          .items = {launch->blockDimX, launch->blockDimY, launch->blockDimZ}};
  if (extra)
    memcpy(whole.run.arguments, extra[1], size);
  *out_run = &whole.run;
  *out_size = sizeof whole.run + size;
  return CUDA_SUCCESS;
}

CUresult LaunchKernel(CUfunction function, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                      unsigned items_x, unsigned items_y, unsigned items_z, unsigned local_memory,
                      CUstream stream, void **pointers, void **extra) {
  ENTER(CONTEXT);
  CUDA_KERNEL_NODE_PARAMS launch = {function, groups_x, groups_y,     groups_z, items_x,
                                    items_y,  items_z,  local_memory, pointers, .extra = extra};
  struct kernel_run *run;
  size_t size;
  CHECK(describe_launch(&launch, &run, &size));
  return enqueue(stream, &run->operation, size);
}

enum { SM_ITEMS = 2048 };

CUresult OccupancyMaxActiveBlocksPerMultiprocessor(int *out_groups, CUfunction function, int items,
                                                   size_t memory) {
  ENTER_WITH(function);
  EXPECT(items > 0 && memory <= (size_t)function->dynamic_local_memory, INVALID_VALUE);
  *out_groups = SM_ITEMS / items;
  return CUDA_SUCCESS;
}

// Only for cooperative launches.
CUresult LaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **pointers,
                        void **extra) {
  ENTER(CONTEXT);
  EXPECT(config->numAttrs == 1 && config->attrs->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE &&
             config->attrs->value.cooperative,
         INVALID_VALUE);
  unsigned items = config->blockDimX * config->blockDimY * config->blockDimZ;
  EXPECT(config->gridDimX * config->gridDimY * config->gridDimZ <= SM_ITEMS / items * SM_COUNT,
         COOPERATIVE_LAUNCH_TOO_LARGE);
  CUDA_KERNEL_NODE_PARAMS launch = {function,          config->gridDimX,       config->gridDimY,
                                    config->gridDimZ,  config->blockDimX,      config->blockDimY,
                                    config->blockDimZ, config->sharedMemBytes, pointers,
                                    .extra = extra};
  struct kernel_run *run;
  size_t size;
  CHECK(describe_launch(&launch, &run, &size));
  run->is_cooperative = true;
  return enqueue(config->hStream, &run->operation, size);
}
