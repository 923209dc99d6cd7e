// One of the CPU's debug registers, through perf_event_open. It logs one thread's reads and writes
// of a few bytes. It raises no signal and closes no page, so the program cannot tell that it is
// there, and what a system call does with those bytes is not logged.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// All zero is closed.
struct watchpoint {
  struct perf_event_mmap_page *log;
  int descriptor;
  bool is_armed;
};

struct hit {
  const void *code;       // just behind the instruction
  const void *stack_top;  // in a function that calls no other, this is its return address
  uintptr_t arguments[3]; // the registers in which functions get their first three
};

// For the calling thread, which must always be the same. `size` is 1, 2, 4 or 8, and divides
// `address`. False, with errno set, if the system does not allow it or has no register left.
bool watchpoint_arm(struct watchpoint *point, uintptr_t address, unsigned size);
// Any thread may call these. The first gives the oldest hit that has not been taken.
bool watchpoint_take_hit(struct watchpoint *point, struct hit *out_hit);
void watchpoint_disarm(struct watchpoint *point);
void watchpoint_close(struct watchpoint *point);
