// Errors and warnings.
#include "common/compiler.h"

#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 2, 0))) static void report(const char *kind, const char *pattern,
                                                         va_list arguments) {
  fprintf(stderr, "offramp-cc: %s: ", kind);
  vfprintf(stderr, pattern, arguments);
  fputc('\n', stderr);
}

bool report_error(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  report("error", pattern, arguments);
  va_end(arguments);
  return false;
}

void report_warning(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  report("warning", pattern, arguments);
  va_end(arguments);
}
