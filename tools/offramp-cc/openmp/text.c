// For the tools that edit a compiler's text.
#include "openmp/openmp.h"

#include <stdlib.h>
#include <string.h>

const char *trimmed(const char *begin, const char *end) {
  while (begin < end && *begin == ' ')
    begin++;
  while (begin < end && end[-1] == ' ')
    end--;
  return format("%.*s", (int)(end - begin), begin);
}

FILE *text_open(struct text *text) {
  if (!(text->stream = open_memstream(&text->bytes, &text->size))) {
    report_error("out of memory");
    exit(EXIT_FAILURE);
  }
  return text->stream;
}

const char *text_close(struct text *text) {
  fclose(text->stream);
  const char *kept = format("%s", text->bytes);
  free(text->bytes);
  return kept;
}

bool write_text(const char *path, const char *text) {
  return write_file(path, "w", text, strlen(text));
}
