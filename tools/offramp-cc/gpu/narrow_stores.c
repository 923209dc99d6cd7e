// PTX lets a store take the low bits of a wider register, and LLVM uses that. But if the register
// was last written by a floating-point instruction, ptxas 13.0 and the drivers' compiler convert
// its value to an integer instead. So each such store gets an integer copy of the register to
// store. This works on the text because LLVM makes the stores only as it selects instructions.
#include "gpu/gpu.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The bits of one of LLVM's registers, by its name, or 0 for any other operand.
static int register_bits(const char *operand) {
  return matches(operand, "%rd[0-9]*")   ? 64
         : matches(operand, "%r[0-9]*")  ? 32
         : matches(operand, "%rs[0-9]*") ? 16
                                         : 0;
}

// The bits of each element that a line such as `st.global.v2.b8 [%rd1], {%r1, %r2};` stores, or 0.
static int stored_bits(const char *line) {
  const char *name = line + strspn(line, " \t");
  if (!starts_with(name, "st.") || !strstr(line, "], "))
    return 0;
  const char *type = memrchr(name, '.', strcspn(name, " \t"));
  return strchr("bus", type[1]) && isdigit((unsigned char)type[2]) ? (int)strtol(type + 2, NULL, 10)
                                                                   : 0;
}

static void write_store(FILE *out, const char *line, int bits) {
  const char *values = strstr(line, "], ") + strlen("], "), *end = values + strcspn(values, ";");
  const char *store = format("%.*s", (int)(values - line), line);
  int copy_bits = bits < 16 ? 16 : bits, copies = 0; // there are no 8-bit registers
  for (size_t length; values < end; values += length) {
    length = strcspn(values, "{}, ;");
    length += !length;
    const char *word = format("%.*s", (int)length, values);
    if (register_bits(word) > bits) {
      fprintf(out, "%s\t.reg .u%d \t%%low%d;\n\tcvt.u%d.u%d \t%%low%d, %s;\n",
              copies ? "" : "\t{\n", copy_bits, copies, copy_bits, register_bits(word), copies,
              word);
      word = format("%%low%d", copies++);
    }
    store = format("%s%s", store, word);
  }
  fprintf(out, "%s%s\n%s", store, end, copies ? "\t}\n" : "");
}

bool mend_narrow_stores(const char *ptx_path) {
  char *rest = (char *)read_file(ptx_path, NULL), *text = NULL;
  size_t size = 0;
  if (!rest)
    return false;
  FILE *out = open_memstream(&text, &size);
  if (!out)
    return report_error("out of memory");
  for (const char *line; (line = strsep(&rest, "\n")) && (rest || *line);) {
    int bits = stored_bits(line);
    if (bits && bits < 64)
      write_store(out, line, bits);
    else
      fprintf(out, "%s\n", line);
  }
  bool is_written =
      fclose(out) == 0 ? write_file(ptx_path, "w", text, size) : report_error("out of memory");
  free(text);
  return is_written;
}
