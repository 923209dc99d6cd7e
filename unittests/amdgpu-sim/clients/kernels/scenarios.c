// The kernels of scenario.c.
#include <gpuintrin.h>
#include <stdint.h>

__gpu_kernel void increment(uint32_t *to, const uint32_t *from) {
  to[__gpu_thread_id_x()] = from[__gpu_thread_id_x()] + 1;
}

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

__gpu_kernel void unknown_instruction(void *first, void *second) {
  __asm__ volatile("v_cubeid_f32 v0, v0, v0, v0" : : : "v0");
}

__gpu_kernel void jump_to(void (*target)(void), void *second) { target(); }

// Uses of known instructions that are not simulated, or do not exist.
// NOLINTBEGIN(bugprone-macro-parentheses): asm takes a bare string.
#define KERNEL_OF(name, code)                                                                      \
  __gpu_kernel void name(void *first, void *second) { __asm__ volatile(code : : : "v0", "s0"); }
// NOLINTEND(bugprone-macro-parentheses)
KERNEL_OF(rotating_swizzle, "ds_swizzle_b32 v0, v0 offset:0xc000")
KERNEL_OF(unknown_register, "s_getreg_b32 s0, hwreg(HW_REG_TRAPSTS)")
KERNEL_OF(round_upwards, "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1")
KERNEL_OF(indexed_buffer, "buffer_load_dword v0, v0, s[0:3], 0 idxen")
