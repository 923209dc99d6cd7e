// The command line.
#pragma once

#include "common/compiler.h"

// A clang option with its value, and the targets that it is for.
struct option {
  struct words words;
  unsigned families;
  const char *arch; // or NULL for all of those families
  bool links;
};

struct command_line {
  struct compilation common;
  struct target *targets;
  struct option *options;
  size_t target_count, option_count;
  const char *input_list; // the FILE of --list-inputs, or NULL
};

// Exits after --help, --version or a mistake.
struct command_line parse_command_line(int count, char **arguments);
struct compilation compilation_for(const struct command_line *line, struct target target);
