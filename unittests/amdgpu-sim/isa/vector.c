// Executes vector arithmetic: gathers the sources, has the operation compute, writes the lanes.
#include "isa/vector.h"
#include "isa/arithmetic.h"

#include <string.h>

#define EACH_LANE for (unsigned lane = 0; lane < LANES; lane++)

static const struct {
  uint8_t shift, width;
} parts[] = {[BYTE_0] = {0, 8},  [BYTE_1] = {8, 8},   [BYTE_2] = {16, 8}, [BYTE_3] = {24, 8},
             [WORD_0] = {0, 16}, [WORD_1] = {16, 16}, [DWORD] = {0, 32}};

static void expand_mask(uint32_t *out_lanes, uint64_t mask) {
  for (unsigned lane = 0; lane < 32; lane++) {
    out_lanes[lane] = (uint32_t)mask >> lane & 1;
    out_lanes[32 + lane] = (uint32_t)(mask >> 32) >> lane & 1;
  }
}

static uint64_t collect_mask(const uint32_t *lanes) {
  uint32_t low = 0, high = 0;
  for (unsigned lane = 0; lane < 32; lane++) {
    low |= (lanes[lane] & 1) << lane;
    high |= (lanes[32 + lane] & 1) << lane;
  }
  return low | (uint64_t)high << 32;
}

void write_lanes(uint32_t *restrict target, const uint32_t *restrict values, uint64_t mask) {
  if (mask == UINT64_MAX) {
    memcpy(target, values, LANES * sizeof *target);
    return;
  }
  uint32_t active[LANES];
  expand_mask(active, mask);
  EACH_LANE target[lane] ^= (target[lane] ^ values[lane]) & -active[lane];
}

// Operand 3 is the target.
static unsigned register_of(const struct wave *wave, const struct operand *operand, unsigned i) {
  if (wave->mode & MODE_INDEXING && wave->s[M0] >> (12 + i) & 1)
    return (operand->value + wave->s[M0]) % FIRST_ACCUMULATOR;
  return operand->value;
}

// Applies a source's modifiers to the word that has its sign.
static void modify(const struct operand *source, uint32_t *words) {
  if (source->part != DWORD) {
    unsigned down = 32 - parts[source->part].width, up = down - parts[source->part].shift;
    if (source->sign_extend)
      EACH_LANE words[lane] = (int32_t)(words[lane] << up) >> down;
    else
      EACH_LANE words[lane] = words[lane] << up >> down;
  }
  if (source->from_half)
    EACH_LANE words[lane] = float_bits(half_of(words[lane]));
  uint32_t sign = is_narrow(source->type) ? 1u << 15 : 1u << 31;
  uint32_t kept = source->absolute ? ~sign : ~0u, flipped = source->negate ? sign : 0;
  EACH_LANE words[lane] = (words[lane] & kept) ^ flipped;
}

// Room for sources that are not simply a vector register.
struct staging {
  uint32_t low[LANES], high[LANES];
};

// Returns the lanes that may be written.
static inline uint64_t gather(const struct wave *wave, const struct operand *source, unsigned i,
                              struct staging *staging, struct inputs *in) {
  uint64_t writable = UINT64_MAX;
  bool wide = source->type > BIT;
  in->low[i] = staging->low;
  in->high[i] = staging->high;
  if (source->type == BIT) {
    expand_mask(staging->low, scalar_value(wave, source));
    return writable;
  }
  if (source->place != VECTOR) {
    uint64_t value = scalar_value(wave, source);
    EACH_LANE staging->low[lane] = (uint32_t)value;
    if (wide)
      EACH_LANE staging->high[lane] = value >> 32;
  } else if (i == 0 && wave->instruction->permuted) {
    writable = permute_lanes(wave, wave->v[source->value], staging->low);
    if (wide)
      permute_lanes(wave, wave->v[source->value + 1], staging->high);
  } else {
    in->low[i] = wave->v[register_of(wave, source, i)];
    in->high[i] = wave->v[register_of(wave, source, i) + 1];
  }
  if (source->part != DWORD || source->absolute || source->negate) {
    const uint32_t **words = wide ? &in->high[i] : &in->low[i];
    uint32_t *copy = wide ? staging->high : staging->low;
    if (*words != copy)
      memcpy(copy, *words, sizeof staging->low);
    modify(source, copy);
    *words = copy;
  }
  return writable;
}

static double scale_and_clamp(const struct instruction *instruction, double x) {
  static const double scales[] = {1, 2, 4, 0.5};
  x *= scales[instruction->scale];
  return !instruction->clamp ? x : x > 0 ? MIN(x, 1) : 0;
}

static void modify_result(const struct instruction *instruction, struct outputs *out,
                          uint64_t lanes) {
  FOR_LANES (lane, lanes) {
    uint32_t *low = &out->low[lane], *high = &out->high[lane];
    if (instruction->target.type == F16) {
      *low = half_bits((float)scale_and_clamp(instruction, half_of(*low)));
    } else if (instruction->target.type == F32) {
      *low = float_bits((float)scale_and_clamp(instruction, float_of(*low)));
    } else if (instruction->target.type == F64) {
      uint64_t bits =
          double_bits(scale_and_clamp(instruction, double_of(*low | (uint64_t)*high << 32)));
      *low = (uint32_t)bits;
      *high = bits >> 32;
    }
  }
}

// Returns the lanes to write.
static inline uint64_t compute(const struct wave *wave, const struct instruction *instruction,
                               const struct operand *sources, struct outputs *out) {
  const struct vector_operation *operation = instruction->operation;
  uint64_t lanes = wave_pair(wave, EXEC);
  struct staging staging[3];
  struct inputs in;
  in.blocks = (LANES - 1 - __builtin_clzll(lanes | 1)) / LANES_PER_BLOCK + 1;
  in.relations = instruction->opcode % 16;
  in.clamp = instruction->clamp;
  for (unsigned i = 0; i < 3 && sources[i].type != NONE; i++)
    lanes &= gather(wave, &sources[i], i, &staging[i], &in);
  operation->compute(&in, out);
  if (instruction->clamp || instruction->scale)
    modify_result(instruction, out, lanes);
  return lanes;
}

static void place_in_part(const struct instruction *instruction, uint32_t *restrict results,
                          const uint32_t *restrict old) {
  unsigned shift = parts[instruction->target.part].shift;
  unsigned width = parts[instruction->target.part].width;
  uint32_t mask = ones(width) << shift, kept = instruction->rest == PRESERVED ? ~mask : 0;
  if (instruction->rest == SIGN_EXTENDED)
    EACH_LANE results[lane] = (uint32_t)sign_extend(results[lane], width) << shift;
  else
    EACH_LANE results[lane] = (results[lane] << shift & mask) | (old[lane] & kept);
}

void execute_vector(struct wave *wave, const struct instruction *instruction) {
  const struct vector_operation *operation = instruction->operation;
  const struct operand *target = &instruction->target;
  struct outputs out;
  uint64_t lanes = compute(wave, instruction, instruction->sources, &out);
  if (target->type == BIT) {
    lanes &= collect_mask(out.low);
    wave_set_pair(wave, target->value, lanes);
    if (instruction->sets_exec)
      wave_set_pair(wave, EXEC, lanes);
    return;
  }
  unsigned index = register_of(wave, target, 3);
  if (target->part != DWORD)
    place_in_part(instruction, out.low, wave->v[index]);
  write_lanes(wave->v[index], out.low, lanes);
  if (is_wide(target->type))
    write_lanes(wave->v[index + 1], out.high, lanes);
  if (operation->quirk == CARRIES)
    wave_set_pair(wave, instruction->carry_register, collect_mask(out.carry) & lanes);
}

void execute_packed(struct wave *wave, const struct instruction *instruction) {
  struct outputs lower, upper;
  uint64_t lanes = compute(wave, instruction, instruction->sources, &lower);
  compute(wave, instruction, instruction->high_sources, &upper);
  if (is_narrow(instruction->target.type))
    EACH_LANE lower.low[lane] |= upper.low[lane] << 16;
  else
    write_lanes(wave->v[instruction->target.value + 1], upper.low, lanes);
  write_lanes(wave->v[instruction->target.value], lower.low, lanes);
}
