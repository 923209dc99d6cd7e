// The results, gathered as JSON and printed either as that or as a table, and the progress.
#include "bench.h"

#include <jansson.h>
#include <unistd.h>

static json_t *results;

static void add_result(json_t *result) {
  if (!results)
    results = json_array();
  json_array_append_new(results, result);
}

static json_t *pack_summary(struct summary summary) {
  return json_pack("{sf sf}", "median", summary.median, "spread", summary.spread);
}

static json_t *pack_goal(const struct row *row) {
  return row->goal > 0 ? json_real(row->goal) : json_null();
}

void report_result(const struct row *row, struct summary ours, struct summary theirs) {
  add_result(json_pack("{ss ss ss so so sf so}", "name", row->name, "peer", row->peer, "unit",
                       row->is_bytes ? "bytes" : "seconds", "ours", pack_summary(ours), "theirs",
                       pack_summary(theirs), "ratio", ours.median / theirs.median, "goal",
                       pack_goal(row)));
}

void report_ratio(const struct row *row, double ratio) {
  add_result(json_pack("{ss ss sf so}", "name", row->name, "peer", row->peer, "ratio", ratio,
                       "goal", pack_goal(row)));
}

void report_skip(const struct row *row, const char *why) {
  add_result(json_pack("{ss ss ss}", "name", row->name, "peer", row->peer, "skipped", why));
}

void clear_progress(void) {
  if (isatty(STDERR_FILENO))
    fputs("\r\033[K", stderr);
}

void show_progress(const struct row *row) {
  fprintf(stderr, "[%zu] %s%s", json_array_size(results) + 1, row->name,
          isatty(STDERR_FILENO) ? "" : "\n");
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

static void print_table(void) {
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
    const char *unit = text_at(result, "unit");
    double ratio = number_at(result, "ratio"), goal = number_at(result, "goal");
    if (unit) {
      print_side(json_object_get(result, "ours"), *unit == 'b');
      print_side(json_object_get(result, "theirs"), *unit == 'b');
    } else {
      printf("%30s", "");
    }
    printf(" %7.3f", ratio);
    if (goal > 0)
      printf(" %6.3g %-4s", goal, ratio <= goal ? "" : "MISS");
    else
      printf(" %11s", "");
    printf(" %s\n", text_at(result, "peer"));
  }
}

static void print_json(void) {
  json_t *report = json_pack("{sO}", "rows", results);
  json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(4));
  json_decref(report);
  putchar('\n');
}

void print_report(bool as_json) {
  if (as_json)
    print_json();
  else
    print_table();
  json_decref(results);
}
