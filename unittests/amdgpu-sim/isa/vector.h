// What the files of the vector unit share. An operation sees its sources as plain arrays and
// computes every lane, so that its loop vectorises; masks and modifiers are applied around it.
#pragma once

#include "isa/instruction.h"

enum { LANES_PER_BLOCK = 16 };

struct inputs {
  const uint32_t *low[3], *high[3];
  unsigned blocks;    // No lane beyond these is active.
  unsigned relations; // For which of less, equal, greater and unordered a comparison holds.
  bool clamp;
};

struct outputs {
  uint32_t low[LANES], high[LANES], carry[LANES];
};

enum quirk {
  PLAIN,
  CARRIES,        // Also writes a lane mask.
  ACCUMULATES,    // Its third source is its target.
  LITERAL_FACTOR, // Its second source is a literal, and the one encoded there is its third.
  LITERAL_ADDEND, // Its third source is a literal.
};

// What becomes of a target outside the part that is written. Numbered as SDWA has them.
enum rest { ZEROED, SIGN_EXTENDED, PRESERVED };

struct vector_operation {
  const char *name;
  void (*compute)(const struct inputs *in, struct outputs *restrict out);
  uint8_t quirk, target, sources[3];
};

// A row of vector.def, or NULL.
const struct vector_operation *vector_operation(const char *name);

void execute_vector(struct wave *wave, const struct instruction *instruction);
void execute_packed(struct wave *wave, const struct instruction *instruction);

// Copies the lanes in `mask`.
void write_lanes(uint32_t *restrict target, const uint32_t *restrict values, uint64_t mask);

// Moves `data` between lanes as the instruction's DPP word says. Returns the lanes to write.
uint64_t permute_lanes(const struct wave *wave, const uint32_t *data, uint32_t *out_data);
