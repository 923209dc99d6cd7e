// Writes a Chrome trace through a fixed buffer. Each flush ends the JSON and the next overwrites
// that ending, so the file is valid however the process stops. The caller does the locking.
#pragma once

#include "base/macros.h"

#include <jansson.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

// It must hold the largest event. From 64 KiB to 1 MiB a traced call cost the same (EPYC).
enum { TRACE_BUFFER_SIZE = 128 * KIB };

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
// `event` may be NULL.
bool trace_file_add(struct trace_file *file, const json_t *event);
bool trace_file_flush(struct trace_file *file);

// A string for an event: as `json_from_bytes` makes it, but cut so that the event fits the buffer.
json_t *json_text(const char *text);
