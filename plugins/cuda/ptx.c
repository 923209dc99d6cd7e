// Reads the outline of PTX: its target, its visible symbols, and whether its last statement ends.
#include "image.h"

#include <string.h>

struct text {
  const char *at, *end;
};

static size_t length_of(struct text text) { return (size_t)(text.end - text.at); }

static bool starts_with(struct text text, const char *word) {
  return length_of(text) >= strlen(word) && memcmp(text.at, word, strlen(word)) == 0;
}

static bool is(struct text token, const char *word) {
  return length_of(token) == strlen(word) && starts_with(token, word);
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_in_word(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         c == '%';
}

static void skip_past(struct text *text, const char *ending) {
  const char *found = memmem(text->at, length_of(*text), ending, strlen(ending));
  text->at = found ? found + strlen(ending) : text->end;
}

// A word, a directive, a string or one other character; empty at the end.
static struct text next_token(struct text *text) {
  while (text->at < text->end) {
    if (*text->at == ' ' || (*text->at >= '\t' && *text->at <= '\r'))
      text->at++;
    else if (*text->at == '/' && starts_with(*text, "//"))
      skip_past(text, "\n");
    else if (*text->at == '/' && starts_with(*text, "/*"))
      skip_past(text, "*/");
    else
      break;
  }
  const char *start = text->at;
  if (start == text->end)
    return *text;
  text->at++;
  if (*start == '"')
    skip_past(text, "\"");
  while ((*start == '.' || is_in_word(*start)) && text->at < text->end && is_in_word(*text->at))
    text->at++;
  return (struct text){start, text->at};
}

static struct text text_of(const char *bytes, size_t size) {
  return (struct text){bytes, bytes + strnlen(bytes, size)};
}

bool cuda_is_ptx(const char *bytes, size_t size) {
  struct text text = text_of(bytes, size);
  return is(next_token(&text), ".version");
}

static struct cuda_target read_target(struct text name) {
  struct cuda_target target = {0};
  if (!starts_with(name, "sm_") || length_of(name) > strlen("sm_1000a"))
    return target;
  for (name.at += strlen("sm_"); name.at < name.end && is_digit(*name.at); name.at++)
    target.architecture = 10 * target.architecture + (unsigned)(*name.at - '0');
  if (name.at < name.end)
    target.suffix = *name.at;
  return target;
}

// A statement outside all functions.
struct statement {
  bool has_begun, is_visible, awaits_name, has_initializer;
  ol_symbol_kind_t kind;
};

// Takes a token that is outside all brackets. Returns whether it names a visible symbol.
static bool follow(struct statement *statement, struct text token) {
  statement->has_begun = true;
  if (is(token, ".visible") || is(token, ".weak") || is(token, ".common")) {
    statement->is_visible = true;
  } else if (is(token, ".entry")) {
    *statement = (struct statement){true, true, true, false, OL_SYMBOL_KIND_KERNEL};
  } else if (is(token, "=")) {
    statement->has_initializer = true;
  } else if (is(token, ".global") || is(token, ".const")) {
    statement->awaits_name = true;
    statement->kind = OL_SYMBOL_KIND_GLOBAL_VARIABLE;
  } else if (statement->awaits_name && is_in_word(*token.at) && !is_digit(*token.at)) {
    statement->awaits_name = false;
    return statement->is_visible;
  }
  return false;
}

const char *cuda_ptx_scan(const char *bytes, size_t size, struct cuda_target *out_target,
                          cuda_symbol_visitor *visit, void *argument) {
  struct text text = text_of(bytes, size);
  struct statement statement = {0};
  size_t depth = 0, statements = 0;
  *out_target = (struct cuda_target){0};
  for (struct text token; length_of(token = next_token(&text));) {
    if (*token.at == '{' || *token.at == '(') {
      depth++;
    } else if (*token.at == '}' || *token.at == ')') {
      if (!depth--)
        return "the PTX closes a bracket that is not open";
    } else if (depth) {
      continue;
    } else if (is(token, ".target")) {
      *out_target = read_target(next_token(&text));
      skip_past(&text, "\n");
    } else if (is(token, ".version") || is(token, ".address_size") || is(token, ".file")) {
      skip_past(&text, "\n");
    } else if (follow(&statement, token) && visit) {
      visit((struct cuda_symbol){token.at, length_of(token), statement.kind}, argument);
    }
    if (!depth && (*token.at == ';' || (*token.at == '}' && !statement.has_initializer))) {
      statement = (struct statement){0};
      statements++;
    }
  }
  if (depth || statement.has_begun)
    return "the PTX is cut short inside a statement";
  if (!statements)
    return "the PTX is empty, or cut short after its header";
  return out_target->architecture ? NULL : "the PTX names no target";
}
