// The scalar unit's arithmetic, as listed in scalar.def.
#include "isa/arithmetic.h"
#include "isa/instruction.h"

#include <stdlib.h>
#include <string.h>

static uint64_t nonzero(struct wave *wave, uint64_t result) {
  wave->scc = result != 0;
  return result;
}
#define NONZERO(result) nonzero(wave, result)

static uint64_t carried(struct wave *wave, uint64_t result) {
  wave->scc = result > UINT32_MAX;
  return result;
}

static int64_t overflowed(struct wave *wave, int64_t result) {
  wave->scc = result != (int32_t)result;
  return result;
}

static uint32_t first_if(struct wave *wave, bool condition, uint32_t first, uint32_t second) {
  wave->scc = condition;
  return condition ? first : second;
}

static uint64_t exchange_exec(struct wave *wave, uint64_t exec) {
  uint64_t old = wave_pair(wave, EXEC);
  wave_set_pair(wave, EXEC, nonzero(wave, exec));
  return old;
}

static uint64_t jump(struct wave *wave, uint64_t address) {
  uint64_t next = wave->pc;
  wave->pc = address;
  return next;
}

static inline void put(struct wave *wave, unsigned index, enum type type, uint64_t result) {
  if (type == NONE)
    wave->scc = result;
  else if (is_wide(type))
    wave_set_pair(wave, index, result);
  else
    wave->s[index] = (uint32_t)result;
}

#define OP(name, T, A, B, result)                                                                  \
  static void name(struct wave *wave, const struct instruction *instruction) {                     \
    type_##A a = (type_##A)scalar_value(wave, &instruction->sources[0]);                           \
    type_##B b = (type_##B)scalar_value(wave, &instruction->sources[1]);                           \
    type_##T old = (type_##T)wave_pair(wave, instruction->target.value);                           \
    bool scc = wave->scc;                                                                          \
    (void)a, (void)b, (void)old, (void)scc;                                                        \
    put(wave, instruction->target.value, T, (type_##T)(result));                                   \
  }
#include "isa/scalar.def"
#undef OP

static const struct scalar_operation {
  const char *name;
  void (*execute)(struct wave *wave, const struct instruction *instruction);
  uint8_t a, b;
} operations[] = {
#define OP(name, T, A, B, result) {#name, name, A, B},
#include "isa/scalar.def"
#undef OP
};

void decode_scalar(struct instruction *instruction, const char *name) {
  const struct scalar_operation *operation =
      instruction->format <= SOP2 ? FIND_ROW(operations, name) : NULL;
  if (!operation)
    return;
  instruction->execute = operation->execute;
  instruction->target.value = field(instruction, 16, 7);
  struct operand *sources = instruction->sources;
  if (instruction->format == SOPK) {
    sources[0] = decode_source(instruction, instruction->target.value, operation->a);
    sources[1].value = operation->b == I32 ? (uint32_t)signed_field(instruction, 0, 16)
                                           : field(instruction, 0, 16);
  } else {
    unsigned second = instruction->format == SOP1 ? EXEC : field(instruction, 8, 8);
    sources[0] = decode_source(instruction, field(instruction, 0, 8), operation->a);
    sources[1] = decode_source(instruction, second, operation->b);
  }
}
