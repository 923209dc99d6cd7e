// Measuring a row: its sides in turns, in batches of about equal length.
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
static size_t calibrate(const struct row *row, const struct contender *side) {
  size_t count = row->count ? row->count : 1;
  double each = side->run(side->state, count);
  for (int pass = 0; pass < 3 && !row->count; pass++) {
    each = side->run(side->state, count);
    count = (size_t)(batch_seconds / each) + 1;
  }
  return each > 0 ? count : 1;
}

void measure_in_turns(const struct row *row, const struct contender *sides, size_t count,
                      struct summary *out_summaries) {
  size_t rounds[MAX_SIDES];
  double samples[MAX_SIDES][MAX_BATCHES];
  for (size_t i = 0; i < count; i++)
    rounds[i] = calibrate(row, &sides[i]);
  for (size_t batch = 0; batch < settings.batches; batch++) {
    for (size_t turn = 0; turn < count; turn++) {
      // A B, B A, A B: no side always follows another.
      size_t i = batch % 2 ? count - 1 - turn : turn;
      samples[i][batch] = sides[i].run(sides[i].state, rounds[i]);
    }
  }
  for (size_t i = 0; i < count; i++)
    out_summaries[i] = summarize(samples[i], settings.batches);
}

void compare(const struct row *row, void *state) {
  if (!is_wanted(row))
    return;
  show_progress(row);
  struct summary summaries[2];
  measure_in_turns(row, (struct contender[]){{row->ours, state}, {row->theirs, state}}, 2,
                   summaries);
  report_result(row, summaries[0], summaries[1]);
  clear_progress();
}
