// What a memory instruction does once each lane's bytes are found, whatever memory they are in.
#pragma once

#include "isa/instruction.h"

enum action {
  LOAD,
  LOAD_SIGNED,
  STORE,
  // The atomics.
  EXCHANGE,
  COMPARE_EXCHANGE,
  ADD,
  SUBTRACT,
  MIN_SIGNED,
  MIN_UNSIGNED,
  MAX_SIGNED,
  MAX_UNSIGNED,
  AND,
  OR,
  XOR,
  INCREMENT,
  DECREMENT,
  ADD_FLOAT,
  ADD_HALVES,
  MIN_FLOAT,
  MAX_FLOAT,
};

struct transfer {
  const char *name; // With no prefix for the format.
  uint8_t action, size;
  uint8_t part;         // 0, or the half of a register that the data is in.
  uint16_t pair_stride; // 0, or the unit of the two offsets at which the instruction acts.
};

// Registers, by index.
struct transfer_registers {
  unsigned data, expected, result;
  bool returns; // Whether an atomic has a result.
};

// The row for a mnemonic of format DS, or of the formats that share their mnemonics. Or NULL.
const struct transfer *local_transfer(const char *name);
const struct transfer *flat_transfer(const char *name);

// Acts for each active lane on the bytes that `places` has for it.
void transfer_lanes(struct wave *wave, const struct transfer *transfer, char *const *places,
                    struct transfer_registers registers);
