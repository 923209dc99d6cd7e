#include "core/check/report.h"

#include "base/macros.h"

#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINE_SIZE = 1024 }; // that of an error's Details

static const char *const kind_names[REPORT_KIND_COUNT] = {
    "argument", "portability", "freed",         "bounds", "alignment",
    "race",     "barrier",     "uninitialized", "fault",  "leak"};

static atomic_uint ignored; // a set of 1 << kind
static _Atomic(ol_result_t) postponed;

static struct {
  pthread_mutex_t lock; // guards the rest; only that of errors is taken under it
  void *by_key;         // a tsearch tree
  struct report *first, *last;
  pid_t printer; // the process that printed them
} reports;

struct phrase phrase(const char *format, ...) {
  struct phrase result;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(result.text, sizeof result.text, format, arguments);
  va_end(arguments);
  return result;
}

ol_result_t reports_start(void) {
  unsigned set = 0;
  const char *word = getenv("OFFRAMP_CHECK_IGNORE");
  for (size_t length; word && *(word += strspn(word, ", ")); word += length) {
    length = strcspn(word, ", ");
    size_t kind = 0;
    while (kind < REPORT_KIND_COUNT &&
           (strncmp(word, kind_names[kind], length) != 0 || kind_names[kind][length]))
      kind++;
    if (kind == REPORT_KIND_COUNT) {
      struct phrase known = {""};
      for (size_t i = 0; i < REPORT_KIND_COUNT; i++)
        known = phrase("%s %s", known.text, kind_names[i]);
      return fail(OL_ERRC_INVALID_VALUE, "OFFRAMP_CHECK_IGNORE has '%.*s'; the kinds are:%s",
                  (int)length, word, known.text);
    }
    set |= 1U << kind;
  }
  ignored = set;
  return OL_SUCCESS;
}

bool report_is_wanted(enum report_kind kind) { return !(ignored >> kind & 1); }

// Names come from users' files, and must not break the line or steer a terminal.
static void compose(char line[LINE_SIZE], enum report_kind kind, const char *format,
                    va_list arguments) {
  int used = snprintf(line, LINE_SIZE, "%s: ", kind_names[kind]);
  vsnprintf(line + used, LINE_SIZE - (size_t)used, format, arguments);
  for (char *at = line; *at; at++)
    if ((unsigned char)*at < ' ' || *at == '\x7f')
      *at = '?';
}

// Not through stderr, whose lock the code that faulted may hold.
static void print(const char *line) { dprintf(STDERR_FILENO, "offramp: %s\n", line); }

void report_line(enum report_kind kind, const char *format, ...) {
  char line[LINE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  compose(line, kind, format, arguments);
  va_end(arguments);
  print(line);
}

void report_note(const char *text) { print(phrase("note: %s", text).text); }

static int compare_keys(const void *left, const void *right) {
  return strcmp(((const struct report *)left)->key, ((const struct report *)right)->key);
}

// Caller holds reports.lock.
static struct report *add(const char *key, ol_result_t error) {
  static struct report unlisted;
  size_t size = strlen(key) + 1;
  struct report *added = malloc(sizeof *added + size);
  if (added)
    *added = (struct report){.error = error, .key = memcpy(added + 1, key, size)};
  if (!added || !tsearch(added, &reports.by_key, compare_keys)) {
    free(added);
    unlisted.error = out_of_memory();
    return &unlisted;
  }
  *(reports.first ? &reports.last->next : &reports.first) = added;
  reports.printer = getpid();
  return reports.last = added;
}

struct report *report(enum report_kind kind, ol_errc_t code, const char *key, const char *format,
                      ...) {
  if (!report_is_wanted(kind))
    return NULL;
  struct phrase whole_key = phrase("%d %s", kind, key);
  pthread_mutex_lock(&reports.lock);
  struct report **known = (struct report **)tfind(&(struct report){.key = whole_key.text},
                                                  &reports.by_key, compare_keys);
  struct report *result = known ? *known : NULL;
  if (result) {
    result->repeats++;
  } else {
    char line[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    compose(line, kind, format, arguments);
    va_end(arguments);
    print(line);
    result = add(whole_key.text, fail(code, "%s", line));
  }
  pthread_mutex_unlock(&reports.lock);
  return result;
}

void report_postpone(ol_result_t error) {
  atomic_compare_exchange_strong(&postponed, &(ol_result_t){OL_SUCCESS}, error);
}

// Also at exit, since many programs never call olShutDown. A forked child has nothing to add.
__attribute__((destructor)) static void print_repeats(void) {
  if (!reports.first || reports.printer != getpid())
    return;
  pthread_mutex_lock(&reports.lock);
  for (struct report *at = reports.first; at; at = at->next) {
    uint64_t repeats = atomic_exchange(&at->repeats, 0);
    if (repeats)
      dprintf(STDERR_FILENO, "offramp: %lu more like: %s\n", repeats, at->error->Details);
  }
  pthread_mutex_unlock(&reports.lock);
}

ol_result_t reports_stop(void) {
  print_repeats();
  return atomic_exchange(&postponed, OL_SUCCESS);
}
