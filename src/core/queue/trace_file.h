// Writes a Chrome trace through a fixed buffer. Each flush ends the JSON and the next overwrites
// that ending, so the file is valid however the process stops. The caller does the locking.
#pragma once

#include "base/macros.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// It must hold the largest event. From 64 KiB to 1 MiB a traced call cost the same (EPYC).
enum { TRACE_BUFFER_SIZE = 128 * KIB };
enum { TRACE_MAX_TEXT = 2 * KIB };

struct trace_file {
  int descriptor; // negative after a failure
  char path[PATH_MAX];
  off_t written; // up to the ending
  bool has_events;
  size_t used;
  char buffer[TRACE_BUFFER_SIZE];
};

// These return false if the file cannot be written, and the first to do so prints a warning. "%p"
// in the path stands for the process id.
bool trace_file_open(struct trace_file *file, const char *path);
bool trace_file_flush(struct trace_file *file);
// Makes room for an event and starts it. Only then may the functions below write its JSON.
bool trace_file_begin_event(struct trace_file *file);

// An event is printed piece by piece, since building a JSON object for it takes several times as
// long as the call that it describes. A user's text must go through `trace_file_text`, which quotes
// it and cuts it to TRACE_MAX_TEXT bytes. An event may have four such texts and 1 KiB of the rest.
void trace_file_print(struct trace_file *file, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void trace_file_text(struct trace_file *file, const char *text);
