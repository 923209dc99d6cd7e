// What the simulator says on standard error, and how it stops a run.
#pragma once

#include <stddef.h>

enum { EXIT_STOPPED = 86 };

__attribute__((format(printf, 1, 2))) void report(const char *format, ...);

// Reports only under --trace.
__attribute__((format(printf, 1, 2))) void trace(const char *format, ...);

// Reports a broken rule, or something that is not simulated, and ends the process.
__attribute__((format(printf, 1, 2))) _Noreturn void stop(const char *format, ...);

// Returns zeroed memory, or stops.
void *allocate(size_t size);
