// Reads the commands that a driver gives its tools.
#include "formats/bitcode.h"
#include "openmp/openmp.h"

#include <stdio.h>
#include <string.h>

const char *value_after(const struct words *command, const char *option) {
  for (size_t i = command->count - 1; i > 1; i--)
    if (matches(command->at[i - 1], option))
      return command->at[i];
  return NULL;
}

const char *value_with(const struct words *command, const char *prefix) {
  for (size_t i = command->count - 1; i > 0; i--)
    if (starts_with(command->at[i], prefix))
      return command->at[i] + strlen(prefix);
  return NULL;
}

bool is_bitcode_file(const char *path) {
  char start[16];
  FILE *file = fopen(path, "re");
  size_t size = file ? fread(start, 1, sizeof start, file) : 0;
  if (file)
    fclose(file);
  return size && is_bitcode(start, size);
}

const char *ask_driver(const struct tool_run *run, const char *option) {
  struct words question = {0};
  // A default configuration could lead it back to us.
  WORDS_ADD(&question, run->driver, "--no-default-config", option);
  const char *answer = ask_tool(&run->compilation, &question);
  return answer ? format("%.*s", (int)strcspn(answer, "\n"), answer) : NULL;
}

bool run_real_tool(const struct tool_run *run) {
  const char *messages;
  bool is_done = try_tool(&run->compilation, &run->command, &messages);
  fputs(messages, stderr);
  return is_done;
}
