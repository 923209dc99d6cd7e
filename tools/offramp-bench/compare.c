// Measuring a row: both sides in turns, in batches of about equal length.
#include "bench.h"

#include <fnmatch.h>
#include <stdlib.h>

static const double batch_seconds = 0.02;

bool is_wanted(const struct row *row) {
  for (char **pattern = settings.patterns; *pattern; pattern++) {
    if (fnmatch(*pattern, row->name, 0) == 0)
      return true;
  }
  return !*settings.patterns;
}

void skip(const struct row *row, const char *why) {
  if (is_wanted(row))
    report_skip(row, why);
}

static int compare_doubles(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

static struct summary summarize(double *samples, size_t count) {
  qsort(samples, count, sizeof *samples, compare_doubles);
  double median = samples[count / 2];
  return (struct summary){median,
                          (samples[count - 1 - count / 4] - samples[count / 4]) / 2 / median};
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
  if (!is_wanted(row))
    return;
  show_progress(row);
  measure *sides[] = {row->ours, row->theirs};
  size_t counts[] = {calibrate(row, row->ours, state), calibrate(row, row->theirs, state)};
  double samples[2][MAX_BATCHES];
  for (size_t turn = 0; turn < 2 * settings.batches; turn++) {
    // A B, B A, A B: neither side always follows the other.
    size_t side = (turn + turn / 2) % 2;
    samples[side][turn / 2] = sides[side](state, counts[side]);
  }
  report_result(row, summarize(samples[0], settings.batches),
                summarize(samples[1], settings.batches));
  clear_progress();
}
