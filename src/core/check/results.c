#include "core/check/results.h"

#include "base/arithmetic.h"
#include "core/check/blocks.h"
#include "core/check/hints.h"
#include "core/check/watchpoint.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
  WORDS_PER_THREAD = 3, // the CPU has four registers, and one is left to a debugger
  // Each word takes a descriptor, and a process often gets only 1,024.
  MAX_WATCHERS = 32,
  // strlen and its kin read this far around a string, which may lie beside a result.
  STRING_REACH = 256,
};

// In the order in which they get a register. A loop over a result comes to all three.
enum rank { RANK_FIRST, RANK_LAST, RANK_MIDDLE, RANK_COUNT };

struct word {
  struct watchpoint point;
  struct result result; // its `pause` is NULL while this is unused
  uintptr_t address;
  enum rank rank;
  uint64_t number; // later ones have higher ones
  enum { WORD_UNTRIED, WORD_ON_TRIAL, WORD_WRITTEN } state;
  uint64_t old_value;
  const void *toucher; // the code that touched it first, or NULL
  bool is_polled;      // that code has come again
};

// A thread's words. When it ends they still get their verdict, and then another thread takes over.
struct watcher {
  struct watcher *next;
  struct word words[WORDS_PER_THREAD];
  bool is_in_call, has_ended;
};

static struct watcher *watchers;
static _Thread_local struct watcher *own;
static uint64_t word_count, watcher_count;

// NOLINTBEGIN(bugprone-macro-parentheses): the names are declared here
#define FOR_OWN_WORDS(word, watcher)                                                               \
  for (struct word *word = (watcher)->words; word < (watcher)->words + WORDS_PER_THREAD; word++)
#define FOR_WORDS_OF(watcher, word, wanted)                                                        \
  for (struct watcher *watcher = watchers; watcher; watcher = watcher->next)                       \
    FOR_OWN_WORDS (word, watcher)                                                                  \
      if (word->result.pause == (wanted))
// NOLINTEND(bugprone-macro-parentheses)

static void forget(struct word *word) {
  watchpoint_disarm(&word->point);
  word->result.pause = NULL;
}

void results_forget(const struct pause *pause) {
  FOR_WORDS_OF (watcher, word, pause)
    forget(word);
}

void results_forget_kernels(const struct pause *pause) {
  FOR_WORDS_OF (watcher, word, pause)
    if (word->result.kernel)
      forget(word);
}

void results_forget_range(struct range range) {
  for (struct watcher *watcher = watchers; watcher; watcher = watcher->next)
    FOR_OWN_WORDS (word, watcher)
      if (range_overlaps(word->result.range, range))
        forget(word);
}

void results_drop_from_trial(struct range range) {
  for (struct watcher *watcher = watchers; watcher; watcher = watcher->next)
    FOR_OWN_WORDS (word, watcher)
      if (word->state == WORD_ON_TRIAL && word->address - range.begin < range_size(range))
        forget(word);
}

bool results_are_watched(const struct pause *pause) {
  FOR_WORDS_OF (watcher, word, pause)
    return true;
  return false;
}

//===-- Threads -----------------------------------------------------------------------------===//

static void close_words(struct watcher *watcher) {
  FOR_OWN_WORDS (word, watcher) {
    watchpoint_close(&word->point);
    word->result.pause = NULL;
  }
}

static void end_thread(void *watcher) {
  pthread_mutex_lock(&check_lock);
  ((struct watcher *)watcher)->has_ended = true;
  own = NULL;
  pthread_mutex_unlock(&check_lock);
}

static bool is_vacant(struct watcher *watcher) {
  FOR_OWN_WORDS (word, watcher)
    if (word->result.pause)
      return false;
  return watcher->has_ended;
}

static struct watcher *take_watcher(void) {
  static pthread_key_t key;
  static bool has_key;
  has_key = has_key || pthread_key_create(&key, end_thread) == 0;
  struct watcher *watcher = watchers;
  while (watcher && !is_vacant(watcher))
    watcher = watcher->next;
  if (!watcher && watcher_count < MAX_WATCHERS && (watcher = malloc(sizeof *watcher))) {
    watcher_count++;
    *watcher = (struct watcher){.next = watchers, .has_ended = true};
    watchers = watcher;
  }
  if (!watcher || !has_key || pthread_setspecific(key, watcher) != 0)
    return NULL;
  close_words(watcher);
  watcher->has_ended = false;
  watcher->is_in_call = true;
  return watcher;
}

void results_stop(void) {
  for (struct watcher *watcher = watchers; watcher; watcher = watcher->next)
    close_words(watcher);
}

bool results_concern_thread(void) { return own; }

//===-- Choosing words ----------------------------------------------------------------------===//

static bool is_worth_less(const struct word *a, const struct word *b) {
  if (!a->result.pause || !b->result.pause)
    return b->result.pause;
  return a->rank != b->rank ? a->rank > b->rank : a->number < b->number;
}

static void offer(struct result result, enum rank rank, uintptr_t address) {
  struct word offered = {
      .result = result, .address = address, .rank = rank, .number = ++word_count};
  struct word *least = own->words;
  FOR_OWN_WORDS (word, own) {
    if (word->result.pause && word->address == address && word->result.unit == result.unit) {
      offered.point = word->point;
      offered.rank = rank < word->rank ? rank : word->rank;
      // A copy's word needs no trial, so it stays that.
      if (word->result.kernel || !result.kernel || word->result.pause != result.pause)
        *word = offered;
      return;
    }
    least = is_worth_less(word, least) ? word : least;
  }
  if (is_worth_less(least, &offered)) {
    forget(least);
    offered.point = least->point;
    *least = offered;
  }
}

void results_watch(struct result result) {
  size_t unit = result.unit;
  uintptr_t first = round_up(result.range.begin, unit), end = result.range.end / unit * unit;
  if (first >= end || (!own && !(own = take_watcher())))
    return;
  offer(result, RANK_FIRST, first);
  offer(result, RANK_LAST, end - unit);
  offer(result, RANK_MIDDLE, first + (end - first) / unit / 2 * unit);
}

//===-- Touches -----------------------------------------------------------------------------===//

// For a hit in the C library: the word is too far inside for a string to be beside it, or the
// function has the word and a size that fits the result, as memcmp does when it begins.
static bool is_meant(const struct word *word, const struct hit *hit) {
  size_t before = word->address - word->result.range.begin;
  size_t after = word->result.range.end - word->address, size = hit->arguments[2];
  return (before >= STRING_REACH && after > STRING_REACH) ||
         ((hit->arguments[0] == word->address || hit->arguments[1] == word->address) && size &&
          size <= after && !before);
}

static void take_hits(const struct watcher *watcher, struct word *word) {
  for (struct hit hit; watchpoint_take_hit(&word->point, &hit);) {
    if (watcher->is_in_call || !word->result.pause || word->is_polled)
      continue;
    bool is_in_library = code_is_in_c_library(hit.code);
    if (is_in_library && !is_meant(word, &hit))
      continue;
    const void *code = is_in_library && code_is_known(hit.stack_top) ? hit.stack_top : hit.code;
    word->is_polled = code == word->toucher;
    word->toucher = word->toucher ? word->toucher : code;
    if (word->state == WORD_ON_TRIAL) // the host itself may have changed it
      forget(word);
  }
}

void results_forget_untouched(const struct pause *pause) {
  FOR_WORDS_OF (watcher, word, pause) {
    take_hits(watcher, word);
    if (!word->toucher)
      forget(word);
  }
}

void results_enter_call(void) {
  FOR_OWN_WORDS (word, own) {
    take_hits(own, word);
    if (word->state == WORD_ON_TRIAL) // and so may what this call enqueues
      forget(word);
  }
  own->is_in_call = true;
}

void results_leave_call(void) {
  FOR_OWN_WORDS (word, own) {
    take_hits(own, word);
    if (word->result.pause && !word->point.is_armed &&
        !watchpoint_arm(&word->point, word->address, word->result.unit)) {
      hints_note_refusal(errno);
      forget(word);
    }
  }
  own->is_in_call = false;
}

struct pause *results_touched_by_thread(void) {
  FOR_OWN_WORDS (word, own)
    if (word->result.pause && word->toucher)
      return word->result.pause;
  return NULL;
}

//===-- Verdicts ----------------------------------------------------------------------------===//

// The system does this, and so it cannot fault.
static bool read_foreign(uintptr_t address, size_t size, uint64_t *out_value) {
  struct iovec to = {out_value, size}, from = {(void *)address, size};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) > 0;
}

bool address_is_readable(uintptr_t address) { return read_foreign(address, 1, &(uint64_t){0}); }

// Its own thread may be writing it, which then shows as a hit.
__attribute__((no_sanitize("thread"))) static bool read_word(const struct word *word,
                                                             uint64_t *out_value) {
  *out_value = 0;
  if (!block_at(word->address))
    return read_foreign(word->address, word->result.unit, out_value);
  for (unsigned i = 0; i < word->result.unit; i++)
    *out_value = *out_value << 8 | ((const volatile unsigned char *)word->address)[i];
  return true;
}

// Whether a change of the word would be the kernel's. Another queue may have a part of the block.
// So may another thread, which is likely only beyond the kernel's pointer, and while this one has
// not used the word itself.
static bool can_try(const struct word *word, const struct history *history) {
  struct checked_block *block = block_at(word->address);
  return (word->toucher || word->rank == RANK_FIRST) &&
         !(block && uses_may_write(&block->uses, history, word->address));
}

bool results_open_trial(const struct pause *pause, const struct history *history, bool goes_on) {
  bool is_polled = false, has_trial = false;
  FOR_WORDS_OF (watcher, word, pause) {
    take_hits(watcher, word);
    // A thread that has not come to a call may be waiting for the word to change.
    bool may_be_flag = !word->result.kernel && range_size(word->result.range) <= FLAG_BYTES;
    is_polled |=
        watcher != own && !watcher->has_ended && word->toucher && (word->is_polled || may_be_flag);
  }
  FOR_WORDS_OF (watcher, word, pause) {
    if (!word->result.kernel)
      word->state = WORD_WRITTEN;
    if (is_polled || (!word->toucher && !goes_on) ||
        (word->state == WORD_UNTRIED &&
         !(can_try(word, history) && read_word(word, &word->old_value)))) {
      forget(word);
    } else if (word->state == WORD_UNTRIED) {
      word->state = WORD_ON_TRIAL;
      has_trial = true;
    }
  }
  return has_trial;
}

static ol_result_t report_touch(const struct word *word) {
  const struct result *result = &word->result;
  const struct checked_block *block = block_at(word->address);
  struct phrase where = origin_describe(origin_before(word->toucher));
  struct phrase what = block ? block_describe_address(block, word->address)
                             : phrase("ordinary memory at %#lx", word->address);
  struct phrase writer = result->kernel ? phrase("kernel '%s'", result->kernel)
                                        : phrase("a copy or fill of %zu bytes at %#lx",
                                                 range_size(result->range), result->range.begin);
  return report_error(report(REPORT_RACE, OL_ERRC_BACKEND_FAILURE, where.text,
                             "host code at %s touches a result of %s, which nothing has waited "
                             "for; it is %s; sync that queue first",
                             where.text, writer.text, what.text));
}

ol_result_t results_close_trial(const struct pause *pause) {
  struct word *touched = NULL;
  FOR_WORDS_OF (watcher, word, pause) {
    uint64_t value = word->old_value;
    bool has_changed =
        word->state == WORD_ON_TRIAL && read_word(word, &value) && value != word->old_value;
    if (word->state == WORD_ON_TRIAL)
      take_hits(watcher, word);
    if (has_changed)
      word->state = WORD_WRITTEN;
    if (word->state != WORD_WRITTEN)
      forget(word);
    if (word->result.pause && word->toucher && (!touched || word->rank < touched->rank))
      touched = word;
  }
  ol_result_t error = touched ? report_touch(touched) : OL_SUCCESS;
  if (touched) // one missing wait is one mistake
    results_forget(pause);
  return error;
}
