// Reports: one line on standard error for each mistake, and the same text as an error.
#pragma once

#include "base/error.h"

#include <stdatomic.h>

enum report_kind {
  REPORT_ARGUMENT,
  REPORT_PORTABILITY,
  REPORT_FREED,
  REPORT_BOUNDS,
  REPORT_ALIGNMENT,
  REPORT_RACE,
  REPORT_BARRIER,
  REPORT_UNINITIALIZED,
  REPORT_FAULT,
  REPORT_LEAK,
  REPORT_KIND_COUNT,
};

// A piece of a report, cut short if need be.
struct phrase {
  char text[400];
};
struct phrase phrase(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Lasts as long as the process.
struct report {
  ol_result_t error;
  _Atomic uint64_t repeats; // since they were last printed
  const char *key;
  struct report *next;
};

// Reads OFFRAMP_CHECK_IGNORE.
ol_result_t reports_start(void);
bool report_is_wanted(enum report_kind kind);

// Prints a report, or counts it if one of that kind has had the same `key`. NULL if the kind is
// ignored. The caller may hold any lock.
struct report *report(enum report_kind kind, ol_errc_t code, const char *key, const char *format,
                      ...) __attribute__((format(printf, 4, 5), cold));

static inline ol_result_t report_error(const struct report *report) {
  return report ? report->error : OL_SUCCESS;
}

// Prints a line that is neither counted nor an error.
void report_line(enum report_kind kind, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Prints a line that is of no kind, since it need not mean a mistake.
void report_note(const char *text);
// Keeps an error that no call can return now, for the last olShutDown. Takes OL_SUCCESS too.
void report_postpone(ol_result_t error);
// Prints the counts of repeats, and gives the first postponed error.
ol_result_t reports_stop(void);
