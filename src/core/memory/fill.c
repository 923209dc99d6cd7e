#include "core/memory/fill.h"

#include "api_tables.h"
#include "core/memory/place.h"
#include "core/object/check.h"
#include "core/object/checker.h"

// Hands the place's references to the queue, or drops them.
static ol_result_t send(struct queue *queue, struct device *device, struct work *work,
                        const struct place *place) {
  struct resource *named[MAX_NAMED + 1];
  place_name(place, named);
  work->named = queue ? named : NULL;
  work->uses_pin = place->registration;
  ol_result_t result = queue_enqueue_or_run(queue, device, work);
  if (result || !queue)
    place_release(place);
  work->named = NULL;
  return result;
}

static ol_result_t locate(const void *address, size_t pitch, struct shape shape, struct device *tag,
                          struct place *out_place) {
  ol_result_t result = place_locate(address, pitch, shape, tag, out_place);
  if (result)
    place_release(out_place);
  return result;
}

//===-- Fills -------------------------------------------------------------------------------===//

static ol_result_t fill(struct queue *queue, void *address, size_t pitch, size_t pattern_size,
                        const void *pattern, struct shape shape) {
  if (!shape.width || !shape.height)
    return queue_enqueue_nothing(queue, shape.type);
  // Also without validation: plugins divide by it.
  if (!pattern_size || shape.width % pattern_size)
    return fail(OL_ERRC_INVALID_SIZE, "%zu bytes are not a whole number of %zu-byte patterns",
                shape.width, pattern_size);
  struct platform *const *platforms;
  TRY(platforms_discover(&platforms));
  struct place target;
  TRY(locate(address, pitch, shape, NULL, &target));
  if (queue && queue_is_recording(queue)) {
    struct transfer rows = {{address, pitch, NULL}, .width = shape.width, .height = shape.height};
    struct work work = {
        WORK_UNPLANNED, shape.type,
        .command = {COMMAND_FILL, .data = pattern, .data_size = pattern_size, .transfer = rows},
        .target = NULL, .source = NULL};
    ol_result_t result;
    if (queue_record(queue, &work, &result)) {
      place_release(&target);
      return result;
    }
  }
  shape = shape_flatten(shape, pitch, pitch);

  struct work work = {.kind = WORK_COMMAND,
                      .type = shape.type,
                      .command = {.kind = COMMAND_FILL,
                                  .data = pattern,
                                  .data_size = pattern_size,
                                  .transfer = {.width = shape.width, .height = shape.height}}};
  struct region *region = &work.command.transfer.target;
  if (!target.gpu)
    work.writes = place_range(&target);
  // Devices of one platform need not reach each other's memory, so a GPU fills only its own.
  struct device *filler = queue ? queue_device(queue) : NULL;
  if (!filler || !place_reach(filler->platform, &target, region) ||
      (region->owner && target.gpu != filler->root)) {
    filler = place_is_on_gpu(&target) ? target.gpu : host_device();
    place_reach(filler->platform, &target, region);
    if (queue)
      work_move_to(&work, filler);
  }
  work.is_within_blocks = place_is_block_of(&target, filler);
  return send(queue, filler, &work, &target);
}

__attribute__((cold)) static ol_result_t fill_checked(struct queue *queue, void *address,
                                                      size_t pitch, size_t pattern_size,
                                                      const void *pattern, struct shape shape) {
  struct transfer rows = {{address, pitch, NULL}, .width = shape.width, .height = shape.height};
  bool is_empty = !shape.width || !shape.height;
  TRY(is_empty ? OL_SUCCESS : checker->admit_transfer(queue, &rows));
  TRY(fill(queue, address, pitch, pattern_size, pattern, shape));
  if (!is_empty)
    checker->note_transfer(queue, &rows);
  return OL_SUCCESS;
}

ol_result_t api_mem_fill(struct queue *queue, void *address, size_t pattern_size,
                         const void *pattern, size_t size) {
  return (checker ? fill_checked : fill)(queue, address, size, pattern_size, pattern,
                                         (struct shape){size, 1, OL_COMMAND_USM_FILL});
}

ol_result_t api_mem_fill_2d(struct queue *queue, void *address, size_t pitch, size_t pattern_size,
                            const void *pattern, size_t width, size_t height) {
  return (checker ? fill_checked : fill)(queue, address, pitch, pattern_size, pattern,
                                         (struct shape){width, height, OL_COMMAND_USM_FILL_2D});
}

//===-- Hints -------------------------------------------------------------------------------===//

ol_result_t hint_memory(struct queue *queue, struct device *device, enum command_kind kind,
                        const void *address, size_t size, uint32_t flags) {
  ol_command_t type = kind == COMMAND_ADVISE ? OL_COMMAND_USM_ADVISE : OL_COMMAND_USM_PREFETCH;
  struct place place;
  TRY(locate(address, size, (struct shape){size, 1, type}, host_device(), &place));
  if (!size || !place.gpu || place.type != OL_ALLOC_TYPE_MANAGED ||
      place.gpu->platform != device->platform) {
    place_release(&place);
    return queue_enqueue_nothing(queue, type);
  }
  struct transfer transfer = {
      .target = place_region(&place), .width = size, .height = 1, .flags = flags};
  struct work work = {WORK_COMMAND, type, .command = {.kind = kind, .transfer = transfer}};
  return send(queue, device, &work, &place);
}

ol_result_t api_usm_prefetch(struct queue *queue, const void *address, size_t size,
                             ol_usm_migration_flags_t flags) {
  TRY(check_flags(&api_type_ol_usm_migration_flags_t, flags, "Flags"));
  return hint_memory(queue, queue_device(queue), COMMAND_PREFETCH, address, size, flags);
}

ol_result_t api_usm_advise(struct queue *queue, const void *address, size_t size,
                           ol_usm_advice_flags_t advice) {
  TRY(check_advice(advice));
  return hint_memory(queue, queue_device(queue), COMMAND_ADVISE, address, size, advice);
}
