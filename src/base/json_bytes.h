// JSON strings of any bytes. Text that is not UTF-8 keeps its ASCII, and the rest becomes '?'.
#pragma once

#include <jansson.h>

// NULL if memory has run out.
json_t *json_from_bytes(const char *bytes, size_t size);
