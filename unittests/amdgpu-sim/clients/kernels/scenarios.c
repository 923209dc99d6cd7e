// The kernels of hsa-scenario.
#include <gpuintrin.h>
#include <stdbool.h>
#include <stdint.h>

__gpu_kernel void increment(uint32_t *to, const uint32_t *from) {
  to[__gpu_thread_id_x()] = from[__gpu_thread_id_x()] + 1;
}

// These two read with a scalar and with a flat instruction.
__gpu_kernel void read_scalar(uint32_t *to, const __gpu_constant uint32_t *from) {
  to[__gpu_thread_id_x()] = *from;
}

__gpu_kernel void read_flat(uint32_t *to, uintptr_t from) {
  to[__gpu_thread_id_x()] = *(const uint32_t *)from;
}

// `words[0]` counts the turns. Relaxed atomics order the kernels in time, but are no fences.
static void take_turn(uint32_t *words, uintptr_t turn, bool writes) {
  while (__atomic_load_n(words, __ATOMIC_RELAXED) != turn)
    continue;
  __asm__ volatile("" : : : "memory");
  if (writes)
    words[1] = turn;
  else
    words[2 + turn] = words[1];
  __asm__ volatile("" : : : "memory");
  __atomic_add_fetch(words, 1, __ATOMIC_RELAXED);
}

__gpu_kernel void reader(uint32_t *words, uintptr_t turn) { take_turn(words, turn, false); }
__gpu_kernel void writer(uint32_t *words, uintptr_t turn) { take_turn(words, turn, true); }

__gpu_kernel void count(uint32_t *counter, uint32_t *out_ticket) {
  *out_ticket = __atomic_add_fetch(counter, 1, __ATOMIC_RELAXED);
}

__gpu_kernel void await_flag(uint32_t *flag, uint32_t *out_started) {
  __atomic_store_n(out_started, 1, __ATOMIC_RELEASE);
  while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE))
    continue;
}

// Finishes only if all the work-groups run at once.
__gpu_kernel void meet(uint32_t *counter, void *unused) {
  __atomic_add_fetch(counter, 1, __ATOMIC_RELAXED);
  while (__atomic_load_n(counter, __ATOMIC_RELAXED) < __gpu_num_blocks_x() * __gpu_num_threads_x())
    continue;
}

// Has 64 bytes of local memory and at least as many of stack, and uses element `*index` of each.
__gpu_kernel void use_arrays(uint32_t *to, const uint32_t *index) {
  static __gpu_local volatile uint32_t __attribute__((loader_uninitialized)) local[16];
  volatile uint32_t stack[16];
  local[index[0]] = stack[index[1]] = 1;
  *to = local[index[0]] + stack[index[1]];
}

__gpu_kernel void trap(void *first, void *second) { __builtin_trap(); }

__gpu_kernel void jump_to(void (*target)(void), void *second) { target(); }

// NOLINTBEGIN(bugprone-macro-parentheses): asm takes a bare string.
#define KERNEL_OF(name, code)                                                                      \
  __gpu_kernel void name(void *first, void *second) { __asm__ volatile(code : : : "v0", "s0"); }
// NOLINTEND(bugprone-macro-parentheses)

KERNEL_OF(beyond_stack, "v_mov_b32 v0, 0x10000\nbuffer_load_dword v0, v0, s[0:3], 0 offen")

// Instructions that are not simulated, or do not exist.
KERNEL_OF(unknown_instruction, "v_cubeid_f32 v0, v0, v0, v0")
KERNEL_OF(unknown_format, ".long 0xfc000000")
KERNEL_OF(unknown_opcode, ".long 0xbfff0000")
KERNEL_OF(scalar_store, "s_store_dword s0, s[0:1], 0")
KERNEL_OF(scratch_load, "scratch_load_dword v0, v0, off")
KERNEL_OF(short_packed, "v_pk_fmac_f16 v0, v0, v0")

// Such uses of known instructions. The words are those of v_mov_b32, v0 from v0.
KERNEL_OF(wrong_dpp_control, ".long 0x7e0002fa, 0xff014400")
KERNEL_OF(wrong_sdwa_source, ".long 0x7e0002f9, 0x00070600")
KERNEL_OF(wrong_sdwa_target, ".long 0x7e0002f9, 0x00060700")
KERNEL_OF(wrong_sdwa_rest, ".long 0x7e0002f9, 0x00061e00")
KERNEL_OF(unknown_operand, "s_mov_b32 s0, src_pops_exiting_wave_id")
KERNEL_OF(rotating_swizzle, "ds_swizzle_b32 v0, v0 offset:0xc000")
KERNEL_OF(read_unknown_register, "s_getreg_b32 s0, hwreg(HW_REG_TRAPSTS)")
KERNEL_OF(write_unknown_register, "s_setreg_b32 hwreg(HW_REG_TRAPSTS), s0")
KERNEL_OF(round_upwards, "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1")
KERNEL_OF(other_buffer, "buffer_load_dword v0, off, s[4:7], 0")
KERNEL_OF(indexed_buffer, "buffer_load_dword v0, v0, s[0:3], 0 idxen")
KERNEL_OF(atomic_buffer, "buffer_atomic_add v0, off, s[0:3], 0")
