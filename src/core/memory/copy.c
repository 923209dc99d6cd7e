// Copies. Each is described first, then given a route, and only then sent to a queue.
#include "core/memory/capture.h"
#include "core/memory/pinning.h"
#include "core/memory/place.h"
#include "core/memory/staging.h"
#include "core/object/checker.h"

#include <stdlib.h>
#include <string.h>

// When the source is read.
enum reading {
  READ_IN_TURN,  // after earlier commands
  READ_INLINE,   // now, into the command
  READ_AT_ONCE,  // now, by running the copy: the queue is idle
  READ_CAPTURED, // in its turn, from a buffer that was filled now
};

struct copy {
  struct place target, source;
  struct shape shape;
  struct device *device; // of the queue
  struct device *copier; // whose streams are the natural ones to do it
  struct transfer as_reached;
  bool reaches_target, reaches_source; // the copier does
  enum reading reading;
  struct resource *named[MAX_NAMED + 1];
};

//===-- Describing --------------------------------------------------------------------------===//

static bool is_onto_itself(const struct copy *copy) {
  return copy->target.address == copy->source.address &&
         (copy->shape.height == 1 || copy->target.pitch == copy->source.pitch);
}

static inline ol_result_t check_apart(const struct copy *copy) {
  if (rows_overlap(place_rows(&copy->target, copy->shape), place_rows(&copy->source, copy->shape)))
    return fail(OL_ERRC_INVALID_ARGUMENT,
                "the source and the destination overlap; copy through other memory");
  return OL_SUCCESS;
}

static bool host_reaches(const struct place *place) {
  return !place->gpu || place->type != OL_ALLOC_TYPE_DEVICE;
}

// `device` is the queue's, or NULL.
static void choose_copier(struct copy *copy, struct device *device) {
  struct place *target = &copy->target, *source = &copy->source;
  bool stays_on_host =
      device && device_is_host(device) && host_reaches(target) && host_reaches(source);
  copy->copier = stays_on_host             ? host_device()
                 : place_is_on_gpu(target) ? target->gpu
                 : place_is_on_gpu(source) ? source->gpu
                                           : host_device();
  copy->device = device ? device : copy->copier;
  struct platform *platform = copy->copier->platform;
  copy->as_reached = (struct transfer){.width = copy->shape.width, .height = copy->shape.height};
  copy->reaches_target = place_reach(platform, target, &copy->as_reached.target);
  copy->reaches_source = place_reach(platform, source, &copy->as_reached.source);
  place_name(source, place_name(target, copy->named));
}

// Whether the application may reuse the source at once: it is not memory meant for the device.
static bool has_ordinary_source(const struct copy *copy) {
  return !copy->source.gpu &&
         (device_is_host(copy->copier) ? !copy->source.block : !copy->reaches_source);
}

//===-- Routes ------------------------------------------------------------------------------===//

static bool fits_other_device(const struct copy *copy) {
  return copy->reaches_target && (copy->reaches_source || copy->reading == READ_INLINE);
}

static bool fits_direct(const struct copy *copy) {
  return fits_other_device(copy) && copy->device->platform == copy->copier->platform &&
         copy->reading <= READ_INLINE;
}

// One channel does not beat the driver's own staging: 256 KiB took 1.03 of its time on an H100,
// and 1.19 on an H200. But the driver refuses a source that is pinned in part, and would read a
// stale pin's old pages.
static bool fits_driver(const struct copy *copy) {
  return copy->device->plugin->stream->uploads_pageable && !place_is_on_gpu(&copy->source) &&
         place_is_on_gpu(&copy->target) && copy->target.gpu == copy->device->root &&
         copy->shape.height == 1 && staging_takes_one_channel(copy->shape.width) &&
         !pinned_in_part(copy->device->platform, place_range(&copy->source));
}

static bool fits_staged(const struct copy *copy) {
  return !place_is_on_gpu(&copy->target) || !place_is_on_gpu(&copy->source);
}

static bool fits_any(const struct copy *copy) {
  (void)copy;
  return true;
}

static void plan_direct(const struct copy *copy, struct work *work) {
  work->kind = WORK_COMMAND;
  work->command.transfer = copy->as_reached;
  work->uses_pin = copy->target.registration || copy->source.registration;
  work->is_within_blocks =
      place_is_block_of(&copy->target, copy->device) &&
      (copy->reading == READ_INLINE || place_is_block_of(&copy->source, copy->device));
  if (copy->reading == READ_INLINE) {
    work->command.kind = COMMAND_WRITE;
    work->command.data = copy->source.address;
    work->command.data_size = copy->shape.width;
  }
}

static void plan_other_device(const struct copy *copy, struct work *work) {
  plan_direct(copy, work);
  work_move_to(work, copy->copier);
}

static void plan_on_host(const struct copy *copy, struct work *work) {
  work->kind = WORK_TRANSFER;
  work->command.transfer =
      (struct transfer){place_region(&copy->target), place_region(&copy->source), copy->shape.width,
                        copy->shape.height, 0};
  work->target = place_is_on_gpu(&copy->target) ? copy->target.gpu : NULL;
  work->source = place_is_on_gpu(&copy->source) ? copy->source.gpu : NULL;
}

static ol_result_t upload_and_wait(const struct work *work, struct plugin_stream *stream) {
  const struct plugin_stream_ops *ops = work->target->plugin->stream;
  const struct transfer *row = &work->command.transfer;
  uintptr_t source = (uintptr_t)row->source.address;
  struct range range = {source, source + row->width};
  // It may have been registered while the copy waited for its turn, or just as the driver is asked.
  if (pinned_in_part(work->target->platform, range))
    return staging_run(work, stream);
  ol_result_t refusal = ops->submit(stream, &work->command);
  if (!refusal)
    return ops->sync(stream);
  return pinned_in_part(work->target->platform, range) ? staging_run(work, stream) : refusal;
}

static void plan_driver(const struct copy *copy, struct work *work) {
  plan_on_host(copy, work);
  work->transfer = upload_and_wait;
  if (copy->reading == READ_AT_ONCE) // the stream is dry already
    work->kind = WORK_COMMAND;
}

static void plan_staged(const struct copy *copy, struct work *work) {
  plan_on_host(copy, work);
  work->transfer = staging_run;
  // A download on one channel can follow earlier work on the queue's own stream, which saves a
  // wait.
  work->uses_stream = work->source == copy->device->root &&
                      staging_takes_one_channel(copy->shape.width * copy->shape.height);
}

static void plan_via_host(const struct copy *copy, struct work *work) {
  plan_on_host(copy, work);
  work->transfer = staging_run_via_host;
}

// The first that fits is taken.
static const struct {
  bool (*fits)(const struct copy *copy);
  void (*plan)(const struct copy *copy, struct work *work);
} routes[] = {
    {fits_direct, plan_direct},             // the queue's own stream copies
    {fits_other_device, plan_other_device}, // another device's stream does
    {fits_driver, plan_driver},             // the driver stages ordinary memory
    {fits_staged, plan_staged},             // we stage it
    {fits_any, plan_via_host},              // between two vendors' GPUs
};

// This touches no queue.
static void plan(const struct copy *copy, struct work *out_work) {
  *out_work = (struct work){.type = copy->shape.type, .command.kind = COMMAND_COPY};
  if (!copy->target.gpu)
    out_work->writes = place_range(&copy->target);
  size_t route = 0;
  while (!routes[route].fits(copy))
    route++;
  routes[route].plan(copy, out_work);
}

//===-- Sending -----------------------------------------------------------------------------===//

static ol_result_t send(struct queue *queue, const struct copy *copy, void *captured) {
  struct work work;
  plan(copy, &work);
  work.named = queue ? copy->named : NULL;
  work.captured = captured;
  return queue_enqueue_or_run(queue, copy->copier, &work);
}

// For a source that is too large for the command.
static ol_result_t read_now(struct queue *queue, struct copy *copy) {
  struct work work;
  char *buffer;
  copy->reading = READ_AT_ONCE;
  plan(copy, &work);
  work.named = copy->named;
  TRY(capture_unless_idle(queue, &work, &buffer));
  if (!buffer)
    return OL_SUCCESS;

  struct shape shape = copy->shape;
  copy->reading = READ_CAPTURED;
  copy->source.address = buffer;
  copy->source.pitch = shape.width;
  copy->source.extent = shape.width * shape.height;
  copy->as_reached.source = place_region(&copy->source);
  ol_result_t result = send(queue, copy, buffer);
  if (result)
    free(buffer);
  return result;
}

static bool may_be_written(struct queue *queue, const struct place *source, struct shape shape) {
  struct range range = place_range(source);
  if (!queue || !queue_is_busy(queue))
    return false;
  if (queue_may_write(queue, place_rows(source, shape), pinned_for_a_gpu(range)))
    return true;
  uint64_t oldest_ended_registration = queue_oldest_ended_registration(queue);
  return oldest_ended_registration && pinned_until(range, oldest_ended_registration) &&
         !queue_poll(queue);
}

// On success with a queue, that has the places' references.
static ol_result_t copy_places(struct queue *queue, struct copy *copy) {
  struct place *target = &copy->target, *source = &copy->source;
  struct shape shape = copy->shape = shape_flatten(copy->shape, target->pitch, source->pitch);
  if (is_onto_itself(copy)) {
    place_name(source, place_name(target, copy->named));
    return queue ? queue_enqueue(queue,
                                 &(struct work){WORK_NOTHING, shape.type, .named = copy->named})
                 : OL_SUCCESS;
  }
  TRY(check_apart(copy));
  if (!queue && !place_is_on_gpu(target) && !place_is_on_gpu(source) && shape.height == 1 &&
      shape.width <= HOST_MEMORY_UNIT) {
    memcpy(target->address, source->address, shape.width);
    return OL_SUCCESS;
  }

  choose_copier(copy, queue ? queue_device(queue) : NULL);
  copy->reading = READ_IN_TURN;
  if (!has_ordinary_source(copy) || may_be_written(queue, source, shape))
    return send(queue, copy, NULL);
  if (shape.height == 1 && shape.width <= CAPTURE_MAX) {
    copy->reading = READ_INLINE;
    TRY(queue ? capture_make_room(queue, shape.width) : OL_SUCCESS);
  } else if (queue) {
    return read_now(queue, copy);
  } else if (!device_is_host(copy->copier)) {
    copy->reading = READ_AT_ONCE;
  }
  return send(queue, copy, NULL);
}

static ol_result_t copy_rows(struct queue *queue, void *to, struct device *to_device,
                             size_t to_pitch, const void *from, struct device *from_device,
                             size_t from_pitch, struct shape shape) {
  if (!shape.width || !shape.height)
    return queue_enqueue_nothing(queue, shape.type);
  struct copy copy;
  copy.shape = shape;
  ol_result_t result = place_locate(to, to_pitch, shape, to_device, &copy.target);
  ol_result_t second = place_locate(from, from_pitch, shape, from_device, &copy.source);
  result = result ? result : second;
  bool is_recorded = false;
  if (!result && queue && queue_is_recording(queue)) {
    struct transfer rows = {
        {to, to_pitch, NULL}, {(char *)from, from_pitch, NULL}, shape.width, shape.height, 0};
    struct work work = {WORK_UNPLANNED, shape.type, .command = {COMMAND_COPY, .transfer = rows},
                        .target = to_device, .source = from_device};
    result = is_onto_itself(&copy) ? OL_SUCCESS : check_apart(&copy);
    is_recorded = !result && queue_record(queue, &work, &result);
  }
  if (!result && !is_recorded)
    result = copy_places(queue, &copy);
  if (result || !queue || is_recorded) {
    place_release(&copy.target);
    place_release(&copy.source);
  }
  return result;
}

__attribute__((cold)) static ol_result_t copy_checked(struct queue *queue, struct device *to_device,
                                                      struct device *from_device,
                                                      struct transfer rows, ol_command_t type) {
  TRY(checker->admit_transfer(queue, &rows));
  TRY(copy_rows(queue, rows.target.address, to_device, rows.target.pitch, rows.source.address,
                from_device, rows.source.pitch, (struct shape){rows.width, rows.height, type}));
  checker->note_transfer(queue, &rows);
  return OL_SUCCESS;
}

ol_result_t api_memcpy(struct queue *queue, void *to, struct device *to_device, const void *from,
                       struct device *from_device, size_t size) {
  if (checker && size)
    return copy_checked(queue, to_device, from_device,
                        (struct transfer){{to, size, NULL}, {(char *)from, size, NULL}, size, 1, 0},
                        OL_COMMAND_USM_MEMCPY);
  return copy_rows(queue, to, to_device, size, from, from_device, size,
                   (struct shape){size, 1, OL_COMMAND_USM_MEMCPY});
}

ol_result_t api_memcpy_2d(struct queue *queue, void *to, struct device *to_device, size_t to_pitch,
                          const void *from, struct device *from_device, size_t from_pitch,
                          size_t width, size_t height) {
  if (checker && width && height)
    return copy_checked(
        queue, to_device, from_device,
        (struct transfer){{to, to_pitch, NULL}, {(char *)from, from_pitch, NULL}, width, height, 0},
        OL_COMMAND_USM_MEMCPY_2D);
  return copy_rows(queue, to, to_device, to_pitch, from, from_device, from_pitch,
                   (struct shape){width, height, OL_COMMAND_USM_MEMCPY_2D});
}
