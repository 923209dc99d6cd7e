#include "workers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
  // How often the idle workers look for small work, which they take at the second look. Streamed
  // launches, and the delay of a launch that nobody waits for, 1,000: 0.53 and 3.1 us,
  // 2,000: 0.46 and 5.6 us, 4,000: 0.43 and 10 us.
  HOST_SCAN_NS = 2000,
  // This many idle streams stay listed with the workers. Launches on 16 queues in turn, 0: 2.7 us,
  // 32: 0.38 us. On 1,000 queues, 32: 3.5 us, 1,024: 3.7 us.
  HOST_IDLE_STREAMS = 32,
};

ol_result_t workers_init(struct workers *workers, const cpu_set_t *cpus, unsigned limit) {
  static _Atomic uint64_t made;
  *workers = (struct workers){.serial = ++made,
                              .cpus = *cpus,
                              .limit = limit,
                              .has_every_cpu = CPU_COUNT(cpus) >= sysconf(_SC_NPROCESSORS_ONLN),
                              .threads = calloc(limit, sizeof(pthread_t))};
  short_mutex_init(&workers->lock);
  for (size_t i = 0; i < PRIORITY_COUNT; i++)
    list_init(&workers->streams[i]);
  return workers->threads ? OL_SUCCESS : out_of_memory();
}

// Caller holds workers->lock, here and in the next three.
static void unlist(struct workers *workers, struct worker_stream *stream) {
  list_remove(&stream->link);
  workers->stream_count--;
}

// The flag is cleared first: either this sees a new offer, or its maker sees the flag and relists.
static bool unlist_if_idle(struct workers *workers, struct worker_stream *stream) {
  stream->is_listed = false;
  if (stream->offer) {
    stream->is_listed = true;
    return false;
  }
  unlist(workers, stream);
  return true;
}

// If any offer is at least `least`, returns the first stream that has any offer, by priority. So a
// ripe offer never overtakes a fresh one. With `is_tidying`, it unlists each idle stream it passes.
static struct worker_stream *find_work(struct workers *workers, enum offer least, bool is_tidying) {
  struct worker_stream *first = NULL;
  for (size_t priority = 0; priority < PRIORITY_COUNT; priority++) {
    FOR_LIST (node, &workers->streams[priority]) {
      struct worker_stream *stream = CONTAINER_OF(node, struct worker_stream, link);
      bool may_unlist = is_tidying || workers->stream_count > HOST_IDLE_STREAMS;
      enum offer offer = stream->offer;
      if (!offer && may_unlist && !unlist_if_idle(workers, stream))
        offer = OFFER_FRESH;
      if (offer && !first)
        first = stream;
      if (offer >= least)
        return first;
    }
  }
  return NULL;
}

// Leaves the fresh offers for the next scan to take. Returns whether there were any.
static bool ripen(struct workers *workers) {
  bool is_any = false;
  for (size_t priority = 0; priority < PRIORITY_COUNT; priority++) {
    FOR_LIST (node, &workers->streams[priority]) {
      _Atomic(enum offer) *offer = &CONTAINER_OF(node, struct worker_stream, link)->offer;
      if (*offer == OFFER_FRESH) {
        atomic_compare_exchange_strong(offer, &(enum offer){OFFER_FRESH}, OFFER_RIPE);
        is_any = true;
      }
    }
  }
  return is_any;
}

static void *work(void *argument);

static int add_thread(struct workers *workers, unsigned unless_at_least) {
  int error = 0;
  pthread_mutex_lock(&workers->lock);
  if (workers->thread_count < unless_at_least && !workers->is_stopping) {
    workers->looking++;
    error = thread_start(&workers->threads[workers->thread_count], "offramp-worker", &workers->cpus,
                         work, workers);
    if (error)
      workers->looking--;
    else
      workers->thread_count++;
  }
  pthread_mutex_unlock(&workers->lock);
  return error;
}

// Wakes or starts up to `count` more workers. If none can start, those at work come round in time.
static void summon(struct workers *workers, unsigned count) {
  workers->is_one_waking = true;
  workers->call.value++;
  unsigned sleepers = workers->call.sleepers;
  if (!sleepers)
    workers->is_one_waking = false;
  wait_word_wake(&workers->call, (int)count);
  for (; count > sleepers && workers->thread_count < workers->limit; count--)
    add_thread(workers, workers->limit);
}

// Takes a reference to `stream`, which may be NULL, and sends it to the back so that others get
// their turn. A caller that takes one has stopped looking. Unlocks workers->lock.
static struct worker_stream *take(struct workers *workers, struct worker_stream *stream,
                                  bool is_looking) {
  bool has_more = false;
  if (stream) {
    stream->references++;
    // An offer made while this worker was looking counted on it.
    if (is_looking)
      workers->looking--;
    list_remove(&stream->link);
    has_more = !workers->looking && find_work(workers, OFFER_FRESH, false);
    list_append(&workers->streams[stream->priority], &stream->link);
  }
  pthread_mutex_unlock(&workers->lock);
  if (has_more)
    summon(workers, 1);
  return stream;
}

// A scan costs each busy submitter a cache miss, so the idle workers share one every so often.
// Locks workers->lock if the next is the caller's.
static bool begin_scan(struct workers *workers, uint64_t now) {
  if (now < workers->last_scan + HOST_SCAN_NS || pthread_mutex_trylock(&workers->lock) != 0)
    return false;
  bool is_due = now >= workers->last_scan + HOST_SCAN_NS;
  if (!is_due)
    pthread_mutex_unlock(&workers->lock);
  return is_due;
}

// Spins for a while, and looks when called and at each scan. Ends with `looking` lowered.
static struct worker_stream *look(struct workers *workers) {
  uint32_t seen = workers->call.value;
  pthread_mutex_lock(&workers->lock);
  struct worker_stream *stream = take(workers, find_work(workers, OFFER_RIPE, false), true);
  for (struct spin spin = {0}; !stream && !workers->is_stopping && spin_again(&spin);) {
    if (workers->call.value != seen) {
      seen = workers->call.value;
      spin = (struct spin){0};
      pthread_mutex_lock(&workers->lock);
      stream = take(workers, find_work(workers, OFFER_RIPE, false), true);
    } else if (!begin_scan(workers, spin.start + spin.elapsed)) {
      continue;
    } else if ((stream = find_work(workers, OFFER_RIPE, false))) {
      take(workers, stream, true);
    } else {
      // The last worker stays while offers keep coming, or the next would have to wake one.
      if (ripen(workers) && workers->looking == 1)
        spin_prolong(&spin);
      workers->last_scan = now_ns();
      pthread_mutex_unlock(&workers->lock);
    }
  }
  if (!stream)
    workers->looking--;
  return stream;
}

static void *work(void *argument) {
  struct workers *workers = argument;
  for (;; workers->looking++) {
    workers->is_one_waking = false;
    struct worker_stream *stream = look(workers);
    uint32_t seen = workers->call.value;
    if (!stream) {
      // A call that is already in `seen` may count this worker as a sleeper, and cannot wake it.
      workers->is_one_waking = false;
      // A later offer will wake a worker. The last to stop looking finds an earlier one here.
      pthread_mutex_lock(&workers->lock);
      if (workers->looking)
        pthread_mutex_unlock(&workers->lock);
      else
        stream = take(workers, find_work(workers, OFFER_FRESH, true), false);
    }
    if (stream)
      worker_stream_serve(stream);
    else if (workers->is_stopping)
      return NULL;
    else
      wait_word_sleep(&workers->call, seen);
  }
}

ol_result_t workers_prepare(struct workers *workers) {
  int error = workers->thread_count ? 0 : add_thread(workers, 1);
  if (error)
    return fail(OL_ERRC_OUT_OF_RESOURCES, "cannot start a worker: %s", strerrordesc_np(error));
  return OL_SUCCESS;
}

void workers_stop(struct workers *workers) {
  pthread_mutex_lock(&workers->lock);
  workers->is_stopping = true;
  pthread_mutex_unlock(&workers->lock);
  wait_word_bump(&workers->call);
  for (unsigned i = 0; i < workers->thread_count; i++)
    pthread_join(workers->threads[i], NULL);
  free(workers->threads);
}

void workers_offer(struct workers *workers, struct worker_stream *stream, bool is_wide) {
  if (!stream->is_listed) {
    pthread_mutex_lock(&workers->lock);
    if (!stream->is_listed) {
      stream->is_listed = true;
      list_append(&workers->streams[stream->priority], &stream->link);
      workers->stream_count++;
    }
    pthread_mutex_unlock(&workers->lock);
  }
  // Each worker that joins wide work offers it again, so two calls at a time reach them all.
  if (!workers->looking && (is_wide || !workers->is_one_waking))
    summon(workers, is_wide ? 2 : 1);
  else if (is_wide)
    workers->call.value++;
}

void workers_forget(struct workers *workers, struct worker_stream *stream) {
  pthread_mutex_lock(&workers->lock);
  if (stream->is_listed)
    unlist(workers, stream);
  stream->is_listed = false;
  pthread_mutex_unlock(&workers->lock);
}

// Asking for a thread's affinity is a system call of 0.7 us, twice a launch and its sync. So the
// answer is kept this long, unless the thread turns up on a CPU that it does not name.
enum { AFFINITY_LIFE_NS = 20000000 };

bool workers_include_caller(const struct workers *workers) {
  static _Thread_local struct {
    uint64_t expiry;
    bool is_known;
    cpu_set_t cpus;
    uint64_t within; // the serial of workers whose CPUs were found to include these, or 0
  } own;
  if (workers->has_every_cpu)
    return true;
  uint64_t now = coarse_now_ns();
  if (now >= own.expiry || (own.is_known && !CPU_ISSET(sched_getcpu(), &own.cpus))) {
    own.expiry = now + AFFINITY_LIFE_NS;
    own.is_known = sched_getaffinity(0, sizeof own.cpus, &own.cpus) == 0;
    own.within = 0;
  }
  if (own.is_known && own.within != workers->serial) {
    cpu_set_t shared;
    CPU_AND(&shared, &own.cpus, &workers->cpus);
    own.within = CPU_EQUAL(&shared, &own.cpus) ? workers->serial : 0;
  }
  return own.within == workers->serial;
}
