// The shape of the tables that offramp-tblgen writes about the API, and printing by them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum api_kind {
  API_UNSIGNED,
  API_SIGNED,
  API_FLOAT,
  API_BOOL,
  API_CHAR,
  API_POINTER,
  API_STRING,
  API_ENUM,
  API_FLAGS, // a set of the enum `target`
  API_ALIAS, // another name for `target`
  API_STRUCT,
  API_DESCRIPTOR, // a struct that starts with its own size
};

struct api_enumerator {
  const char *name;
  const struct api_type *type; // of the value that it asks for, in the enum of a query
  uint32_t value;
  bool is_array;
};

struct api_member {
  const char *name;
  const struct api_type *type;
  size_t offset;
};

struct api_type {
  enum api_kind kind;
  const char *name;
  size_t size;
  size_t count;
  union {
    const struct api_enumerator *enumerators; // by rising value
    const struct api_member *members;
    const struct api_type *target;
  };
};

struct api_param {
  const char *name;
  const struct api_type *type;
  const struct api_type *pointee; // if it points to one value
  uint8_t tag;                    // if a query's enumerator types it: that parameter, from 1
  bool is_output;
};

struct api_function {
  const char *name;
  const struct api_param *params;
  size_t count;
  bool is_lifecycle;
};

extern const struct api_type api_type_bool, api_type_char, api_type_int, api_type_float,
    api_type_double, api_type_size_t, api_type_uintptr_t, api_type_int8_t, api_type_int16_t,
    api_type_int32_t, api_type_int64_t, api_type_uint8_t, api_type_uint16_t, api_type_uint32_t,
    api_type_uint64_t, api_type_pointer, api_type_string;

// NULL if the enum has no such value.
const struct api_enumerator *api_enumerator_find(const struct api_type *type, uint32_t value);
// Every bit that a type of kind API_FLAGS knows.
uint32_t api_known_flags(const struct api_type *type);
// Reads an integer, a flag set or a pointer, which need not be aligned.
uint64_t api_read_number(const struct api_type *type, const void *value);

// Prints a value as liboffload's trace does.
void api_print(FILE *out, const struct api_type *type, const void *value);
// Prints text with its control characters escaped, so that it stays on its line.
void print_escaped(FILE *out, const char *text);
