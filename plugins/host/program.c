// Host programs: the images of offramp-cc, and plain shared objects, whose functions are kernels of
// pointer-sized arguments that are called once.
#include "program.h"
#include "base/arithmetic.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The group size that the occupancy query suggests. A tree reduction, 64: 611 us, 256: 384 us,
// 1,024: 316 us. The last gain is not worth leaving a small grid a quarter of the groups.
enum { HOST_BEST_GROUP_ITEMS = 256 };

enum { MAX_FUNCTION_ARGUMENTS = 512 };
// No real kernel comes near this, and below it the sum of a group's needs cannot overflow.
#define MAX_STACK_FIGURE ((uint64_t)1 << 44)

struct plugin_program {
  struct elf_image elf;
  struct host_image image;
  struct library library;
  struct plugin_kernel *kernels;
  struct plugin_kernel *destructors; // among those, or NULL
};

static bool is_plain(const struct plugin_program *program) {
  return !program->image.header.version;
}

//===-- Choosing an image -------------------------------------------------------------------===//

// An image that needs more of the CPU makes better use of it.
static ol_result_t rank_features(const char *features, unsigned *out_rank) {
  char missing[160] = "";
  for (size_t length, used = 0; *features; features += length + 1, ++*out_rank) {
    length = strcspn(features, ",");
    if (!host_feature_is_present(features, length) && used < sizeof missing)
      used += (size_t)snprintf(missing + used, sizeof missing - used, "%s%.*s", used ? ", " : "",
                               (int)length, features);
  }
  return *missing ? fail(OL_ERRC_INVALID_BINARY,
                         "it needs CPU features that this machine lacks: %s", missing)
                  : OL_SUCCESS;
}

static ol_result_t rank_elf(const struct elf_image *elf, unsigned *out_rank) {
  if (elf->header.e_machine != EM_X86_64 || elf->header.e_type != ET_DYN)
    return fail(OL_ERRC_INVALID_BINARY, "it is not an x86-64 shared object");
  struct host_image image;
  const char *problem = host_image_read(elf, &image);
  if (problem)
    return fail(OL_ERRC_INVALID_BINARY, "%s", problem);
  if (image.header.version > HOST_IMAGE_LATEST_VERSION)
    return fail(OL_ERRC_INVALID_BINARY,
                "it is a host image of version %lu, and this runtime reads up to version %d",
                image.header.version, HOST_IMAGE_LATEST_VERSION);
  if (image.header.flags & HOST_IMAGE_ADDRESS_SANITIZER && !dlsym(RTLD_DEFAULT, "__asan_init"))
    return fail(OL_ERRC_INVALID_BINARY,
                "it was built with -fsanitize=address, so the program that loads it must be too");
  *out_rank = image.header.version != 0;
  return rank_features(image.features, out_rank);
}

static ol_result_t rank(struct plugin_device *device, const struct image *image,
                        unsigned *out_rank) {
  (void)device;
  struct elf_image elf;
  const char *problem = elf_image_open(&elf, image->bytes, image->size);
  ol_result_t result =
      problem ? fail(OL_ERRC_INVALID_BINARY, "%s", problem) : rank_elf(&elf, out_rank);
  elf_image_close(&elf);
  return result;
}

//===-- Symbols -----------------------------------------------------------------------------===//

static bool has_symbol(const struct plugin_program *program, const char *name, unsigned type,
                       struct elf_symbol *out_symbol) {
  return elf_image_find_symbol(&program->elf, SHT_DYNSYM, name, out_symbol) &&
         GELF_ST_TYPE(out_symbol->entry.st_info) == type;
}

// Fills in a kernel that has its name, and room after that for a suffix. Its function stays NULL if
// there is no such kernel.
static ol_result_t describe_kernel(const struct plugin_program *program,
                                   struct plugin_kernel *kernel) {
  struct elf_symbol symbol;
  size_t length = strlen(kernel->name);
  if (!kernel->is_plain)
    memcpy(kernel->name + length, HOST_KERNEL_ENTRY_SUFFIX, sizeof HOST_KERNEL_ENTRY_SUFFIX);
  if (has_symbol(program, kernel->name, STT_FUNC, &symbol))
    kernel->function = library_address(&program->library, &symbol);
  if (!kernel->function || kernel->is_plain)
    return OL_SUCCESS;
  const void *code = elf_image_symbol_bytes(&program->elf, &symbol);
  if (code)
    kernel->frame = entry_frame_read(code, symbol.entry.st_size);
  memcpy(kernel->name + length, HOST_KERNEL_INFO_SUFFIX, sizeof HOST_KERNEL_INFO_SUFFIX);
  struct host_kernel_info *info = &kernel->info;
  bool is_read = host_image_read_struct(&program->elf, kernel->name, info, sizeof *info);
  kernel->name[length] = 0;
  if (!is_read || info->group_items - 1 >= HOST_GROUP_ITEMS || info->stack > MAX_STACK_FIGURE ||
      info->stack_per_item > MAX_STACK_FIGURE)
    return fail(OL_ERRC_INVALID_BINARY, "the description of kernel '%s' is damaged", kernel->name);
  return OL_SUCCESS;
}

// Gives NULL if there is no such kernel.
static ol_result_t add_kernel(struct plugin_program *program, const char *name,
                              struct plugin_kernel **out_kernel) {
  _Static_assert(sizeof HOST_KERNEL_ENTRY_SUFFIX >= sizeof HOST_KERNEL_INFO_SUFFIX,
                 "room for either");
  *out_kernel = NULL;
  struct plugin_kernel *kernel =
      malloc(sizeof *kernel + strlen(name) + sizeof HOST_KERNEL_ENTRY_SUFFIX);
  if (!kernel)
    return out_of_memory();
  bool has_destructors = is_plain(program) || program->library.registers_destructors;
  *kernel = (struct plugin_kernel){.next = program->kernels,
                                   .is_plain = is_plain(program),
                                   .is_checked = program->image.header.flags & HOST_IMAGE_CHECKED,
                                   .is_sanitized =
                                       program->image.header.flags & HOST_IMAGE_ADDRESS_SANITIZER,
                                   .library = has_destructors ? &program->library : NULL,
                                   .info.group_items = HOST_GROUP_ITEMS};
  memcpy(kernel->name, name, strlen(name) + 1);
  ol_result_t result = describe_kernel(program, kernel);
  if (result || !kernel->function)
    free(kernel);
  else
    *out_kernel = program->kernels = kernel;
  return result;
}

static bool is_users_name(const struct plugin_program *program, const char *name) {
  return is_plain(program) || !strchr(name, '.');
}

static ol_result_t find_variable(const struct plugin_program *program, const char *name,
                                 struct symbol_info *out_info) {
  struct elf_symbol symbol;
  if (!is_users_name(program, name) || !has_symbol(program, name, STT_OBJECT, &symbol))
    return fail(OL_ERRC_NOT_FOUND, "the program has no variable '%s'", name);
  *out_info = (struct symbol_info){.address = library_address(&program->library, &symbol),
                                   .size = symbol.entry.st_size};
  return OL_SUCCESS;
}

static ol_result_t find(struct plugin_program *program, const char *name, ol_symbol_kind_t kind,
                        struct symbol_info *out_info) {
  if (kind == OL_SYMBOL_KIND_GLOBAL_VARIABLE)
    return find_variable(program, name, out_info);
  struct plugin_kernel *kernel = NULL;
  if (is_users_name(program, name))
    TRY(add_kernel(program, name, &kernel));
  if (!kernel)
    return fail(OL_ERRC_NOT_FOUND, "the program has no kernel '%s'", name);
  const struct host_kernel_info *info = &kernel->info;
  *out_info = (struct symbol_info){.kernel = kernel,
                                   .argument_size = info->argument_size,
                                   .max_argument_size =
                                       kernel->is_plain ? MAX_FUNCTION_ARGUMENTS * sizeof(void *)
                                                        : info->argument_size,
                                   .argument_alignment = info->argument_alignment,
                                   .local_memory = info->local_memory,
                                   .group_items = (uint32_t)info->group_items,
                                   .lanes = program->image.lanes};
  return OL_SUCCESS;
}

struct listing {
  const struct plugin_program *program;
  ol_symbol_kind_t kind;
  bool (*visit)(const char *, void *);
  void *argument;
  ol_result_t result;
};

static bool list_one(const struct elf_symbol *symbol, void *argument) {
  struct listing *listing = argument;
  bool wants_kernels = listing->kind == OL_SYMBOL_KIND_KERNEL;
  if (GELF_ST_TYPE(symbol->entry.st_info) != (wants_kernels ? STT_FUNC : STT_OBJECT))
    return true;
  if (!wants_kernels || is_plain(listing->program))
    return !is_users_name(listing->program, symbol->name) ||
           listing->visit(symbol->name, listing->argument);
  size_t length = host_kernel_name_length(symbol->name);
  if (!length)
    return true;
  char *name = strndup(symbol->name, length);
  if (!name)
    listing->result = out_of_memory();
  bool goes_on = name && listing->visit(name, listing->argument);
  free(name);
  return goes_on;
}

static ol_result_t list(struct plugin_program *program, ol_symbol_kind_t kind,
                        bool (*visit)(const char *, void *), void *argument) {
  struct listing listing = {program, kind, visit, argument, OL_SUCCESS};
  elf_image_visit_symbols(&program->elf, SHT_DYNSYM, list_one, &listing);
  return listing.result;
}

static ol_result_t best_group_items(struct plugin_kernel *kernel, size_t dynamic_local_memory,
                                    size_t *out_items) {
  (void)dynamic_local_memory;
  size_t most = kernel->is_plain ? 1 : kernel->info.group_items;
  *out_items = smaller(most, HOST_BEST_GROUP_ITEMS);
  return OL_SUCCESS;
}

static ol_result_t resident_groups(struct plugin_device *device, struct plugin_kernel *kernel,
                                   uint32_t group_items, size_t dynamic_local_memory,
                                   uint32_t *out_count) {
  (void)group_items, (void)dynamic_local_memory;
  *out_count = kernel->is_plain ? 1 : device->compute_units;
  return OL_SUCCESS;
}

//===-- Loading -----------------------------------------------------------------------------===//

static ol_result_t run_once(struct plugin_kernel *kernel) {
  struct command command = {.kind = COMMAND_LAUNCH,
                            .launch = {kernel, {1, 1, 1}, {1, 1, 1}, 0, false}};
  return kernel ? host_launch_run(&command, 0, 1) : OL_SUCCESS;
}

static ol_result_t start(struct plugin_program *program, const struct image *image) {
  const char *problem = elf_image_open(&program->elf, image->bytes, image->size);
  if (problem || (problem = host_image_read(&program->elf, &program->image)))
    return fail(OL_ERRC_INVALID_BINARY, "%s", problem);
  bool is_for_tools =
      program->image.header.flags & (HOST_IMAGE_DEBUG_INFO | HOST_IMAGE_ADDRESS_SANITIZER);
  enum library_kind kind = is_plain(program) ? LIBRARY_PLAIN
                           : is_for_tools    ? LIBRARY_FOR_TOOLS
                                             : LIBRARY_OF_KERNELS;
  TRY(library_open(&program->elf, kind, &program->library));
  if (is_plain(program))
    return OL_SUCCESS;
  struct plugin_kernel *constructors, *destructors;
  TRY(add_kernel(program, HOST_IMAGE_INIT, &constructors));
  TRY(add_kernel(program, HOST_IMAGE_FINI, &destructors));
  TRY(run_once(constructors));
  program->destructors = destructors;
  return OL_SUCCESS;
}

static void unload(struct plugin_program *program) {
  run_once(program->destructors); // nobody is left to tell of a failure
  if (program->library.base)
    library_close(&program->library);
  elf_image_close(&program->elf);
  for (struct plugin_kernel *kernel; (kernel = program->kernels); free(kernel))
    program->kernels = kernel->next;
  free(program);
  free_spare_stacks();
}

static ol_result_t load(struct plugin_device *device, const struct image *image,
                        struct plugin_program **out_program) {
  (void)device;
  struct plugin_program *program = calloc(1, sizeof *program);
  if (!program)
    return out_of_memory();
  ol_result_t result = start(program, image);
  if (result)
    unload(program);
  else
    *out_program = program;
  return result;
}

const struct plugin_program_ops host_program_ops = {
    .rank = rank,
    .load = load,
    .unload = unload,
    .find = find,
    .list = list,
    .best_group_items = best_group_items,
    .resident_groups = resident_groups,
};
