#pragma once

#include <stdio.h>
#include <stdlib.h>

// The bytes are followed by a zero.
static inline char *read_whole(const char *path, size_t *out_size) {
  char *bytes = NULL;
  FILE *file = fopen(path, "rb"), *copy = open_memstream(&bytes, out_size);
  if (!file || !copy) {
    perror(path);
    exit(EXIT_FAILURE);
  }
  for (int c; (c = getc(file)) != EOF;)
    putc(c, copy);
  fclose(file);
  fclose(copy);
  return bytes;
}
