// A device's worker threads, and the list of streams that they look to for work.
//
// A stream that has work sets its `offer`, and joins the list if it is not there. An idle worker is
// *looking*: it spins, scans the list every few microseconds, and then goes to sleep. An offer
// wakes a worker only if none is looking. A stream stays listed while workers are awake, so threads
// that each use their own stream share no lock and write no common cache line.
//
// workers.c and stream.c are one machine: a stream offers work under its own lock, which is taken
// before the workers', and a worker that takes the offer runs the stream's code.
#pragma once

#include "base/list.h"
#include "base/thread.h"
#include "base/wait.h"
#include "plugin.h"

// Whether a stream has work that another thread could join.
enum offer {
  OFFER_NONE,
  // Work for one thread, just submitted. Whoever did that often waits for it next, and then does it
  // faster than a hand-over, so idle workers leave it until a scan has seen it.
  OFFER_FRESH,
  OFFER_RIPE,
};

// The workers' view of a stream.
struct worker_stream {
  _Atomic(enum offer) offer; // changes under the stream's lock, but for ripening
  atomic_bool is_listed;     // changes under workers->lock
  atomic_uint references;
  enum stream_priority priority;
  struct list link; // guarded by workers->lock
};

// Every submit reads the first two groups, so scans write only the last.
struct workers {
  uint64_t serial; // from 1; unlike the address, it is never used again
  cpu_set_t cpus;
  unsigned limit;
  bool has_every_cpu;
  // These change under `lock`; the atomics are also read without it.
  pthread_t *threads;
  atomic_uint thread_count;
  atomic_bool is_stopping;

  // These need no lock.
  alignas(CACHE_LINE) struct wait_word call; // changes to summon workers
  atomic_uint looking;                       // workers that will find new work with no call
  // A worker has been woken and has yet to look, so small work need not wake another. On a busy CPU
  // that can last a time slice, in which each launch would make a system call.
  atomic_bool is_one_waking;

  alignas(CACHE_LINE) pthread_mutex_t lock; // guards the rest; the atomics are also read without it
  _Atomic uint64_t last_scan;               // the end of the last that found nothing to take
  struct list streams[PRIORITY_COUNT];
  atomic_uint stream_count;
};

ol_result_t workers_init(struct workers *workers, const cpu_set_t *cpus, unsigned limit);
// Starts the first thread, if there is none. The others start when there is work for them.
ol_result_t workers_prepare(struct workers *workers);
void workers_stop(struct workers *workers);

// Sees to it that a worker finds the stream, whose `offer` was just made. `is_wide` if the work
// is for more than one thread.
void workers_offer(struct workers *workers, struct worker_stream *stream, bool is_wide);
void workers_forget(struct workers *workers, struct worker_stream *stream);

// Whether the calling thread can run only where the workers do.
bool workers_include_caller(const struct workers *workers);

// Defined by the stream. Runs some of its work as a worker, and drops a reference.
void worker_stream_serve(struct worker_stream *for_workers);
