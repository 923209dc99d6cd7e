#include "report.h"
#include "settings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

// Bypasses stderr, whose lock a thread that waits for the GPU may hold.
__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments) {
  char text[512];
  vsnprintf(text, sizeof text, format, arguments);
  dprintf(STDERR_FILENO, "amdgpu-sim: %s\n", text);
}

void report(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  say(format, arguments);
  va_end(arguments);
}

void trace(const char *format, ...) {
  if (!settings[SETTING_TRACE])
    return;
  va_list arguments;
  va_start(arguments, format);
  say(format, arguments);
  va_end(arguments);
}

void stop(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  say(format, arguments);
  va_end(arguments);
  // A sanitizer's _exit would take locks, and might change the status.
  for (;;)
    syscall(SYS_exit_group, EXIT_STOPPED);
}

void *allocate(size_t size) {
  void *memory = calloc(1, size ? size : 1);
  if (!memory)
    stop("the simulator has no memory for %zu bytes", size);
  return memory;
}
