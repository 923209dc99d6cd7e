#include "frontend/tokens.h"

#include "common/compiler.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool is_word_character(char c) { return isalnum((unsigned char)c) || c == '_' || c < 0; }

bool token_is(struct token token, const char *text) {
  return (size_t)(token.end - token.start) == strlen(text) && starts_with(token.start, text);
}

bool token_is_any(struct token token, const char *words) {
  for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' '))
    if ((size_t)(token.end - token.start) == length && strncmp(token.start, words, length) == 0)
      return true;
  return false;
}

bool token_is_one_of(struct token token, const char *characters) {
  return token.end - token.start == 1 && strchr(characters, *token.start);
}

static const char *end_of_quotes(const char *at) {
  char quote = *at++;
  while (*at && *at != quote && *at != '\n')
    at += *at == '\\' && at[1] ? 2 : 1;
  return at + (*at == quote);
}

static const char *end_of_raw_string(const char *quote) {
  const char *closing = format(")%.*s\"", (int)strcspn(quote + 1, "("), quote + 1);
  const char *found = strstr(quote, closing);
  return found ? found + strlen(closing) : quote + strlen(quote);
}

struct token next_token(struct token previous) {
  const char *at = previous.end;
  // Line markers and pragmas are all that is left of directives.
  while (isspace((unsigned char)*at) || *at == '#')
    at += *at == '#' ? strcspn(at, "\n") : 1;
  struct token token = {at, at};
  while (is_word_character(*token.end) || (*token.end == '\'' && isdigit((unsigned char)*at)))
    token.end++;
  if (token.end == at && *at)
    token.end = *at == '"' || *at == '\'' ? end_of_quotes(at) : at + 1;
  else if (*token.end == '"' && token.end[-1] == 'R')
    token.end = end_of_raw_string(token.end);
  return token;
}

struct token closing_bracket(struct token token) {
  for (int depth = 0; *token.start; token = next_token(token))
    if ((depth += token_is_one_of(token, "([{") - token_is_one_of(token, ")]}")) <= 0)
      break;
  return token;
}

// Writes it as a plain string. Returns how many line ends it has.
static size_t write_raw_string(FILE *file, struct token token, const char *quote) {
  size_t delimiter = strcspn(quote, "(") + 1, count = 0;
  fprintf(file, "%.*s\"", (int)(quote - 1 - token.start), token.start);
  for (const char *at = quote + delimiter; at < token.end - delimiter; at++) {
    count += *at == '\n';
    if (!starts_with(at, "\r\n"))
      fprintf(file, strchr("\n\r\"\\?", *at) ? "\\%03o" : "%c", *at);
  }
  fputc('"', file);
  return count;
}

const char *without_raw_strings(const char *text) {
  char *written = NULL, *done = (char *)format("%s", text);
  size_t size;
  FILE *file = strstr(text, "R\"") ? open_memstream(&written, &size) : NULL;
  if (!file)
    return text;
  for (struct token at = next_token((struct token){done, done}); *at.start; at = next_token(at)) {
    const char *quote = memchr(at.start, '"', (size_t)(at.end - at.start));
    if (!quote || !is_word_character(*at.start))
      continue;
    fwrite(done, 1, (size_t)(at.start - done), file);
    size_t count = write_raw_string(file, at, quote);
    done = (char *)at.end;
    // What follows on its last line gets that line's number, if the blank lines are there to move.
    char *end = strchrnul(done, '\n');
    bool has_marker = starts_with(end, "\n# ");
    count = has_marker || strspn(end, "\n") > count ? count : 0;
    for (size_t i = 0; i < count; i++) {
      fputc('\n', file);
      if (!has_marker)
        end[i] = ' ';
    }
  }
  fputs(done, file);
  fclose(file);
  text = format("%s", written);
  free(written);
  return text;
}
