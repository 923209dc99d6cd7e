// Errors and warnings, and holding them back while it is not known whether they count.
#include "compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static const char *held_messages;
static int real_stderr = -1;

void hold_messages(void) {
  held_messages = scratch_file("messages");
  int file = open(held_messages, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) {
    report_error("cannot write '%s': %s", held_messages, strerror(errno));
    exit(EXIT_FAILURE);
  }
  real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
  dup2(file, STDERR_FILENO);
  close(file);
}

const char *take_messages(void) {
  dup2(real_stderr, STDERR_FILENO);
  close(real_stderr);
  const char *messages = read_file(held_messages, NULL);
  return messages ? messages : "";
}
