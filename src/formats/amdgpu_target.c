#include "formats/amdgpu_target.h"

#include "base/macros.h"

#include <stdlib.h>
#include <string.h>

static const char *const feature_names[FEATURE_COUNT] = {[FEATURE_SRAMECC] = ":sramecc",
                                                         [FEATURE_XNACK] = ":xnack"};

static const struct {
  const char *generic;
  const char *members[8];
} families[] = {
    {"gfx9-generic", {"gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"}},
    {"gfx9-4-generic", {"gfx942", "gfx950"}},
    {"gfx10-1-generic", {"gfx1010", "gfx1011", "gfx1012", "gfx1013"}},
    {"gfx10-3-generic",
     {"gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"}},
    {"gfx11-generic",
     {"gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"}},
    {"gfx12-generic", {"gfx1200", "gfx1201"}},
};

bool amdgpu_target_parse(const char *name, size_t size, struct amdgpu_target *out_target) {
  static const char triple[] = "amdgcn-amd-amdhsa-";
  *out_target = (struct amdgpu_target){0};
  const char *end = name + strnlen(name, size);
  if ((size_t)(end - name) < strlen(triple) || memcmp(name, triple, strlen(triple)) != 0)
    return false;
  // The triple's last part, the environment, is usually empty.
  name += strlen(triple);
  const char *dash = memchr(name, '-', (size_t)(end - name));
  if (!dash || (size_t)(end - dash) > sizeof out_target->id)
    return false;
  const char *rest = memcpy(out_target->id, dash + 1, (size_t)(end - dash - 1));

  size_t length = strspn(rest, "abcdefghijklmnopqrstuvwxyz0123456789-");
  if (!length || length >= sizeof out_target->processor)
    return false;
  memcpy(out_target->processor, rest, length);
  rest += length;
  // A target ID lists its features alphabetically, as the table does.
  for (size_t i = 0; i < FEATURE_COUNT; i++) {
    length = strlen(feature_names[i]);
    if (strncmp(rest, feature_names[i], length) == 0 &&
        (rest[length] == '+' || rest[length] == '-')) {
      out_target->features[i] = rest[length] == '+' ? SETTING_ON : SETTING_OFF;
      rest += length + 1;
    }
  }
  return !*rest;
}

bool amdgpu_target_is_generic(const struct amdgpu_target *target) {
  return strstr(target->processor, "-generic");
}

uint32_t amdgpu_target_version(const struct amdgpu_target *target) {
  const char *name = target->processor;
  unsigned long digits = strtoul(name + strcspn(name, "0123456789"), NULL, 16);
  unsigned long major = (digits >> 12) * 10 + (digits >> 8 & 0xf);
  return (uint32_t)(major << 16 | (digits >> 4 & 0xf) << 8 | (digits & 0xf));
}

uint32_t amdgpu_target_max_rows(const struct amdgpu_target *target) {
  return amdgpu_target_version(target) >> 16 >= 12 ? UINT16_MAX : UINT32_MAX;
}

static bool is_in_family(const char *processor, const char *generic) {
  for (size_t i = 0; i < COUNT_OF(families); i++) {
    if (strcmp(families[i].generic, generic) != 0)
      continue;
    for (size_t j = 0; j < COUNT_OF(families[i].members) && families[i].members[j]; j++) {
      if (strcmp(families[i].members[j], processor) == 0)
        return true;
    }
  }
  return false;
}

unsigned amdgpu_target_fit(const struct amdgpu_target *code, const struct amdgpu_target *gpu) {
  bool is_same = strcmp(code->processor, gpu->processor) == 0;
  if (!is_same && !is_in_family(gpu->processor, code->processor))
    return 0;
  // The very processor counts for more than all features together.
  unsigned fit = amdgpu_target_is_generic(code) ? 1 : 2 + FEATURE_COUNT;
  for (size_t i = 0; i < FEATURE_COUNT; i++) {
    if (code->features[i] != SETTING_UNSET && code->features[i] != gpu->features[i])
      return 0;
    fit += code->features[i] != SETTING_UNSET;
  }
  return fit;
}
