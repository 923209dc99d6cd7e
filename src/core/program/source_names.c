// Finds a C++ symbol by the name that its source gives it: `ns::reduce<float, 256>(float *)`, or as
// little of that as is unambiguous.
#include "core/program/program.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The C++ ABI's __cxa_demangle. Its library is loaded only for a program that needs it.
typedef char *(*demangler)(const char *name, char *buffer, size_t *size, int *status);
static demangler demangle;

static void load_demangler(void) {
  void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
  demangle = library ? (demangler)dlsym(library, "__cxa_demangle") : NULL;
}

// After a $, offramp-cc numbers the static symbols that share a name.
static char *without_number(const char *symbol) { return strndup(symbol, strcspn(symbol, "$")); }

// Takes NULL too.
static char *demangled(const char *symbol) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_demangler);
  return symbol && demangle ? demangle(symbol, NULL, NULL, NULL) : NULL;
}

char *source_name_of(const char *symbol) {
  if (strncmp(symbol, "_Z", 2) != 0)
    return NULL;
  char *own = without_number(symbol), *readable = demangled(own);
  free(own);
  return readable;
}

static bool is_in_word(char c) { return isalnum((unsigned char)c) || c == '_' || c < 0; }

static bool skip(const char **text, const char *prefix) {
  bool is_there = strncmp(*text, prefix, strlen(prefix)) == 0;
  *text += is_there ? strlen(prefix) : 0;
  return is_there;
}

// Leaves out what two spellings of one name may differ in: a template's return type, blanks,
// unnamed namespaces and the suffixes of numbers.
static void simplify(char *name) {
  const char *from = name;
  skip(&from, "void ");
  while (*from) {
    if (skip(&from, "(anonymous namespace)::") || skip(&from, " "))
      continue;
    bool is_number = isdigit((unsigned char)*from), is_word = is_in_word(*from);
    do {
      if (!is_number || !strchr("uUlL", *from))
        *name++ = *from;
      from++;
    } while (is_word && is_in_word(*from));
  }
  *name = 0;
}

enum match { NO_MATCH, WITHOUT_NAMESPACE, FROM_THE_START };

static enum match match(const char *name, const char *wanted) {
  for (const char *start = name;;) {
    const char *rest = start;
    if (skip(&rest, wanted) && strchr("<(", *rest))
      return start == name ? FROM_THE_START : WITHOUT_NAMESPACE;
    start += strcspn(start, ":<(");
    if (!skip(&start, "::"))
      return NO_MATCH;
  }
}

struct search {
  char *wanted, *word; // simplified, and the first word of that
  enum match best;
  size_t count; // of the symbols that match so well
  char *symbol; // the last of them
  char names[512];
  bool lacks_memory;
};

static bool consider(const char *symbol, void *argument) {
  struct search *search = argument;
  if (strncmp(symbol, "_Z", 2) != 0 || !strstr(symbol, search->word))
    return true;
  char *own = without_number(symbol);
  char *readable = demangled(own);
  char *simple = readable ? strdup(readable) : NULL;
  search->lacks_memory = !own || (readable && !simple);
  if (simple)
    simplify(simple);
  enum match found = simple ? match(simple, search->wanted) : NO_MATCH;
  if (found && found >= search->best) {
    size_t used = found == search->best ? strlen(search->names) : 0;
    search->count = found == search->best ? search->count + 1 : 1;
    search->best = found;
    snprintf(search->names + used, sizeof search->names - used, "%s%s", used ? "; " : "", readable);
    free(search->symbol);
    search->lacks_memory = !(search->symbol = strdup(symbol));
  }
  free(own);
  free(readable);
  free(simple);
  return !search->lacks_memory;
}

ol_result_t source_name_resolve(struct program *program, const char *name, ol_symbol_kind_t kind,
                                char **out_symbol) {
  struct search search = {.wanted = strdup(name)};
  if (search.wanted) {
    simplify(search.wanted);
    search.word = strndup(search.wanted, strcspn(search.wanted, ":<("));
  }
  ol_result_t error =
      search.word ? program->ops->list(program->loaded, kind, consider, &search) : out_of_memory();
  if (!error && search.lacks_memory)
    error = out_of_memory();
  if (!error && search.count > 1)
    error = fail(OL_ERRC_NOT_FOUND, "'%s' could be any of %zu symbols, so say more of its name: %s",
                 name, search.count, search.names);
  if (error)
    free(search.symbol);
  *out_symbol = error ? NULL : search.symbol;
  free(search.wanted);
  free(search.word);
  return error;
}
