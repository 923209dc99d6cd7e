// The instructions that move values between lanes, or between the kinds of register.
#include "isa/vector.h"

#include <string.h>

static uint32_t *vector_at(struct wave *wave, unsigned at) {
  return wave->v[field(wave->instruction, at, 8)];
}

static unsigned named_lane(const struct wave *wave) {
  return scalar_value(wave, &wave->instruction->sources[1]) % LANES;
}

static uint32_t source_lane(const struct wave *wave, unsigned lane) {
  const struct operand *source = &wave->instruction->sources[0];
  return source->place == VECTOR ? wave->v[source->value][lane] : scalar_value(wave, source);
}

static void read_lane(struct wave *wave, const struct instruction *instruction) {
  wave->s[instruction->target.value] = source_lane(wave, named_lane(wave));
}

static void read_first_lane(struct wave *wave, const struct instruction *instruction) {
  uint64_t exec = wave_pair(wave, EXEC);
  wave->s[instruction->target.value] = source_lane(wave, exec ? __builtin_ctzll(exec) : 0);
}

static void write_lane(struct wave *wave, const struct instruction *instruction) {
  wave->v[instruction->target.value][named_lane(wave)] = source_lane(wave, 0);
}

static void swap(struct wave *wave, const struct instruction *instruction) {
  uint32_t *a = wave->v[instruction->target.value], *b = wave->v[instruction->sources[0].value];
  FOR_LANES (lane, wave_pair(wave, EXEC)) {
    uint32_t old = a[lane];
    a[lane] = b[lane];
    b[lane] = old;
  }
}

// The lane that a permutation's address names.
static unsigned addressed_lane(struct wave *wave, unsigned lane) {
  return (vector_at(wave, 32)[lane] + field(wave->instruction, 0, 16)) / 4 % LANES;
}

static unsigned swizzled_lane(struct wave *wave, unsigned lane) {
  unsigned pattern = field(wave->instruction, 0, 16);
  if (pattern >> 15)
    return (lane & ~3u) | (pattern >> lane % 4 * 2 & 3);
  return (lane & 32) | ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
}

// A lane that is switched off gives 0.
static void gather(struct wave *wave, const uint32_t *data,
                   unsigned (*source_of)(struct wave *, unsigned)) {
  uint64_t exec = wave_pair(wave, EXEC);
  uint32_t result[LANES] = {0};
  FOR_LANES (lane, exec) {
    unsigned from = source_of(wave, lane);
    result[lane] = exec >> from & 1 ? data[from] : 0;
  }
  write_lanes(vector_at(wave, 56), result, exec);
}

static void pull(struct wave *wave, const struct instruction *instruction) {
  gather(wave, wave->v[field(instruction, 40, 8)], addressed_lane);
}

static void swizzle(struct wave *wave, const struct instruction *instruction) {
  if (field(instruction, 14, 2) == 3)
    wave_stop(wave, "has a pattern that is not simulated");
  gather(wave, vector_at(wave, 32), swizzled_lane);
}

static void push(struct wave *wave, const struct instruction *instruction) {
  uint64_t exec = wave_pair(wave, EXEC);
  uint32_t result[LANES] = {0};
  FOR_LANES (lane, exec)
    result[addressed_lane(wave, lane)] = wave->v[field(instruction, 40, 8)][lane];
  write_lanes(vector_at(wave, 56), result, exec);
}

// The lane that a DPP control makes `lane` read, or -1 if there is none.
static int permuted_lane(const struct wave *wave, unsigned control, int lane) {
  int row = lane & ~15, column = lane & 15, count = (int)control & 15;
  if (control < 0x100)
    return (lane & ~3) | (int)(control >> lane % 4 * 2 & 3);
  switch (control >> 4) {
  case 0x10: // row_shl
    return column + count < 16 ? lane + count : -1;
  case 0x11: // row_shr
    return column >= count ? lane - count : -1;
  case 0x12: // row_ror
    return row | ((column - count) & 15);
  case 0x15: // row_newbcast
    return row | count;
  default:
    break;
  }
  switch (control) {
  case 0x130: // wave_shl
    return lane + 1 < LANES ? lane + 1 : -1;
  case 0x134: // wave_rol
    return (lane + 1) % LANES;
  case 0x138: // wave_shr
    return lane - 1;
  case 0x13c: // wave_ror
    return (lane + LANES - 1) % LANES;
  case 0x140: // row_mirror
    return lane ^ 15;
  case 0x141: // row_half_mirror
    return lane ^ 7;
  case 0x142: // row_bcast:15
    return row - 1;
  case 0x143: // row_bcast:31
    return lane >= 32 ? 31 : -1;
  default:
    wave_stop(wave, "has the DPP control %#x, which does not exist", control);
  }
}

uint64_t permute_lanes(const struct wave *wave, const uint32_t *data, uint32_t *out_data) {
  const struct instruction *instruction = wave->instruction;
  unsigned banks = field(instruction, 56, 4), rows = field(instruction, 60, 4);
  bool missing_is_zero = field(instruction, 51, 1);
  uint64_t exec = wave_pair(wave, EXEC), written = 0;
  for (int lane = 0; lane < LANES; lane++) {
    int from = permuted_lane(wave, field(instruction, 40, 9), lane);
    bool present = from >= 0 && exec >> from & 1;
    out_data[lane] = present ? data[from] : 0;
    if (rows >> lane / 16 & banks >> lane / 4 % 4 & (present || missing_is_zero))
      written |= UINT64_C(1) << lane;
  }
  return written & exec;
}

static const struct lane_operation {
  const char *name;
  void (*execute)(struct wave *wave, const struct instruction *instruction);
} operations[] = {
    {"v_readlane_b32", read_lane},   {"v_readfirstlane_b32", read_first_lane},
    {"v_writelane_b32", write_lane}, {"v_swap_b32", swap},
    {"ds_bpermute_b32", pull},       {"ds_permute_b32", push},
    {"ds_swizzle_b32", swizzle},
};

void decode_lanes(struct instruction *instruction, const char *name) {
  const struct lane_operation *operation = FIND_ROW(operations, name);
  if (!operation)
    return;
  instruction->execute = operation->execute;
  if (instruction->format == VOP1) {
    instruction->target.value = field(instruction, 17, 8);
    instruction->sources[0] = decode_source(instruction, field(instruction, 0, 9), U32);
  } else if (instruction->format == VOP3) {
    instruction->target.value = field(instruction, 0, 8);
    instruction->sources[0] = decode_source(instruction, field(instruction, 32, 9), U32);
    instruction->sources[1] = decode_source(instruction, field(instruction, 41, 9), U32);
  }
}
