#include "workers.h"

#include <limits.h>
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
  HOST_IDLE_SOURCES = 32,
};

ol_result_t workers_init(struct workers *workers, const cpu_set_t *cpus, unsigned limit) {
  *workers = (struct workers){.cpus = *cpus,
                              .limit = limit,
                              .has_every_cpu = CPU_COUNT(cpus) >= sysconf(_SC_NPROCESSORS_ONLN),
                              .threads = calloc(limit, sizeof(pthread_t))};
  short_mutex_init(&workers->lock);
  for (size_t i = 0; i < PRIORITY_COUNT; i++)
    list_init(&workers->sources[i]);
  return workers->threads ? OL_SUCCESS : out_of_memory();
}

// Caller holds workers->lock, here and in the next three.
static void unlist(struct workers *workers, struct source *source) {
  list_remove(&source->link);
  workers->source_count--;
}

// Clear and look again: either this sees new work, or its offer sees the flag and lists it again.
static bool unlist_if_idle(struct workers *workers, struct source *source) {
  source->is_listed = false;
  if (source->offer) {
    source->is_listed = true;
    return false;
  }
  unlist(workers, source);
  return true;
}

// The first source with work, by priority, if any offer is at least `least`. So fresh work keeps
// its place whenever a worker takes anything.
static struct source *find_work(struct workers *workers, enum offer least, bool is_tidying) {
  struct source *first = NULL;
  for (size_t priority = 0; priority < PRIORITY_COUNT; priority++) {
    FOR_LIST (node, &workers->sources[priority]) {
      struct source *source = CONTAINER_OF(node, struct source, link);
      bool may_unlist = is_tidying || workers->source_count > HOST_IDLE_SOURCES;
      enum offer offer = source->offer;
      if (!offer && may_unlist && !unlist_if_idle(workers, source))
        offer = OFFER_FRESH;
      if (offer && !first)
        first = source;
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
    FOR_LIST (node, &workers->sources[priority]) {
      _Atomic(enum offer) *offer = &CONTAINER_OF(node, struct source, link)->offer;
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
  workers->call.value++;
  unsigned sleepers = workers->call.sleepers;
  wait_word_wake(&workers->call, (int)count);
  for (; count > sleepers && workers->thread_count < workers->limit; count--)
    add_thread(workers, workers->limit);
}

// Takes a source with a reference, and sends it to the back so that others get their turn. A caller
// that gets one has stopped looking. Unlocks workers->lock.
static struct source *take(struct workers *workers, bool is_looking) {
  struct source *source = find_work(workers, is_looking ? OFFER_RIPE : OFFER_FRESH, !is_looking);
  bool has_more = false;
  if (source) {
    source->references++;
    // An offer made while this worker was looking counted on it.
    if (is_looking)
      workers->looking--;
    list_remove(&source->link);
    has_more = !workers->looking && find_work(workers, OFFER_FRESH, false);
    list_append(&workers->sources[source->priority], &source->link);
  }
  pthread_mutex_unlock(&workers->lock);
  if (has_more)
    summon(workers, 1);
  return source;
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
static struct source *look(struct workers *workers) {
  uint32_t seen = workers->call.value;
  pthread_mutex_lock(&workers->lock);
  struct source *source = take(workers, true);
  for (struct spin spin = {0}; !source && !workers->is_stopping && spin_again(&spin);) {
    if (workers->call.value != seen) {
      seen = workers->call.value;
      spin = (struct spin){0};
      pthread_mutex_lock(&workers->lock);
      source = take(workers, true);
    } else if (!begin_scan(workers, spin.start + spin.elapsed)) {
      continue;
    } else if (find_work(workers, OFFER_RIPE, false)) {
      source = take(workers, true);
    } else {
      // The last worker stays while offers keep coming, or the next would have to wake one.
      if (ripen(workers) && workers->looking == 1)
        spin_prolong(&spin);
      workers->last_scan = now_ns();
      pthread_mutex_unlock(&workers->lock);
    }
  }
  if (!source)
    workers->looking--;
  return source;
}

static void *work(void *argument) {
  struct workers *workers = argument;
  for (;; workers->looking++) {
    struct source *source = look(workers);
    uint32_t seen = workers->call.value;
    if (!source) {
      // An offer from now on calls; one from before shows here, to the last worker that looks.
      pthread_mutex_lock(&workers->lock);
      if (workers->looking)
        pthread_mutex_unlock(&workers->lock);
      else
        source = take(workers, false);
    }
    if (source)
      source_serve(source);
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

void workers_offer(struct workers *workers, struct source *source, bool is_wide) {
  if (!source->is_listed) {
    pthread_mutex_lock(&workers->lock);
    if (!source->is_listed) {
      source->is_listed = true;
      list_append(&workers->sources[source->priority], &source->link);
      workers->source_count++;
    }
    pthread_mutex_unlock(&workers->lock);
  }
  // Each worker that joins wide work offers it again, so two calls at a time reach them all.
  if (!workers->looking)
    summon(workers, is_wide ? 2 : 1);
  else if (is_wide)
    workers->call.value++;
}

void workers_forget(struct workers *workers, struct source *source) {
  pthread_mutex_lock(&workers->lock);
  if (source->is_listed)
    unlist(workers, source);
  source->is_listed = false;
  pthread_mutex_unlock(&workers->lock);
}

// Asking for a thread's affinity is a system call of 0.7 us, twice a launch and its sync. So the
// answer is kept this long, unless the thread turns up on a CPU that it does not name.
enum { AFFINITY_LIFE_NS = 20000000 };

// The calling thread's CPUs, or NULL if they are not known.
static const cpu_set_t *callers_cpus(void) {
  static _Thread_local struct {
    uint64_t expiry;
    bool is_known;
    cpu_set_t cpus;
  } own;
  uint64_t now = coarse_now_ns();
  if (now >= own.expiry || (own.is_known && !CPU_ISSET(sched_getcpu(), &own.cpus))) {
    own.expiry = now + AFFINITY_LIFE_NS;
    own.is_known = sched_getaffinity(0, sizeof own.cpus, &own.cpus) == 0;
  }
  return own.is_known ? &own.cpus : NULL;
}

bool workers_include_caller(const struct workers *workers) {
  if (workers->has_every_cpu)
    return true;
  const cpu_set_t *own = callers_cpus();
  if (!own)
    return false;
  cpu_set_t shared;
  CPU_AND(&shared, own, &workers->cpus);
  return CPU_EQUAL(&shared, own);
}
