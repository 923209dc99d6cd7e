// Each error is kept for ever and equal ones share a record, all within a fixed budget.
#include "base/error.h"

#include "base/arithmetic.h"
#include "base/macros.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { BUCKET_COUNT = 512, DETAILS_SIZE = 1024, CODE_COUNT = 64, ARENA_SIZE = 250 * KIB };

struct interned {
  ol_error_struct_t error;
  struct interned *next;
  char details[];
};

static struct {
  pthread_mutex_t lock; // guards the rest
  struct interned *buckets[BUCKET_COUNT];
  ol_error_struct_t without_details[CODE_COUNT];
  size_t used;
  alignas(struct interned) char arena[ARENA_SIZE];
} errors;

_Static_assert(sizeof errors <= 256 * KIB, "the documented bound on errors");

// Caller holds errors.lock, here and below.
static ol_result_t without_details(ol_errc_t code) {
  ol_error_struct_t *error = errors.without_details;
  while (error->Details && error->Code != code)
    error++;
  if (!error->Details)
    *error = (ol_error_struct_t){code, "no details: too many different errors have occurred"};
  return error;
}

static ol_result_t intern(ol_errc_t code, const char *details) {
  uint32_t hash = code;
  for (const char *c = details; *c; c++)
    hash = hash * 31 + (unsigned char)*c;
  struct interned **bucket = &errors.buckets[hash % BUCKET_COUNT];
  for (struct interned *known = *bucket; known; known = known->next) {
    if (known->error.Code == code && strcmp(known->details, details) == 0)
      return &known->error;
  }

  size_t length = strlen(details) + 1;
  size_t size = round_up(sizeof(struct interned) + length, alignof(struct interned));
  if (size > ARENA_SIZE - errors.used)
    return without_details(code);
  struct interned *added = (struct interned *)(errors.arena + errors.used);
  errors.used += size;
  memcpy(added->details, details, length);
  added->error = (ol_error_struct_t){code, added->details};
  added->next = *bucket;
  *bucket = added;
  return &added->error;
}

ol_result_t fail(ol_errc_t code, const char *format, ...) {
  char details[DETAILS_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(details, sizeof details, format, arguments);
  va_end(arguments);

  pthread_mutex_lock(&errors.lock);
  ol_result_t error = intern(code, details);
  pthread_mutex_unlock(&errors.lock);
  return error;
}

ol_result_t out_of_memory(void) {
  static const ol_error_struct_t error = {OL_ERRC_OUT_OF_RESOURCES, "the host is out of memory"};
  return &error;
}
