#include "core/program/program.h"

#include "base/thread.h"
#include "core/object/task.h"

#include <stdio.h>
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

// Bitcode has the ranks below this. Better is that which was made for the very architecture.
enum { FIRST_NATIVE_RANK = 2 };

static ol_result_t rank_bitcode(struct device *device, const struct image *image,
                                unsigned *out_rank) {
  static const enum ir_target targets[] = {[OL_PLATFORM_BACKEND_CUDA] = IR_FOR_NVIDIA,
                                           [OL_PLATFORM_BACKEND_AMDGPU] = IR_FOR_AMD,
                                           [OL_PLATFORM_BACKEND_HOST] = IR_FOR_HOST};
  char triple[IMAGE_LABEL_SIZE];
  if (!bitcode_read_triple(image->bytes, image->size, triple, sizeof triple))
    return fail(OL_ERRC_INVALID_BINARY, "the LLVM bitcode is cut short or damaged");
  enum ir_target target = ir_target_of(triple);
  if (target != IR_FOR_ANY && target != targets[device->plugin->backend])
    return fail(OL_ERRC_INVALID_BINARY, "it is LLVM bitcode for %s", triple);
  struct answer arch;
  TRY(device_query(device, OL_DEVICE_INFO_ARCHITECTURE, &arch));
  *out_rank = strcmp(image->arch, arch.bytes) == 0;
  return OL_SUCCESS;
}

static ol_result_t rank_image(struct device *device, const struct image *image,
                              unsigned *out_rank) {
  if (is_bitcode(image->bytes, image->size))
    return rank_bitcode(device, image, out_rank);
  TRY(device->plugin->program->rank(device->driver_device, image, out_rank));
  *out_rank += FIRST_NATIVE_RANK;
  return OL_SUCCESS;
}

static void consider(const struct image *image, void *argument) {
  struct choice *choice = argument;
  unsigned rank = 0;
  ol_result_t error = rank_image(choice->device, image, &rank);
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

ol_result_t image_choose(struct device *device, const void *file, size_t size,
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
  ol_result_t error = image_choose(device->root, file, size, &image);
  if (error && error->Code != OL_ERRC_INVALID_BINARY)
    return error;
  *out_is_valid = !error;
  return OL_SUCCESS;
}

//===-- Programs ----------------------------------------------------------------------------===//

static void program_close(void *object) {
  struct program *program = object;
  pthread_mutex_lock(&program->lock);
  struct symbol_table symbols = program->symbols;
  program->symbols = (struct symbol_table){0};
  program->is_closed = true;
  pthread_mutex_unlock(&program->lock);
  symbol_table_close(symbols);
}

static void *unload_now(void *argument) {
  struct program *program = argument;
  if (program->loaded)
    program->ops->unload(program->loaded);
  free((void *)program->image.bytes);
  signatures_free(&program->signatures);
  free(program);
  return NULL;
}

// A host program needs the dynamic loader's lock, which a library's destructor holds while its
// olShutDown waits for our threads. So they wait for such an unload only for a while.
static void unload(struct drain *drain) {
  struct program *program = CONTAINER_OF(drain, struct program, unload);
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

static void release(struct resource *resource) {
  struct program *program = CONTAINER_OF(resource, struct program, resource);
  program->unload.run = unload;
  drain_for_driver(program->device, &program->unload);
}

// A launch holds its symbol until it is enqueued, so every use of the program is earlier work now.
static void program_destroy(void *object) {
  static const struct resource_class class = {release, 0};
  struct program *program = object;
  resource_init(&program->resource, &class);
  if (program->loaded)
    reclaim_program(&program->resource);
  else
    unload_now(program);
}

static ol_result_t load(struct program *program, struct image image) {
  size_t label_size = image.signatures ? strlen(image.signatures) + 1 : 0;
  char *copy = malloc(image.size + 1 + label_size);
  if (!copy)
    return out_of_memory();
  image.bytes = memcpy(copy, image.bytes, image.size);
  copy[image.size] = '\0';
  if (image.signatures)
    image.signatures = memcpy(copy + image.size + 1, image.signatures, label_size);
  program->image = image;
  struct plugin_program *loaded;
  TRY(program->ops->load(program->device->driver_device, &image, &loaded));
  program->loaded = loaded;
  return OL_SUCCESS;
}

ol_result_t program_create(struct device *device, struct image image,
                           ol_program_handle_t *out_program) {
  static const struct object_class class = {OBJECT_PROGRAM, program_close, program_destroy};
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
