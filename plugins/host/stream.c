// Host streams: lists of jobs that workers and waiting threads run together.
//
// Only the first job runs. Threads join it and claim units until none is left, and the last one to
// leave starts the next job. New jobs arrive in an inbox that is emptied all at once, so a
// thread that submits many small ones rarely meets the thread that runs them.
#include "base/arithmetic.h"
#include "host.h"

#include <stdlib.h>
#include <string.h>

enum {
  // A thread claims 1/(this x threads) of the work that is left. A very uneven kernel and a short
  // even one, 1: 8.0 ms and 94 us, 4: 2.1 ms and 116 us, 16: 1.6 ms and 231 us.
  HOST_CLAIM_DIVISOR = 4,
  // How long a worker stays with one stream while others may be waiting. A newcomer's delay among
  // 64 busy streams, and the time that they all take, 5,000: 0.14 and 84 ms, 50,000: 0.25 and
  // 81 ms, 500,000: 2.2 and 80 ms.
  HOST_TURN_NS = 50000,
  // A job whose arguments fit in this much, 16 pointers, is recycled. Streamed launches take
  // 0.44 us if theirs do, and 0.95 us if not.
  HOST_JOB_DATA = 128,
  // Each side of a stream keeps up to this many. Streamed launches, 0: 0.83 us, 16: 0.65 us,
  // 256: 0.45 us, 1,024 or 4,096: 0.40 us.
  HOST_SPARE_JOBS = 1024,
};

struct job {
  struct job *next;
  struct command command;
  uint64_t units;
  _Atomic uint64_t next_unit;
  _Atomic(ol_result_t) error;
  unsigned threads; // guarded by stream->lock
  bool is_reserved; // no worker was told of it, so the thread that waits must run it
  alignas(HOST_DATA_ALIGNMENT) char data[];
};

// Guarded by stream->lock.
struct plugin_fence {
  struct list link; // while pending
  struct plugin_stream *stream;
  uint64_t position;
  ol_result_t error;
  bool is_timed;
  uint64_t passed_at, job_started_at; // if it is timed
  void (*notify)(void *);
  void *argument;
};

struct plugin_stream {
  struct workers *workers;
  bool is_timed;

  // The submitting thread's side; the core makes one `submit` at a time.
  alignas(CACHE_LINE) _Atomic(struct job *) inbox; // newest first; emptied under the lock
  _Atomic uint64_t submitted;                      // jobs
  struct job *blanks;                              // spares that it has taken

  alignas(CACHE_LINE) struct worker_stream for_workers;
  struct word_lock lock; // guards the rest; the atomics are also read without it
  struct job *first;
  struct list fences;
  _Atomic uint64_t finished;
  uint64_t started, started_at; // the last job that began
  _Atomic(ol_result_t) failure;
  uint64_t failure_position, failed_command; // the first counts jobs, and the second is the core's
  struct job *spares;
  unsigned spare_count;
  struct wait_word progress; // changes with `finished`
};

//===-- Running jobs ------------------------------------------------------------------------===//

static bool can_join(const struct plugin_stream *stream) {
  const struct job *job = stream->first;
  return job && job->threads < stream->workers->limit && job->threads < job->units &&
         job->next_unit < job->units;
}

// Tells the workers whether the first job needs a thread. `is_new` if the caller has just submitted
// it. Caller holds stream->lock, here and below.
static void advertise(struct plugin_stream *stream, bool is_new) {
  bool has_work = can_join(stream), is_wide = has_work && stream->first->units > 1;
  enum offer offer = !has_work ? OFFER_NONE : is_new && !is_wide ? OFFER_FRESH : OFFER_RIPE;
  // Relaxed: a worker that comes for an offer that was withdrawn only finds nothing.
  if (stream->for_workers.offer != offer && !has_work)
    atomic_store_explicit(&stream->for_workers.offer, offer, memory_order_relaxed);
  else if (stream->for_workers.offer != offer)
    stream->for_workers.offer = offer;
  if (has_work)
    workers_offer(stream->workers, &stream->for_workers, is_wide);
}

// Makes jobs that are linked newest first into the list of jobs, which is empty.
static void line_up(struct plugin_stream *stream, struct job *newest) {
  for (struct job *job = newest, *older; job; job = older) {
    older = job->next;
    job->next = stream->first;
    stream->first = job;
  }
}

// Moves the inbox to the list of jobs, if that is empty. If not, the end of its last job will.
static void gather(struct plugin_stream *stream) {
  if (!stream->first && stream->inbox)
    line_up(stream, atomic_exchange(&stream->inbox, NULL));
}

static void pass(struct plugin_stream *stream, struct plugin_fence *fence) {
  list_remove(&fence->link);
  fence->error = stream->failure;
  if (fence->is_timed) {
    fence->passed_at = now_ns();
    fence->job_started_at = stream->started_at;
  }
  if (fence->notify)
    fence->notify(fence->argument);
}

static void finish_first(struct plugin_stream *stream) {
  struct job *job = stream->first;
  uint64_t position = stream->finished + 1;
  if (job->error && !stream->failure) {
    stream->failure_position = position;
    stream->failed_command = job->command.position;
    stream->failure = job->error;
  }
  stream->first = job->next;
  gather(stream);
  if (job->command.data_size <= HOST_JOB_DATA && stream->spare_count < HOST_SPARE_JOBS) {
    job->next = stream->spares;
    stream->spares = job;
    stream->spare_count++;
  } else {
    free(job);
  }
  FOR_LIST (node, &stream->fences) {
    struct plugin_fence *fence = CONTAINER_OF(node, struct plugin_fence, link);
    if (fence->position > position)
      break;
    pass(stream, fence);
  }
  atomic_store_explicit(&stream->finished, position, memory_order_release); // the bump is a fence
  wait_word_bump(&stream->progress);
}

static void run_share(struct job *job, const struct workers *workers, uint64_t first,
                      uint64_t end) {
  const struct command *command = &job->command;
  ol_result_t error = OL_SUCCESS;
  if (command->kind == COMMAND_LAUNCH)
    error = command->launch.is_cooperative ? host_grid_run(command, &workers->cpus)
                                           : host_launch_run(command, first, end);
  else
    host_transfer_run(command, first, end);
  if (error) {
    atomic_compare_exchange_strong(&job->error, &(ol_result_t){OL_SUCCESS}, error);
    job->next_unit = job->units;
  }
}

// Claims shrink as the job runs out, so that threads end together however uneven the units are.
static void run_units(struct job *job, const struct workers *workers) {
  uint64_t first = job->next_unit;
  if (job->units == 1 || workers->limit == 1) { // no other thread can join
    if (first < job->units)
      run_share(job, workers, 0, job->units);
    return;
  }
  while (first < job->units && !job->error) {
    uint64_t end =
        first + 1 + (job->units - first) / ((uint64_t)HOST_CLAIM_DIVISOR * workers->limit);
    if (!atomic_compare_exchange_weak(&job->next_unit, &first, end))
      continue;
    run_share(job, workers, first, end);
    first = job->next_unit;
  }
}

// Works on the first job, which can be joined. Drops the lock meanwhile.
static void join(struct plugin_stream *stream) {
  struct job *job = stream->first;
  if (job->threads++ == 0) {
    stream->started = stream->finished + 1;
    stream->started_at = stream->is_timed ? now_ns() : 0;
    if (stream->failure)
      job->next_unit = job->units;
  }
  advertise(stream, false);
  word_unlock(&stream->lock);
  run_units(job, stream->workers);
  word_lock(&stream->lock);
  if (--job->threads == 0)
    finish_first(stream);
}

static void free_jobs(struct job *job) {
  for (struct job *next; job; job = next) {
    next = job->next;
    free(job);
  }
}

static void stream_release(struct plugin_stream *stream) {
  if (--stream->for_workers.references)
    return;
  free_jobs(stream->spares);
  free_jobs(stream->blanks);
  free(stream);
}

void worker_stream_serve(struct worker_stream *for_workers) {
  struct plugin_stream *stream = CONTAINER_OF(for_workers, struct plugin_stream, for_workers);
  word_lock(&stream->lock);
  // Stay for a time slice, unless no other stream could want this worker.
  uint64_t until = 0;
  while (can_join(stream)) {
    if (stream->workers->stream_count > 1) {
      uint64_t now = now_ns();
      if (until && now >= until)
        break;
      until = until ? until : now + HOST_TURN_NS;
    }
    join(stream);
  }
  advertise(stream, false);
  word_unlock(&stream->lock);
  stream_release(stream);
}

// Waits until `position` jobs have finished, and helps with those. Skipping one runs no kernel, so
// any thread may do that.
static void wait_until(struct plugin_stream *stream, uint64_t position) {
  bool may_help = stream->finished < position && workers_include_caller(stream->workers);
  for (;;) {
    uint32_t seen = stream->progress.value;
    if (stream->finished >= position)
      return;
    word_lock(&stream->lock);
    bool has_helped = false;
    while (stream->finished < position && can_join(stream) &&
           (may_help || stream->first->is_reserved || stream->failure)) {
      join(stream);
      has_helped = true;
    }
    if (has_helped)
      advertise(stream, false);
    word_unlock(&stream->lock);
    if (stream->finished >= position)
      return;
    wait_word_await(&stream->progress, seen);
  }
}

//===-- Streams -----------------------------------------------------------------------------===//

static ol_result_t create(struct plugin_device *device, const struct stream_options *options,
                          struct plugin_stream **out_stream) {
  struct plugin_stream *stream;
  if (posix_memalign((void **)&stream, CACHE_LINE, sizeof *stream) != 0)
    return out_of_memory();
  *stream = (struct plugin_stream){.for_workers = {.references = 1, .priority = options->priority},
                                   .workers = &device->workers,
                                   .is_timed = options->is_timed};
  list_init(&stream->fences);
  *out_stream = stream;
  return OL_SUCCESS;
}

static void destroy(struct plugin_stream *stream) {
  workers_forget(stream->workers, &stream->for_workers);
  stream_release(stream);
}

static struct job *new_job(struct plugin_stream *stream, size_t data_size) {
  struct job *job = stream->blanks;
  if (!job || data_size > HOST_JOB_DATA)
    return malloc(sizeof *job + larger(data_size, HOST_JOB_DATA));
  stream->blanks = job->next;
  // The next one is in the cache of the core that ran it.
  for (size_t at = 0; job->next && at < sizeof *job + CACHE_LINE; at += CACHE_LINE)
    __builtin_prefetch((char *)job->next + at, 1);
  return job;
}

static inline ol_result_t make_job(struct plugin_stream *stream, const struct command *command,
                                   struct job **out_job) {
  uint64_t units = command->kind != COMMAND_LAUNCH  ? host_transfer_units(command)
                   : command->launch.is_cooperative ? 1
                                                    : host_launch_units(command);
  // Work for one thread is left to a caller that is about to wait for it.
  bool is_reserved = command->is_awaited && units == 1 && workers_include_caller(stream->workers);
  if (!is_reserved)
    TRY(workers_prepare(stream->workers));

  struct job *job = *out_job = new_job(stream, command->data_size);
  if (!job)
    return out_of_memory();
  // Member by member, since a compound literal is built on the stack and then copied.
  job->command = *command;
  job->units = units;
  atomic_init(&job->next_unit, 0);
  atomic_init(&job->error, OL_SUCCESS);
  job->threads = 0;
  job->is_reserved = is_reserved;
  job->command.data = job->data;
  if (command->data_size)
    memcpy(job->data, command->data, command->data_size);
  return OL_SUCCESS;
}

// Adds `count` jobs, which are linked newest first, and tells the workers at most once.
static inline void post(struct plugin_stream *stream, struct job *newest, struct job *oldest,
                        size_t count) {
  bool is_reserved = newest->is_reserved;
  // Relaxed: whoever must wait for these jobs is ordered after this call by the core.
  atomic_store_explicit(&stream->submitted, stream->submitted + count, memory_order_relaxed);
  // Whatever gathers an older job gathers these too.
  struct job *older = oldest->next = stream->inbox;
  if (older && atomic_compare_exchange_strong(&stream->inbox, &older, newest))
    return;

  // The inbox is empty, and only this thread fills it. The lock orders the store.
  oldest->next = NULL;
  word_lock(&stream->lock);
  if (stream->first) {
    atomic_store_explicit(&stream->inbox, newest, memory_order_relaxed);
  } else {
    line_up(stream, newest);
    if (!is_reserved)
      advertise(stream, true);
  }
  if (!stream->blanks) { // take all spares at once, so that `new_job` needs no lock
    stream->blanks = stream->spares;
    stream->spares = NULL;
    stream->spare_count = 0;
  }
  word_unlock(&stream->lock);
}

static ol_result_t submit(struct plugin_stream *stream, const struct command *command) {
  struct job *job;
  TRY(make_job(stream, command, &job));
  post(stream, job, job, 1);
  return OL_SUCCESS;
}

// Batches keep a worker from contending with the submitting thread for each job, and from falling
// asleep between them. With one core there is neither.
static enum batching open_batches(struct plugin_device *device) {
  return device->workers.limit > 1 ? BATCHING_LONG_BURSTS : BATCHING_AT_HAND;
}

static bool can_batch(const struct plugin_stream *stream, const struct command *command) {
  (void)stream;
  return !command->is_awaited;
}

static ol_result_t submit_batch(struct plugin_stream *stream, const struct command *commands,
                                size_t count, size_t *out_taken) {
  struct job *newest = NULL, *oldest = NULL, *job;
  ol_result_t refusal = OL_SUCCESS;
  size_t taken = 0;
  for (; taken < count && !(refusal = make_job(stream, &commands[taken], &job)); taken++) {
    job->next = newest;
    newest = job;
    oldest = oldest ? oldest : job;
  }
  if (taken)
    post(stream, newest, oldest, taken);
  *out_taken = taken;
  return refusal;
}

static ol_result_t result_up_to(struct plugin_stream *stream, uint64_t position) {
  if (!stream->failure)
    return OL_SUCCESS;
  word_lock(&stream->lock);
  ol_result_t error = stream->failure_position <= position ? stream->failure : OL_SUCCESS;
  word_unlock(&stream->lock);
  return error;
}

static ol_result_t query(struct plugin_stream *stream, bool *out_done) {
  uint64_t position = stream->submitted;
  *out_done = stream->finished >= position;
  return *out_done ? result_up_to(stream, position) : OL_SUCCESS;
}

static ol_result_t sync_stream(struct plugin_stream *stream) {
  uint64_t position = stream->submitted;
  wait_until(stream, position);
  return result_up_to(stream, position);
}

static void recover(struct plugin_stream *stream) {
  if (!stream->failure)
    return;
  wait_until(stream, stream->submitted);
  word_lock(&stream->lock);
  stream->failure = OL_SUCCESS;
  word_unlock(&stream->lock);
}

static uint64_t failed_position(struct plugin_stream *stream) {
  word_lock(&stream->lock);
  uint64_t position = stream->failure ? stream->failed_command : 0;
  word_unlock(&stream->lock);
  return position;
}

//===-- Fences ------------------------------------------------------------------------------===//

static bool is_passed(const struct plugin_fence *fence) { return list_empty(&fence->link); }

static ol_result_t record(struct plugin_stream *stream, bool is_timed,
                          struct plugin_fence **out_fence) {
  struct plugin_fence *fence = malloc(sizeof *fence);
  if (!fence)
    return out_of_memory();
  word_lock(&stream->lock);
  *fence =
      (struct plugin_fence){.stream = stream, .position = stream->submitted, .is_timed = is_timed};
  list_append(&stream->fences, &fence->link);
  if (stream->finished == fence->position)
    pass(stream, fence);
  word_unlock(&stream->lock);
  *out_fence = fence;
  return OL_SUCCESS;
}

static void fence_release(struct plugin_fence *fence) {
  word_lock(&fence->stream->lock);
  list_remove(&fence->link);
  word_unlock(&fence->stream->lock);
  free(fence);
}

static ol_result_t fence_query(struct plugin_fence *fence, enum progress *out_progress) {
  struct plugin_stream *stream = fence->stream;
  word_lock(&stream->lock);
  *out_progress = is_passed(fence)                     ? PROGRESS_DONE
                  : stream->started >= fence->position ? PROGRESS_RUNNING
                                                       : PROGRESS_PENDING;
  ol_result_t error = fence->error;
  word_unlock(&stream->lock);
  return error;
}

static ol_result_t fence_sync(struct plugin_fence *fence) {
  wait_until(fence->stream, fence->position);
  return fence->error; // written before `finished`
}

static void fence_notify(struct plugin_fence *fence, void (*notify)(void *), void *argument) {
  word_lock(&fence->stream->lock);
  fence->notify = notify;
  fence->argument = argument;
  if (is_passed(fence))
    notify(argument);
  word_unlock(&fence->stream->lock);
}

static ol_result_t fence_span(struct plugin_fence *before, struct plugin_fence *after,
                              uint64_t *out_start, uint64_t *out_end) {
  // A job starts when a thread gets to it, which can be long after its turn has come.
  *out_start = after->position > before->position ? after->job_started_at : after->passed_at;
  *out_end = after->passed_at;
  return OL_SUCCESS;
}

const struct plugin_stream_ops host_stream_ops = {
    .create = create,
    .destroy = destroy,
    .submit = submit,
    .open_batches = open_batches,
    .can_batch = can_batch,
    .submit_batch = submit_batch,
    .query = query,
    .sync = sync_stream,
    .recover = recover,
    .failed_position = failed_position,
    .record = record,
    .fence_release = fence_release,
    .fence_query = fence_query,
    .fence_sync = fence_sync,
    .fence_notify = fence_notify,
    .fence_span = fence_span,
};
