// Finds the operation, the operands and the modifiers in each encoding of vector arithmetic.
#include "isa/vector.h"

#include <stdio.h>
#include <string.h>

// Instructions that compute what another does.
static const struct alias {
  const char *name, *meaning;
  unsigned source_offset, target_offset; // Into the vector registers.
} aliases[] = {
    {"v_accvgpr_read_b32", "v_mov_b32", FIRST_ACCUMULATOR, 0},
    {"v_accvgpr_write_b32", "v_mov_b32", 0, FIRST_ACCUMULATOR},
    {"v_accvgpr_mov_b32", "v_mov_b32", FIRST_ACCUMULATOR, FIRST_ACCUMULATOR},
    {"v_mad_legacy_u16", "v_mad_u16", 0, 0},
    {"v_mad_legacy_i16", "v_mad_i16", 0, 0},
    {"v_mad_legacy_f16", "v_mad_f16", 0, 0},
    {"v_fma_legacy_f16", "v_fma_f16", 0, 0},
    {"v_div_fixup_legacy_f16", "v_div_fixup_f16", 0, 0},
};

static bool starts_with(const char *text, const char *start) {
  return !strncmp(text, start, strlen(start));
}

static void decode_sources(struct instruction *instruction, const unsigned codes[3]) {
  const struct vector_operation *operation = instruction->operation;
  for (unsigned i = 0; i < 3; i++) {
    bool is_target = i == 2 && operation->quirk == ACCUMULATES;
    instruction->sources[i] =
        decode_source(instruction, is_target ? CODE_VECTOR + instruction->target.value : codes[i],
                      operation->sources[i]);
  }
}

static void execute_wrong_sdwa(struct wave *wave, const struct instruction *instruction) {
  wave_stop(wave, "has the SDWA word %#010x, which does not exist", field(instruction, 32, 32));
}

static void decode_sdwa(struct instruction *instruction) {
  for (unsigned i = 0; i < 2; i++) {
    struct operand *source = &instruction->sources[i];
    source->part = field(instruction, 48 + 8 * i, 3);
    source->sign_extend = field(instruction, 51 + 8 * i, 1);
    source->negate = field(instruction, 52 + 8 * i, 1);
    source->absolute = field(instruction, 53 + 8 * i, 1);
    if (source->part > DWORD)
      instruction->execute = execute_wrong_sdwa;
  }
  if (instruction->format == VOPC) {
    instruction->target.value = field(instruction, 47, 1) ? field(instruction, 40, 7) : VCC;
    return;
  }
  instruction->target.part = field(instruction, 40, 3);
  instruction->rest = field(instruction, 43, 2);
  instruction->clamp = field(instruction, 45, 1);
  instruction->scale = field(instruction, 46, 2);
  if (instruction->target.part > DWORD || instruction->rest > PRESERVED)
    instruction->execute = execute_wrong_sdwa;
}

static void decode_dpp(struct instruction *instruction) {
  instruction->permuted = true;
  for (unsigned i = 0; i < 2; i++) {
    instruction->sources[i].negate = field(instruction, 52 + 2 * i, 1);
    instruction->sources[i].absolute = field(instruction, 53 + 2 * i, 1);
  }
}

// VOP1, VOP2 and VOPC, in which every lane mask is VCC.
static void decode_short(struct instruction *instruction) {
  const struct vector_operation *operation = instruction->operation;
  unsigned first = field(instruction, 0, 9);
  unsigned codes[] = {first, CODE_VECTOR + field(instruction, 9, 8), VCC};
  instruction->target.value = instruction->format == VOPC ? VCC : field(instruction, 17, 8);
  instruction->carry_register = VCC;
  if (first == CODE_SDWA || first == CODE_DPP) {
    instruction->size = 8;
    codes[0] = CODE_VECTOR + field(instruction, 32, 8);
  }
  for (unsigned i = 0; first == CODE_SDWA && i < 2; i++)
    if (field(instruction, 55 + 8 * i, 1))
      codes[i] -= CODE_VECTOR;
  if (operation->quirk == LITERAL_ADDEND)
    codes[2] = CODE_LITERAL;
  if (operation->quirk == LITERAL_FACTOR)
    codes[2] = codes[1], codes[1] = CODE_LITERAL;
  decode_sources(instruction, codes);
  if (first == CODE_SDWA)
    decode_sdwa(instruction);
  if (first == CODE_DPP)
    decode_dpp(instruction);
}

// What VOP3 and VOP3P have in common.
static void decode_long(struct instruction *instruction) {
  unsigned codes[] = {field(instruction, 32, 9), field(instruction, 41, 9),
                      field(instruction, 50, 9)};
  instruction->target.value = field(instruction, 0, 8);
  instruction->clamp = field(instruction, 15, 1);
  decode_sources(instruction, codes);
  for (unsigned i = 0; i < 3; i++)
    instruction->sources[i].negate = field(instruction, 61 + i, 1);
}

static void decode_vop3(struct instruction *instruction) {
  enum { FIRST_TO_PRESERVE = 0x1f0 }; // Earlier 16-bit instructions clear the other half.
  const struct vector_operation *operation = instruction->operation;
  decode_long(instruction);
  instruction->scale = field(instruction, 59, 2);
  if (operation->quirk == CARRIES) {
    instruction->carry_register = field(instruction, 8, 7);
    return;
  }
  for (unsigned i = 0; i < 3; i++) {
    instruction->sources[i].absolute = field(instruction, 8 + i, 1);
    if (field(instruction, 11 + i, 1))
      instruction->sources[i].part = WORD_1;
  }
  if (is_narrow(operation->target) && instruction->opcode >= FIRST_TO_PRESERVE) {
    instruction->target.part = field(instruction, 14, 1) ? WORD_1 : WORD_0;
    instruction->rest = PRESERVED;
  }
}

static bool op_sel(const struct instruction *instruction, unsigned source) {
  return field(instruction, 11 + source, 1);
}

static bool op_sel_hi(const struct instruction *instruction, unsigned source) {
  return field(instruction, source < 2 ? 59 + source : 14, 1);
}

// Each source is an f32, or either half as an f16.
static void decode_mixed(struct instruction *instruction, const char *name) {
  decode_long(instruction);
  for (unsigned i = 0; i < 3; i++) {
    struct operand *source = &instruction->sources[i];
    source->absolute = field(instruction, 8 + i, 1);
    if (!op_sel_hi(instruction, i))
      continue;
    source->value = decode_source(instruction, field(instruction, 32 + 9 * i, 9), F16).value;
    source->part = op_sel(instruction, i) ? WORD_1 : WORD_0;
    source->from_half = true;
  }
  if (strstr(name, "_f16")) {
    instruction->target.part = strstr(name, "hi") ? WORD_1 : WORD_0;
    instruction->rest = PRESERVED;
  }
}

static void choose_half(struct operand *source, bool upper) {
  if (is_narrow(source->type))
    source->part = upper ? WORD_1 : WORD_0;
  else if (upper)
    source->value = source->place == CONSTANT ? source->value >> 32 : source->value + 1;
}

// A packed instruction is the plain one twice, each time on chosen halves of the sources.
static void decode_packed(struct instruction *instruction, const char *name) {
  decode_long(instruction);
  struct operand *low = instruction->sources, *high = instruction->high_sources;
  for (unsigned i = 0; i < 3; i++) {
    // An integer instruction takes a floating constant as the bits of an f32.
    if (low[i].type == U16 || low[i].type == I16)
      low[i].value = decode_source(instruction, field(instruction, 32 + 9 * i, 9), U32).value;
    high[i] = low[i];
    high[i].negate = field(instruction, 8 + i, 1);
    choose_half(&low[i], op_sel(instruction, i));
    choose_half(&high[i], op_sel_hi(instruction, i));
  }
  if (!strcmp(name, "v_pk_mov_b32")) {
    high[0] = decode_source(instruction, field(instruction, 41, 9), U32);
    choose_half(&high[0], op_sel(instruction, 1));
  }
}

// Takes what the table does not go by out of a name: "pk", and a comparison's predicate.
static const struct vector_operation *operation_of(const char *name) {
  char plain[64];
  if (starts_with(name, "v_pk_"))
    snprintf(plain, sizeof plain, "v_%s", name + strlen("v_pk_"));
  else if (starts_with(name, "v_cmp"))
    snprintf(plain, sizeof plain, "v_cmp%s%s", strstr(name, "class") ? "_class" : "",
             strrchr(name, '_'));
  else
    return vector_operation(name);
  return vector_operation(plain);
}

void decode_vector(struct instruction *instruction, const char *name) {
  const struct alias *alias = FIND_ROW(aliases, name);
  const struct vector_operation *operation = operation_of(alias ? alias->meaning : name);
  bool packed = starts_with(name, "v_pk_");
  if (!operation || (packed && instruction->format != VOP3P))
    return;
  instruction->operation = operation;
  instruction->execute = packed ? execute_packed : execute_vector;
  instruction->target = (struct operand){.type = operation->target, .part = DWORD};
  instruction->sets_exec = starts_with(name, "v_cmpx");
  if (packed)
    decode_packed(instruction, name);
  else if (starts_with(name, "v_fma_mix"))
    decode_mixed(instruction, name);
  else if (instruction->format == VOP3P)
    decode_long(instruction);
  else if (instruction->format == VOP3)
    decode_vop3(instruction);
  else
    decode_short(instruction);
  if (alias) {
    instruction->sources[0].value += alias->source_offset;
    instruction->target.value += alias->target_offset;
  }
}
