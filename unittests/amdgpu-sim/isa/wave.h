// A wave: 64 work-items that share a program counter.
#pragma once

#include "gpu/coherence.h"
#include "gpu/packet.h"
#include "machine.h"

// Scalar registers with a meaning, and where the accumulation registers follow the vector ones.
enum { VCC = 106, M0 = 124, EXEC = 126, SCALAR_REGISTERS = 128, FIRST_ACCUMULATOR = 256 };

// In `mode`: vector registers are offset by M0.
enum { MODE_INDEXING = 1 << 27 };

// The first half of the buffer descriptor through which a kernel reaches private memory.
#define SCRATCH_DESCRIPTOR UINT64_C(0x80005c2a7c400000)

// Those after WAVE_ENDED end the whole kernel.
enum wave_state {
  WAVE_RUNNING,
  WAVE_AT_BARRIER,
  WAVE_ENDED,
  WAVE_TRAPPED,
  WAVE_ILLEGAL,
  WAVE_FAULTED
};

struct wave {
  uint64_t pc; // Of the next instruction, while one executes.
  enum wave_state state;
  bool scc;
  uint32_t mode;
  unsigned gpu;
  const struct packet *packet;
  const struct instruction *instruction;
  struct footprint *footprint;
  bool watched;  // What coherence_watches said at the start of this turn.
  char *local;   // Its work-group's.
  char *private; // For each lane, `private_size` bytes every `private_stride`.
  uint32_t local_size, private_size, private_stride, private_capacity;
  struct wave *next_spare;
  // Both have room for the last register of any encoding, however wrong.
  uint32_t s[SCALAR_REGISTERS + 256 + 16];
  uint32_t v[2 * FIRST_ACCUMULATOR + 16][LANES];
};

// Executes until the wave stops running, but at most `limit` instructions. Returns how many.
unsigned wave_run(struct wave *wave, unsigned limit);

// Stops the run, and says which instruction of which kernel did what `format` says.
__attribute__((format(printf, 2, 3))) _Noreturn void wave_stop(const struct wave *wave,
                                                               const char *format, ...);

enum access { READS, WRITES, EXECUTES };

// The buffer that holds all these bytes. If there is none, the wave faults and this returns NULL.
const struct buffer *wave_reach(struct wave *wave, uint64_t address, size_t size, enum access);

static inline uint64_t wave_pair(const struct wave *wave, unsigned index) {
  return wave->s[index] | (uint64_t)wave->s[index + 1] << 32;
}

static inline void wave_set_pair(struct wave *wave, unsigned index, uint64_t value) {
  wave->s[index] = (uint32_t)value;
  wave->s[index + 1] = value >> 32;
}
