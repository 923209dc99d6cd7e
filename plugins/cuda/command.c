// Giving commands to the driver.
#include "base/stale_pins.h"
#include "module.h"
#include "stream.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A source up to this size is copied without asking the driver whether it is pinned. That saves
// 0.3 us at 8 KiB, and would lose as much at 16 KiB.
enum { CUDA_CHEAP_COPY = 8 * KIB };
// So small a WRITE is over before a sync can follow it, and that sync had better use an event. For
// 8 bytes on an H200 it then takes 6.2 us, and by a word from 5.5 to 7.7 us.
enum { CUDA_INSTANT_WRITE = KIB };

static ol_result_t submit_launch(struct plugin_stream *stream, const struct command *command) {
  struct plugin_kernel *kernel = command->launch.kernel;
  TRY(cuda_launch(stream, kernel->function, &command->launch, command->data, command->data_size));
  uint64_t shape = cuda_shape_of(command);
  if (!cuda_has_accepted(kernel, shape)) {
    // Relaxed: any shapes that were once stored will do.
    unsigned count = atomic_load_explicit(&kernel->accepted_count, memory_order_relaxed);
    atomic_store_explicit(&kernel->accepted_count, count + 1, memory_order_relaxed);
    atomic_store_explicit(&kernel->accepted_shapes[count % ACCEPTED_SHAPES], shape,
                          memory_order_relaxed);
  }
  cuda_count_step(stream);
  return OL_SUCCESS;
}

// Lets copies skip the host on their way to another GPU. They work without it, so it may fail.
static void enable_peer_access(struct plugin_device *root, const struct plugin_device *peer) {
  if (!peer || peer == root)
    return;
  uint64_t bit = (uint64_t)1 << (unsigned)peer->handle % 64;
  if (!(atomic_fetch_or(&root->peers_enabled, bit) & bit))
    cuda.CtxEnablePeerAccess(peer->context, 0);
}

// The two descriptors of a copy in rows have these fields in common.
#define ROWS(copy, type)                                                                           \
  .srcMemoryType = (type), .srcDevice = (CUdeviceptr)(copy)->source.address,                       \
  .srcPitch = (copy)->source.pitch, .dstMemoryType = (type),                                       \
  .dstDevice = (CUdeviceptr)(copy)->target.address, .dstPitch = (copy)->target.pitch,              \
  .WidthInBytes = (copy)->width, .Height = (copy)->height

static inline ol_result_t copy_each_row(struct plugin_stream *stream, const struct transfer *copy) {
  const struct region *target = &copy->target, *source = &copy->source;
  for (size_t row = 0; row < copy->height; row++)
    TRY(CU(MemcpyAsync, (CUdeviceptr)(target->address + row * target->pitch),
           (CUdeviceptr)(source->address + row * source->pitch), copy->width, stream->handle));
  return OL_SUCCESS;
}

static ol_result_t submit_copy(struct plugin_stream *stream, const struct command *command) {
  const struct transfer *copy = &command->transfer;
  const struct region *target = &copy->target, *source = &copy->source;
  enable_peer_access(stream->root, target->owner);
  enable_peer_access(stream->root, source->owner);

  // Rows that are gigabytes apart are few.
  size_t max_pitch = stream->root->max_pitch;
  if (copy->height == 1 || target->pitch > max_pitch || source->pitch > max_pitch)
    return copy_each_row(stream, copy);
  if (target->owner && source->owner && target->owner != source->owner) {
    CUDA_MEMCPY3D_PEER rows = {
        ROWS(copy, CU_MEMORYTYPE_DEVICE), .Depth = 1,
        .srcHeight = copy->height,        .srcContext = source->owner->context,
        .dstHeight = copy->height,        .dstContext = target->owner->context};
    return CU(Memcpy3DPeerAsync, &rows, stream->handle);
  }
  CUDA_MEMCPY2D rows = {ROWS(copy, CU_MEMORYTYPE_UNIFIED)};
  CUresult status = cuda.Memcpy2DAsync(&rows, stream->handle);
  // Within a GPU, the driver is free to refuse a pitch that it did not choose.
  if (status == CUDA_ERROR_INVALID_VALUE && target->owner && source->owner)
    return copy_each_row(stream, copy);
  return cuda_result(status, "cuMemcpy2DAsync");
}

static void drop_write_buffer(void *buffer) {
  cuda.MemFree(((struct write_buffer *)buffer)->address);
  free(buffer);
}

static ol_result_t provide_write_buffer(struct plugin_stream *stream) {
  if (stream->write_buffer || (stream->write_buffer = spares_take(&stream->root->write_buffers)))
    return OL_SUCCESS;
  struct write_buffer *buffer = malloc(sizeof *buffer);
  if (!buffer)
    return out_of_memory();
  buffer->spare.drop = drop_write_buffer;
  AVOID_STALE_PINS();
  ol_result_t result = CU(MemAlloc, &buffer->address, CAPTURE_MAX);
  if (result)
    free(buffer);
  else
    stream->write_buffer = buffer;
  return result;
}

// The driver takes small pageable data at once, but would read pinned data only when the stream
// gets there. The application may have pinned anything, so such data goes through pages of our own.
static ol_result_t make_pageable(struct plugin_stream *stream, const void **data, size_t size) {
  if (size > CUDA_CHEAP_COPY) {
    struct pointer_info first, last;
    TRY(cuda_look_up(*data, &first));
    TRY(cuda_look_up((const char *)*data + size - 1, &last));
    if (!first.type && !last.type)
      return OL_SUCCESS;
  }
  if (!stream->outbox && !(stream->outbox = aligned_alloc((size_t)getpagesize(), CAPTURE_MAX)))
    return out_of_memory();
  *data = memcpy(stream->outbox, *data, size);
  return OL_SUCCESS;
}

static ol_result_t submit_write(struct plugin_stream *stream, const struct command *command) {
  size_t size = command->data_size;
  CUdeviceptr target = (CUdeviceptr)command->transfer.target.address;
  const void *data = command->data;
  TRY(make_pageable(stream, &data, size));
  struct pointer_info info;
  TRY(cuda_look_up((void *)target, &info));
  if (info.type == CU_MEMORYTYPE_DEVICE && !info.is_managed && info.ordinal == stream->root->handle)
    return CU(MemcpyHtoDAsync, target, data, size, stream->handle);

  // For any memory but the GPU's own, the driver would wait for the stream.
  TRY(provide_write_buffer(stream));
  TRY(CU(MemcpyHtoDAsync, stream->write_buffer->address, data, size, stream->handle));
  return CU(MemcpyAsync, target, stream->write_buffer->address, size, stream->handle);
}

static ol_result_t submit_prefetch(struct plugin_stream *stream, const struct command *command) {
  const struct transfer *range = &command->transfer;
  if (!stream->root->takes_hints)
    return OL_SUCCESS;
  CUdevice to = range->flags & OL_USM_MIGRATION_FLAG_TO_HOST ? CU_DEVICE_CPU : stream->root->handle;
  return CU(MemPrefetchAsync, (CUdeviceptr)range->target.address, range->width, to, stream->handle);
}

static ol_result_t submit_advise(struct plugin_stream *stream, const struct command *command) {
#define FLAG(name) OL_USM_ADVICE_FLAG_##name
  // Advice is taken back before it is given. CUDA has nothing for the flags that are missing.
  static const struct {
    ol_usm_advice_flags_t flags;
    CUmem_advise advice;
    bool is_about_host;
  } meanings[] = {
      {FLAG(DEFAULT) | FLAG(CLEAR_READ_MOSTLY), CU_MEM_ADVISE_UNSET_READ_MOSTLY, false},
      {FLAG(DEFAULT) | FLAG(CLEAR_PREFERRED_LOCATION) | FLAG(CLEAR_PREFERRED_LOCATION_HOST),
       CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, false},
      {FLAG(DEFAULT) | FLAG(CLEAR_ACCESSED_BY_DEVICE), CU_MEM_ADVISE_UNSET_ACCESSED_BY, false},
      {FLAG(DEFAULT) | FLAG(CLEAR_ACCESSED_BY_HOST), CU_MEM_ADVISE_UNSET_ACCESSED_BY, true},
      {FLAG(SET_READ_MOSTLY), CU_MEM_ADVISE_SET_READ_MOSTLY, false},
      {FLAG(SET_PREFERRED_LOCATION), CU_MEM_ADVISE_SET_PREFERRED_LOCATION, false},
      {FLAG(SET_PREFERRED_LOCATION_HOST), CU_MEM_ADVISE_SET_PREFERRED_LOCATION, true},
      {FLAG(SET_ACCESSED_BY_DEVICE), CU_MEM_ADVISE_SET_ACCESSED_BY, false},
      {FLAG(SET_ACCESSED_BY_HOST), CU_MEM_ADVISE_SET_ACCESSED_BY, true},
  };
#undef FLAG
  const struct transfer *range = &command->transfer;
  for (size_t i = 0; i < COUNT_OF(meanings) && stream->root->takes_hints; i++) {
    if (range->flags & meanings[i].flags)
      TRY(CU(MemAdvise, (CUdeviceptr)range->target.address, range->width, meanings[i].advice,
             meanings[i].is_about_host ? CU_DEVICE_CPU : stream->root->handle));
  }
  return OL_SUCCESS;
}

ol_result_t cuda_submit(struct plugin_stream *stream, const struct command *command) {
  static ol_result_t (*const submitters[])(struct plugin_stream *, const struct command *) = {
      [COMMAND_LAUNCH] = submit_launch,     [COMMAND_COPY] = submit_copy,
      [COMMAND_WRITE] = submit_write,       [COMMAND_FILL] = cuda_submit_fill,
      [COMMAND_PREFETCH] = submit_prefetch, [COMMAND_ADVISE] = submit_advise,
  };
  IN_CONTEXT(stream->root->context);
  ol_result_t result = submitters[command->kind](stream, command);
  if (command->kind != COMMAND_WRITE || command->data_size > CUDA_INSTANT_WRITE)
    cuda_note_submitted(stream);
  return result;
}
