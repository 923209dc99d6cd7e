// A decoded instruction. Decoding depends on its bits alone, never on where they lie.
#pragma once

#include "isa/format.h"
#include "isa/wave.h"

// How an instruction reads an operand. BIT is a scalar pair with one bit for each lane.
enum type { NONE, U16, I16, F16, U32, I32, F32, BIT, U64, I64, F64 };

// The part of a register that is used. They are numbered as SDWA has them.
enum part { BYTE_0, BYTE_1, BYTE_2, BYTE_3, WORD_0, WORD_1, DWORD };

enum place { CONSTANT, SCALAR, VECTOR, SPECIAL };

// Operand codes with a meaning of their own.
enum { CODE_SDWA = 249, CODE_DPP = 250, CODE_LITERAL = 255, CODE_VECTOR = 256 };

struct operand {
  uint64_t value; // A constant, a register's index, or a special operand's code.
  uint8_t place, type, part;
  bool sign_extend, absolute, negate;
  bool from_half; // An f16 that the instruction takes as an f32.
};

struct instruction {
  uint64_t bits; // With what follows, if `size` is 4.
  uint8_t size, format;
  uint16_t opcode;
  void (*execute)(struct wave *wave, const struct instruction *instruction);
  const void *operation; // A row of the table that `execute` goes by.
  struct operand target, sources[3];

  // Only for vector arithmetic.
  struct operand high_sources[3]; // For the upper half of a packed instruction.
  uint8_t carry_register;
  uint8_t rest;         // What becomes of the target outside its part.
  uint8_t scale;        // The output modifier.
  bool clamp, permuted; // The last is for DPP.
  bool sets_exec;
};

static inline uint32_t field(const struct instruction *instruction, unsigned at, unsigned width) {
  return instruction->bits >> at & ((UINT64_C(1) << width) - 1);
}

static inline int32_t signed_field(const struct instruction *instruction, unsigned at,
                                   unsigned width) {
  return (int32_t)((int64_t)(instruction->bits << (64 - at - width)) >> (64 - width));
}

static inline bool is_narrow(enum type type) { return type >= U16 && type <= F16; }
static inline bool is_wide(enum type type) { return type >= BIT; }

// Finds the row called `wanted` in an array of structures that begin with their name.
#define FIND_ROW(table, wanted) find_row(table, COUNT_OF(table), sizeof *(table), wanted)
const void *find_row(const void *table, size_t count, size_t row_size, const char *wanted);

// Decodes a nine-bit source, and lengthens the instruction if that is a literal.
struct operand decode_source(struct instruction *instruction, unsigned code, enum type type);

// These leave `execute` NULL unless they know the instruction.
void decode_scalar(struct instruction *instruction, const char *name);
void decode_control(struct instruction *instruction, const char *name);
void decode_vector(struct instruction *instruction, const char *name);
void decode_lanes(struct instruction *instruction, const char *name);
void decode_memory(struct instruction *instruction, const char *name);

// The value of an operand that is not in a vector register.
static inline uint64_t scalar_value(const struct wave *wave, const struct operand *operand) {
  enum { VCC_IS_ZERO = 251, EXEC_IS_ZERO, SCC };
  if (operand->place == CONSTANT)
    return operand->value;
  if (operand->place == SCALAR)
    return is_wide(operand->type) ? wave_pair(wave, operand->value) : wave->s[operand->value];
  switch (operand->value) {
  case VCC_IS_ZERO:
    return !wave_pair(wave, VCC);
  case EXEC_IS_ZERO:
    return !wave_pair(wave, EXEC);
  case SCC:
    return wave->scc;
  default:
    wave_stop(wave, "has the operand %lu, which is not simulated", operand->value);
  }
}

// Visits the lanes in `mask`, from the lowest up.
#define FOR_LANES(lane, mask)                                                                      \
  for (uint64_t lanes_left = (mask), lane;                                                         \
       lanes_left && ((lane) = __builtin_ctzll(lanes_left), 1); lanes_left &= lanes_left - 1)
