#include "frontend/cuda/host_code.h"

#include <string.h>

static bool names_launcher(const struct eraser *eraser, const char *start, const char *end) {
  for (struct token at = token_from(start); *at.start && at.start < end; at = next_token(at))
    for (size_t i = 0; i < eraser->launchers.count; i++)
      if (token_is(at, eraser->launchers.at[i]))
        return true;
  return false;
}

// Returns whether it found another.
static bool find_launchers(struct eraser *eraser) {
  const struct outline *outline = &eraser->outline;
  size_t before = eraser->launchers.count;
  for (size_t i = 0; i < outline->count; i++) {
    const struct declaration *at = &outline->declarations[i];
    if (!at->is_template || names_launcher(eraser, at->name.start, at->name.end))
      continue;
    if (at->is_kernel || (at->body && !line_at(outline, at->start)->is_system &&
                          names_launcher(eraser, at->body, at->end)))
      words_append(&eraser->launchers,
                   format("%.*s", (int)(at->name.end - at->name.start), at->name.start));
  }
  return eraser->launchers.count > before;
}

struct eraser eraser_for(const char *text, struct words *warnings) {
  struct eraser eraser = {outline_of(text), (char *)format("%s", text), .warnings = warnings};
  while (find_launchers(&eraser))
    continue;
  return eraser;
}

static char *in_next_text(const struct eraser *eraser, const char *place) {
  return eraser->text + (place - eraser->outline.text);
}

// Line markers stay. The characters of `filling` take the places of the first tokens.
static void erase(const struct eraser *eraser, const char *start, const char *end,
                  const char *filling) {
  if (*in_next_text(eraser, start) != *start)
    return; // for another error
  for (const char *at = start; at < end; at++)
    if (starts_with(at, "\n# "))
      at += strcspn(at + 1, "\n");
    else if (*at != '\n')
      *in_next_text(eraser, at) = ' ';
  for (struct token at = token_from(start); *filling && at.start < end; at = next_token(at))
    *in_next_text(eraser, at.start) = *filling++;
}

static void erase_and_warn(const struct eraser *eraser, const char *start, const char *end,
                           const char *filling) {
  if (*in_next_text(eraser, start) == *start && names_launcher(eraser, start, end))
    words_append(eraser->warnings, describe_line(line_at(&eraser->outline, start)));
  erase(eraser, start, end, filling);
}

void erase_needless_bodies(struct eraser *eraser) {
  const struct outline *outline = &eraser->outline;
  for (size_t i = 0; !eraser->launchers.count && i < outline->count; i++) {
    const struct declaration *at = &outline->declarations[i];
    if (at->kind == DECLARES_FUNCTION && at->body && at->end[-1] == '}' && !at->is_for_device &&
        !at->is_constexpr && !at->is_deduced && !line_at(outline, at->start)->is_system &&
        !has_device_mark(at->body, at->end))
      erase(eraser, at->body + 1, at->end - 1, "");
  }
}

bool is_device_code(const struct eraser *eraser, const char *place) {
  const struct declaration *declaration = declaration_at(&eraser->outline, place);
  if (!declaration || declaration->is_for_device || declaration->kind == DECLARES_CLASS)
    return declaration && declaration->is_for_device;
  for (struct token at = token_from(declaration->start); at.start < place; at = next_token(at)) {
    if (!has_device_mark(at.start, at.end))
      continue;
    while (*at.start && !token_is_one_of(at, "{;"))
      at = next_token(closing_bracket(at));
    if (place < closing_bracket(at).end)
      return true;
  }
  return false;
}

static bool is_between(const char *place, struct token first, struct token last) {
  return first.start <= place && place < last.end;
}

static bool has_launch(struct token brace) {
  return memmem(brace.start, (size_t)(closing_bracket(brace).end - brace.start), "<<<",
                strlen("<<<"));
}

// The first token from here on, outside brackets, that starts with `text`; or else the last of the
// statement.
static struct token find_in_statement(struct token token, const char *text) {
  while (*token.start && !token_is_one_of(token, ";}") && !starts_with(token.start, text))
    token = next_token(closing_bracket(token));
  return token;
}

// Of a launch, only the grid is erased if that is at fault. Otherwise the kernel's name alone will
// instantiate it, if its template arguments are all given.
static bool erase_in_launch(const struct eraser *eraser, struct token first, struct token last,
                            const char *place) {
  struct token opening = find_in_statement(first, "<<<");
  if (opening.start >= last.start || place < opening.start)
    return false;
  struct token closing = find_in_statement(opening, ">>>");
  if (place < closing.start)
    erase(eraser, token_from(opening.start + strlen("<<<")).start, closing.start, "1,1");
  else
    erase(eraser, opening.start, last.start, "");
  return true;
}

// The end of a lambda that starts here and launches a kernel, or else NULL. A generic one
// does not count: it instantiates nothing unless it is called.
static const char *end_of_launching_lambda(struct token first) {
  if (!token_is(first, "["))
    return NULL;
  struct token at = next_token(closing_bracket(first));
  if (token_is(at, "(")) {
    for (struct token closing = closing_bracket(at); at.start < closing.start; at = next_token(at))
      if (token_is(at, "auto"))
        return NULL;
    at = next_token(at);
  }
  at = token_is(at, "mutable") ? next_token(at) : at;
  return token_is(at, "{") && has_launch(at) ? closing_bracket(at).end : NULL;
}

// The end of a launcher's name with its template arguments, as in `ns::launch<float>`, or else
// NULL.
static const char *end_of_instance(const struct eraser *eraser, struct token at) {
  while (starts_with(next_token(at).start, "::"))
    at = token_from(next_token(at).start + strlen("::"));
  struct token next = next_token(at);
  if (!token_is(next, "<") || starts_with(next.start, "<<") ||
      !names_launcher(eraser, at.start, at.end))
    return NULL;
  at = closing_angle(at);
  return token_is(at, ">") && token_is_one_of(next_token(at), "(,);<") ? at.end : NULL;
}

// The end of what starts here, if it would instantiate a kernel even with nothing around it.
static const char *end_of_keepable(const struct eraser *eraser, struct token first) {
  return is_word_character(*first.start) ? end_of_instance(eraser, first)
                                         : end_of_launching_lambda(first);
}

// Erases an expression, but for the keepable parts that are not at fault, as the lambda in
// `time([&] { kernel<1><<<1, 1>>>(); })`. They stay as operands of commas, after `separator`.
static void erase_expression(const struct eraser *eraser, struct token first, struct token last,
                             const char *place, const char *separator) {
  const char *start = first.start, *end = end_of_keepable(eraser, first);
  bool is_all_that_was_kept = end && token_is_one_of(token_from(end), ",;");
  for (struct token at = first; !is_all_that_was_kept && at.start < last.start;
       at = next_token(at)) {
    end = end_of_keepable(eraser, at);
    if (!end)
      continue;
    // The error of a call is given at its callee.
    if (place < at.start || end <= place || token_is(token_from(end), "(")) {
      erase_and_warn(eraser, start, at.start, separator);
      start = token_from(end).start;
      separator = ",";
    }
    at.end = end;
  }
  erase_and_warn(eraser, start, last.start, "");
}

// A variable stays declared, so that a launch can still name it.
static bool erase_value(const struct eraser *eraser, struct token first, struct token last,
                        const char *place) {
  struct token equals = find_in_statement(first, "=");
  if (equals.start >= last.start || place <= equals.start || equals.start[1] == '=' ||
      strchr("+-*/%&|^<>!", equals.start[-1]) || token_is(first, "using") ||
      token_is(find_in_statement(first, "auto"), "auto"))
    return false;
  bool is_pointer = find_in_statement(first, "*").start < equals.start;
  if (token_is(first, "const") && !is_pointer)
    erase(eraser, first.start, first.end, "");
  bool is_declaration = is_word_character(*first.start) && next_token(first).start < equals.start &&
                        first.start + strcspn(first.start, ".-[(") > equals.start;
  erase_expression(eraser, equals, last, place, is_declaration ? ";" : ",");
  return true;
}

static struct token erase_in_statement(const struct eraser *eraser, struct token first,
                                       const char *place);

// Only a lambda that launches is sure to be host code.
static bool erase_in_lambda(const struct eraser *eraser, struct token first, const char *place) {
  for (struct token previous = first, at; at = next_token(previous), at.start < place;
       previous = at) {
    if (!token_is(at, "{") || !(token_is_one_of(previous, ")]") || token_is(previous, "mutable")))
      continue;
    if (place < closing_bracket(at).end && has_launch(at)) {
      erase_in_statement(eraser, at, place);
      return true;
    }
  }
  return false;
}

// `keyword` is followed by a condition. Returns its closing parenthesis.
static struct token erase_in_condition(const struct eraser *eraser, struct token keyword,
                                       const char *place) {
  struct token opening = next_token(keyword), closing = closing_bracket(opening);
  if (!is_between(place, keyword, closing))
    return closing;
  // Other loops and `catch` become `if`, which needs less.
  if (token_is_any(keyword, "for catch") && *in_next_text(eraser, keyword.start) != ' ')
    memcpy(in_next_text(eraser, keyword.start), token_is(keyword, "for") ? "if " : "if   ",
           (size_t)(keyword.end - keyword.start));
  erase_and_warn(eraser, next_token(opening).start, closing.start, "0");
  return closing;
}

static struct token erase_in_if(const struct eraser *eraser, struct token first,
                                const char *place) {
  // There the condition decides what is instantiated, so no other will do.
  bool is_constant = token_is(next_token(first), "constexpr");
  struct token closing = is_constant ? closing_bracket(next_token(next_token(first)))
                                     : erase_in_condition(eraser, first, place);
  struct token last = erase_in_statement(eraser, next_token(closing), place);
  if (token_is(next_token(last), "else"))
    last = erase_in_statement(eraser, next_token(next_token(last)), place);
  if (is_constant && is_between(place, first, closing))
    erase_and_warn(eraser, first.start, last.end, ";");
  return last;
}

// Reads one statement, and returns its last token.
static struct token erase_in_statement(const struct eraser *eraser, struct token first,
                                       const char *place) {
  struct token last = closing_bracket(first);
  if (token_is(first, "{")) {
    if (is_between(place, first, last))
      for (struct token at = next_token(first); at.start < last.start && at.start <= place;)
        at = next_token(erase_in_statement(eraser, at, place));
    return last;
  }
  if (token_is(first, "if"))
    return erase_in_if(eraser, first, place);
  if (token_is_any(first, "for while switch catch"))
    return erase_in_statement(eraser, next_token(erase_in_condition(eraser, first, place)), place);
  if (token_is(first, "try"))
    return erase_in_statement(eraser, next_token(first), place);
  if (token_is(first, "do"))
    return erase_in_statement(
        eraser, next_token(erase_in_statement(eraser, next_token(first), place)), place);
  if (token_is_any(first, "case default")) {
    while (last = find_in_statement(last, ":"), starts_with(last.start, "::"))
      last = next_token(next_token(last));
    if (is_between(place, first, last))
      erase(eraser, first.start, last.end, "");
    return last;
  }
  if (is_word_character(*first.start) && token_is(next_token(first), ":") &&
      !starts_with(next_token(first).start, "::"))
    return next_token(first); // a label
  last = find_in_statement(first, ";");
  if (token_is(last, ";") && is_between(place, first, last) &&
      !erase_in_lambda(eraser, first, place) && !erase_in_launch(eraser, first, last, place) &&
      !erase_value(eraser, first, last, place))
    erase_expression(eraser, first, last, place, "");
  return last;
}

static bool is_in_body(const struct declaration *declaration, const char *place) {
  return declaration->body && place >= declaration->body;
}

// A function that launches only loses the parameter at fault, such as a library's handle.
static bool erase_parameter(const struct eraser *eraser, const struct declaration *function,
                            const char *place) {
  struct token before = next_token(function->name), closing = closing_bracket(before);
  if (!token_is(before, "(") || place <= before.start || place >= closing.start ||
      !function->body || function->is_constexpr ||
      !names_launcher(eraser, function->body, function->end))
    return false;
  for (struct token at = next_token(before);; at = next_token(at)) {
    if (at.start >= closing.start || (token_is(at, ",") && at.start >= place)) {
      // The comma after it goes too, unless it is the last.
      bool is_last = at.start >= closing.start;
      erase(eraser, is_last && token_is(before, ",") ? before.start : next_token(before).start,
            is_last ? closing.start : at.end, "");
      return true;
    }
    before = token_is(at, ",") ? at : before;
    at = token_is(next_token(at), "<") ? closing_angle(at) : closing_bracket(at);
  }
}

bool erase_at(struct eraser *eraser, const char *place) {
  const struct declaration *at = declaration_at(&eraser->outline, place);
  if (at && at->kind == DECLARES_FUNCTION && is_in_body(at, place) && *at->body == '{') {
    if (at->is_constexpr)
      erase_and_warn(eraser, at->body, at->end, ";");
    // The fault may have gone with a parameter. If not, the next round finds it again.
    else if (!eraser->has_erased_parameter || !names_launcher(eraser, at->body, at->end))
      erase_in_statement(eraser, token_from(at->body), place);
    return true;
  }
  if (at && at->kind == DECLARES_FUNCTION && erase_parameter(eraser, at, place))
    return eraser->has_erased_parameter = true;
  if (at && at->is_data_member)
    at = &eraser->outline.declarations[at->owner];
  // Without a specialization, its users would get the general template.
  if (!at || (at->is_specialization && is_in_body(at, place)) ||
      has_device_mark(at->start, at->end))
    return false;
  erase_and_warn(eraser, at->start, at->end, "");
  return true;
}
