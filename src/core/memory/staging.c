#include "core/memory/staging.h"

#include "base/arithmetic.h"
#include "base/wait.h"
#include "core/object/task.h"

#include <emmintrin.h>
#include <stdlib.h>
#include <string.h>

enum {
  // A staged copy goes through pinned chunks of this size, two for each channel. 256 MiB from the
  // GPU,
  // 256 KiB: 13.3 ms, 1 MiB: 7.3 ms, 2 MiB: 6.4 ms, 4 MiB: 7.5 ms.
  STAGING_CHUNK = 2 * MIB,
  // A copy gets another piece for this much. 320 KiB from the GPU, 80 KiB: 44 us, 160 KiB: 38 us.
  STAGING_BYTES_PER_PIECE = 160 * KIB,
  // Up to this many for each channel, or more if chunks are full. 16 MiB from the GPU, 1: 770 us,
  // 3: 640 us, 8: 940 us.
  STAGING_PIECES_PER_CHANNEL = 3,
  // And another channel for this much. 2.5 MiB from the GPU, 640 KiB: 240 us, 1,280 KiB: 213 us,
  // 2,560 KiB: 292 us.
  STAGING_BYTES_PER_CHANNEL = 1280 * KIB,
  // 256 MiB to the GPU, 4: 13.3 ms, 8: 8.3 ms, 12 or 16: 7.3 ms.
  STAGING_MAX_CHANNELS = 12,
};

// While the GPU works on one chunk, the thread copies the other.
struct staging_channel {
  struct spare spare;
  struct device *gpu;
  struct plugin_stream *stream;
  char *chunks; // two of STAGING_CHUNK
};

// A copy between one GPU and the host, cut into pieces that channels claim in turn.
struct job {
  struct device *gpu;
  bool is_upload;
  struct transfer transfer;
  size_t piece_width, piece_height, pieces_per_row, piece_count;
  atomic_size_t next_piece;
  _Atomic(ol_result_t) error;
};

// A job with helpers, which may start only after it is over.
struct shared_job {
  struct job job;
  atomic_uint references;
  struct wait_word active; // counts helpers that may hold a piece
  struct helper {
    struct task task;
    struct shared_job *shared;
  } helpers[];
};

//===-- Channels ----------------------------------------------------------------------------===//

static void destroy_channel(void *object) {
  struct staging_channel *channel = object;
  struct device *gpu = channel->gpu;
  if (channel->stream)
    gpu->plugin->stream->destroy(channel->stream);
  gpu->plugin->memory->free(gpu->driver_device, OL_ALLOC_TYPE_HOST, channel->chunks);
  free(channel);
}

static ol_result_t take_channel(struct device *gpu, struct staging_channel **out_channel) {
  if ((*out_channel = spares_take(&gpu->spare_channels)))
    return OL_SUCCESS;
  struct staging_channel *channel = malloc(sizeof *channel);
  if (!channel)
    return out_of_memory();
  *channel = (struct staging_channel){.spare.drop = destroy_channel, .gpu = gpu};
  struct allocation_request request = {OL_ALLOC_TYPE_HOST, (size_t)2 * STAGING_CHUNK, 1, false};
  ol_result_t result =
      gpu->plugin->memory->allocate(gpu->driver_device, &request, (void **)&channel->chunks);
  if (result)
    free(channel);
  else
    *out_channel = channel;
  return result;
}

//===-- Pieces ------------------------------------------------------------------------------===//

// A piece is whole rows, or a part of one row.
static void cut(struct job *job, size_t piece_size) {
  const struct transfer *transfer = &job->transfer;
  job->piece_width = smaller(transfer->width, piece_size);
  job->piece_height = piece_size / job->piece_width;
  job->pieces_per_row = divide_up(transfer->width, job->piece_width);
  job->piece_count = job->pieces_per_row * divide_up(transfer->height, job->piece_height);
}

static bool claim(struct job *job, struct transfer *out_piece) {
  size_t index = job->error ? SIZE_MAX : job->next_piece++;
  if (index >= job->piece_count)
    return false;
  size_t x = index % job->pieces_per_row * job->piece_width;
  size_t y = index / job->pieces_per_row * job->piece_height;
  *out_piece = job->transfer;
  out_piece->target.address += y * out_piece->target.pitch + x;
  out_piece->source.address += y * out_piece->source.pitch + x;
  out_piece->width = smaller(job->piece_width, job->transfer.width - x);
  out_piece->height = smaller(job->piece_height, job->transfer.height - y);
  return true;
}

static void note_error(struct job *job, ol_result_t error) {
  if (error)
    atomic_compare_exchange_strong(&job->error, &(ol_result_t){OL_SUCCESS}, error);
}

// A GPU reads memory faster than a core's cache: by a fifth for 3 MiB (H100, Sapphire Rapids).
static void *copy_past_cache(void *target, const void *source, size_t size) {
  char *to = target;
  const char *from = source;
  size_t done = smaller(-(uintptr_t)to % CACHE_LINE, size);
  memcpy(to, from, done);
  for (size_t end = size - (size - done) % CACHE_LINE; done < end; done += sizeof(__m128i))
    _mm_stream_si128((__m128i *)(to + done), _mm_loadu_si128((const __m128i *)(from + done)));
  memcpy(to + done, from + done, size - done);
  return target;
}

static void copy_rows(struct region target, struct region source, const struct transfer *shape,
                      void *(*copy)(void *, const void *, size_t)) {
  for (size_t row = 0; row < shape->height; row++)
    copy(target.address + row * target.pitch, source.address + row * source.pitch, shape->width);
  _mm_sfence();
}

// A piece that is on its way through a chunk.
struct flight {
  struct transfer piece;
  struct region chunk;
  struct plugin_fence *fence; // NULL if it is the job's only piece
  bool is_pending;
};

static ol_result_t send(struct job *job, struct plugin_stream *stream, struct flight *flight) {
  const struct plugin_stream_ops *ops = job->gpu->plugin->stream;
  struct command command = {.kind = COMMAND_COPY, .transfer = flight->piece};
  flight->chunk.pitch = flight->piece.width;
  flight->fence = NULL;
  if (job->is_upload)
    copy_rows(flight->chunk, flight->piece.source, &flight->piece, copy_past_cache);
  *(job->is_upload ? &command.transfer.source : &command.transfer.target) = flight->chunk;
  TRY(ops->submit(stream, &command));
  flight->is_pending = true;
  // Without a fence, `land` waits for the whole stream.
  if (job->piece_count > 1 && ops->record(stream, false, &flight->fence))
    flight->fence = NULL;
  return OL_SUCCESS;
}

static ol_result_t land(struct job *job, struct plugin_stream *stream, struct flight *flight) {
  const struct plugin_stream_ops *ops = job->gpu->plugin->stream;
  if (!flight->is_pending)
    return OL_SUCCESS;
  flight->is_pending = false;
  ol_result_t error = flight->fence ? ops->fence_sync(flight->fence) : ops->sync(stream);
  if (flight->fence)
    ops->fence_release(flight->fence);
  if (!error && !job->is_upload)
    copy_rows(flight->piece.target, flight->chunk, &flight->piece, memcpy);
  return error;
}

// Moves pieces until none is left. An error is about getting a channel, before any piece was
// claimed.
static ol_result_t run_channel(struct job *job, struct plugin_stream *stream) {
  struct device *gpu = job->gpu;
  const struct plugin_stream_ops *ops = gpu->plugin->stream;
  struct staging_channel *channel;
  TRY(take_channel(gpu, &channel));
  ol_result_t result = OL_SUCCESS;
  if (!stream && !channel->stream) {
    result = ops->create(gpu->driver_device, &(struct stream_options){.priority = PRIORITY_NORMAL},
                         &stream);
    channel->stream = result ? NULL : stream;
  }
  if (!result) {
    stream = stream ? stream : channel->stream;
    struct flight flights[2] = {{.chunk.address = channel->chunks},
                                {.chunk.address = channel->chunks + STAGING_CHUNK}};
    size_t turn = 0;
    for (; claim(job, &flights[turn].piece); turn ^= 1) {
      note_error(job, send(job, stream, &flights[turn]));
      note_error(job, land(job, stream, &flights[turn ^ 1]));
    }
    note_error(job, land(job, stream, &flights[turn ^ 1]));
    if (job->error && stream == channel->stream && ops->recover)
      ops->recover(stream);
  }
  spares_keep(&gpu->spare_channels, channel, &channel->spare, SPARES_UNLIMITED);
  return result;
}

//===-- Whole copies ------------------------------------------------------------------------===//

static void release(struct shared_job *shared) {
  if (--shared->references == 0)
    free(shared);
}

static void help(struct task *task) {
  struct shared_job *shared = CONTAINER_OF(task, struct helper, task)->shared;
  struct job *job = &shared->job;
  shared->active.value++;
  if (job->next_piece < job->piece_count)
    run_channel(job, NULL); // with no channel to be had, the others do its share
  shared->active.value--;
  wait_word_wake(&shared->active, 1);
  release(shared);
}

static size_t channels_for(size_t size) {
  struct answer cores = {.number = 1};
  size_t channels = smaller(divide_up(size, STAGING_BYTES_PER_CHANNEL), STAGING_MAX_CHANNELS);
  if (channels > 1)
    host_device()->plugin->device->query(host_device()->driver_device,
                                         OL_DEVICE_INFO_NUM_COMPUTE_UNITS, &cores);
  return channels > 1 ? smaller(channels, cores.number) : 1;
}

// `stream` may be NULL, for a channel's own.
static ol_result_t stage(struct device *gpu, bool is_upload, const struct transfer *transfer,
                         struct plugin_stream *stream) {
  size_t size = transfer->width * transfer->height, helpers = channels_for(size) - 1;
  struct shared_job *shared =
      helpers ? calloc(1, sizeof *shared + helpers * sizeof(struct helper)) : NULL;
  struct job alone, *job = shared ? &shared->job : &alone;
  *job = (struct job){.gpu = gpu, .is_upload = is_upload, .transfer = *transfer};
  // Several equal pieces of whole pages for each channel, so that the copies on both sides overlap.
  size_t pieces =
      smaller(divide_up(size, STAGING_BYTES_PER_PIECE), STAGING_PIECES_PER_CHANNEL * (helpers + 1));
  cut(job, smaller(round_up(divide_up(size, pieces), 4 * KIB), STAGING_CHUNK));

  if (shared)
    shared->references = 1 + (unsigned)helpers;
  for (size_t i = 0; shared && i < helpers; i++) {
    shared->helpers[i] = (struct helper){{.run = help, .pool = TASKS_SERVICE}, shared};
    task_post(&shared->helpers[i].task);
  }
  note_error(job, run_channel(job, stream));
  if (!shared)
    return job->error;
  for (uint32_t active; (active = shared->active.value);)
    wait_word_await(&shared->active, active);
  ol_result_t error = job->error;
  release(shared);
  return error;
}

// Between GPUs of different vendors: down to the host and up again, a piece at a time.
ol_result_t staging_run_via_host(const struct work *work, struct plugin_stream *stream) {
  (void)stream;
  const struct transfer *whole = &work->command.transfer;
  size_t size = smaller(whole->width * whole->height, (size_t)STAGING_CHUNK * STAGING_MAX_CHANNELS);
  char *buffer = malloc(size);
  if (!buffer)
    return out_of_memory();
  struct job job = {.transfer = *whole};
  cut(&job, size);
  for (struct transfer down, up; claim(&job, &down);) {
    up = down;
    up.source = down.target = (struct region){buffer, down.width, NULL};
    ol_result_t error = stage(work->source, false, &down, NULL);
    note_error(&job, error ? error : stage(work->target, true, &up, NULL));
  }
  free(buffer);
  return job.error;
}

ol_result_t staging_run(const struct work *work, struct plugin_stream *stream) {
  const struct transfer *transfer = &work->command.transfer;
  if (work->target)
    return stage(work->target, true, transfer, NULL);
  ol_result_t error = stage(work->source, false, transfer, work->uses_stream ? stream : NULL);
  if (error && work->uses_stream) // it may have failed before it waited
    work->source->plugin->stream->sync(stream);
  return error;
}

bool staging_takes_one_channel(size_t size) { return size <= STAGING_BYTES_PER_CHANNEL; }
