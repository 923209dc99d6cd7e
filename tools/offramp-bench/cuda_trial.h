// The frame of the "call:" rows, which time each public call beside the driver's counterpart. A row
// is one function that makes either side's calls, and the frame repeats it, syncs and checks.
#pragma once

#include "base/macros.h"
#include "cuda_driver.h"
#include "launches.h"

enum { TRIAL_BYTES = 64 * MIB };

// Each has TRIAL_BYTES. Both sides use the same ones, since they share the primary context.
enum buffer { ON_DEVICE, ALSO_ON_DEVICE, PINNED, PAGEABLE, MANAGED, BUFFER_COUNT };

struct trial {
  const struct call_row *row;
  bool is_ours;
  size_t round;   // counts from 0 in each batch
  double untimed; // seconds of the batch that do not count

  ol_queue_handle_t queues[2];
  CUstream streams[2];
  struct launcher launcher; // on the first queue
  CUfunction kernel;        // the driver's copy of the launcher's
  size_t launches;          // of that kernel, which the frame checks after each batch
  char *buffers[BUFFER_COUNT];
};

struct call_row {
  struct row row;
  void (*round)(struct trial *trial);
  size_t size; // bytes or objects, as `round` sees fit
  // Either may be NULL. They run around each batch, and are not timed.
  void (*prepare)(struct trial *trial), (*check)(struct trial *trial);
  // Of copies and fills.
  size_t height;
  enum buffer to, from;
};

measure trial_ours, trial_theirs;
// `count` is for a row that spends most of its time in what is not timed.
#define COUNTED_ROW(name, goal, count)                                                             \
  {name, "CUDA driver", goal, trial_ours, trial_theirs, count, false}
#define CALL_ROW(name) COUNTED_ROW("call: " name, 0, 0)
// A table's entry: its name, and then its fields from `round` on.
#define ROW(name, ...) {CALL_ROW(name), .round = __VA_ARGS__}

// Makes the call of whichever side is being timed. It needs `trial` in scope.
#define EITHER(ours, theirs) (trial->is_ours ? CHECK(ours) : CU(theirs))
#define UNTIMED(statement) (trial->untimed += TIME(1, statement, ))

// Launches the counting kernel on one of the two queues, or waits for that queue.
void trial_launch(struct trial *trial, size_t queue);
void trial_sync(const struct trial *trial, size_t queue);

// Compares or skips each wanted row of a table.
void trial_run(const struct call_row *rows, size_t count);

// Defines a suite for a file's table, `rows`.
#define CALL_SUITE(name)                                                                           \
  static const struct row *row_at(size_t index) {                                                  \
    return index < COUNT_OF(rows) ? &rows[index].row : NULL;                                       \
  }                                                                                                \
  static void run_rows(void) { trial_run(rows, COUNT_OF(rows)); }                                  \
  const struct suite name = {row_at, run_rows}
