// Linked into every host image, which keeps what it uses. The compiler calls the __offramp_
// functions; the weak ones stand in for the C library's, unless the user has their own.
#include "item_state.h"
#include "schedule.h"

// Declared here since <stdio.h> would be most of the time that this file takes to compile.
extern void *stdout;
int fflush(void *stream);
int dprintf(int descriptor, const char *format, ...);

uint32_t __offramp_id(uint32_t index);
struct item_state *__offramp_state(void);

static void **(*thread_slot)(void);

void __offramp_begin(struct item_state *state, void **(*slot)(void)) {
  if (!__atomic_load_n(&thread_slot, __ATOMIC_RELAXED))
    __atomic_store_n(&thread_slot, slot, __ATOMIC_RELAXED);
  state->status = ITEM_RUNNING;
  state->outer = *slot();
  *slot() = state;
}

void __offramp_end(const struct item_state *state) { *thread_slot() = state->outer; }

// Static destructors can run outside any kernel, when a process exits with the program loaded.
struct item_state *__offramp_outlined_state(void) {
  static struct item_state idle = {.position = {.group_size = {1, 1, 1}, .group_count = {1, 1, 1}}};
  struct item_state *state = thread_slot ? *thread_slot() : NULL;
  return state ? state : &idle;
}

uint32_t __offramp_outlined_id(uint32_t index) {
  const struct host_position *at = &__offramp_outlined_state()->position;
  if (index < sizeof *at / sizeof(uint32_t))
    return ((const uint32_t *)at)[index];
  return ((at->item[2] * at->group_size[1] + at->item[1]) * at->group_size[0] + at->item[0]) %
         __OFFRAMP_LANES;
}

void *__offramp_outlined_local(uint32_t number) {
  return __offramp_outlined_state()->locals[number].start;
}

uint32_t __offramp_status(void) { return __offramp_outlined_state()->status; }

// Returns the status before.
uint32_t __offramp_set_status(uint32_t status) {
  struct item_state *state = __offramp_outlined_state();
  uint32_t before = state->status;
  state->status = status;
  return before;
}

// Says why the item is about to trap. A library may call back again before it returns.
void __offramp_refuse_barrier(void) {
  const struct host_position *at = &__offramp_outlined_state()->position;
  if (__offramp_status() == ITEM_RUNNING)
    dprintf(2,
            "group (%u, %u, %u), item (%u, %u, %u): a barrier or a lane function was reached by "
            "recursion, or from a library, which the host cannot run\n",
            at->group[0], at->group[1], at->group[2], at->item[0], at->item[1], at->item[2]);
}

// Each row has `row` slots, of which the first `items` are items.
__attribute__((noinline)) void __offramp_begin_schedule(struct schedule *schedule, uint32_t slots,
                                                        uint32_t row, uint32_t items) {
  __builtin_memset(schedule->positions, 0, (slots + MAX_LANES) * sizeof *schedule->positions);
  for (uint32_t *start = schedule->positions; start < schedule->positions + slots; start += row)
#pragma clang loop unroll(disable)
    for (uint32_t x = 0; x < items; x++)
      start[x] = 1;
  schedule->first = 0;
}

// Carries out whichever lane operation the chosen lanes are at.
__attribute__((noinline)) void __offramp_exchange(struct schedule *schedule) {
  const uint8_t *is_chosen = &schedule->is_chosen[schedule->first];
  uint64_t ballot = 0;
#pragma clang loop unroll(disable) vectorize(disable)
  for (uint32_t lane = 0; lane < __OFFRAMP_LANES; lane++) {
    if (!is_chosen[lane])
      continue;
    uint32_t source = schedule->sources[lane];
    schedule->taken[lane] = is_chosen[source] ? schedule->given[source] : 0;
    ballot |= (uint64_t)(schedule->given[lane] != 0) << lane;
  }
  schedule->ballot = ballot;
}

// Lets all items go on from their barriers. Returns whether any is left.
static bool pass_barrier(struct schedule *schedule, uint32_t count) {
  uint32_t any = 0;
#pragma clang loop unroll(disable)
  for (uint32_t slot = 0; slot < count; slot++)
    any |= schedule->positions[slot] &= ~(uint32_t)AT_BARRIER;
  schedule->first = 0;
  return any;
}

// Chooses the lanes that run next, and returns their region, or 0 if all items have ended. A warp
// runs until each of its lanes is at a barrier. Regions are numbered in the order of the code, and
// the lanes that are furthest behind go first, so lanes that have parted meet again as soon as they
// can, as on a GPU.
__attribute__((noinline)) uint32_t __offramp_choose_lanes(struct schedule *schedule,
                                                          uint32_t count) {
  for (;;) {
    for (; schedule->first < count; schedule->first += __OFFRAMP_LANES) {
      uint32_t *restrict positions = &schedule->positions[schedule->first], least = UINT32_MAX;
      uint8_t *restrict is_chosen = &schedule->is_chosen[schedule->first];
#pragma clang loop unroll(disable)
      for (uint32_t lane = 0; lane < __OFFRAMP_LANES; lane++)
        least = positions[lane] - 1 < least ? positions[lane] - 1 : least;
      if (least >= AT_BARRIER)
        continue;
#pragma clang loop unroll(disable)
      for (uint32_t lane = 0; lane < __OFFRAMP_LANES; lane++) {
        is_chosen[lane] = positions[lane] == least + 1;
        positions[lane] = is_chosen[lane] ? 0 : positions[lane];
      }
      schedule->end = schedule->first + __OFFRAMP_LANES;
      return least + 1;
    }
    if (!pass_barrier(schedule, count))
      return 0;
  }
}

// The same for a kernel with a lock, in which one item runs until it is at a barrier.
__attribute__((noinline)) uint32_t __offramp_choose_item(struct schedule *schedule,
                                                         uint32_t count) {
  do {
    for (; schedule->first < count; schedule->first++) {
      uint32_t position = schedule->positions[schedule->first];
      if (!position || position & AT_BARRIER)
        continue;
      schedule->positions[schedule->first] = 0;
      schedule->is_chosen[schedule->first] = true;
      schedule->end = schedule->first + 1;
      return position;
    }
  } while (pass_barrier(schedule, count));
  return 0;
}

void __asan_poison_memory_region(const volatile void *start, size_t size);

// AddressSanitizer clears these marks with its own, as the kernel's entry returns.
void __offramp_guard_gaps(char *copies, size_t size, size_t stride, uint32_t count) {
  for (uint32_t i = 0; i < count; i++)
    __asan_poison_memory_region(copies + i * stride + size, stride - size);
}

void __offramp_flush(void) { fflush(stdout); }

__attribute__((noinline)) bool __offramp_is_local(void *pointer) {
  const struct item_state *state = __offramp_state();
  for (uint32_t i = 0; i < state->local_count; i++)
    if ((uintptr_t)pointer - (uintptr_t)state->locals[i].start < state->locals[i].size)
      return true;
  return false;
}

__attribute__((noinline)) bool __offramp_is_private(void *pointer) {
  return (uintptr_t)pointer >= (uintptr_t)__builtin_frame_address(0) &&
         (uintptr_t)pointer < (uintptr_t)__offramp_state()->stack_top &&
         !__offramp_is_local(pointer);
}

__attribute__((weak, noreturn)) void abort(void) { __builtin_trap(); }

__attribute__((weak, noreturn)) void __assert_fail(const char *expression, const char *file,
                                                   unsigned line, const char *function) {
  fflush(stdout);
  dprintf(2, "%s:%u: %s: group (%u, %u, %u), item (%u, %u, %u): assertion failed: %s\n", file, line,
          function, __offramp_id(3), __offramp_id(4), __offramp_id(5), __offramp_id(0),
          __offramp_id(1), __offramp_id(2), expression);
  __builtin_trap();
}

// glibc's own is off by more than the 2 units in the last place that OpenCL allows.
__attribute__((weak)) double cbrt(double x) { return (double)__builtin_cbrtl(x); }

__attribute__((weak)) double rsqrt(double x) { return 1 / __builtin_sqrt(x); }
__attribute__((weak)) float rsqrtf(float x) { return 1 / __builtin_sqrtf(x); }

// The back end calls these two, which libgcc has only from version 13.
__attribute__((weak, used)) __bf16 __truncsfbf2(float x) {
  uint32_t bits;
  __builtin_memcpy(&bits, &x, sizeof bits);
  uint16_t rounded = (x != x ? bits | 1 << 22 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  __bf16 result;
  __builtin_memcpy(&result, &rounded, sizeof result);
  return result;
}

// An inexact first step goes to the odd neighbour, so that the second sees no false tie.
__attribute__((weak, used)) __bf16 __truncdfbf2(double x) {
  float near = (float)x;
  uint32_t bits;
  __builtin_memcpy(&bits, &near, sizeof bits);
  bits = (bits - (__builtin_fabs(near) > __builtin_fabs(x))) | (near != x);
  __builtin_memcpy(&near, &bits, sizeof near);
  return __truncsfbf2(near);
}
