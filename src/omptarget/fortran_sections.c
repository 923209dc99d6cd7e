// Sections that flang 22 misplaces, in a program that was built without openmp-flang.cfg.
//
// It passes a section as one stretch of memory, also if it has gaps. And where an array's shape is
// not constant, it takes a dimension that has a single subscript to have an extent of 1. Only the
// item's name shows either. offramp-cc mends both, and then puts a blank after each comma of a
// name.
#include "omptarget/construct.h"

#include <string.h>

struct subscripts {
  bool has_single_before_range, has_single_before_last;
};

// Reads the parentheses that end a name such as "s%a(i,1:n)".
static struct subscripts subscripts_of(const char *text) {
  struct subscripts found = {0};
  const char *at = text + strlen(text);
  if (at == text || at[-1] != ')' || strstr(text, ", "))
    return found;
  bool is_range = false, is_last = true, has_range = false;
  for (int depth = 0; at-- > text;) {
    depth += (*at == ')') - (*at == '(');
    is_range |= depth == 1 && *at == ':';
    if (depth && (depth > 1 || *at != ','))
      continue;
    found.has_single_before_range |= !is_range && has_range;
    found.has_single_before_last |= !is_range && !is_last;
    has_range |= is_range;
    is_range = is_last = false;
    if (!depth)
      break;
  }
  return found;
}

void check_fortran_section(const struct construct *construct, const struct item *item,
                           bool is_update) {
  // The data behind a descriptor has no name. It follows the descriptor, and its first field.
  bool has_descriptor = item->type & TYPE_POINTER_AND_OBJECT;
  const char *const *names = construct->clauses->names;
  const char *name =
      has_descriptor && names && item->clause >= 2 ? names[item->clause - 2] : item->name;
  if (!name || !strchr(name, ',') || !range_size(item->host) || !is_fortran_name(name))
    return;
  struct subscripts subscripts = subscripts_of(describe_expression(name).text);
  bool has_gaps = is_update && subscripts.has_single_before_range;
  if (!has_gaps && !(has_descriptor && subscripts.has_single_before_last))
    return;
  fatal_begin(construct->location, "flang %s of %s",
              has_gaps ? "does not pass on the gaps" : "miscomputes the address",
              describe_name(name).text);
  note("Compile with Offramp's openmp-flang.cfg, or name the whole array.");
  fatal_end();
}
