// Code objects: choosing, loading and looking into them.
#include "amdgpu.h"
#include "base/stale_pins.h"
#include "formats/elf_image.h"

#include <stdlib.h>
#include <string.h>

enum {
  OS_ABI_AMDGPU_HSA = 64,
  // An ELF header's ABI version is the code object version less this.
  VERSION_BIAS = 2,
  OLDEST_VERSION = 4,
  VERSION_THAT_ALL_LOAD = 5,
  NEWEST_VERSION = 6,
};

struct code_object {
  struct elf_image elf;
  unsigned version;
  struct amdgpu_metadata metadata;
};

struct plugin_program {
  struct plugin_device *device;
  struct code_object code;
  hsa_code_object_reader_t reader;
  hsa_executable_t executable;
  struct plugin_kernel *kernels; // one for each in the metadata
  bool is_constructed;
};

//===-- Reading -----------------------------------------------------------------------------===//

// The caller closes `code`, which starts as zero, whatever the result.
static ol_result_t read_code(const struct image *image, struct code_object *code) {
  const char *fault = elf_image_open(&code->elf, image->bytes, image->size);
  if (fault)
    return fail(OL_ERRC_INVALID_BINARY, "not an AMDGPU code object: %s", fault);
  const GElf_Ehdr *header = &code->elf.header;
  if (header->e_machine != EM_AMDGPU || header->e_ident[EI_OSABI] != OS_ABI_AMDGPU_HSA)
    return fail(OL_ERRC_INVALID_BINARY, "not an AMDGPU code object: it is for another machine");
  if (header->e_type != ET_DYN)
    return fail(OL_ERRC_INVALID_BINARY, "the code object has not been linked");
  code->version = header->e_ident[EI_ABIVERSION] + VERSION_BIAS;
  if (code->version < OLDEST_VERSION || code->version > NEWEST_VERSION)
    return fail(OL_ERRC_INVALID_BINARY,
                "the code object has version %u; build it with offramp-cc -mcode-object-version=%d",
                code->version, VERSION_THAT_ALL_LOAD);

  size_t size;
  const void *note = amdgpu_metadata_note(&code->elf, &size);
  fault = note ? amdgpu_metadata_parse(note, size, &code->metadata) : "it is missing";
  if (fault == amdgpu_no_memory)
    return out_of_memory();
  return fault ? fail(OL_ERRC_INVALID_BINARY, "the code object's metadata is damaged: %s", fault)
               : OL_SUCCESS;
}

static void close_code(struct code_object *code) {
  amdgpu_metadata_free(&code->metadata);
  elf_image_close(&code->elf);
}

static ol_result_t rank(struct plugin_device *device, const struct image *image,
                        unsigned *out_rank) {
  struct code_object code = {0};
  ol_result_t result = read_code(image, &code);
  unsigned fit = 0;
  for (size_t i = 0; !result && !fit && i < device->target_count; i++)
    fit = amdgpu_target_fit(&code.metadata.target, &device->targets[i]);
  if (!result && !fit)
    result =
        fail(OL_ERRC_INVALID_BINARY,
             "the code object is for %s, but the GPU is %s; build it with offramp-cc --arch=%s",
             code.metadata.target.id, device->targets[0].id, device->targets[0].processor);
  // Of two that fit alike, the older version loads on more releases of ROCr.
  *out_rank = fit * NEWEST_VERSION - code.version;
  close_code(&code);
  return result;
}

//===-- Loading -----------------------------------------------------------------------------===//

static ol_result_t refuse(const struct plugin_program *program, const char *function,
                          hsa_status_t status) {
  const struct code_object *code = &program->code;
  if (status == HSA_STATUS_ERROR_OUT_OF_RESOURCES)
    return rocr_fail(function, status);
  if (status == HSA_STATUS_ERROR_VARIABLE_UNDEFINED)
    return fail(OL_ERRC_INVALID_BINARY, "the code object uses a symbol that it does not define");
  if (amdgpu_target_is_generic(&code->metadata.target))
    return fail(OL_ERRC_INVALID_BINARY,
                "ROCr refused code for %s (%s); if it is too old for generic targets, build with "
                "offramp-cc --arch=%s",
                code->metadata.target.id, rocr_status_text(status),
                program->device->targets[0].processor);
  if (code->version > VERSION_THAT_ALL_LOAD)
    return fail(OL_ERRC_INVALID_BINARY,
                "ROCr refused a code object of version %u (%s); if it is too old for that, build "
                "with offramp-cc -mcode-object-version=%d",
                code->version, rocr_status_text(status), VERSION_THAT_ALL_LOAD);
  return fail(OL_ERRC_INVALID_BINARY, "ROCr refused the code object (%s)",
              rocr_status_text(status));
}

static ol_result_t find_address(const struct plugin_program *program, const char *name,
                                hsa_executable_symbol_info_t kind, uint64_t *out_address) {
  hsa_executable_symbol_t symbol;
  hsa_status_t status = rocr.executable_get_symbol_by_name(program->executable, name,
                                                           &program->device->agent, &symbol);
  if (status == HSA_STATUS_ERROR_INVALID_SYMBOL_NAME)
    return fail(OL_ERRC_INVALID_BINARY,
                "ROCr does not find the symbol '%s'; was the code object stripped?", name);
  TRY(rocr_check("executable_get_symbol_by_name", status));
  *out_address = 0;
  TRY(HSA(executable_symbol_get_info, symbol, kind, out_address));
  return *out_address ? OL_SUCCESS
                      : fail(OL_ERRC_INVALID_BINARY, "the symbol '%s' has no address", name);
}

static ol_result_t prepare_kernel(struct plugin_program *program,
                                  const struct kernel_metadata *metadata,
                                  struct plugin_kernel **out_kernel) {
  struct plugin_kernel *kernel = &program->kernels[metadata - program->code.metadata.kernels];
  // The driver's answer to such a launch would be to stop the whole device.
  if (metadata->private_segment_size > MAX_PRIVATE_SEGMENT * (64 / metadata->wavefront_size))
    return fail(OL_ERRC_INVALID_BINARY, "kernel '%s' needs %u bytes of stack for each item",
                metadata->name, metadata->private_segment_size);
  if (metadata->group_segment_size > program->device->local_memory)
    return fail(OL_ERRC_INVALID_BINARY, "kernel '%s' needs %u bytes of local memory",
                metadata->name, metadata->group_segment_size);
  *kernel = (struct plugin_kernel){.device = program->device, .metadata = metadata};
  *out_kernel = kernel;
  return find_address(program, metadata->symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT,
                      &kernel->descriptor);
}

static ol_result_t run_alone(struct plugin_device *device, const struct command *command) {
  const struct plugin_stream_ops *ops = &amdgpu_stream_ops;
  struct plugin_stream *stream;
  TRY(ops->create(device, &(struct stream_options){.priority = PRIORITY_NORMAL}, &stream));
  ol_result_t result = ops->submit(stream, command);
  if (!result)
    result = ops->sync(stream);
  ops->destroy(stream);
  return result;
}

// Writes `data` to device memory, or fills the memory with it.
static ol_result_t store(struct plugin_device *device, enum command_kind kind, void *address,
                         size_t size, const void *data, size_t data_size) {
  struct transfer transfer = {
      .target = {.address = address, .owner = device}, .width = size, .height = 1};
  return run_alone(
      device,
      &(struct command){.kind = kind, .data = data, .data_size = data_size, .transfer = transfer});
}

static ol_result_t clear(struct plugin_device *device, void *address, size_t size) {
  return store(device, COMMAND_FILL, address, size, &(uint64_t){0}, sizeof(uint64_t));
}

static bool has_variable(const struct plugin_program *program, const char *name, size_t size) {
  struct elf_symbol symbol;
  return elf_image_find_symbol(&program->code.elf, SHT_DYNSYM, name, &symbol) &&
         symbol.entry.st_size == size;
}

static ol_result_t set_variable(struct plugin_program *program, const char *name, const void *value,
                                size_t size) {
  uint64_t address;
  TRY(find_address(program, name, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS, &address));
  return store(program->device, COMMAND_WRITE, (void *)address, size, value, size);
}

// Gives the program's C library what it uses: the buffer of printf, and the heap.
static ol_result_t connect_library(struct plugin_program *program) {
  void *buffer;
  if (has_variable(program, GPU_PRINT_VARIABLE, sizeof buffer)) {
    TRY(printer_buffer(&program->device->printer, &buffer));
    TRY(set_variable(program, GPU_PRINT_VARIABLE, (void *)&buffer, sizeof buffer));
  }
  struct gpu_heap heap;
  if (has_variable(program, GPU_HEAP_VARIABLE, sizeof heap)) {
    TRY(amdgpu_heap(program->device, clear, &heap));
    TRY(set_variable(program, GPU_HEAP_VARIABLE, &heap, sizeof heap));
  }
  return OL_SUCCESS;
}

// The compiler gathers constructors into one kernel and destructors into another. ROCr runs
// neither.
static ol_result_t run_all(struct plugin_program *program, enum kernel_kind kind) {
  const struct amdgpu_metadata *metadata = &program->code.metadata;
  for (size_t i = 0; i < metadata->kernel_count; i++) {
    struct plugin_kernel *kernel;
    if (metadata->kernels[i].kind == kind) {
      TRY(prepare_kernel(program, &metadata->kernels[i], &kernel));
      TRY(run_alone(program->device,
                    &(struct command){.kind = COMMAND_LAUNCH,
                                      .launch = {kernel, {1, 1, 1}, {1, 1, 1}, 0, false}}));
    }
  }
  return OL_SUCCESS;
}

static ol_result_t build(struct plugin_program *program, const struct image *image) {
  const struct plugin_device *device = program->device;
  TRY(device->schedule.loss);
  TRY(read_code(image, &program->code));
  program->kernels = calloc(program->code.metadata.kernel_count + 1, sizeof *program->kernels);
  if (!program->kernels)
    return out_of_memory();
  hsa_profile_t profile;
  TRY(HSA(agent_get_info, device->agent, HSA_AGENT_INFO_PROFILE, &profile));
  TRY(HSA(code_object_reader_create_from_memory, image->bytes, image->size, &program->reader));
  TRY(HSA(executable_create_alt, profile, HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR, NULL,
          &program->executable));
  AVOID_STALE_PINS();
  hsa_status_t status = rocr.executable_load_agent_code_object(program->executable, device->agent,
                                                               program->reader, NULL, NULL);
  if (status != HSA_STATUS_SUCCESS)
    return refuse(program, "executable_load_agent_code_object", status);
  if ((status = rocr.executable_freeze(program->executable, NULL)) != HSA_STATUS_SUCCESS)
    return refuse(program, "executable_freeze", status);
  TRY(connect_library(program));
  TRY(run_all(program, KERNEL_INIT));
  program->is_constructed = true;
  return OL_SUCCESS;
}

static void unload(struct plugin_program *program) {
  if (program->is_constructed)
    run_all(program, KERNEL_FINI); // a fault there stays with the device, for the next call
  if (program->executable.handle)
    rocr.executable_destroy(program->executable);
  if (program->reader.handle)
    rocr.code_object_reader_destroy(program->reader);
  close_code(&program->code);
  free(program->kernels);
  free(program);
}

static ol_result_t load(struct plugin_device *device, const struct image *image,
                        struct plugin_program **out_program) {
  struct plugin_program *program = calloc(1, sizeof *program);
  if (!program)
    return out_of_memory();
  program->device = device;
  ol_result_t result = build(program, image);
  if (result)
    unload(program);
  else
    *out_program = program;
  return result;
}

//===-- Symbols -----------------------------------------------------------------------------===//

static ol_result_t find_kernel(struct plugin_program *program, const char *name,
                               struct symbol_info *out_info) {
  const struct kernel_metadata *metadata = amdgpu_metadata_find(&program->code.metadata, name);
  if (!metadata || metadata->kind != KERNEL_NORMAL)
    return fail(OL_ERRC_NOT_FOUND, "the program has no kernel '%s'", name);
  const uint32_t *sides = metadata->required_group_size;
  *out_info = (struct symbol_info){.argument_size = metadata->argument_size,
                                   .max_argument_size = metadata->argument_size,
                                   .argument_alignment = metadata->kernarg_alignment,
                                   .local_memory = metadata->group_segment_size,
                                   .group_items = metadata->max_group_items,
                                   .lanes = metadata->wavefront_size,
                                   .required_group_size = {sides[0], sides[1], sides[2]}};
  return prepare_kernel(program, metadata, &out_info->kernel);
}

// Kernel descriptors are objects too.
static bool is_variable(const struct elf_symbol *symbol) {
  const char *suffix = strrchr(symbol->name, '.');
  return GELF_ST_TYPE(symbol->entry.st_info) == STT_OBJECT &&
         !(suffix && strcmp(suffix, ".kd") == 0);
}

static ol_result_t find(struct plugin_program *program, const char *name, ol_symbol_kind_t kind,
                        struct symbol_info *out_info) {
  if (kind == OL_SYMBOL_KIND_KERNEL)
    return find_kernel(program, name, out_info);
  struct elf_symbol symbol;
  if (!elf_image_find_symbol(&program->code.elf, SHT_DYNSYM, name, &symbol) ||
      !is_variable(&symbol))
    return fail(OL_ERRC_NOT_FOUND, "the program has no variable '%s'", name);
  uint64_t address;
  TRY(find_address(program, name, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS, &address));
  *out_info = (struct symbol_info){.address = (void *)address, .size = symbol.entry.st_size};
  return OL_SUCCESS;
}

struct listing {
  bool (*visit)(const char *name, void *);
  void *argument;
};

// Names that start with two underscores belong to the compiler and its libraries.
static bool list_variable(const struct elf_symbol *symbol, void *argument) {
  const struct listing *listing = argument;
  return !is_variable(symbol) || strncmp(symbol->name, "__", 2) == 0 ||
         listing->visit(symbol->name, listing->argument);
}

static ol_result_t list(struct plugin_program *program, ol_symbol_kind_t kind,
                        bool (*visit)(const char *name, void *), void *argument) {
  if (kind != OL_SYMBOL_KIND_KERNEL) {
    elf_image_visit_symbols(&program->code.elf, SHT_DYNSYM, list_variable,
                            &(struct listing){visit, argument});
    return OL_SUCCESS;
  }
  const struct amdgpu_metadata *metadata = &program->code.metadata;
  for (size_t i = 0; i < metadata->kernel_count; i++) {
    if (metadata->kernels[i].kind == KERNEL_NORMAL && !visit(metadata->kernels[i].name, argument))
      break;
  }
  return OL_SUCCESS;
}

const struct plugin_program_ops amdgpu_program_ops = {
    .rank = rank,
    .load = load,
    .unload = unload,
    .find = find,
    .list = list,
    .best_group_items = amdgpu_best_group_items,
    .resident_groups = amdgpu_resident_groups,
    .set_limit = amdgpu_set_limit,
    .get_limit = amdgpu_get_limit,
};
