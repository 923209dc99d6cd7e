// The start of every file of random kernels. With REFERENCE, a plain C compiler is reading it.
#pragma once

#include "memory.h"

#include <gpuintrin.h>
#include <math.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

static __gpu_local u8 local_bytes[MAX_ITEMS];
static __gpu_local u32 local_words[MAX_ITEMS], passed[MAX_ITEMS], exchanged[MAX_ITEMS];
static __gpu_local u64 local_longs[MAX_ITEMS];
static __gpu_local f32 local_floats[MAX_ITEMS];
static __gpu_local struct triple local_triples[MAX_ITEMS];
extern __gpu_local u32 dynamic_words[];

#ifdef REFERENCE
// Only one item runs at a time.
#define UPDATE(place, value)                                                                       \
  ({                                                                                               \
    __typeof__(place) old = (place);                                                               \
    (place) = (value);                                                                             \
    old;                                                                                           \
  })
#define ATOMIC_add(place, value) UPDATE(place, old + (value))
#define ATOMIC_sub(place, value) UPDATE(place, old - (value))
#define ATOMIC_and(place, value) UPDATE(place, (value) & old)
#define ATOMIC_or(place, value) UPDATE(place, old | (value))
#define ATOMIC_xor(place, value) UPDATE(place, old ^ (value))
#define ATOMIC_min(place, value) UPDATE(place, old < (value) ? old : (value))
#define ATOMIC_max(place, value) UPDATE(place, old > (value) ? old : (value))
#define ATOMIC(operation, place, value) ATOMIC_##operation(place, value)
#else
#define ATOMIC(operation, place, value)                                                            \
  __atomic_fetch_##operation(&(place), value, __ATOMIC_RELAXED)
#endif

#define DEFINE_BITS(type, bits)                                                                    \
  static inline bits bits_##type(type value) {                                                     \
    bits result;                                                                                   \
    memcpy(&result, &value, sizeof result);                                                        \
    return result;                                                                                 \
  }
DEFINE_BITS(f16, u16)
DEFINE_BITS(f32, u32)
DEFINE_BITS(f64, u64)

#define READ_CELL(type, address)                                                                   \
  ({                                                                                               \
    type copy;                                                                                     \
    memcpy(&copy, address, sizeof copy);                                                           \
    copy;                                                                                          \
  })

static inline s32 clamp(s32 value, s32 least, s32 most) {
  value = value > least ? value : least;
  return value < most ? value : most;
}

// These would fault without their tests.
static inline u32 input_or(const u32 *in, s32 index, u32 other) {
  return index >= 0 && index < INPUTS ? in[index] : other;
}
static inline s32 careful_quotient(s32 a, s32 b) {
  return b == 0 || (b == -1 && a == INT32_MIN) ? 1 : a / b;
}

// The lanes of an item's warp that have an item.
static inline u64 whole_warp(u32 item, u32 size) {
  u32 left = size - (item - __gpu_lane_id());
  return ~(u64)0 >> (64 - (left < __gpu_num_lanes() ? left : __gpu_num_lanes()));
}
// The lane of the mask that follows the caller's, going round.
static inline u32 next_member(u64 mask) {
  u64 above = mask & ~(u64)1 << __gpu_lane_id();
  return (u32)__gpu_first_lane_id(above ? above : mask);
}

// These have barriers, and are called through pointers. Each gives another item's last value.
static inline u32 pass_from(u32 value, u32 item, u32 source) {
  passed[item] = value;
  __gpu_sync_threads();
  value = passed[source];
  __gpu_sync_threads();
  return value;
}
static inline u32 pass_around(u32 value, u32 item, u32 size) {
  return pass_from(value, item, (item + 1) % size);
}
static inline u32 pass_across(u32 value, u32 item, u32 size) {
  return pass_from(value, item, size - 1 - item);
}
