#include "omptarget/settings.h"

#include "omptarget/report.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

struct settings settings;

// A value that makes no sense is reported, and counts as not set.
static size_t read_number(const char *name, long long lowest, long long highest) {
  const char *text = getenv(name);
  if (!text || !*text)
    return 0;
  char *end;
  errno = 0;
  long long value = strtoll(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
  if (!errno && !*end && lowest <= value && value <= highest)
    return (size_t)value;
  warn(NULL, "ignoring %s='%s': it must be a whole number from %lld to %lld", name, text, lowest,
       highest);
  return 0;
}

static bool read_switch(const char *name) {
  static const char *const words[] = {"0", "1", "false", "true", "off", "on", "no", "yes"};
  const char *text = getenv(name);
  if (!text || !*text)
    return false;
  for (size_t i = 0; i < COUNT_OF(words); i++) {
    if (!strcasecmp(text, words[i]))
      return i % 2;
  }
  warn(NULL, "ignoring %s='%s': it must be true or false", name, text);
  return false;
}

static void read_all(void) {
  settings.info = (unsigned)read_number("LIBOMPTARGET_INFO", -1, UINT32_MAX);
  settings.default_teams = read_number("OMP_NUM_TEAMS", 0, INT32_MAX);
  settings.max_teams = read_number("OMP_TEAM_LIMIT", 0, INT32_MAX);
  settings.default_threads = read_number("OMP_TEAMS_THREAD_LIMIT", 0, INT32_MAX);
  settings.stack_size = read_number("LIBOMPTARGET_STACK_SIZE", 0, INT64_MAX);
  settings.heap_size = read_number("LIBOMPTARGET_HEAP_SIZE", 0, INT64_MAX);
  settings.dynamic_memory = read_number("LIBOMPTARGET_SHARED_MEMORY_SIZE", 0, UINT32_MAX);
  settings.debug_kind = read_number("LIBOMPTARGET_DEVICE_RTL_DEBUG", -1, UINT32_MAX);
  settings.always_attaches = read_switch("LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS");
  is_profiling = getenv("OFFRAMP_PROFILE");
}

void settings_read(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_all);
}

EXPORT void __tgt_set_info_flag(uint32_t bits) {
  settings_read();
  settings.info = bits;
}
