#include "formats/selector.h"

#include <string.h>

// None of this depends on the locale, in some of which "I" is not the capital of "i".
static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static int lower(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

bool span_is(struct span span, const char *word) {
  size_t same = 0;
  while (same < span.length && lower(span.start[same]) == word[same])
    same++;
  return same == span.length && !word[same];
}

static struct span trim(struct span span) {
  for (; span.length && is_space(*span.start); span.length--)
    span.start++;
  while (span.length && is_space(span.start[span.length - 1]))
    span.length--;
  return span;
}

// Takes what comes before `separator` off `rest`, whose start is NULL once there was no separator.
static struct span cut(struct span *rest, char separator) {
  struct span piece = *rest;
  // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): no caller cuts an empty rest again
  const char *end = memchr(piece.start, separator, piece.length);
  if (end)
    piece.length = (size_t)(end - piece.start);
  *rest = end ? (struct span){end + 1, rest->length - piece.length - 1} : (struct span){0};
  return trim(piece);
}

static const char *parse_part(struct span text, uint32_t *out_part) {
  uint64_t number = 0;
  *out_part = SELECTOR_ANY;
  if (span_is(text, "*"))
    return NULL;
  if (!text.length)
    return "a device is missing";
  for (size_t i = 0; i < text.length; i++) {
    if (text.start[i] < '0' || text.start[i] > '9')
      return "a device is cpu, gpu, fpga, a number or *";
    number = number * 10 + (uint64_t)(text.start[i] - '0');
    if (number >= SELECTOR_ANY)
      return "the number is too large";
  }
  *out_part = (uint32_t)number;
  return NULL;
}

static const char *parse_pattern(struct span text, struct selector_pattern *pattern) {
  static const char *const kinds[] = {
      [SELECTOR_CPU] = "cpu", [SELECTOR_GPU] = "gpu", [SELECTOR_FPGA] = "fpga"};
  for (pattern->kind = SELECTOR_FPGA; pattern->kind != SELECTOR_PATH; pattern->kind--) {
    if (span_is(text, kinds[pattern->kind])) {
      text = (struct span){"*", 1};
      break;
    }
  }
  for (pattern->depth = 0; text.start; pattern->depth++) {
    if (pattern->depth == SELECTOR_DEPTH)
      return "a path has at most three parts";
    uint32_t *part = &pattern->path[pattern->depth];
    const char *fault = parse_part(cut(&text, '.'), part);
    if (fault)
      return fault;
    if (pattern->depth && part[-1] == SELECTOR_ANY && *part != SELECTOR_ANY)
      return "only * can follow *";
  }
  return NULL;
}

static const char *visit_term(struct span term,
                              const char *(*visit)(const struct selector_pattern *, void *),
                              void *argument) {
  if (!term.length)
    return "the term is empty";
  struct selector_pattern pattern = {.term = term, .is_discard = *term.start == '!'};
  struct span rest = {term.start + pattern.is_discard, term.length - pattern.is_discard};
  pattern.backend = cut(&rest, ':');
  if (!rest.start)
    return "a term is BACKEND:DEVICES, such as cuda:0 or *:gpu";
  if (!pattern.backend.length)
    return "the backend is missing; * stands for any";
  const char *fault = NULL;
  while (rest.start && !fault) {
    fault = parse_pattern(cut(&rest, ','), &pattern);
    if (!fault)
      fault = visit(&pattern, argument);
  }
  return fault;
}

const char *selector_visit(const char *text,
                           const char *(*visit)(const struct selector_pattern *, void *),
                           void *argument, struct span *out_term) {
  const char *fault = NULL;
  for (struct span rest = {text, strlen(text)}; !fault && trim(rest).length;) {
    *out_term = cut(&rest, ';');
    fault = visit_term(*out_term, visit, argument);
  }
  return fault;
}
