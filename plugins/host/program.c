// Host programs: shared objects, loaded from memory.
#include "host.h"
#include "support/elf_image.h"

#include <dlfcn.h>
#include <errno.h>
#include <ffi.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_FUNCTION_ARGUMENTS = 512 };

struct plugin_kernel {
  struct plugin_kernel *next;
  void *function;
};

struct plugin_program {
  void *library;
  struct elf_image image;
  struct plugin_kernel *kernels;
};

static ol_result_t rank(struct plugin_device *device, const struct image *image,
                        unsigned *out_rank) {
  (void)device;
  struct elf_image elf;
  const char *problem = elf_image_open(&elf, image->bytes, image->size);
  if (!problem && (elf.header.e_machine != EM_X86_64 || elf.header.e_type != ET_DYN))
    problem = "it is not an x86-64 shared object";
  elf_image_close(&elf);
  *out_rank = 0;
  return problem ? fail(OL_ERRC_INVALID_BINARY, "%s", problem) : OL_SUCCESS;
}

// The loader takes a path that it has seen for a library that it has, and descriptors are reused.
// So each load spells its path differently, with a serial number in "/" and "./".
static void spell_path(int descriptor, char *path, size_t size) {
  static _Atomic uint64_t loads;
  size_t used = (size_t)snprintf(path, size, "/proc/%d/fd/", getpid());
  for (uint64_t serial = ++loads; serial; serial >>= 1)
    used += (size_t)snprintf(path + used, size - used, serial & 1 ? "./" : "/");
  snprintf(path + used, size - used, "%d", descriptor);
}

static ol_result_t open_library(const struct image *image, void **out_library) {
  int descriptor = memfd_create("offramp-image", MFD_CLOEXEC);
  if (descriptor < 0)
    return fail(OL_ERRC_OUT_OF_RESOURCES, "memfd_create: %s", strerrordesc_np(errno));
  ol_result_t result = OL_SUCCESS;
  if (write(descriptor, image->bytes, image->size) != (ssize_t)image->size)
    result = fail(OL_ERRC_OUT_OF_RESOURCES, "no room for an image of %zu bytes", image->size);
  char path[192];
  spell_path(descriptor, path, sizeof path);
  if (!result && !(*out_library = dlopen(path, RTLD_NOW | RTLD_LOCAL)))
    result = fail(OL_ERRC_INVALID_BINARY, "the image does not load: %s", dlerror());
  close(descriptor);
  return result;
}

static ol_result_t load(struct plugin_device *device, const struct image *image,
                        struct plugin_program **out_program) {
  (void)device;
  struct plugin_program *program = calloc(1, sizeof *program);
  if (!program)
    return out_of_memory();
  const char *problem = elf_image_open(&program->image, image->bytes, image->size);
  ol_result_t result = problem ? fail(OL_ERRC_INVALID_BINARY, "%s", problem)
                               : open_library(image, &program->library);
  if (result) {
    elf_image_close(&program->image);
    free(program);
    return result;
  }
  *out_program = program;
  return OL_SUCCESS;
}

static void unload(struct plugin_program *program) {
  dlclose(program->library);
  elf_image_close(&program->image);
  for (struct plugin_kernel *kernel; (kernel = program->kernels); free(kernel))
    program->kernels = kernel->next;
  free(program);
}

static bool is_of_kind(const struct elf_symbol *symbol, ol_symbol_kind_t kind) {
  return GELF_ST_TYPE(symbol->entry.st_info) ==
         (kind == OL_SYMBOL_KIND_KERNEL ? STT_FUNC : STT_OBJECT);
}

static ol_result_t find(struct plugin_program *program, const char *name, ol_symbol_kind_t kind,
                        struct symbol_info *out_info) {
  struct elf_symbol symbol;
  if (!elf_image_find_symbol(&program->image, SHT_DYNSYM, name, &symbol) ||
      !is_of_kind(&symbol, kind))
    return fail(OL_ERRC_NOT_FOUND, "the program has no %s '%s'",
                kind == OL_SYMBOL_KIND_KERNEL ? "kernel" : "variable", name);
  void *address = dlsym(program->library, name);
  if (kind == OL_SYMBOL_KIND_GLOBAL_VARIABLE) {
    *out_info = (struct symbol_info){.address = address, .size = symbol.entry.st_size};
    return OL_SUCCESS;
  }
  struct plugin_kernel *kernel = malloc(sizeof *kernel);
  if (!kernel)
    return out_of_memory();
  *kernel = (struct plugin_kernel){program->kernels, address};
  program->kernels = kernel;
  *out_info = (struct symbol_info){.kernel = kernel,
                                   .max_argument_size = MAX_FUNCTION_ARGUMENTS * sizeof(void *),
                                   .group_items = HOST_GROUP_ITEMS};
  return OL_SUCCESS;
}

struct listing {
  ol_symbol_kind_t kind;
  bool (*visit)(const char *, void *);
  void *argument;
};

static bool list_one(const struct elf_symbol *symbol, void *argument) {
  const struct listing *listing = argument;
  return !is_of_kind(symbol, listing->kind) || listing->visit(symbol->name, listing->argument);
}

static ol_result_t list(struct plugin_program *program, ol_symbol_kind_t kind,
                        bool (*visit)(const char *, void *), void *argument) {
  elf_image_visit_symbols(&program->image, SHT_DYNSYM, list_one,
                          &(struct listing){kind, visit, argument});
  return OL_SUCCESS;
}

static ol_result_t best_group_items(struct plugin_kernel *kernel, size_t dynamic_local_memory,
                                    size_t *out_items) {
  (void)kernel, (void)dynamic_local_memory;
  *out_items = 1; // a plain function is called once
  return OL_SUCCESS;
}

uint64_t host_launch_units(const struct command *command) {
  (void)command;
  return 1;
}

ol_result_t host_launch_run(const struct command *command, uint64_t first, uint64_t end) {
  (void)first, (void)end;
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

const struct plugin_program_ops host_program_ops = {
    .rank = rank,
    .load = load,
    .unload = unload,
    .find = find,
    .list = list,
    .best_group_items = best_group_items,
};
