// A program's kernels and variables. Each is looked up once, and keeps its handle.
#include "base/arithmetic.h"
#include "core/object/checker.h"
#include "core/object/info.h"
#include "core/program/program.h"

#include <stdlib.h>
#include <string.h>

static void symbol_destroy(void *object) {
  struct symbol *symbol = object;
  object_release(symbol->program);
  free(symbol->own_signature);
  free(symbol);
}

// More than the parameters and their tail padding means that the caller has other parameters in
// mind. But liboffload ignores the excess, so programs pass it to images of other compilers.
static size_t most_argument_bytes(const struct program *program, const struct symbol_info *info) {
  if (info->max_argument_size > info->argument_size)
    return info->max_argument_size;
  if (!program->image.is_from_offramp_cc)
    return SIZE_MAX;
  if (!info->argument_size)
    return 1; // an empty struct of C++
  // No parameter is smaller than its alignment.
  size_t alignment = (size_t)1 << (63 - __builtin_clzl(info->argument_size));
  if (info->argument_alignment)
    alignment = smaller(alignment, info->argument_alignment);
  return round_up(info->argument_size, alignment);
}

// Caller holds program->lock.
static ol_result_t find_symbol(struct program *program, const char *name, ol_symbol_kind_t kind,
                               ol_symbol_handle_t *out_symbol) {
  static const struct object_class class = {OBJECT_SYMBOL, .destroy = symbol_destroy};
  if (program->is_closed)
    return fail(OL_ERRC_INVALID_ARGUMENT, "the program was destroyed");
  const struct symbol *known = symbol_table_find(&program->symbols, name, kind);
  if (known) {
    *out_symbol = known->object.handle;
    return OL_SUCCESS;
  }

  struct symbol_info info = {0};
  TRY(program->ops->find(program->loaded, name, kind, &info));
  struct symbol *symbol;
  size_t name_size = strlen(name) + 1;
  TRY(object_create(&class, sizeof *symbol + name_size, &symbol));
  symbol->program = object_retain(program);
  symbol->kind = kind;
  symbol->info = info;
  symbol->most_argument_bytes = most_argument_bytes(program, &info);
  symbol->name = memcpy(symbol + 1, name, name_size);
  ol_result_t error = kind == OL_SYMBOL_KIND_KERNEL ? parameters_find(program, symbol) : OL_SUCCESS;
  if (error || (error = symbol_table_add(&program->symbols, symbol))) {
    object_release(symbol);
    return error;
  }
  if (checker && kind != OL_SYMBOL_KIND_KERNEL)
    checker->note_variable(info.address, info.size);
  *out_symbol = object_publish(symbol);
  return OL_SUCCESS;
}

ol_result_t api_get_symbol(struct program *program, const char *name, ol_symbol_kind_t kind,
                           ol_symbol_handle_t *out_symbol) {
  pthread_mutex_lock(&program->lock);
  ol_result_t result = find_symbol(program, name, kind, out_symbol);
  char *mangled = NULL;
  if (result && result->Code == OL_ERRC_NOT_FOUND) {
    ol_result_t error = source_name_resolve(program, name, kind, &mangled);
    result = error ? error : mangled ? find_symbol(program, mangled, kind, out_symbol) : result;
  }
  pthread_mutex_unlock(&program->lock);
  free(mangled);
  return result;
}

struct listing {
  struct program *program;
  ol_symbol_kind_t kind;
  ol_symbol_iterate_cb_t callback;
  void *user_data;
  ol_result_t error;
};

static bool list_one(const char *name, void *argument) {
  struct listing *listing = argument;
  ol_symbol_handle_t symbol = NULL;
  listing->error = api_get_symbol(listing->program, name, listing->kind, &symbol);
  return !listing->error && listing->callback(symbol, listing->user_data);
}

ol_result_t api_iterate_program_symbols(struct program *program, ol_symbol_kind_t kind,
                                        ol_symbol_iterate_cb_t callback, void *user_data) {
  struct listing listing = {program, kind, callback, user_data, OL_SUCCESS};
  TRY(program->ops->list(program->loaded, kind, list_one, &listing));
  return listing.error;
}

static ol_result_t query(struct symbol *symbol, ol_symbol_info_t name, struct answer *answer) {
  const struct symbol_info *info = &symbol->info;
  if (name == OL_SYMBOL_INFO_KIND)
    return answer_number(answer, symbol->kind);
  if (name == OL_SYMBOL_INFO_NAME)
    return answer_bytes(answer, symbol->name, strlen(symbol->name) + 1);

  bool is_kernel = symbol->kind == OL_SYMBOL_KIND_KERNEL;
  if (is_kernel != (name > OL_SYMBOL_INFO_NAME))
    return fail(OL_ERRC_SYMBOL_KIND, "'%s' is a %s, and has no %s", symbol->name,
                is_kernel ? "kernel" : "variable",
                api_enumerator_find(&api_type_ol_symbol_info_t, name)->name);
  switch (name) {
  case OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS:
    return answer_number(answer, (uintptr_t)info->address);
  case OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE:
    return answer_number(answer, info->size);
  case OL_SYMBOL_INFO_KERNEL_ARGUMENT_SIZE:
    return answer_number(answer, info->argument_size);
  case OL_SYMBOL_INFO_KERNEL_LOCAL_MEM_SIZE:
    return answer_number(answer, info->local_memory);
  case OL_SYMBOL_INFO_KERNEL_NUM_LANES:
    return answer_number(answer, info->lanes);
  case OL_SYMBOL_INFO_KERNEL_NUM_PARAMETERS:
    TRY(parameters_check_known(symbol));
    return answer_number(answer, symbol->signature->count);
  default:
    return answer_number(answer, info->group_items);
  }
}

DEFINE_INFO_QUERY(symbol_info, struct symbol *, ol_symbol_info_t, query)
