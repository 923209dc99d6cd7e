#include "core/check/history.h"

#include "base/arithmetic.h"

#include <stdlib.h>

pthread_mutex_t check_lock;

struct history *history_of(struct queue *queue) {
  struct history **slot = queue ? queue_history(queue) : NULL;
  if (slot && !*slot && (*slot = calloc(1, sizeof **slot))) {
    (*slot)->references = 1;
    list_init(&(*slot)->launched_on);
    list_init(&(*slot)->pauses);
  }
  return slot ? *slot : NULL;
}

static void release(struct history *history) {
  if (history && !--history->references)
    free(history);
}

void history_note_done(struct history *history, uint64_t position) {
  history->finished = larger(history->finished, position);
  for (size_t i = history->wait_count; i--;) {
    struct wait *wait = &history->waits[i];
    if (wait->since > position && wait->through > wait->other->finished)
      continue;
    wait->other->finished = larger(wait->other->finished, wait->through);
    release(wait->other);
    *wait = history->waits[--history->wait_count];
  }
}

void history_end(struct history *history) {
  history_note_done(history, UINT64_MAX);
  release(history);
}

static struct wait *find_wait(struct history *history, const struct history *other) {
  for (size_t i = 0; i < history->wait_count; i++)
    if (history->waits[i].other == other)
      return &history->waits[i];
  return NULL;
}

static void follow(struct history *history, struct wait new) {
  if (new.other == history || new.through <= new.other->finished)
    return;
  struct wait *old = find_wait(history, new.other);
  if (old) {
    old->through = larger(old->through, new.through);
  } else if (history->wait_count < MAX_WAITS) {
    new.other->references++;
    history->waits[history->wait_count++] = new;
  } else {
    new.other->finished = new.through;
  }
}

static bool is_gated(const struct history *history, struct gates gates) {
  return larger(gates.kernel, gates.other) > history->finished;
}

void history_note_wait(struct history *history, uint64_t position, struct history *other,
                       uint64_t through) {
  if (!other || (is_gated(other, other->gates) && through > other->finished))
    history->gates.other = position;
  if (!other || other == history)
    return;
  follow(history, (struct wait){other, through, position});
  for (const struct wait *wait = other->waits; wait < other->waits + other->wait_count; wait++)
    if (wait->since <= through)
      follow(history, (struct wait){wait->other, wait->through, position});
}

//===-- Uses --------------------------------------------------------------------------------===//

static void forget(struct use *use) {
  release(use->history);
  use->history = NULL;
}

static void forget_finished(struct use_list *list) {
  for (struct use *use = list->uses; use < list->uses + MAX_USES; use++) {
    if (use->history && use->position <= use->history->finished) {
      list->has_finished_launch |= use->kernel != NULL;
      forget(use);
    }
  }
}

void uses_clear(struct use_list *list) {
  for (size_t i = 0; i < MAX_USES; i++)
    forget(&list->uses[i]);
}

static bool is_repeat(const struct use *a, const struct use *b) {
  return a->history == b->history && a->address == b->address && a->width == b->width &&
         a->height == b->height && a->writes == b->writes && !a->kernel == !b->kernel;
}

void uses_add(struct use_list *list, const struct use *use) {
  forget_finished(list);
  struct use *slot = &list->uses[use->position % MAX_USES];
  for (struct use *old = list->uses; old < list->uses + MAX_USES; old++) {
    if (!old->history || is_repeat(old, use))
      slot = old;
    if (is_repeat(old, use))
      break;
  }
  use->history->references++;
  forget(slot);
  *slot = *use;
}

bool uses_may_write(struct use_list *list, const struct history *own, uintptr_t address) {
  forget_finished(list);
  for (const struct use *use = list->uses; use < list->uses + MAX_USES; use++)
    if (use->history && use->history != own && use->writes &&
        range_overlaps(use_span(use), (struct range){address, address + 1}))
      return true;
  return false;
}

// Rows lie in ascending order, so the two lists of them are walked together.
static bool share_a_byte(const struct use *a, const struct use *b) {
  for (size_t i = 0, j = 0; i < a->height && j < b->height;) {
    uintptr_t x = a->address + i * a->pitch, y = b->address + j * b->pitch;
    if (range_overlaps((struct range){x, x + a->width}, (struct range){y, y + b->width}))
      return true;
    *(x < y ? &i : &j) += 1;
  }
  return false;
}

// What CUDA's default stream would have put behind the kernel.
static bool fetches_result(const struct use *copy, const struct use *launch) {
  return !copy->history && !copy->writes && launch->kernel;
}

// A kernel's own bytes are not known. They surely meet a copy of all that its pointer leads to. And
// a copy that fetches where it points, before any kernel has finished there, must mean its result.
static bool meets_launch(const struct use_list *list, const struct use *copy,
                         const struct use *launch) {
  uintptr_t end = copy->address + copy->width;
  if (copy->height != 1 || launch->address < copy->address || launch->address >= end)
    return false;
  return launch->address + launch->width <= end ||
         (fetches_result(copy, launch) && !list->has_finished_launch);
}

static bool conflicts(const struct use_list *list, const struct use *old, const struct use *new) {
  if ((!old->writes && !new->writes) || (old->kernel && new->kernel))
    return false;
  return old->kernel   ? meets_launch(list, new, old)
         : new->kernel ? meets_launch(list, old, new)
                       : share_a_byte(old, new);
}

static bool may_be_ordered(const struct use *old, const struct use *new) {
  if (old->history == new->history || old->is_signal || old->history->last_signal > old->position)
    return true;
  // Few kernels wait for the host, and fewer are held back while it fetches their old result.
  struct gates gates = {fetches_result(new, old) ? 0 : old->gates.kernel, old->gates.other};
  if (is_gated(old->history, gates))
    return true;
  if (!new->history)
    return false;
  const struct wait *wait = find_wait(new->history, old->history);
  return (wait && wait->through >= old->position) || is_gated(new->history, new->gates);
}

const struct use *uses_find_race(struct use_list *list, const struct use *use) {
  forget_finished(list);
  for (const struct use *old = list->uses; old < list->uses + MAX_USES; old++)
    if (old->history && !may_be_ordered(old, use) && conflicts(list, old, use))
      return old;
  return NULL;
}
