// What every part of a run uses: leaving an item, and reporting what it did.
#include "core/check/kernel/run.h"

#include "base/arithmetic.h"
#include "core/check/kernel/fiber.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Few items that are getting on with their work poll this often, and a turn of a group in which all
// wait still takes only a millisecond.
enum { POLLS_PER_TURN = 64 };

_Thread_local struct run *current_run;

void item_pause(struct run *run, enum item_state state) {
  run->item->state = state;
  fiber_switch(&run->item->context, run->scheduler);
}

void item_end(struct run *run) {
  item_pause(run, ITEM_ENDED);
  __builtin_unreachable();
}

void run_stop(struct run *run, ol_result_t error) {
  run->error = run->error ? run->error : error;
  run->is_over = true;
}

void run_abort(struct run *run, ol_result_t error) {
  run_stop(run, error);
  item_end(run);
}

void item_poll(struct run *run) {
  if (++run->item->polls % POLLS_PER_TURN == 0)
    item_pause(run, ITEM_READY);
}

void *run_grow(struct run *run, void *array, size_t count, size_t *capacity, size_t element_size) {
  if (count < *capacity)
    return array;
  size_t wanted = 2 * count + 4;
  char *grown = realloc(array, wanted * element_size);
  if (!grown && run->item)
    run_abort(run, out_of_memory());
  if (!grown) {
    run_stop(run, out_of_memory());
    return array;
  }
  memset(grown + *capacity * element_size, 0, (wanted - *capacity) * element_size);
  *capacity = wanted;
  return grown;
}

//===-- Findings ----------------------------------------------------------------------------===//

struct phrase describe_line(const struct run *run, uint64_t site) {
  const struct checked_line *line = &run->kernel->lines[site_line(site)];
  return line->file ? phrase("%s:%lu", line->file, line->line) : phrase("an unknown line");
}

static struct phrase describe_place(const char *what, uint64_t index, ol_dimensions_t size) {
  return phrase("%s (%lu, %lu, %lu)", what, index % size.x, index / size.x % size.y,
                index / size.x / size.y);
}

struct phrase describe_item(const struct run *run, uint32_t index) {
  return describe_place("item", index, run->launch.group_size);
}

struct phrase describe_group(const struct run *run, uint64_t serial) {
  return describe_place("group", serial, run->launch.group_count);
}

// Never 0. Which of two lines came first makes no difference.
static uint64_t pack(struct finding_key key) {
  uint64_t one = site_line(key.site), other = site_line(key.other_site);
  return (uint64_t)(key.kind + 1) << 48 | (uint64_t)key.variant << 32 | larger(one, other) << 16 |
         smaller(one, other);
}

static struct finding *slot_of(struct run *run, uint64_t key) {
  return &run->findings[(key * 0x9e3779b97f4a7c15 >> 32) % COUNT_OF(run->findings)];
}

bool finding_is_old(struct run *run, struct finding_key key) {
  struct finding *known = slot_of(run, pack(key));
  if (known->key == pack(key))
    known->report->repeats++;
  return known->key == pack(key) || !report_is_wanted(key.kind);
}

struct report *finding_report(struct run *run, struct finding_key key, const struct item *item,
                              const char *format, ...) {
  char what[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(what, sizeof what, format, arguments);
  va_end(arguments);
  struct phrase where = describe_line(run, key.site);
  struct phrase first = describe_line(run, larger(site_line(key.site), site_line(key.other_site)));
  struct report *made = report(
      key.kind, OL_ERRC_BACKEND_FAILURE, phrase("%lx %s %s", pack(key), run->name, first.text).text,
      "%s: kernel '%s', %s, %s %s", where.text, run->name,
      describe_group(run, run->group->serial).text, describe_item(run, item->index).text, what);
  if (made)
    *slot_of(run, pack(key)) = (struct finding){pack(key), made};
  run->error = run->error ? run->error : report_error(made);
  return made;
}
