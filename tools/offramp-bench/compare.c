// Measuring a row, and the report.
#include "bench.h"

#include <fnmatch.h>
#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_BATCHES = 101 };
static const double batch_seconds = 0.02;

static size_t batches = 11, pattern_count;
static char **patterns;
static json_t *results;

void set_batches(const char *text) {
  char *end;
  size_t count = strtoul(text, &end, 10);
  if (*end || count < 1 || count > MAX_BATCHES)
    die("--batches takes a number from 1 to %d", MAX_BATCHES);
  batches = count;
}

void set_patterns(char **given, size_t count) {
  patterns = given;
  pattern_count = count;
  results = json_array();
}

bool is_wanted(const char *name) {
  for (size_t i = 0; i < pattern_count; i++) {
    if (fnmatch(patterns[i], name, 0) == 0)
      return true;
  }
  return !pattern_count;
}

bool any_is_wanted(const struct row *rows, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (is_wanted(rows[i].name))
      return true;
  }
  return false;
}

void skip_rows(const struct row *rows, size_t count, const char *why) {
  for (const struct row *row = rows; row < rows + count; row++) {
    if (is_wanted(row->name))
      json_array_append_new(
          results, json_pack("{ss ss ss}", "name", row->name, "peer", row->peer, "skipped", why));
  }
}

static int compare_doubles(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

// The spread is half the distance between the quartiles, as a share of the median.
static json_t *summarize(double *samples) {
  qsort(samples, batches, sizeof *samples, compare_doubles);
  double median = samples[batches / 2];
  double spread = (samples[batches - 1 - batches / 4] - samples[batches / 4]) / 2 / median;
  return json_pack("{sf sf}", "median", median, "spread", spread);
}

// Warms a side up, and finds how many rounds fill a batch.
static size_t calibrate(const struct row *row, measure *side, void *state) {
  size_t count = row->count ? row->count : 1;
  double each = side(state, count);
  for (int pass = 0; pass < 3 && !row->count; pass++) {
    each = side(state, count);
    count = (size_t)(batch_seconds / each) + 1;
  }
  return each > 0 ? count : 1;
}

void compare(const struct row *row, void *state) {
  if (!is_wanted(row->name))
    return;
  bool is_terminal = isatty(STDERR_FILENO);
  fprintf(stderr, is_terminal ? "\r\033[K[%zu] %s" : "[%zu] %s\n", json_array_size(results) + 1,
          row->name);
  measure *sides[] = {row->ours, row->theirs};
  size_t counts[] = {calibrate(row, row->ours, state), calibrate(row, row->theirs, state)};
  double samples[2][MAX_BATCHES];
  for (size_t turn = 0; turn < 2 * batches; turn++) {
    // A B, B A, A B: neither side always follows the other.
    size_t side = (turn + turn / 2) % 2;
    samples[side][turn / 2] = sides[side](state, counts[side]);
  }
  json_t *ours = summarize(samples[0]), *theirs = summarize(samples[1]);
  json_array_append_new(
      results, json_pack("{ss ss ss so so sf so}", "name", row->name, "peer", row->peer, "unit",
                         row->is_bytes ? "bytes" : "seconds", "ours", ours, "theirs", theirs,
                         "ratio", samples[0][batches / 2] / samples[1][batches / 2], "goal",
                         row->goal > 0 ? json_real(row->goal) : json_null()));
  if (is_terminal)
    fputs("\r\033[K", stderr);
}

static double number_at(const json_t *object, const char *key) {
  return json_real_value(json_object_get(object, key));
}

static const char *text_at(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

static void print_side(const json_t *side, bool is_bytes) {
  static const char *const units[2][4] = {{"ns", "us", "ms", "s"}, {"B", "kB", "MB", "GB"}};
  double value = number_at(side, "median") * (is_bytes ? 1 : 1e9);
  size_t unit = 0;
  for (; value >= 999.5 && unit < 3; unit++)
    value /= 1000;
  printf(" %6.3g %-2s %3.0f%%", value, units[is_bytes][unit], 100 * number_at(side, "spread"));
}

void print_report(bool as_json) {
  if (!json_array_size(results))
    die("no row matches");
  if (as_json) {
    json_t *report = json_pack("{so}", "rows", results);
    json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(4));
    json_decref(report);
    putchar('\n');
    return;
  }
  printf("%-46s %9s %4s %9s %4s %7s %6s      %s\n", "Row", "Ours", "+-", "Peer", "+-", "Ratio",
         "Goal", "Against");
  size_t index;
  const json_t *result;
  json_array_foreach (results, index, result) {
    printf("%-46s", text_at(result, "name"));
    if (text_at(result, "skipped")) {
      printf(" skipped: %s\n", text_at(result, "skipped"));
      continue;
    }
    bool is_bytes = *text_at(result, "unit") == 'b';
    double ratio = number_at(result, "ratio"), goal = number_at(result, "goal");
    print_side(json_object_get(result, "ours"), is_bytes);
    print_side(json_object_get(result, "theirs"), is_bytes);
    printf(" %7.3f", ratio);
    if (goal > 0)
      printf(" %6.3g %-4s", goal, ratio <= goal ? "" : "MISS");
    else
      printf(" %11s", "");
    printf(" %s\n", text_at(result, "peer"));
  }
  json_decref(results);
}
