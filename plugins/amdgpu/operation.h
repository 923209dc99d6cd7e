// The steps that commands are made of: one packet, or one call of ROCr's copy engines. A command
// first becomes a plan, a list of operations, so that it joins its stream whole or not at all.
#pragma once

#include "base/list.h"
#include "base/wait.h"
#include "formats/amdgpu_metadata.h"
#include "parcel.h"
#include "printer.h"

enum operation_kind {
  OPERATION_DISPATCH,
  OPERATION_WAIT,
  OPERATION_COPY,
  OPERATION_PREFETCH, // of the copy's target, to the target's GPU or to the host
};

// A completion signal. It is used again only when no packet looks at it any more.
struct signal {
  hsa_signal_t handle;
  unsigned users;
  bool is_spoiled; // by a copy that was given up, and might yet lower it
  struct signal *next_spare;
};

// A gate is what an operation waits for on the GPU: the one before it, or one of another stream.
enum { MAX_GATES = 2 };

// It is deferred, then in flight, then done. Once it is on a stream, the schedule's lock guards it.
// When it is done it owns nothing and only its ticket changes.
struct operation {
  enum operation_kind kind;
  atomic_uint references;
  struct list link; // in a plan, and then in its stream
  struct plugin_stream *stream;
  struct parcel *arguments, *data;
  struct operation *awaited; // a reference, for OPERATION_WAIT
  bool is_cooperative;       // a dispatch whose groups wait for each other
  union {
    struct {
      hsa_kernel_dispatch_packet_t packet; // without its header and signal
      const struct kernel_metadata *kernel;
    } dispatch;
    struct {
      void *target;
      const void *source;
      const struct plugin_device *target_gpu, *source_gpu; // NULL for the host
      size_t size;
      uint64_t deadline; // set once one of them is found to be lost
    } copy;
  };

  // While it is in flight.
  struct engine *engine;
  struct list engine_link;
  struct signal *signal, *gates[MAX_GATES];

  bool is_watched;       // its end matters to someone who is not looking
  bool is_armed;         // ROCr wakes the monitor at its end
  struct list followers; // streams that can go on after it
  struct list fences;    // to notify

  struct wait_word is_done;
  struct print_ticket ticket;
  ol_result_t error;
  // On a timed stream: from the start of the first operation since the last timed fence.
  bool starts_span;
  bool is_stamped; // a timed fence follows it, so it has `ended` on any stream
  uint64_t started, ended;
};

// The plan holds its first reference.
ol_result_t operation_add(struct list *plan, enum operation_kind kind,
                          struct operation **out_operation);
// Gives back what it needed to run.
void operation_strip(struct operation *operation, struct parcel_store *store);
// These two take NULL.
struct operation *operation_retain(struct operation *operation);
void operation_release(struct operation *operation);

static inline bool operation_is_done(const struct operation *operation) {
  return !operation || operation->is_done.value;
}

// Whether the output up to an operation that is done has been written out.
static inline bool operation_is_written(struct operation *operation, struct printer *printer) {
  return !operation || printer_poll(printer, &operation->ticket);
}

// Writes a hidden argument of a dispatch, if its kernel has it.
void operation_set_hidden(struct operation *operation, enum hidden_argument name, uint64_t value);
