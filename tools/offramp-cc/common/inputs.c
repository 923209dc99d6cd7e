// --list-inputs: the tools and libraries that a compilation used, and where it looked for them.
// With the headers of -MD, that is all that a cache has to watch.
#include "common/compiler.h"

#include <string.h>
#include <unistd.h>

static struct words inputs;

void note_input(const char *path) {
  for (size_t i = 0; i < inputs.count; i++)
    if (strcmp(inputs.at[i], path) == 0)
      return;
  words_append(&inputs, path);
}

bool input_exists(const char *path, int mode) {
  note_input(path);
  return access(path, mode) == 0;
}

const char *list_inputs(size_t *out_size) {
  size_t size = 0;
  for (size_t i = 0; i < inputs.count; i++)
    size += strlen(inputs.at[i]) + 1;
  char *list = allocate(size + 1), *end = list;
  for (size_t i = 0; i < inputs.count; i++)
    end = stpcpy(end, inputs.at[i]) + 1;
  *out_size = size;
  return list;
}
