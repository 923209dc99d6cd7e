// The options. The command hands them to the preloaded library in environment variables.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_GPUS = 2 };

enum setting {
  SETTING_GPUS,
  SETTING_NO_PEER,
  SETTING_SVM,
  SETTING_MEMORY,
  SETTING_SEED,
  SETTING_MAX_DELAY,
  SETTING_FAIL_ALLOCATION,
  SETTING_FAILURES,
  SETTING_MEMORY_FAULT,
  SETTING_QUEUE_ERROR,
  SETTING_TRACE,
  SETTING_COUNT
};

struct setting_description {
  const char *option;
  const char *placeholder; // NULL for a switch.
  const char *variable;
  uint32_t initial, least, most;
  const char *help;
};

extern const struct setting_description setting_descriptions[SETTING_COUNT];
extern uint32_t settings[SETTING_COUNT];

// Returns false if `text` is not a number that the setting can take.
bool setting_parse(enum setting setting, const char *text);

// Fills `settings` from the environment.
void settings_load(void);
