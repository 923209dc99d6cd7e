// Programs and their symbols.
#pragma once

#include "core/device/device.h"
#include "core/queue/drain.h"
#include "core/queue/reclaim.h"
#include "core/queue/work.h"
#include "formats/bitcode.h"
#include "formats/signature.h"

struct symbol {
  struct object object;
  struct program *program; // with a reference
  ol_symbol_kind_t kind;
  struct symbol_info info;
  size_t most_argument_bytes; // that a launch of this kernel may pass
  const char *name;
  const struct signature *signature; // NULL if its parameters are not known
  struct signature *own_signature;   // the same, if it is not the program's
  struct symbol *next;               // in its bucket; guarded by the program's lock
};

// A hash table of symbols, by name. All zero is empty.
struct symbol_table {
  struct symbol **buckets;
  size_t bucket_count, count; // the first is 0 or a power of two
};

struct program {
  struct object object;
  struct device *device; // a root
  const struct plugin_program_ops *ops;
  struct plugin_program *loaded;
  struct image image; // a copy, with its label in the same block
  struct resource resource;
  struct drain unload;

  pthread_mutex_t lock; // guards the rest
  struct symbol_table symbols;
  bool is_closed, has_read_signatures;
  struct signatures signatures; // constant once read
};

// Checks and describes `launch` with other arguments, another shape or both. NULL keeps either.
ol_result_t launch_describe_change(struct device *device, const struct work *launch,
                                   const void *arguments, size_t size,
                                   const ol_kernel_launch_size_args_t *shape,
                                   struct work *out_work);

// Finds a file's best image for a root device. Bitcode is the last choice.
ol_result_t image_choose(struct device *device, const void *file, size_t size,
                         struct image *out_image);
// Loads a copy of such an image, which is not bitcode.
ol_result_t program_create(struct device *device, struct image image,
                           ol_program_handle_t *out_program);

static inline ol_result_t symbol_check_is_kernel(const struct symbol *symbol) {
  if (symbol->kind != OL_SYMBOL_KIND_KERNEL)
    return fail(OL_ERRC_SYMBOL_KIND, "'%s' is a variable, not a kernel", symbol->name);
  return OL_SUCCESS;
}

//===-- symbol_table.c ----------------------------------------------------------------------===//

// NULL if there is none.
struct symbol *symbol_table_find(const struct symbol_table *table, const char *name,
                                 ol_symbol_kind_t kind);
ol_result_t symbol_table_add(struct symbol_table *table, struct symbol *symbol);
// Ends the handle of each symbol, and frees the table.
void symbol_table_close(struct symbol_table table);

//===-- source_names.c ----------------------------------------------------------------------===//

// What C++ calls a symbol, to be freed; NULL if that is no other name, or is not known.
char *source_name_of(const char *symbol);
// Gives the mangled name, to be freed, of the one symbol that C++ calls `name`; NULL if there is
// none, and an error if there are several.
ol_result_t source_name_resolve(struct program *program, const char *name, ol_symbol_kind_t kind,
                                char **out_symbol);

//===-- parameters.c ------------------------------------------------------------------------===//

// Sets a new kernel's signature, if it can be known. Caller holds program->lock.
ol_result_t parameters_find(struct program *program, struct symbol *kernel);
ol_result_t parameters_check_known(const struct symbol *kernel);

struct argument_array {
  size_t count;
  void *const *values;
  const size_t *sizes;
};

// The first gives the size of the buffer that the second fills.
ol_result_t arguments_check(const struct symbol *kernel, const struct argument_array *array,
                            size_t *out_size);
void arguments_pack(const struct symbol *kernel, const struct argument_array *array, char *buffer,
                    size_t size);
