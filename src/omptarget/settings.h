// What the environment asks for.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

// The bits of LIBOMPTARGET_INFO.
enum info {
  INFO_ARGUMENTS = 0x1,
  INFO_REUSE = 0x2,
  INFO_TABLE = 0x4,
  INFO_CHANGES = 0x8,
  INFO_LAUNCHES = 0x10,
  INFO_COPIES = 0x20,
  INFO_ABSENT = 0x40,
};

// A number is 0 if its variable is not set.
struct settings {
  atomic_uint info; // the program can change it; the rest is constant once read
  size_t default_teams, max_teams, default_threads;
  size_t stack_size, heap_size, dynamic_memory, debug_kind;
  bool always_attaches;
};

extern struct settings settings;

// Only the first call does anything.
void settings_read(void);

static inline bool info_wanted(enum info kind) { return settings.info & kind; }
