// Faults on the CPU: in kernels, and in host code that touches DEVICE memory. Any other signal goes
// on to the handler that was there before.
#pragma once

#include "core/check/report.h"

struct fault {
  int signal; // 0 if there was none
  uintptr_t address;
};

// Installs the handlers, if they are not there; and takes them out.
void signals_start(void);
void signals_stop(void);

// Calls `run`, and abandons it if it faults.
struct fault signals_catch(void (*run)(void *), void *argument);
// What a kernel did, such as "divided an integer by zero".
struct phrase fault_describe(struct fault fault);

// The `guard` of struct host_checks.
ol_result_t signals_guard_kernel(const char *name, bool is_plain, ol_result_t (*run)(const void *),
                                 const void *argument);
