// Random data constructs and regions over sections of one array, against a model of OpenMP's rules.
// After each, the host's data, the device's and what is present must all be as the model has them.
// A step that breaks a rule is left out, or with `wrong` must end the program. The arguments are the
// first seed, and the numbers of seeds and of steps.
// RUN: %{omp-cc} %s -o %t && %{run} %t 1 30 3000
// RUN: %if amdgpu-sim %{ %{omp-amd} %s -o %t-gpu && %{run} amdgpu-sim %t-gpu 1 2 200 %}
// RUN: for seed in $(seq 12); do not --crash %{run} %t $seed 1 9999 wrong 2>&1 | FileCheck %s || exit; done
// CHECK: The model expects: [[PROBLEM:is (partly|not) present]]
// CHECK-NEXT: error: {{.*}} [[PROBLEM]] on device 0
#include "check.h"

#include <stdbool.h>

enum { N = 24, ITEMS = 2, UNSET = -1 };
enum { TO = 1, FROM = 2, ALWAYS = 4, DELETE = 8, PRESENT = 16, HOLD = 32 };

struct item {
  int first, length, type;
};

static struct model {
  int host[N], device[N];
  int start[N];     // of the mapping that holds each element, or UNSET
  int counts[N][2]; // of the mapping that starts there: the ordinary one, and ompx_hold's
  const char *problem;
} model;

static int data[N];

//===-- The model ---------------------------------------------------------------------------===//

// Returns the start of the mapping that holds the item, or UNSET.
static int find(struct item item) {
  int start = model.start[item.first];
  for (int i = item.first; i < item.first + item.length; i++) {
    if (model.start[i] != start && !model.problem)
      model.problem = "is partly present";
  }
  if (start == UNSET && item.type & PRESENT && !model.problem)
    model.problem = "is not present";
  return start;
}

static void move(struct item item, int direction) {
  for (int i = item.first; item.type & direction && i < item.first + item.length; i++)
    *(direction == TO ? &model.device[i] : &model.host[i]) =
        direction == TO ? model.host[i] : model.device[i];
}

static void enter(const struct item *items) {
  bool is_new[N] = {0}, is_counted[N][2] = {0};
  for (int i = 0; i < ITEMS; i++) {
    if (items[i].type & PRESENT)
      find(items[i]);
  }
  for (const struct item *item = items; item != items + ITEMS; item++) {
    int start = find(*item), kind = !!(item->type & HOLD);
    if (start == UNSET && !item->length)
      continue;
    if (start == UNSET) {
      is_new[start = item->first] = true;
      for (int i = start; i < start + item->length; i++) {
        model.start[i] = start;
        model.device[i] = UNSET;
      }
    }
    model.counts[start][kind] += !is_counted[start][kind];
    is_counted[start][kind] = true;
    if (is_new[start] || item->type & ALWAYS)
      move(*item, TO);
  }
}

static bool is_unused(int start) { return !model.counts[start][0] && !model.counts[start][1]; }

static void leave(const struct item *items) {
  bool is_counted[N][2] = {0};
  for (const struct item *item = items; item != items + ITEMS; item++) {
    int start = find(*item), kind = !!(item->type & HOLD);
    if (start == UNSET)
      continue;
    int *count = &model.counts[start][kind];
    *count = item->type & DELETE ? 0 : *count - (*count && !is_counted[start][kind]);
    is_counted[start][kind] = true;
  }
  for (const struct item *item = items; item != items + ITEMS; item++) {
    int start = model.start[item->first];
    if (start != UNSET && (is_unused(start) || item->type & ALWAYS))
      move(*item, FROM);
  }
  for (int i = 0; i < N; i++) {
    if (model.start[i] != UNSET && is_unused(model.start[i]))
      model.start[i] = UNSET;
  }
}

static void update(const struct item *items) {
  for (const struct item *item = items; item != items + ITEMS; item++) {
    if (find(*item) != UNSET) {
      move(*item, TO);
      move(*item, FROM);
    }
  }
}

//===-- The constructs ----------------------------------------------------------------------===//

static void compare(void) {
  for (int i = 0; i < N; i++) {
    EXPECT(model.host[i] == UNSET || data[i] == model.host[i]);
    EXPECT(is_present(&data[i]) == (model.start[i] != UNSET));
    if (model.start[i] != UNSET && model.device[i] != UNSET)
      EXPECT(device_int(&data[i]) == model.device[i]);
  }
}

static bool makes_mistakes;

// Applies a rule, unless it would end the program and that is not wanted.
static bool apply(void (*rule)(const struct item *), const struct item *items) {
  struct model before = model;
  rule(items);
  if (!model.problem)
    return true;
  if (makes_mistakes)
    fprintf(stderr, "The model expects: %s\n", model.problem);
  model = before;
  return makes_mistakes;
}

static struct item random_item(void) {
  int first = (int)random() % N, length = (int)random() % 7;
  return (struct item){first, first + length > N ? N - first : length};
}

#define PRAGMA(words) _Pragma(#words)
#define P p [items[0].first:items[0].length]
#define Q q [items[1].first:items[1].length]
#define IS_CHOSEN(rule, first_type, second_type)                                                   \
  (!choice-- && (items[0].type = (first_type), items[1].type = (second_type), apply(rule, items)))
#define STEP(rule, first_type, second_type, ...)                                                   \
  if (IS_CHOSEN(rule, first_type, second_type)) {                                                  \
    PRAGMA(omp target __VA_ARGS__)                                                                 \
  }

// A region sets its first item.
#define REGION(first_type, second_type, ...)                                                       \
  if (IS_CHOSEN(enter, first_type, second_type)) {                                                 \
    int first = items[0].first, end = first + items[0].length, value = (int)random();              \
    PRAGMA(omp target __VA_ARGS__)                                                                 \
    for (int i = first; i < end && q; i++)                                                         \
      p[i] = value;                                                                                \
    for (int i = first; i < end; i++)                                                              \
      model.device[i] = value;                                                                     \
    leave(items);                                                                                  \
  }

// clang-format off
static void step(void) {
  struct item items[ITEMS] = {random_item(), random_item()};
  int *p = data, *q = data, choice = (int)random() % 16;
  data[items[0].first] = model.host[items[0].first] = (int)random();
  STEP(enter, TO, TO, enter data map(to: P, Q))
  STEP(enter, 0, TO | ALWAYS, enter data map(alloc: P) map(always, to: Q))
  STEP(enter, TO | PRESENT, 0, enter data map(present, to: P) map(alloc: Q))
  STEP(leave, FROM, FROM, exit data map(from: P, Q))
  STEP(leave, FROM | ALWAYS, 0, exit data map(always, from: P) map(release: Q))
  STEP(leave, FROM, DELETE, exit data map(from: P) map(delete: Q))
  STEP(leave, DELETE, FROM, exit data map(delete: P) map(from: Q))
  STEP(leave, FROM | PRESENT, 0, exit data map(present, from: P) map(release: Q))
  STEP(update, TO, TO, update to(P, Q))
  STEP(update, FROM | PRESENT, FROM, update from(present: P) from(Q))
  STEP(update, TO, FROM, update to(P) from(Q))
  // A region's items could be entered in either order, so these keep them apart.
  items[1].length *= items[1].first >= items[0].first + items[0].length;
  if (!items[1].length)
    items[1].first = items[0].first;
  if (items[0].length) {
    REGION(TO | FROM, TO, map(tofrom: P) map(to: Q))
    REGION(FROM | ALWAYS, TO | FROM, map(always, from: P) map(tofrom: Q))
  }
  if (IS_CHOSEN(enter, TO | FROM | HOLD, TO | FROM | HOLD)) {
#pragma omp target data map(ompx_hold, tofrom: P, Q)
    for (int i = 0; i < 3 && items[0].length && items[1].length; i++)
      step();
    leave(items);
  }
  compare();
}
// clang-format on

int main(int argc, char **argv) {
  require_offramp();
  EXPECT(argc > 3);
  for (int i = 0; i < N; i++)
    model.start[i] = UNSET;
  for (int seed = (int)strtol(argv[1], NULL, 10), end = seed + (int)strtol(argv[2], NULL, 10);
       seed < end; seed++) {
    srandom((unsigned)seed);
    for (int i = 0, steps = (int)strtol(argv[3], NULL, 10); i < steps; i++) {
      makes_mistakes = argc > 4 && i > 100;
      step();
    }
  }
}
