// Reads and changes the bitcode that a front end has written, which may be of a later LLVM than
// ours. So it goes through text, by the driver's own front end.
#include "openmp/openmp.h"

#include <stdlib.h>
#include <string.h>

static bool convert_ir(const struct tool_run *run, const char *action, const char *from,
                       const char *to) {
  // The code is the host's, also where a device's compile reads it.
  const char *triple = value_after(&run->command, "-aux-triple");
  if (!triple || !words_match(&run->command, "-fopenmp-is-target-device"))
    triple = value_after(&run->command, "-triple");
  struct words command = {0};
  WORDS_ADD(&command, run->driver, "-cc1", "-triple", triple, action, "-disable-llvm-passes", "-x",
            "ir", from, "-o", to);
  const char *messages; // which may say that debug information was dropped
  return try_tool(&run->compilation, &command, &messages) || report_error("%s", messages);
}

// Returns the text, which the caller may change, or NULL.
static char *text_of(const struct tool_run *run, const char *bitcode) {
  const char *path = scratch_file("module.ll");
  return convert_ir(run, "-emit-llvm", bitcode, path) ? (char *)read_file(path, NULL) : NULL;
}

static bool write_as_bitcode(const struct tool_run *run, const char *text, const char *bitcode) {
  const char *path = scratch_file("module.ll");
  return write_text(path, text) && convert_ir(run, "-emit-llvm-bc", path, bitcode);
}

// Our LLVM cannot read clang 23's debug information. With another version number, that is dropped.
LLVMModuleRef read_compiled(const struct tool_run *run, LLVMContextRef context, const char *path,
                            bool is_later) {
  static const char version[] = "!\"Debug Info Version\", i32 ";
  if (!is_later)
    return read_bitcode(context, path, path);
  const char *stripped = scratch_file("stripped.bc");
  char *text = text_of(run, path), *found = text ? strstr(text, version) : NULL;
  if (found)
    found[sizeof version - 1] = '0';
  return text && write_as_bitcode(run, text, stripped) ? read_bitcode(context, stripped, path)
                                                       : NULL;
}

// For a struct that has no mapper but a member with one, clang writes a mapper itself, and gives
// its members only the map type of the file's first such clause. They are the implicit ones. A
// mapper keeps just the part of a member's type that its caller has, so `tofrom` is right for all.
static void widen_implicit_members(const char *text, FILE *out) {
  enum { TO_AND_FROM = 0x3, IMPLICIT = 0x200 };
  static const char start_of_type[] = " = add nuw i64 ";
  bool is_in_mapper = false;
  for (char *rest = (char *)text, *line; (line = strsep(&rest, "\n"));) {
    if (starts_with(line, "define "))
      is_in_mapper = strstr(line, "@.omp_mapper.") || strstr(line, "@\".omp_mapper.");
    char *number = is_in_mapper ? strstr(line, start_of_type) : NULL, *end = NULL;
    long type = number ? strtol(number += strlen(start_of_type), &end, 10) : 0;
    if (type & IMPLICIT)
      fprintf(out, "%.*s%ld%s\n", (int)(number - line), line, type | TO_AND_FROM, end);
    else
      fprintf(out, "%s\n", line);
  }
}

bool mend_mappers(const struct tool_run *run, const char *bitcode) {
  const char *text = text_of(run, bitcode);
  if (!text)
    return false;
  struct text mended;
  widen_implicit_members(text, text_open(&mended));
  return write_as_bitcode(run, text_close(&mended), bitcode);
}
