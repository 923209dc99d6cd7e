#include "settings.h"
#include "report.h"

#include <stdlib.h>

const struct setting_description setting_descriptions[SETTING_COUNT] = {
    [SETTING_GPUS] = {"gpus", "N", "AMDGPU_SIM_GPUS", 2, 1, MAX_GPUS, "how many GPUs there are"},
    [SETTING_NO_PEER] = {"no-peer", NULL, "AMDGPU_SIM_NO_PEER", 0, 0, 1,
                         "leave out the link between the GPUs"},
    [SETTING_SVM] = {"svm", NULL, "AMDGPU_SIM_SVM", 0, 0, 1,
                     "let the GPUs share ordinary pages, once asked to"},
    [SETTING_MEMORY] = {"memory", "MIB", "AMDGPU_SIM_MEMORY", 4096, 16, 65536,
                        "the size of each GPU's memory"},
    [SETTING_SEED] = {"seed", "N", "AMDGPU_SIM_SEED", 1, 0, UINT32_MAX,
                      "the seed of the delays and the reordering"},
    [SETTING_MAX_DELAY] = {"max-delay", "US", "AMDGPU_SIM_MAX_DELAY", 100, 0, 1000000,
                           "the longest delay before a packet"},
    [SETTING_FAIL_ALLOCATION] = {"fail-allocation", "N", "AMDGPU_SIM_FAIL_ALLOCATION", 0, 1,
                                 UINT32_MAX, "the driver refuses the N-th allocation"},
    [SETTING_FAILURES] = {"failures", "N", "AMDGPU_SIM_FAILURES", 1, 1, UINT32_MAX,
                          "how many allocations in a row it then refuses"},
    [SETTING_MEMORY_FAULT] = {"memory-fault", "N", "AMDGPU_SIM_MEMORY_FAULT", 0, 1, UINT32_MAX,
                              "the N-th kernel has a memory fault"},
    [SETTING_QUEUE_ERROR] = {"queue-error", "N", "AMDGPU_SIM_QUEUE_ERROR", 0, 1, UINT32_MAX,
                             "the N-th kernel ends its queue with an error"},
    [SETTING_TRACE] = {"trace", NULL, "AMDGPU_SIM_TRACE", 0, 0, 1,
                       "print each allocation, queue and packet"},
};

uint32_t settings[SETTING_COUNT];

bool setting_parse(enum setting setting, const char *text) {
  const struct setting_description *description = &setting_descriptions[setting];
  char *end;
  long long value = strtoll(text, &end, 10);
  settings[setting] = (uint32_t)value;
  return end != text && !*end && value >= description->least && value <= description->most;
}

void settings_load(void) {
  for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
    const struct setting_description *description = &setting_descriptions[setting];
    const char *text = getenv(description->variable);
    settings[setting] = description->initial;
    if (text && !setting_parse(setting, text))
      stop("%s must be a number from %u to %u, not '%s'", description->variable, description->least,
           description->most, text);
  }
}
