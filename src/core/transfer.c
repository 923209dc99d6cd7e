#include "core/transfer.h"

#include "api_tables.h"
#include "core/check.h"
#include "core/pinning.h"
#include "core/slab.h"
#include "core/staging.h"
#include "support/tuning.h"

#include <string.h>

// One side of a transfer, and what is known about it.
struct place {
  char *address;
  size_t pitch, extent;
  struct device *gpu;   // the root GPU that it was allocated on; NULL for ordinary host memory
  ol_alloc_type_t type; // if it has one
  bool is_known;        // as one of our allocations
};

struct shape {
  size_t width, height;
  ol_command_t type;
};

// Whether a GPU is the natural one to touch it.
static bool is_on_gpu(const struct place *place) {
  return place->gpu && place->type != OL_ALLOC_TYPE_HOST;
}

static struct range range_of(const struct place *place) {
  return (struct range){(uintptr_t)place->address, (uintptr_t)place->address + place->extent};
}

static struct device *ask_drivers(const void *address) {
  for (struct platform *const *platform = platforms_known(); *platform; platform++) {
    const struct plugin_memory_ops *ops = (*platform)->plugin->memory;
    for (size_t i = 0; ops->owns && i < (*platform)->device_count; i++) {
      struct device *device = (*platform)->devices[i];
      if (ops->owns(device->driver_device, address))
        return device;
    }
  }
  return NULL;
}

// `tag` is where the caller says it is, or NULL if the call does not say.
static ol_result_t locate(const void *address, size_t pitch, struct shape shape, struct device *tag,
                          struct place *out_place) {
  size_t extent;
  uintptr_t end;
  if (__builtin_mul_overflow(pitch, shape.height - 1, &extent) ||
      __builtin_add_overflow(extent, shape.width, &extent) ||
      __builtin_add_overflow((uintptr_t)address, extent, &end))
    return fail(OL_ERRC_INVALID_SIZE, "%zu x %zu bytes at %p run past the end of the address space",
                shape.height, shape.width, address);
  *out_place = (struct place){.address = (char *)address, .pitch = pitch, .extent = extent};

  struct allocation known;
  enum lookup lookup = slabs_look_up(address, &known);
  if (lookup == ADDRESS_NOT_IN_USE)
    return fail(OL_ERRC_INVALID_ARGUMENT, "%p was freed, or is past the end of an allocation",
                address);
  if (lookup == ADDRESS_LIVE) {
    if (end > (uintptr_t)known.base + known.size)
      return fail(OL_ERRC_INVALID_SIZE, "%zu bytes at offset %zu leave an allocation of %zu bytes",
                  extent, (size_t)(out_place->address - known.base), known.size);
    out_place->is_known = true;
    out_place->gpu = device_is_host(known.root) ? NULL : known.root;
    out_place->type = known.type;
    return OL_SUCCESS;
  }

  out_place->address = pinned_original(address);
  if (!tag && out_place->address == address)
    tag = ask_drivers(address);
  if (tag && !device_is_host(tag) && out_place->address == address) {
    out_place->gpu = tag->root;
    out_place->type = OL_ALLOC_TYPE_DEVICE;
    return device_open(tag->root);
  }
  return OL_SUCCESS;
}

static struct region region_of(const struct place *place) {
  return (struct region){place->address, place->pitch,
                         is_on_gpu(place) ? place->gpu->driver_device : NULL};
}

// Whether the platform's streams can touch it, and if so by which address.
static bool reach(struct platform *platform, const struct place *place, struct region *out_region) {
  *out_region = region_of(place);
  if (platform_is_host(platform)) {
    out_region->owner = NULL;
    return !place->gpu || place->type != OL_ALLOC_TYPE_DEVICE;
  }
  if (place->gpu && place->gpu->platform == platform)
    return true;
  char *alias = is_on_gpu(place) ? NULL : pinned_alias(platform, place->address, place->extent);
  if (alias)
    out_region->address = alias;
  return alias;
}

// A transfer that another device's stream does, while this queue waits.
static ol_result_t run_elsewhere(const struct work *work, struct plugin_stream *stream) {
  (void)stream;
  struct work moved = {.kind = WORK_COMMAND, .type = work->type, .command = work->command};
  if (moved.command.kind == COMMAND_COPY && moved.command.data_size) {
    moved.command.transfer.source.address = (char *)moved.command.data;
    moved.command.data_size = 0;
  }
  return queue_enqueue_or_run(NULL, work->target, &moved);
}

// Sends work that `executor`'s stream can do to the queue, or to a spare queue if there is none.
static ol_result_t route(struct queue *queue, struct device *executor, struct work *work) {
  bool is_captured_copy = work->command.kind == COMMAND_COPY && work->command.data_size;
  work->kind = WORK_COMMAND;
  if (queue && (queue->device->platform != executor->platform || is_captured_copy)) {
    work->kind = WORK_TRANSFER;
    work->transfer = run_elsewhere;
    work->target = executor;
  }
  return queue_enqueue_or_run(queue, executor, work);
}

static ol_result_t do_nothing(struct queue *queue, ol_command_t type) {
  return queue ? queue_enqueue(queue, &(struct work){.kind = WORK_NOTHING, .type = type})
               : OL_SUCCESS;
}

// Rows with no gaps are one row.
static struct shape flatten(struct shape shape, size_t pitch, size_t other_pitch) {
  if (pitch == shape.width && other_pitch == shape.width)
    return (struct shape){shape.width * shape.height, 1, shape.type};
  return shape;
}

//===-- Copies ------------------------------------------------------------------------------===//

// The device whose stream should copy, if any can.
static struct device *choose_copier(struct queue *queue, const struct place *target,
                                    const struct place *source) {
  struct region unused;
  struct platform *host = host_device()->platform;
  bool is_host_queue = queue && queue->device->platform == host;
  if (is_host_queue && reach(host, target, &unused) && reach(host, source, &unused))
    return host_device();
  return is_on_gpu(target) ? target->gpu : is_on_gpu(source) ? source->gpu : host_device();
}

static ol_result_t copy_places(struct queue *queue, const struct place *target,
                               const struct place *source, struct shape shape) {
  struct work work = {.type = shape.type,
                      .command = {.kind = COMMAND_COPY,
                                  .transfer = {.width = shape.width, .height = shape.height}}};
  struct transfer *transfer = &work.command.transfer;
  if (!target->gpu)
    work.writes = range_of(target);

  struct device *copier = choose_copier(queue, target, source);
  bool reaches_target = reach(copier->platform, target, &transfer->target);
  bool reaches_source = reach(copier->platform, source, &transfer->source);
  // The application may reuse a small source at once, unless it is memory meant for the device.
  bool is_pageable = !source->gpu && (device_is_host(copier) ? !source->is_known : !reaches_source);
  if (is_pageable && source->extent <= CAPTURE_MAX &&
      !(queue && writes_are_pending(queue, range_of(source)))) {
    work.command.data = source->address;
    work.command.data_size = source->extent;
    if (shape.height == 1) {
      work.command.kind = COMMAND_WRITE;
      reaches_source = true;
    }
  }
  if (reaches_target && reaches_source)
    return route(queue, copier, &work);

  transfer->target = region_of(target);
  transfer->source = region_of(source);
  work.kind = WORK_TRANSFER;
  work.target = is_on_gpu(target) ? target->gpu : NULL;
  work.source = is_on_gpu(source) ? source->gpu : NULL;
  staging_plan(&work, queue ? queue->device : copier);
  return queue_enqueue_or_run(queue, copier, &work);
}

static ol_result_t copy(struct queue *queue, void *to, struct device *to_device, size_t to_pitch,
                        const void *from, struct device *from_device, size_t from_pitch,
                        struct shape shape) {
  if (!shape.width || !shape.height)
    return do_nothing(queue, shape.type);
  struct place target, source;
  TRY(locate(to, to_pitch, shape, to_device, &target));
  TRY(locate(from, from_pitch, shape, from_device, &source));
  shape = flatten(shape, to_pitch, from_pitch);
  if (!queue && !is_on_gpu(&target) && !is_on_gpu(&source) && shape.height == 1 &&
      shape.width <= HOST_MEMORY_UNIT) {
    memmove(target.address, source.address, shape.width);
    return OL_SUCCESS;
  }
  return copy_places(queue, &target, &source, shape);
}

ol_result_t api_memcpy(struct queue *queue, void *to, struct device *to_device, const void *from,
                       struct device *from_device, size_t size) {
  return copy(queue, to, to_device, size, from, from_device, size,
              (struct shape){size, 1, OL_COMMAND_USM_MEMCPY});
}

ol_result_t api_memcpy_2d(struct queue *queue, void *to, struct device *to_device, size_t to_pitch,
                          const void *from, struct device *from_device, size_t from_pitch,
                          size_t width, size_t height) {
  return copy(queue, to, to_device, to_pitch, from, from_device, from_pitch,
              (struct shape){width, height, OL_COMMAND_USM_MEMCPY_2D});
}

//===-- Fills -------------------------------------------------------------------------------===//

static ol_result_t fill(struct queue *queue, void *address, size_t pitch, size_t pattern_size,
                        const void *pattern, struct shape shape) {
  if (!shape.width || !shape.height)
    return do_nothing(queue, shape.type);
  // Also without validation: plugins divide by it.
  if (!pattern_size || shape.width % pattern_size)
    return fail(OL_ERRC_INVALID_SIZE, "%zu bytes are not a whole number of %zu-byte patterns",
                shape.width, pattern_size);
  struct platform *const *platforms;
  TRY(platforms_discover(&platforms));
  struct place target;
  TRY(locate(address, pitch, shape, NULL, &target));
  shape = flatten(shape, pitch, pitch);

  struct work work = {.type = shape.type,
                      .command = {.kind = COMMAND_FILL,
                                  .data = pattern,
                                  .data_size = pattern_size,
                                  .transfer = {.width = shape.width, .height = shape.height}}};
  struct region *region = &work.command.transfer.target;
  if (!target.gpu)
    work.writes = range_of(&target);
  // Devices of one platform need not reach each other's memory, so a GPU fills only its own.
  struct device *filler = queue ? queue->device : NULL;
  if (!filler || !reach(filler->platform, &target, region) ||
      (region->owner && target.gpu != filler->root)) {
    filler = is_on_gpu(&target) ? target.gpu : host_device();
    reach(filler->platform, &target, region);
    if (queue) {
      work.kind = WORK_TRANSFER;
      work.transfer = run_elsewhere;
      work.target = filler;
      return queue_enqueue(queue, &work);
    }
  }
  return route(queue, filler, &work);
}

ol_result_t api_mem_fill(struct queue *queue, void *address, size_t pattern_size,
                         const void *pattern, size_t size) {
  return fill(queue, address, size, pattern_size, pattern,
              (struct shape){size, 1, OL_COMMAND_USM_FILL});
}

ol_result_t api_mem_fill_2d(struct queue *queue, void *address, size_t pitch, size_t pattern_size,
                            const void *pattern, size_t width, size_t height) {
  return fill(queue, address, pitch, pattern_size, pattern,
              (struct shape){width, height, OL_COMMAND_USM_FILL_2D});
}

//===-- Hints -------------------------------------------------------------------------------===//

ol_result_t hint_memory(struct queue *queue, struct device *device, enum command_kind kind,
                        const void *address, size_t size, uint32_t flags) {
  ol_command_t type = kind == COMMAND_ADVISE ? OL_COMMAND_USM_ADVISE : OL_COMMAND_USM_PREFETCH;
  struct place place;
  TRY(locate(address, size, (struct shape){size, 1, type}, host_device(), &place));
  if (!size || !place.gpu || place.type != OL_ALLOC_TYPE_MANAGED ||
      place.gpu->platform != device->platform)
    return do_nothing(queue, type);
  struct transfer transfer = {
      .target = region_of(&place), .width = size, .height = 1, .flags = flags};
  struct work work = {WORK_COMMAND, type, .command = {.kind = kind, .transfer = transfer}};
  return queue_enqueue_or_run(queue, device, &work);
}

ol_result_t api_usm_prefetch(struct queue *queue, const void *address, size_t size,
                             ol_usm_migration_flags_t flags) {
  TRY(check_flags(&api_type_ol_usm_migration_flags_t, flags, "Flags"));
  return hint_memory(queue, queue->device, COMMAND_PREFETCH, address, size, flags);
}

ol_result_t api_usm_advise(struct queue *queue, const void *address, size_t size,
                           ol_usm_advice_flags_t advice) {
  TRY(check_advice(advice));
  return hint_memory(queue, queue->device, COMMAND_ADVISE, address, size, advice);
}
