// What explicit tasks look like.
#pragma once

#include "runtime.h"

// The compiler's record, which its private variables follow.
struct task {
  void *shared;
  int32_t (*run)(int32_t gtid, struct task *task);
  int32_t part;
  int32_t (*destroy)(int32_t gtid, struct task *task);
};

struct dependence {
  uintptr_t address;
  size_t size;
  uint8_t kind;
};

// Runs a task, and frees it.
int32_t __kmpc_omp_task(loc location, int32_t gtid, struct task *task);

// Like the functions for scopes in runtime.h, these are for a program that has `detach`.
// Whether a task may have to wait, and so outlive those made after it.
bool tasks_can_wait(void) OURS(tasks_can_wait);
// Returns whether the task has to wait, and will be run later.
bool task_defer(struct task *task, const struct dependence *dependences, int32_t count)
    OURS(task_defer);
// Waits for the earlier tasks that these dependences name.
void task_await(const struct dependence *dependences, int32_t count) OURS(task_await);
void task_has_run(struct task *task) OURS(task_has_run);
