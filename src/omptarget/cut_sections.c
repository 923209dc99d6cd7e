// Sections that clang cuts short, in a program that was built with -g but without openmp.cfg.
//
// Unless it can prove otherwise, clang takes the inner dimensions of `m[i:h][j:w]` to be whole, and
// passes the call and the name of `m[i:h]`. Only the source shows the rest. So each directive's
// line is read once, if its file is still there.
#include "omptarget/construct.h"

#include <ctype.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

// Returns a line from `column` on, joined with its continuations and with no blanks, which the
// caller frees; or NULL.
static char *read_line(struct position position, unsigned column) {
  struct stat status;
  const char *path = position.file.text;
  FILE *file = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
  if (!file)
    return NULL;
  char *text;
  size_t size;
  FILE *out = allocated(open_memstream(&text, &size));
  unsigned line = 1, at = 1;
  for (int character, last = 0; (character = getc(file)) != EOF;) {
    if (line < position.line)
      line += character == '\n';
    else if (character == '\n' && last != '\\')
      break;
    else if (at++ >= column && !isspace(character) && character != '\\')
      putc(character, out);
    last = character == '\r' ? last : character;
  }
  fclose(file);
  fclose(out);
  return text;
}

// Returns what follows the partner of an opening bracket or parenthesis.
static const char *skip_brackets(const char *open) {
  const char *at = open + 1;
  for (int depth = 1; depth && *at; at++)
    depth += (*at == '[' || *at == '(') - (*at == ']' || *at == ')');
  return at;
}

// By custom, only a variable's name has small letters.
static bool may_vary(const char *begin, const char *end) {
  while (begin < end && !islower((unsigned char)*begin))
    begin++;
  return begin < end;
}

// Whether these brackets name all of a dimension, or the source cannot show that they may not.
// `extents` are the brackets of the array's declaration.
static bool passes_for_whole(const char *open, const char *extents) {
  const char *length = open + 1 + (open[1] == '0'), *end = skip_brackets(open);
  if (*length++ != ':')
    return false;
  if (*length == ']' || *extents != '[')
    return true;
  bool has_variables = may_vary(length, end);
  for (; *extents == '['; extents = skip_brackets(extents)) {
    if (!strncmp(extents + 1, length, (size_t)(end - length)))
      return true;
    has_variables |= may_vary(extents, skip_brackets(extents));
  }
  return !has_variables; // then clang has compared them
}

static void check_item(const struct construct *construct, const struct item *item,
                       const char *directive) {
  struct phrase expression = describe_expression(item->name);
  const char *name = expression.text, *own = strchr(name, '[');
  if (!own)
    return;
  size_t base = (size_t)(own - name);
  struct position declared = position_of_name(item->name);
  char *declaration = read_line(declared, declared.column);
  const char *extents = declaration && !strncmp(declaration, name, base) ? declaration + base : "";
  extents += *extents == ')';
  for (const char *at = directive; (at = strpbrk(at, "(,:"));) {
    // A construct moves only one section of an array, but may depend on another.
    if (at - directive >= 6 && !strncmp(at - 6, "depend(", 7)) {
      at = skip_brackets(at);
      continue;
    }
    const char *begin = ++at, *rest = own;
    if (strncmp(begin, name, base + 1) != 0)
      continue;
    // The name has its macros expanded, so only its brackets are counted.
    const char *end = begin + base, *last = end;
    for (; *rest == '[' && *end == '['; rest = skip_brackets(rest))
      end = skip_brackets(last = end);
    // clang cuts only after a section that may be longer than 1. Else this is some expression.
    if (!memchr(last, ':', (size_t)(end - last)) || !strncmp(end - 3, ":1]", 3))
      continue;
    bool is_whole = true;
    for (; !*rest && *end == '['; end = skip_brackets(end))
      is_whole &= passes_for_whole(end, extents);
    if (is_whole)
      continue;
    fatal_begin(construct->location,
                "cannot update '%.*s': clang does not pass on inner bounds that are not constants",
                (int)(end - begin), begin);
    note(
        "Compile with Offramp's openmp.cfg, or update each row by itself. If whole rows are meant, "
        "write '%s'.",
        name);
    fatal_end();
  }
  free(declaration);
}

static int compare_addresses(const void *left, const void *right) {
  return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

void check_cut_sections(const struct construct *construct) {
  const void *names = (const void *)construct->clauses->names; // each directive has its own
  void **checked = &construct->device->checked_updates;
  if (!names || tfind(names, checked, compare_addresses))
    return;
  allocated(tsearch(names, checked, compare_addresses));
  char *directive = NULL;
  FOR_VECTOR (const struct item, item, construct->items) {
    bool is_contiguous = item->role == ROLE_MAP || item->role == ROLE_MAPPER;
    if (!is_contiguous || item->type & TYPE_STRIDED || !item->name || !strstr(item->name, "];"))
      continue;
    if (!directive && !(directive = read_line(position_of_location(construct->location), 1)))
      break;
    check_item(construct, item, directive);
  }
  free(directive);
}
