// Where lanes make one vote with different masks, ptxas 13.0 has each set of them take its turn,
// and then joins them again. If nothing uses the result, it drops the vote and the joining but
// keeps the turns, and a later shuffle reads from lanes that are not there. So such an instruction
// becomes what is left of it, a wait for its lanes. This works on the text because only optimising
// shows that a result is unused.
#include "gpu/gpu.h"

#include <ctype.h>
#include <string.h>

#define FUNCTION_END "// -- End function"

static const char wait[] = "bar.warp.sync ";

// Whether the register named at `name` stands anywhere else from `from` up to `end`.
static bool is_named(const char *from, const char *end, const char *name) {
  size_t length = strcspn(name, "|,");
  for (const char *at = from; (at = memmem(at, end - at, name, length)); at += length)
    if (at != name && !isdigit((unsigned char)at[length]))
      return true;
  return false;
}

// `instruction` is such as `match.all.sync.b32 %r1|%p1, %r2, %r3;`, and ends with its mask.
static void mend(char *instruction, const char *function, const char *end) {
  char *mask = memrchr(instruction, ',', strcspn(instruction, ";\n"));
  const char *result = instruction + strcspn(instruction, " \t");
  result += strspn(result, " \t");
  if (!mask || mask[1 + strspn(mask + 1, " ")] != '%') // a constant is the same for all lanes
    return;
  for (const char *name = result; name == result || name[-1] == '|';
       name += strcspn(name, "|,") + 1)
    if (is_named(name, end, name) || is_named(function, name, name))
      return;
  memset(instruction, ' ', mask + 1 - instruction);
  for (size_t i = 0; wait[i]; i++)
    instruction[i] = wait[i];
}

bool mend_unused_votes(const char *ptx_path) {
  static const char *const votes[] = {"vote.sync.", "match.any.sync.", "match.all.sync.",
                                      "redux.sync."};
  size_t size;
  char *text = (char *)read_file(ptx_path, &size);
  if (!text)
    return false;
  for (char *function = text, *end;
       (function = strstr(function, "\n{")) && (end = strstr(function, FUNCTION_END));
       function = end)
    for (char *line = function; line && line < end; line = strchr(line + 1, '\n')) {
      char *instruction = line + 1 + strspn(line + 1, " \t");
      for (size_t i = 0; i < COUNT_OF(votes); i++)
        if (starts_with(instruction, votes[i]))
          mend(instruction, function, end);
    }
  return write_file(ptx_path, "w", text, size);
}
