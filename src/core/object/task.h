// The runtime's own threads: pools that grow when their tasks block, and shrink when idle.
#pragma once

#include "plugin.h"

enum task_pool {
  TASKS_POLLER,    // one thread, for poller.c
  TASKS_SERVICE,   // the runtime's own work, which waits for devices but never for user code
  TASKS_TEARDOWN,  // frees and unloads, which may wait for a whole device; no queue waits for these
  TASKS_CALLBACKS, // user code, which may block for any time
  TASK_POOL_COUNT,
};

// Lives inside its owner. It may be posted again as soon as it starts to run.
struct task {
  struct task *next;
  void (*run)(struct task *task);
  enum task_pool pool;
};

// Gives each pool a thread. Whatever may lead to a task calls this while it can still fail.
ol_result_t tasks_prepare(void);
// Takes no lock but the pool's own.
void task_post(struct task *task);

// Bracket a wait for a driver to post a task, so that `tasks_finish` covers it.
void task_expect(void);
void task_arrived(void);

bool task_is_running_here(void);
// Waits until no task is posted, running or expected.
void tasks_finish(void);
void tasks_stop(void);
