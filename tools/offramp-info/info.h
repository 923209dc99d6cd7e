// offramp-info gathers one JSON report, and prints it either as it is or as text.
#pragma once

#include "base/json_bytes.h"

#include <offload/OffloadAPI.h>

struct selection {
  ol_device_handle_t *devices;
  size_t count;
};

// Prints "offramp-info: PREFIX: TEXT" on stderr.
void complain(const char *prefix, const char *text);
void set_text(json_t *object, const char *key, const char *text);

// One query's value, or JSON's null. `reasons` may be NULL, or gets why a query has no value.
json_t *report_query(ol_device_handle_t device, ol_device_info_t name, json_t *reasons);
// An object by the queries' names: every one, or those that the short table shows.
json_t *report_device(ol_device_handle_t device, bool is_complete);
json_t *report_missing_backends(void);
// NULL, after a message, if it is no kernel file. `out_is_sound` tells whether every image is.
json_t *report_file(const char *path, const struct selection *selection, bool *out_is_sound);

void print_table(const json_t *report);
void print_queries(const json_t *report);
void print_missing_backends(const json_t *report);
void print_file(const json_t *file);
