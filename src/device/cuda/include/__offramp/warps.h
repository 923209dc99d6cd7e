// The functions of a warp, which has 32 lanes on every device. Each half of a wave of 64 is one.
#pragma once

namespace __offramp {
__OFFRAMP_DEVICE unsigned __lane() { return __gpu_lane_id() & 31; }
__OFFRAMP_DEVICE unsigned __warp_start() {
  return __gpu_num_lanes() > 32 ? __gpu_lane_id() & 32 : 0;
}
// Between the masks of a warp and those of <gpuintrin.h>.
__OFFRAMP_DEVICE unsigned long __in_wave(unsigned __mask) {
  return (unsigned long)__mask << __warp_start();
}
__OFFRAMP_DEVICE unsigned __in_warp(unsigned long __mask) {
  return (unsigned)(__mask >> __warp_start());
}

#ifdef __NVPTX__
__OFFRAMP_DEVICE void __meet(unsigned, unsigned) {}
#else
// A lane that a mask names may be absent from the call because it ends without another. But if two
// lanes have each missed the other, they were at different calls, which only NVIDIA can pair.
// offramp-cc's pairing.c gives each lane this record, zeroed, and calls the next two functions.
struct __absences {
  unsigned __named, __needed, __line;
};
__OFFRAMP_DEVICE void __note_absences(__absences *__own, unsigned __mask, unsigned __needed,
                                      unsigned __line) {
  unsigned __absent = __mask & ~__in_warp(__gpu_lane_mask());
  __own->__named |= __absent;
  __own->__needed |= __absent & __needed;
  __own->__line = __absent & __needed ? __line : __own->__line;
}
// Runs at the kernel's end, where a warp's lanes are together again.
__OFFRAMP_DEVICE void __check_absences(const __absences *__own, const char *__file,
                                       const char *__kernel) {
  if (!__own->__named)
    return;
  unsigned long __here = __gpu_lane_mask();
  unsigned __missed_by = 0;
  for (unsigned __left = __in_warp(__here); __left; __left &= __left - 1) {
    unsigned __other = __builtin_ctz(__left);
    unsigned __theirs =
        __gpu_shuffle_idx_u32(__in_wave(__in_warp(__here)), __other, __own->__named, 32);
    __missed_by |= (__theirs >> __lane() & 1) << __other;
  }
  if (__own->__needed & __missed_by)
    __assert_fail(
        "off NVIDIA, lanes that name each other in their masks are at the same _sync call", __file,
        __own->__line, __kernel);
}
extern "C" __device__ void __offramp_meet(unsigned, unsigned, decltype(__note_absences) *,
                                          decltype(__check_absences) *);
// Marks a _sync call whose result depends on the lanes `__needed`.
__OFFRAMP_DEVICE void __meet(unsigned __mask, unsigned __needed) {
  __offramp_meet(__mask, __needed, __note_absences, __check_absences);
}
#endif

enum __shuffle { __by_index, __up, __down, __by_xor };

// A lane whose source would lie beyond its run of `__width` keeps its own value. Only an earlier
// run can be read, and only by exclusive or.
template <__shuffle _Kind>
__OFFRAMP_DEVICE unsigned __shuffle_word(unsigned __mask, unsigned __x, unsigned __by,
                                         int __width) {
#ifdef __NVPTX__
  int __run = (32 - __width) << 8;
  return _Kind == __by_index ? __nvvm_shfl_sync_idx_i32(__mask, __x, __by, __run | 31)
         : _Kind == __up     ? __nvvm_shfl_sync_up_i32(__mask, __x, __by, __run)
         : _Kind == __down   ? __nvvm_shfl_sync_down_i32(__mask, __x, __by, __run | 31)
                             : __nvvm_shfl_sync_bfly_i32(__mask, __x, __by, __run | 31);
#else
  unsigned __own = __lane(), __last = __width - 1, __place = __own & __last;
  __by &= 31;
  unsigned __source = _Kind == __by_index ? (__own & ~__last) | (__by & __last)
                      : _Kind == __up     ? (__place < __by ? __own : __own - __by)
                      : _Kind == __down   ? (__place + __by > __last ? __own : __own + __by)
                      : (__own ^ __by) > (__own | __last) ? __own
                                                          : __own ^ __by;
  __meet(__mask, 1U << __source);
  // The same mask in both halves stays a constant, and no lane reads the other half.
  unsigned long __both = __gpu_num_lanes() > 32 ? __mask * 0x100000001UL : __mask;
  return __gpu_shuffle_idx_u32(__both, __source, __x, 32);
#endif
}

template <__shuffle _Kind, class _Type>
__OFFRAMP_DEVICE _Type __shuffle_value(unsigned __mask, _Type __x, unsigned __by, int __width) {
  unsigned __words[(sizeof __x + 3) / 4] = {};
  __builtin_memcpy(__words, &__x, sizeof __x);
#pragma unroll
  for (unsigned &__word : __words)
    __word = __shuffle_word<_Kind>(__mask, __word, __by, __width);
  __builtin_memcpy((void *)&__x, __words, sizeof __x);
  return __x;
}

// Combines the values of each run of `__width` lanes.
template <class _Type, class _Combine>
__OFFRAMP_DEVICE _Type __reduce_runs(unsigned __mask, _Type __x, _Combine &&__combine,
                                     int __width) {
#pragma unroll
  for (int __step = __width / 2; __step > 0; __step /= 2)
    __x = __combine(__x, __shuffle_value<__by_xor>(__mask, __x, __step, 32));
  return __x;
}

// Likewise for the lanes of any mask that have not ended.
template <class _Type, class _Combine>
__OFFRAMP_DEVICE _Type __reduce_lanes(unsigned __mask, _Type __x, _Combine &&__combine) {
  __meet(__mask, __mask);
  unsigned __left = __in_warp(__gpu_ballot(__in_wave(__mask), true));
  if (__left == ~0U)
    return __reduce_runs(~0U, __x, __combine, 32);
  _Type __result = __shuffle_value<__by_index>(__mask, __x, __builtin_ctz(__left), 32);
  while (__left &= __left - 1)
    __result =
        __combine(__result, __shuffle_value<__by_index>(__mask, __x, __builtin_ctz(__left), 32));
  return __result;
}
} // namespace __offramp

__OFFRAMP_DEVICE unsigned __activemask() { return __offramp::__in_warp(__gpu_lane_mask()); }
__OFFRAMP_DEVICE void __syncwarp(unsigned __mask = ~0U) {
  __offramp::__meet(__mask, __mask);
  __gpu_sync_lane(__offramp::__in_wave(__mask));
}

__OFFRAMP_DEVICE unsigned __ballot_sync(unsigned __mask, int __holds) {
  __offramp::__meet(__mask, __mask);
  return __offramp::__in_warp(__gpu_ballot(__offramp::__in_wave(__mask), __holds));
}
__OFFRAMP_DEVICE int __any_sync(unsigned __mask, int __holds) {
  return __ballot_sync(__mask, __holds) != 0;
}
__OFFRAMP_DEVICE int __all_sync(unsigned __mask, int __holds) {
  return __ballot_sync(__mask, !__holds) == 0;
}
__OFFRAMP_DEVICE int __uni_sync(unsigned __mask, int __holds) {
  return __all_sync(__mask, __holds) | !__any_sync(__mask, __holds);
}

// <cuda_fp16.h> and <cuda_bf16.h> use this too.
#define __OFFRAMP_SHUFFLE(__name, __kind, __type, __offset)                                        \
  __OFFRAMP_DEVICE __type __name(unsigned __mask, __type __x, __offset __by, int __width = 32) {   \
    return __offramp::__shuffle_value<__offramp::__kind>(__mask, __x, __by, __width);              \
  }
#define __OFFRAMP_SHUFFLES(__type)                                                                 \
  __OFFRAMP_SHUFFLE(__shfl_sync, __by_index, __type, int)                                          \
  __OFFRAMP_SHUFFLE(__shfl_up_sync, __up, __type, unsigned)                                        \
  __OFFRAMP_SHUFFLE(__shfl_down_sync, __down, __type, unsigned)                                    \
  __OFFRAMP_SHUFFLE(__shfl_xor_sync, __by_xor, __type, int)

#define __OFFRAMP_EXCHANGES(__type, __bits, __match)                                               \
  __OFFRAMP_SHUFFLES(__type)                                                                       \
  __OFFRAMP_DEVICE unsigned __match_any_sync(unsigned __mask, __type __x) {                        \
    __offramp::__meet(__mask, __mask);                                                             \
    return __offramp::__in_warp(                                                                   \
        __match(__offramp::__in_wave(__mask), __offramp::__as<__bits>(__x)));                      \
  }                                                                                                \
  __OFFRAMP_DEVICE unsigned __match_all_sync(unsigned __mask, __type __x, int *__are_alike) {      \
    __offramp::__meet(__mask, __mask);                                                             \
    *__are_alike =                                                                                 \
        __gpu_match_all_u64(__offramp::__in_wave(__mask), __offramp::__as<__bits>(__x)) != 0;      \
    return *__are_alike ? __mask : 0;                                                              \
  }
__OFFRAMP_EXCHANGES(int, unsigned, __gpu_match_any_u32)
__OFFRAMP_EXCHANGES(unsigned, unsigned, __gpu_match_any_u32)
__OFFRAMP_EXCHANGES(float, unsigned, __gpu_match_any_u32)
__OFFRAMP_EXCHANGES(long, unsigned long, __gpu_match_any_u64)
__OFFRAMP_EXCHANGES(unsigned long, unsigned long, __gpu_match_any_u64)
__OFFRAMP_EXCHANGES(long long, unsigned long, __gpu_match_any_u64)
__OFFRAMP_EXCHANGES(unsigned long long, unsigned long, __gpu_match_any_u64)
__OFFRAMP_EXCHANGES(double, unsigned long, __gpu_match_any_u64)
#undef __OFFRAMP_EXCHANGES

// The last argument combines __a and __b.
#if defined(__NVPTX__) && __CUDA_ARCH__ >= 800
#define __OFFRAMP_REDUCE(__name, __type, __native, ...)                                            \
  __OFFRAMP_DEVICE __type __name(unsigned __mask, __type __x) { return __native(__x, __mask); }
#else
#define __OFFRAMP_REDUCE(__name, __type, __native, ...)                                            \
  __OFFRAMP_DEVICE __type __name(unsigned __mask, __type __x) {                                    \
    return __offramp::__reduce_lanes(                                                              \
        __mask, __x, [](__type __a, __type __b) -> __type { return __VA_ARGS__; });                \
  }
#endif
__OFFRAMP_REDUCE(__reduce_add_sync, int, __nvvm_redux_sync_add, 0U + __a + __b)
__OFFRAMP_REDUCE(__reduce_add_sync, unsigned, __nvvm_redux_sync_add, __a + __b)
__OFFRAMP_REDUCE(__reduce_min_sync, int, __nvvm_redux_sync_min, min(__a, __b))
__OFFRAMP_REDUCE(__reduce_min_sync, unsigned, __nvvm_redux_sync_umin, min(__a, __b))
__OFFRAMP_REDUCE(__reduce_max_sync, int, __nvvm_redux_sync_max, max(__a, __b))
__OFFRAMP_REDUCE(__reduce_max_sync, unsigned, __nvvm_redux_sync_umax, max(__a, __b))
__OFFRAMP_REDUCE(__reduce_and_sync, unsigned, __nvvm_redux_sync_and, __a &__b)
__OFFRAMP_REDUCE(__reduce_or_sync, unsigned, __nvvm_redux_sync_or, __a | __b)
__OFFRAMP_REDUCE(__reduce_xor_sync, unsigned, __nvvm_redux_sync_xor, __a ^ __b)
#undef __OFFRAMP_REDUCE
