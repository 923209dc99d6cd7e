// Reads the commands that a driver gives its tools.
#include "formats/bitcode.h"
#include "openmp/openmp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A driver puts a long command into a file, with each word in quotes and backslashes for escapes.
static bool add_words_of_file(struct words *command, const char *path) {
  char *text = (char *)read_file(path, NULL);
  for (char *at = text; at && (at = strchr(at, '"'));) {
    char *word = ++at, *end = word;
    for (; *at && *at != '"'; at++)
      *end++ = *(at += *at == '\\' && at[1]);
    at += *at == '"';
    *end = '\0';
    words_append(command, word);
  }
  return text;
}

bool read_command(struct tool_run *run, const char *tool, const struct words *command) {
  run->given = command;
  words_append(&run->command, tool);
  for (size_t i = 1; i < command->count; i++) {
    // The wrapper reads its own files, which may be the user's.
    if (*command->at[i] != '@' || matches(tool, "*clang-linker-wrapper"))
      words_append(&run->command, command->at[i]);
    else if (!add_words_of_file(&run->command, command->at[i] + 1))
      return false;
  }
  for (size_t i = 2; i < run->command.count; i++)
    if (matches(run->command.at[i - 1], "-o --output-file"))
      run->output = i;
  return true;
}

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

bool bitcode_mentions(const char *path, const char *symbol) {
  size_t size;
  const char *bytes = read_file(path, &size);
  return bytes && memmem(bytes, size, symbol, strlen(symbol));
}

const char *ask_driver(const struct tool_run *run, const char *option) {
  struct words question = {0};
  // A default configuration could lead it back to us.
  WORDS_ADD(&question, run->driver, "--no-default-config", option);
  const char *answer = ask_tool(&run->compilation, &question);
  return answer ? format("%.*s", (int)strcspn(answer, "\n"), answer) : NULL;
}

bool ask_is_later(const struct tool_run *run, bool *out_is_later) {
  const char *version = ask_driver(run, "-dumpversion");
  *out_is_later = version && strtol(version, NULL, 10) > strtol(OFFRAMP_LLVM_VERSION, NULL, 10);
  return version;
}

bool try_as_given(const struct tool_run *run, const char **out_messages) {
  struct words command = {0};
  words_extend(&command, run->given);
  command.at[0] = run->command.at[0];
  return try_tool(&(struct compilation){.target = run->compilation.target}, &command, out_messages);
}

bool run_real_tool(const struct tool_run *run) {
  const char *messages;
  bool is_done = try_tool(&run->compilation, &run->command, &messages);
  fputs(messages, stderr);
  return is_done;
}
