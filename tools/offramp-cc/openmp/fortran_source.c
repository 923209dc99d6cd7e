// Reads a directive from a Fortran source, for the clauses that HLFIR no longer has.
#include "openmp/hlfir.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

// The file of a location such as `"/src/a.f90":5:7`, from that line on.
static const char *source_from(const char *location) {
  char *path = allocate(strlen(location)), *end = path;
  const char *at = location + 1;
  // A backslash stands before another, or before a byte in hexadecimal.
  for (; *at && *at != '"'; at += *at != '\\' ? 1 : at[1] == '\\' ? 2 : 3) {
    bool is_in_hex = *at == '\\' && at[1] != '\\';
    *end++ = (char)(is_in_hex ? strtol(format("%.2s", at + 1), NULL, 16) : *at);
  }
  long line = *at ? strtol(at + 2, NULL, 10) : 0;
  static const char *last_path = "", *last_text; // most directives are in one file
  if (strcmp(path, last_path) != 0)
    last_text = access(path, R_OK) ? NULL : read_file(path, NULL);
  last_path = path;
  const char *text = line ? last_text : NULL;
  for (; text && line > 1 && (text = strchr(text, '\n')); line--)
    text++;
  return text ? text : "";
}

// The directive that `source` starts with: in small letters, without blanks and continuations.
static const char *directive_at(const char *source) {
  struct text text;
  FILE *out = text_open(&text);
  bool goes_on = true;
  for (const char *line = source; *line; line += strcspn(line, "\n"), line += *line == '\n') {
    const char *at = line + strspn(line, " \t");
    if (!*at || strncasecmp(at + 1, "$omp", 4) != 0) {
      if (goes_on || strchr("!cC*\r\n", *line)) // a comment
        continue;
      break;
    }
    at += strlen("!$omp");
    bool has_mark = at == line + 5 && !strchr(" 0\t\r\n", *at); // as in fixed form
    if (!goes_on && !has_mark)
      break;
    goes_on = false;
    for (at += has_mark && !isalpha((unsigned char)*at); !strchr("!\n", *at); at++) {
      if (!isspace((unsigned char)*at))
        goes_on = *at == '&';
      if (!isspace((unsigned char)*at) && *at != '&')
        fputc(tolower((unsigned char)*at), out);
    }
  }
  return text_close(&text);
}

const char *directive_of(const struct program *program, const struct operation *construct) {
  const struct operation *at = construct, *end = program->at + program->count;
  // An operation's location follows its body, and stands for a line at either end of the text.
  const char *closing = format("%*s} ", (int)strspn(at->text, " "), "");
  while (at != end && !starts_with(at->text, closing))
    at++;
  const char *alias = at != end ? format("%s = loc(\"", field(at->text, " loc(", ")")) : "";
  for (at = *alias ? program->at : end; at != end && !starts_with(at->text, alias);)
    at++;
  return at != end ? directive_at(source_from(strchr(at->text, '"'))) : "";
}
