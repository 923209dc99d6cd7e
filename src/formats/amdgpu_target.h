// Target IDs, such as gfx90a:sramecc+:xnack-, and which code runs on which GPU.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum target_feature { FEATURE_SRAMECC, FEATURE_XNACK, FEATURE_COUNT };
// Code that leaves a feature unset runs either way. A GPU that does lacks the feature.
enum target_setting { SETTING_UNSET, SETTING_OFF, SETTING_ON };

struct amdgpu_target {
  char id[64];
  char processor[32];
  enum target_setting features[FEATURE_COUNT];
};

// Reads a name like amdgcn-amd-amdhsa--gfx90a:xnack-, which ends at `size` or at a NUL.
bool amdgpu_target_parse(const char *name, size_t size, struct amdgpu_target *out_target);
bool amdgpu_target_is_generic(const struct amdgpu_target *target);
// How closely code suits a GPU, higher being better. 0 if it cannot run there.
unsigned amdgpu_target_fit(const struct amdgpu_target *code, const struct amdgpu_target *gpu);
// gfx90a gives 0x09000a, and gfx1151 0x0b0501.
uint32_t amdgpu_target_version(const struct amdgpu_target *target);
// How many groups a grid can have along y, or along z. From gfx12 on, the two indices share one
// register, whatever ROCr says.
uint32_t amdgpu_target_max_rows(const struct amdgpu_target *target);
