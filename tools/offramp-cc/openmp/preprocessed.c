// Preprocessed text, and the two ways in which clang would compile it otherwise than its source.
#include "openmp/preprocessed.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

//===-- Lines -------------------------------------------------------------------------------===//

const char *token_end(const char *at) {
  const char *end = at + 1;
  if (*at == '"' || *at == '\'') {
    while (*end && *end != '\n' && *end != *at)
      end += *end == '\\' && end[1] ? 2 : 1;
    return end + (*end == *at);
  }
  if (!is_in_word(*at))
    return end;
  while (is_in_word(*end) || (isdigit((unsigned char)*at) && *end == '\'' && is_in_word(end[1])))
    end++;
  if (*end != '"' || end - at > 3 || !matches(trimmed(at, end), "R LR uR UR u8R"))
    return end;
  const char *closing = format(")%.*s\"", (int)strcspn(end + 1, "("), end + 1);
  const char *found = strstr(end, closing); // of a raw string
  return found ? found + strlen(closing) : end;
}

struct source_lines split_lines(const char *text) {
  struct source_lines lines = {0};
  struct source_line line = {.file = "\"\"", .number = 1};
  for (const char *at = text, *end; *at; at = end + (*end == '\n')) {
    const char *start = at + strspn(at, " ");
    end = *start == '#' ? start + strcspn(start, "\n") : start;
    while (*end && *end != '\n')
      end = token_end(end);
    line.text = *start == '#' ? trimmed(start, end) : format("%.*s", (int)(end - at), at);
    // The preprocessor does not count the lines within a raw string, but the compiler would.
    if (strchr(line.text, '\n'))
      line.text = format("%s\n# %ld", line.text, line.number + 1);
    lines.at = make_room(lines.at, lines.count, &lines.capacity, sizeof line);
    lines.at[lines.count++] = line;
    line.number++;
    if (starts_with(line.text, "# ")) {
      const char *file = strchr(line.text, '"');
      line.number = strtol(line.text + 1, NULL, 10);
      line.file = file ? trimmed(file, token_end(file)) : line.file;
    }
  }
  return lines;
}

const char *join_lines(const struct source_lines *lines) {
  struct text text;
  FILE *out = text_open(&text);
  FOR_LINES (line, lines)
    if (line->resumption)
      fprintf(out, "# %ld %s\n%s\n%s\n", line->number, line->file, line->text, line->resumption);
    else
      fprintf(out, "%s\n", line->text);
  return text_close(&text);
}

//===-- Macros in pragmas -------------------------------------------------------------------===//
// The preprocessor expands the macros of OpenMP's pragmas alone, and leaves those of `#pragma pack`
// or `#pragma unroll` to the parser. The other lines must not be expanded twice.

struct macro {
  const char *name, *definition;  // NULL after #undef
  const struct source_line *user; // the last pragma that has needed it
};

static int compare_macros(const void *left, const void *right) {
  return strcmp(((const struct macro *)left)->name, ((const struct macro *)right)->name);
}

// Adds it to the table if it is new.
static struct macro *macro_at(void **table, const char *name) {
  struct macro *macro = allocate(sizeof *macro);
  macro->name = trimmed(name, token_end(name));
  struct macro **found = (struct macro **)tsearch(macro, table, compare_macros);
  return found ? *found : macro;
}

// Defines the macros that `text` names before the pragma, and undefines them after it.
static void lend_macros(void **table, struct source_line *pragma, const char *text) {
  for (const char *at = text; *at; at = token_end(at)) {
    struct macro *macro = is_in_word(*at) ? macro_at(table, at) : NULL;
    if (!macro || !macro->definition || macro->user == pragma)
      continue;
    macro->user = pragma;
    pragma->text = format("%s\n# %ld\n%s\n#undef %s\n# %ld", macro->definition, pragma->number,
                          pragma->text, macro->name, pragma->number + 1);
    lend_macros(table, pragma, macro->definition);
  }
}

static void keep(void *macro) { (void)macro; }

void confine_macros(struct source_lines *lines) {
  void *table = NULL;
  FOR_LINES (line, lines) {
    bool defines = starts_with(line->text, "#define ");
    if (defines || starts_with(line->text, "#undef ")) {
      macro_at(&table, strchr(line->text, ' ') + 1)->definition = defines ? line->text : NULL;
      line->text = "";
    } else if (starts_with(line->text, "#pragma ") && !starts_with(line->text, OPENMP_PRAGMA)) {
      lend_macros(&table, line, line->text);
    }
  }
  tdestroy(table, keep);
}

//===-- The names of regions ----------------------------------------------------------------===//
// clang names a region after its file and line. Where a #line gives a file that does not exist, as
// in generated code, it takes the true ones. The preprocessed text no longer has those.

// A marker escapes a quote, a backslash, a tab and a newline as C does, and other bytes in octal.
const char *path_of_line(const struct source_line *line) {
  char *path = allocate(strlen(line->file)), *end = path;
  for (const char *at = line->file + 1; at[1]; at++) {
    if (*at != '\\') {
      *end++ = *at;
    } else if (isdigit((unsigned char)*++at)) {
      *end++ = (char)strtol(format("%.3s", at), NULL, 8);
      at += 2;
    } else {
      *end++ = (char)(*at == 't' ? '\t' : *at == 'n' ? '\n' : *at);
    }
  }
  return path;
}

static bool starts_region(const struct source_line *line) {
  return starts_with(line->text, OPENMP_PRAGMA) &&
         matches(line->text + strlen(OPENMP_PRAGMA), "target* *metadirective*") &&
         !matches(line->text + strlen(OPENMP_PRAGMA),
                  "target?data* target?enter* target?exit* target?update*");
}

static void move_line(struct source_line *line, const char *file, long number) {
  if (!line->resumption)
    line->resumption = format("# %ld %s", line->number + 1, line->file);
  line->file = file;
  line->number = number;
}

// Empty if the file cannot be read.
static struct words lines_of_file(const char *path) {
  struct words lines = {0};
  char *rest = access(path, R_OK) ? NULL : (char *)read_file(path, NULL);
  for (const char *line; (line = strsep(&rest, "\n"));)
    words_append(&lines, line + strspn(line, " \t"));
  return lines;
}

// Whether a line ends in a backslash, or within a comment.
static bool goes_on(const char *line) {
  const char *comment = strstr(line, "/*"), *end = comment ? strstr(comment + 2, "*/") : NULL;
  return end ? goes_on(end + 2)
             : comment || matches(trimmed(line, line + strcspn(line, "\r")), "*\\\\");
}

// The preprocessor writes a pragma on the line of its name, which may be below that of its '#'.
// `previous` is the last line before it that has any text.
static long start_of_pragma(const struct words *source, long number, long previous) {
  for (long at = number; at > previous && at <= (long)source->count; at--)
    if (matches(source->at[at - 1], "*#*pragma*"))
      return goes_on(source->at[at - 1]) ? at : number;
    else if (matches(source->at[at - 1], "#*if* #*else*")) // what is above may be left out
      break;
  return number;
}

void place_continued_regions(struct source_lines *lines) {
  struct words source = {0};
  const char *source_name = "";
  struct source_line previous = {.file = ""};
  FOR_LINES (line, lines) {
    if (!line->text[strspn(line->text, " ")] || starts_with(line->text, "# "))
      continue;
    long above = strcmp(previous.file, line->file) ? 0 : previous.number;
    previous = *line;
    if (!starts_region(line))
      continue;
    if (strcmp(source_name, line->file) != 0)
      source = lines_of_file(path_of_line(line));
    source_name = line->file;
    long start = start_of_pragma(&source, line->number, above);
    if (start != line->number)
      move_line(line, line->file, start);
  }
}

static bool is_misplaced(const struct source_line *line) {
  return starts_region(line) && access(path_of_line(line), F_OK) != 0;
}

bool has_misplaced_region(const struct source_lines *lines) {
  FOR_LINES (line, lines)
    if (is_misplaced(line))
      return true;
  return false;
}

static bool hide_in_file(struct words *options, const char *path) {
  size_t size;
  char *text = (char *)read_file(path, &size);
  if (!text)
    return false;
  bool has_any = false;
  for (char *at = text + byte_order_mark_size(text, size); *(at += strspn(at, " \t\r\n"));
       at += strcspn(at, "\n")) {
    const char *word = at + 1 + strspn(at + 1, " \t");
    if (*at == '#' && (starts_with(word, "line") || isdigit((unsigned char)*word))) {
      memset(at, ' ', strcspn(at, "\n"));
      has_any = true;
    }
  }
  if (!has_any)
    return true;
  const char *copy = scratch_file("plain.c");
  WORDS_ADD(options, "-remap-file", format("%s;%s", path, copy));
  return write_file(copy, "w", text, size);
}

bool hide_line_directives(struct words *options, const char *source,
                          const struct source_lines *lines) {
  struct words files = {0};
  words_append(&files, source);
  for (size_t i = 1; i < lines->count; i++) {
    // The flag 1 starts an included file.
    const char *path =
        matches(lines->at[i - 1].text, "#?[0-9]*\"?1*") ? path_of_line(&lines->at[i]) : "";
    bool is_new = !access(path, F_OK);
    for (size_t j = 0; is_new && j < files.count; j++)
      is_new = strcmp(files.at[j], path) != 0;
    if (is_new)
      words_append(&files, path);
  }
  for (size_t i = 0; i < files.count; i++)
    if (!hide_in_file(options, files.at[i]))
      return false;
  return true;
}

void place_regions(struct source_lines *lines, const struct source_lines *plain) {
  size_t next = 0;
  FOR_LINES (line, lines) {
    if (!starts_region(line))
      continue;
    while (next < plain->count && !starts_region(&plain->at[next]))
      next++;
    if (next < plain->count && is_misplaced(line))
      move_line(line, plain->at[next].file, plain->at[next].number);
    next++;
  }
}
