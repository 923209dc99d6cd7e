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

// Every _sync function is built on the next three, at which a lane waits for those of its mask.
// offramp-cc's warps/ knows these six by name.
extern "C" {
__OFFRAMP_DEVICE unsigned __cuda_warp_wait(unsigned __mask, unsigned = 0, unsigned = 0) {
  __gpu_sync_lane(__in_wave(__mask));
  return 0;
}
__OFFRAMP_DEVICE unsigned __cuda_warp_vote(unsigned __mask, unsigned __holds, unsigned = 0) {
  return __in_warp(__gpu_ballot(__in_wave(__mask), __holds));
}
__OFFRAMP_DEVICE unsigned __cuda_warp_read(unsigned __mask, unsigned __x, unsigned __source) {
#ifdef __OFFRAMP_CHECKED // which waits for every lane that the mask names
  unsigned long __both = __in_wave(__mask);
#else
  // The same mask in both halves stays a constant, and no lane reads the other half.
  unsigned long __both = __gpu_num_lanes() > 32 ? __mask * 0x100000001UL : __mask;
#endif
  return __gpu_shuffle_idx_u32(__both, __source, __x, 32);
}
__OFFRAMP_DEVICE unsigned __cuda_warp_active() { return __in_warp(__gpu_lane_mask()); }
// Marks a mask that each of its lanes has too.
__OFFRAMP_DEVICE unsigned __cuda_warp_agreed(unsigned __mask) { return __mask; }
// Marks one whose lanes have just met, and have since taken the same way.
__OFFRAMP_DEVICE unsigned __cuda_warp_met(unsigned __mask) { return __mask; }
}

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
  return __cuda_warp_read(__mask, __x, __source);
#endif
}

template <__shuffle _Kind, class _Type>
__OFFRAMP_DEVICE _Type __shuffle_value(unsigned __mask, _Type __x, unsigned __by, int __width) {
  unsigned __words[(sizeof __x + 3) / 4] = {};
  __builtin_memcpy(__words, &__x, sizeof __x);
#pragma unroll
  for (unsigned __i = 0; __i < sizeof __words / 4; __i++)
    __words[__i] = __shuffle_word<_Kind>(__mask, __words[__i], __by, __width);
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
  unsigned __left = __cuda_warp_vote(__mask, true);
  __mask = __cuda_warp_met(__mask);
  if (__left == ~0U)
    return __reduce_runs(__cuda_warp_met(~0U), __x, __combine, 32);
  _Type __result = __shuffle_value<__by_index>(__mask, __x, __builtin_ctz(__left), 32);
  while (__left &= __left - 1)
    __result =
        __combine(__result, __shuffle_value<__by_index>(__mask, __x, __builtin_ctz(__left), 32));
  return __result;
}

// The lanes of the mask that hold the caller's value.
__OFFRAMP_DEVICE unsigned __match(unsigned __mask, unsigned __x) {
#ifdef __NVPTX__
  return __gpu_match_any_u32(__mask, __x);
#else
  unsigned __found = 0, __left = __cuda_warp_vote(__mask, true);
  __mask = __cuda_warp_met(__mask);
  while (__left) {
    bool __is_alike = __x == __cuda_warp_read(__mask, __x, __builtin_ctz(__left));
    unsigned __same = __cuda_warp_vote(__mask, __is_alike);
    __found = __is_alike ? __same : __found;
    __left &= ~__same;
  }
  return __found;
#endif
}
__OFFRAMP_DEVICE unsigned __match(unsigned __mask, unsigned long __x) {
  unsigned __same_high = __match(__mask, (unsigned)(__x >> 32));
  return __same_high & __match(__cuda_warp_met(__mask), (unsigned)__x);
}
template <class _Bits> __OFFRAMP_DEVICE bool __are_all_alike(unsigned __mask, _Bits __x) {
  unsigned __first = __builtin_ctz(__cuda_warp_vote(__mask, true));
  __mask = __cuda_warp_met(__mask);
  return !__cuda_warp_vote(__mask, __x != __shuffle_value<__by_index>(__mask, __x, __first, 32));
}
} // namespace __offramp

__OFFRAMP_DEVICE unsigned __activemask() { return __offramp::__cuda_warp_active(); }
__OFFRAMP_DEVICE void __syncwarp(unsigned __mask = ~0U) { __offramp::__cuda_warp_wait(__mask); }

__OFFRAMP_DEVICE unsigned __ballot_sync(unsigned __mask, int __holds) {
  return __offramp::__cuda_warp_vote(__mask, __holds);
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

#define __OFFRAMP_EXCHANGES(__type, __bits)                                                        \
  __OFFRAMP_SHUFFLES(__type)                                                                       \
  __OFFRAMP_DEVICE unsigned __match_any_sync(unsigned __mask, __type __x) {                        \
    return __offramp::__match(__mask, __offramp::__as<__bits>(__x));                               \
  }                                                                                                \
  __OFFRAMP_DEVICE unsigned __match_all_sync(unsigned __mask, __type __x, int *__are_alike) {      \
    *__are_alike = __offramp::__are_all_alike(__mask, __offramp::__as<__bits>(__x));               \
    return *__are_alike ? __mask : 0;                                                              \
  }
__OFFRAMP_EXCHANGES(int, unsigned)
__OFFRAMP_EXCHANGES(unsigned, unsigned)
__OFFRAMP_EXCHANGES(float, unsigned)
__OFFRAMP_EXCHANGES(long, unsigned long)
__OFFRAMP_EXCHANGES(unsigned long, unsigned long)
__OFFRAMP_EXCHANGES(long long, unsigned long)
__OFFRAMP_EXCHANGES(unsigned long long, unsigned long)
__OFFRAMP_EXCHANGES(double, unsigned long)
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
