// The GPU's side of compare.c. Each kernel writes ITEMS results for each of its cases.
#include "cases.h"

#include <gpuintrin.h>

#define NEAR CASE
#define CASE(name, ...)                                                                            \
  DEFINE_CASE(static __attribute__((noinline)), called_##name, __VA_ARGS__)                        \
  DEFINE_CASE(static __attribute__((always_inline)), inlined_##name, __VA_ARGS__)
#include "cases.def"
#undef CASE

static u32 item(void) { return __gpu_block_id_x() * GROUP_SIZE + __gpu_thread_id_x(); }

// The lanes have different operands, so the vector unit does the work.
__gpu_kernel void divergent(u64 *out, const struct operands *in) {
  out += item();
#define CASE(name, ...) *out = called_##name(&in[item()]), out += ITEMS;
#include "cases.def"
#undef CASE
}

// Each work-group is one work-item, so the scalar unit does what it can.
__gpu_kernel void uniform(u64 *restrict out, const struct operands *restrict in) {
  out += __gpu_block_id_x();
#define CASE(name, ...) *out = inlined_##name(&in[__gpu_block_id_x()]), out += ITEMS;
#include "cases.def"
#undef CASE
}

#define LOCAL static __gpu_local __attribute__((loader_uninitialized))

#define DEFINE_EXCHANGE(T)                                                                         \
  static u64 exchange_##T(T value) {                                                               \
    LOCAL T values[GROUP_SIZE];                                                                    \
    u32 self = __gpu_thread_id_x();                                                                \
    values[self] = value;                                                                          \
    __gpu_sync_threads();                                                                          \
    u64 both_halves = (u64)values[self % 64] + (u64)values[self % 64 + 64];                        \
    return (u64)values[self ^ 127] + both_halves - (u64)value;                                     \
  }
DEFINE_EXCHANGE(i8)
DEFINE_EXCHANGE(u16)
DEFINE_EXCHANGE(u32)
DEFINE_EXCHANGE(u64)

static u64 through_flat_pointer(u64 value) {
  LOCAL u64 local[GROUP_SIZE];
  static u64 global[ITEMS];
  u64 private;
  volatile u64 *place = value % 3 == 0   ? (u64 *)&local[__gpu_thread_id_x()]
                        : value % 3 == 1 ? &global[item()]
                                         : &private;
  *place = value;
  return __gpu_is_ptr_local((void *)place) == (value % 3 == 0) ? *place : 0;
}

static volatile u32 constructed;
__attribute__((constructor)) static void construct(void) { constructed = 42; }

static union value *local_cell(void) {
  LOCAL union value cell;
  return (union value *)&cell;
}

static union value *global_cell(void) {
  static union value cells[GROUPS];
  return &cells[__gpu_block_id_x()];
}

static void reset(union value *cell, u64 value) {
  __gpu_sync_threads();
  cell->u64 = value;
  __gpu_sync_threads();
}

#define ATOMICALLY(cell, name, T, first)                                                           \
  (reset(cell, first), __atomic_fetch_##name(&(cell)->T, (T)X(i), __ATOMIC_RELAXED),               \
   __gpu_sync_threads(), (cell)->T)

static u64 add_floats(u32 value) {
  reset(local_cell(), 0);
  reset(global_cell(), 0);
  __atomic_fetch_add(&local_cell()->f32, (f32)value, __ATOMIC_RELAXED);
  __atomic_fetch_add(&global_cell()->f64, value, __ATOMIC_SEQ_CST);
  __gpu_sync_threads();
  return (u64)(local_cell()->f32 + global_cell()->f64);
}

// The sum of the values that the work-items found as each added 1.
static u64 take_tickets(void) {
  reset(local_cell(), 0);
  reset(global_cell(), 0);
  u32 ticket = __atomic_fetch_add(&local_cell()->u32, 1, __ATOMIC_RELAXED);
  __atomic_fetch_add(&global_cell()->u32, ticket, __ATOMIC_RELAXED);
  __gpu_sync_threads();
  return global_cell()->u32;
}

#define X(j) in[j].integer[0].u64
#define WAVE (i / 64 * 64)
#define ALL UINT64_MAX
#define DPP(control, rows) (u32) __builtin_amdgcn_update_dpp(7, (i32)X(i), control, rows, 15, false)

__gpu_kernel void teamwork(u64 *out, const struct operands *in) {
  u32 i = item();
  out += i;
#define TEAM(name, on_gpu, on_cpu) *out = (u64)(on_gpu), out += ITEMS;
#include "teamwork.def"
}
