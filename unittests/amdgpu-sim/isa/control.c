// Branches, barriers, traps, fences, clocks and the wave's mode.
#include "isa/arithmetic.h"
#include "isa/instruction.h"

#define INSTRUCTION(name, statement)                                                               \
  static void name(struct wave *wave, const struct instruction *instruction) {                     \
    (void)wave, (void)instruction;                                                                 \
    statement;                                                                                     \
  }

static void branch_if(struct wave *wave, bool condition) {
  if (condition)
    wave->pc += (int64_t)signed_field(wave->instruction, 0, 16) * 4;
}

static uint64_t source(const struct wave *wave) {
  return scalar_value(wave, &wave->instruction->sources[0]);
}

INSTRUCTION(nothing, (void)0)
INSTRUCTION(end, wave->state = WAVE_ENDED)
INSTRUCTION(barrier, wave->state = WAVE_AT_BARRIER)
INSTRUCTION(branch, branch_if(wave, true))
INSTRUCTION(branch_scc0, branch_if(wave, !wave->scc))
INSTRUCTION(branch_scc1, branch_if(wave, wave->scc))
INSTRUCTION(branch_vccz, branch_if(wave, !wave_pair(wave, VCC)))
INSTRUCTION(branch_vccnz, branch_if(wave, wave_pair(wave, VCC)))
INSTRUCTION(branch_execz, branch_if(wave, !wave_pair(wave, EXEC)))
INSTRUCTION(branch_execnz, branch_if(wave, wave_pair(wave, EXEC)))
INSTRUCTION(jump, wave->pc = source(wave))
INSTRUCTION(acquire_agent, coherence_kernel_acquires(wave->footprint, HSA_FENCE_SCOPE_AGENT))
INSTRUCTION(acquire_system, coherence_kernel_acquires(wave->footprint, HSA_FENCE_SCOPE_SYSTEM))
INSTRUCTION(release_system, coherence_kernel_releases(wave->footprint))
INSTRUCTION(read_clock, wave_set_pair(wave, field(instruction, 6, 7), gpu_ticks()))
INSTRUCTION(indexing_off, wave->mode &= ~MODE_INDEXING)
INSTRUCTION(set_index, wave->s[M0] = (wave->s[M0] & ~0xffu) | (uint8_t)source(wave))
INSTRUCTION(move_from_indexed, wave->s[field(instruction, 16, 7)] =
                                   wave->s[(field(instruction, 0, 8) + wave->s[M0]) % 128])
INSTRUCTION(move_to_indexed,
            wave->s[(field(instruction, 16, 7) + wave->s[M0]) % 128] = (uint32_t)source(wave))

// The fourth nibble of M0 tells which of the three sources and the target are indexed.
static void indexing_on(struct wave *wave, const struct instruction *instruction) {
  wave->mode |= MODE_INDEXING;
  wave->s[M0] = field(instruction, 8, 4) << 12 | (uint8_t)source(wave);
}

// With no debugger, a debugger's trap does nothing.
static void trap(struct wave *wave, const struct instruction *instruction) {
  enum { DEBUG_TRAP = 3 };
  if (field(instruction, 0, 8) != DEBUG_TRAP)
    wave->state = WAVE_TRAPPED;
}

// The bits of the mode that the instruction names.
static uint32_t mode_mask(const struct wave *wave) {
  enum { MODE_REGISTER = 1 };
  const struct instruction *instruction = wave->instruction;
  if (field(instruction, 0, 6) != MODE_REGISTER)
    wave_stop(wave, "names hardware register %u, which is not simulated", field(instruction, 0, 6));
  return ones(field(instruction, 11, 5) + 1) << field(instruction, 6, 5);
}

static void get_mode(struct wave *wave, const struct instruction *instruction) {
  wave->s[field(instruction, 16, 7)] = (wave->mode & mode_mask(wave)) >> field(instruction, 6, 5);
}

static void set_mode(struct wave *wave, const struct instruction *instruction) {
  enum { ROUNDING = 0xf };
  uint32_t mask = mode_mask(wave);
  wave->mode = (wave->mode & ~mask) | (source(wave) << field(instruction, 6, 5) & mask);
  if (wave->mode & ROUNDING)
    wave_stop(wave, "asks for a way of rounding that is not simulated");
}

// Where an instruction has the code of its source.
enum source_field { IN_FIRST_BYTE, IN_TARGET_FIELD, IN_LITERAL };

static const struct control_operation {
  const char *name;
  void (*execute)(struct wave *wave, const struct instruction *instruction);
  uint8_t type, source_field;
} operations[] = {
    {.name = "s_nop", nothing},
    {.name = "v_nop", nothing},
    {.name = "s_waitcnt", nothing},
    {.name = "s_sleep", nothing},
    {.name = "s_setprio", nothing},
    {.name = "s_icache_inv", nothing},
    {.name = "s_dcache_inv", nothing},
    {.name = "s_dcache_wb", nothing},
    {.name = "s_endpgm", end},
    {.name = "s_barrier", barrier},
    {.name = "s_trap", trap},
    {.name = "s_branch", branch},
    {.name = "s_cbranch_scc0", branch_scc0},
    {.name = "s_cbranch_scc1", branch_scc1},
    {.name = "s_cbranch_vccz", branch_vccz},
    {.name = "s_cbranch_vccnz", branch_vccnz},
    {.name = "s_cbranch_execz", branch_execz},
    {.name = "s_cbranch_execnz", branch_execnz},
    {.name = "s_setpc_b64", jump, U64},
    {.name = "buffer_wbinvl1", acquire_agent},
    {.name = "buffer_wbinvl1_vol", acquire_agent},
    {.name = "buffer_invl2", acquire_system},
    {.name = "buffer_wbl2", release_system},
    {.name = "s_memtime", read_clock},
    {.name = "s_memrealtime", read_clock},
    {.name = "s_set_gpr_idx_on", indexing_on, U32},
    {.name = "s_set_gpr_idx_idx", set_index, U32},
    {.name = "s_set_gpr_idx_off", indexing_off},
    {.name = "s_movrels_b32", move_from_indexed},
    {.name = "s_movreld_b32", move_to_indexed, U32},
    {.name = "s_getreg_b32", get_mode},
    {.name = "s_setreg_b32", set_mode, U32, IN_TARGET_FIELD},
    {.name = "s_setreg_imm32_b32", set_mode, U32, IN_LITERAL},
};

void decode_control(struct instruction *instruction, const char *name) {
  const struct control_operation *operation = FIND_ROW(operations, name);
  if (!operation)
    return;
  unsigned codes[] = {field(instruction, 0, 8), field(instruction, 16, 7), CODE_LITERAL};
  instruction->execute = operation->execute;
  instruction->sources[0] =
      decode_source(instruction, codes[operation->source_field], operation->type);
}
