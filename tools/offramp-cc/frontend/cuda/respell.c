// Changes the preprocessed text where clang would read it otherwise than nvcc does. Lines keep
// their numbers.
#include "frontend/cuda/cuda.h"

#include <stdlib.h>
#include <string.h>

static const char *with_insertion(const char *text, size_t offset, const char *insertion) {
  return format("%.*s%s%s", (int)offset, text, insertion, text + offset);
}

// clang takes the mark in `extern "C"__global__` for the string's suffix, and so leaves the macro.
static const char *with_marks_apart(const char *text) {
  static const char glued[] = "\"C\"__global__";
  for (const char *at; (at = strstr(text, glued));)
    text =
        format("%.*s\"C\" __attribute__((global))%s", (int)(at - text), text, at + strlen(glued));
  return text;
}

const char *respell_for_clang(const char *text) {
  char *copy = (char *)format("%s", with_marks_apart(text));
  // These pragmas would hide the messages that lead to wide shifts.
  for (char *at = copy; (at = strstr(at, "\n#pragma ")); at++) {
    size_t length = strcspn(at + 1, "\n");
    if (matches(format("%.*s", (int)length, at + 1),
                "*diagnostic*ignored*-Wshift-count-* *diagnostic*ignored*-Weverything*"))
      memset(at + 1, ' ', length);
  }
  return copy;
}

bool names_wide_shift(const char *message, const char *place) {
  return matches(message, "?warning:?shift?count* ?error:?shift?count* ?note:?shift?count* "
                          "?note:?negative?shift?count*") &&
         matches(format("%.3s", place), "<<[!=] >>[!=]");
}

static int compare_descending(const void *left, const void *right) {
  const char *a = *(const char *const *)left, *b = *(const char *const *)right;
  return (a < b) - (a > b);
}

// `x >> n` becomes `x << __any_count() >> n`, which groups from the left whatever x and n are.
const char *respell_wide_shifts(const char *text, struct words *places) {
  qsort((void *)places->at, places->count, sizeof *places->at, compare_descending);
  const char *respelled = text;
  for (size_t i = 0; i < places->count; i++)
    if (!i || places->at[i] != places->at[i - 1])
      respelled = with_insertion(respelled, (size_t)(places->at[i] - text),
                                 "<< ::__offramp::__any_count() ");
  return respelled;
}
