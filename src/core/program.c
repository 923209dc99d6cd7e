#include "core/program.h"

#include "core/info.h"
#include "core/task.h"
#include "support/thread.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

//===-- Choosing an image -------------------------------------------------------------------===//

struct choice {
  struct device *device;
  struct image best;
  unsigned best_rank;
  size_t count;
  ol_result_t refusal, trouble; // of the last unsuitable image; and any other kind of error
  char refusals[768];
};

static void consider(const struct image *image, void *argument) {
  struct choice *choice = argument;
  struct device *device = choice->device;
  unsigned rank = 0;
  ol_result_t error = device->plugin->program->rank(device->driver_device, image, &rank);
  choice->count++;
  if (error && error->Code != OL_ERRC_INVALID_BINARY) {
    choice->trouble = error;
  } else if (error) {
    size_t used = strlen(choice->refusals);
    snprintf(choice->refusals + used, sizeof choice->refusals - used, "%s%s: %s", used ? "; " : "",
             *image->arch ? image->arch : image->triple, error->Details);
    choice->refusal = error;
  } else if (!choice->best.bytes || rank > choice->best_rank) {
    choice->best = *image;
    choice->best_rank = rank;
  }
}

static ol_result_t choose(struct device *device, const void *file, size_t size,
                          struct image *out_image) {
  struct choice choice = {.device = device};
  const char *damage = container_visit(file, size, consider, &choice);
  if (damage)
    return fail(OL_ERRC_INVALID_BINARY, "%s", damage);
  *out_image = choice.best;
  if (choice.best.bytes)
    return OL_SUCCESS;
  if (choice.trouble || choice.count == 1)
    return choice.trouble ? choice.trouble : choice.refusal;
  return fail(OL_ERRC_INVALID_BINARY, "none of the file's %zu images is for this %s device (%s)",
              choice.count, device->plugin->name, choice.refusals);
}

ol_result_t api_is_valid_binary(struct device *device, const void *file, size_t size,
                                bool *out_is_valid) {
  struct image image;
  ol_result_t error = choose(device->root, file, size, &image);
  if (error && error->Code != OL_ERRC_INVALID_BINARY)
    return error;
  *out_is_valid = !error;
  return OL_SUCCESS;
}

//===-- Programs ----------------------------------------------------------------------------===//

static void close_symbol(void *symbol) { object_close(symbol); }

static void program_close(void *object) {
  struct program *program = object;
  pthread_mutex_lock(&program->lock);
  void *symbols = program->symbols;
  program->symbols = NULL;
  program->is_closed = true;
  pthread_mutex_unlock(&program->lock);
  tdestroy(symbols, close_symbol);
}

static void *unload_now(void *argument) {
  struct program *program = argument;
  if (program->loaded)
    program->ops->unload(program->loaded);
  free(program->image);
  free(program);
  return NULL;
}

// A host program needs the dynamic loader's lock, which a library's destructor holds while its
// olShutDown waits for our threads. So they wait for such an unload only for a while.
static void unload(struct deferred *deferred) {
  struct program *program = CONTAINER_OF(deferred, struct program, unload);
  pthread_t thread;
  if (!task_is_running_here() || !device_is_host(program->device) ||
      thread_start(&thread, "offramp-unload", NULL, unload_now, program) != 0) {
    unload_now(program);
    return;
  }
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += UNLOAD_PATIENCE_SECONDS;
  if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
    pthread_detach(thread);
}

// A launch holds its symbol until it is enqueued, so every use of the program is earlier work now.
static void program_destroy(void *object) {
  struct program *program = object;
  program->unload.run = unload;
  if (program->loaded)
    epoch_defer_promptly(&program->unload);
  else
    unload_now(program);
}

static ol_result_t load(struct program *program, struct image image) {
  char *copy = program->image = malloc(image.size + 1);
  if (!copy)
    return out_of_memory();
  image.bytes = memcpy(copy, image.bytes, image.size);
  copy[image.size] = '\0';
  struct plugin_program *loaded;
  TRY(program->ops->load(program->device->driver_device, &image, &loaded));
  program->loaded = loaded;
  return OL_SUCCESS;
}

ol_result_t api_create_program(struct device *device, const void *file, size_t size,
                               ol_program_handle_t *out_program) {
  static const struct object_class class = {OBJECT_PROGRAM, program_close, program_destroy};
  struct image image;
  TRY(choose(device->root, file, size, &image));
  TRY(device_open(device));
  struct program *program;
  TRY(object_create(&class, sizeof *program, &program));
  program->device = device->root;
  program->ops = device->plugin->program;
  ol_result_t result = load(program, image);
  if (result)
    object_release(program);
  else
    *out_program = object_publish(program);
  return result;
}

ol_result_t api_destroy_program(struct program *program) { return object_destroy_handle(program); }

//===-- Symbols -----------------------------------------------------------------------------===//

static int compare_symbols(const void *left, const void *right) {
  const struct symbol *a = left, *b = right;
  return a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->name, b->name);
}

static void symbol_destroy(void *object) {
  object_release(((struct symbol *)object)->program);
  free(object);
}

// Caller holds program->lock.
static ol_result_t find_symbol(struct program *program, const char *name, ol_symbol_kind_t kind,
                               ol_symbol_handle_t *out_symbol) {
  static const struct object_class class = {OBJECT_SYMBOL, .destroy = symbol_destroy};
  if (program->is_closed)
    return fail(OL_ERRC_INVALID_ARGUMENT, "the program was destroyed");
  struct symbol **known = (struct symbol **)tfind(&(struct symbol){.kind = kind, .name = name},
                                                  &program->symbols, compare_symbols);
  if (known) {
    *out_symbol = (*known)->object.handle;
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
  symbol->name = memcpy(symbol + 1, name, name_size);
  if (!tsearch(symbol, &program->symbols, compare_symbols)) {
    object_release(symbol);
    return out_of_memory();
  }
  *out_symbol = object_publish(symbol);
  return OL_SUCCESS;
}

ol_result_t api_get_symbol(struct program *program, const char *name, ol_symbol_kind_t kind,
                           ol_symbol_handle_t *out_symbol) {
  pthread_mutex_lock(&program->lock);
  ol_result_t result = find_symbol(program, name, kind, out_symbol);
  pthread_mutex_unlock(&program->lock);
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
  default:
    return answer_number(answer, info->group_items);
  }
}

DEFINE_INFO_QUERY(symbol_info, struct symbol *, ol_symbol_info_t, query)
