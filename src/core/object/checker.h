// Where the checking mode hooks into the layers below it. src/core/check fills this table in while
// OFFRAMP_CHECK is on. Otherwise `checker` is NULL, and a hook costs the test of that.
#pragma once

#include "plugin.h"

struct block_request;
struct queue;
struct resource;
struct slab;
struct work;

struct checker {
  // In place of heap_allocate and heap_free.
  ol_result_t (*allocate)(const struct block_request *request, void **out_address);
  ol_result_t (*free)(void *address);
  // No command holds a freed block any more. True if the checker keeps it, to reclaim it later.
  bool (*keeps)(struct resource *block);
  // The application wants freed memory to go back to the driver.
  void (*before_trim)(void);
  // Just after a slab's memory has come from the driver, and just before it goes back.
  void (*slab_changes)(const struct slab *slab, bool is_new);
  // The application has looked up a program's variable.
  void (*note_variable)(const void *address, size_t size);

  // Before a copy or a fill, with the application's addresses; and once its queue has it. A fill's
  // source is NULL, and so may `queue` be.
  ol_result_t (*admit_transfer)(struct queue *queue, const struct transfer *transfer);
  void (*note_transfer)(struct queue *queue, const struct transfer *transfer);
  // A graph cannot be replayed, since a copy or fill names freed memory. Gives the error to return.
  ol_result_t (*refuse_replay)(const void *freed, ol_result_t error);
  // Around `enqueue`, for any work.
  ol_result_t (*enqueue)(struct queue *queue, struct work *work,
                         ol_result_t (*enqueue)(struct queue *, struct work *));
  // A launch has gone to the stream, and the queue's lock is held. Returns how many commands the
  // checker has put behind it.
  unsigned (*follow_launch)(struct queue *queue, struct plugin_stream *stream,
                            const struct work *launch);
  // The core has learnt that a position was reached. Any lock may be held.
  void (*note_done)(struct queue *queue, uint64_t position);
  // Around `sync`, for olSyncQueue. It takes in the next two.
  ol_result_t (*sync)(struct queue *queue, ol_result_t (*sync)(struct queue *));
  // The application is about to learn whether the queue has reached a position, or is giving up the
  // means to, or the core is about to wait for that. No lock is held.
  void (*before_look)(struct queue *queue, uint64_t position);
  // The application has waited for work of the queue, with success. No lock is held.
  ol_result_t (*after_wait)(struct queue *queue);
  void (*forget_queue)(struct queue *queue);

  // A thread of the runtime is about to run a host function or a callback, or has done so.
  void (*runs_host_code)(bool is_starting);
};

extern const struct checker *checker; // constant while the runtime is up

// In these two `queue` may be NULL.
static inline void checker_before_look(struct queue *queue, uint64_t position) {
  if (checker && queue)
    checker->before_look(queue, position);
}

static inline ol_result_t checker_after_wait(struct queue *queue, ol_result_t result) {
  return checker && queue && !result ? checker->after_wait(queue) : result;
}

static inline void checker_runs_host_code(bool is_starting) {
  if (checker)
    checker->runs_host_code(is_starting);
}
