// Combines the values of a tile or a coalesced group, for each of its threads.
#pragma once
#pragma GCC system_header

#include "../cooperative_groups.h"

namespace cooperative_groups {

template <class _Type, class _Combine>
__OFFRAMP_DEVICE _Type __reduce(unsigned __mask, int __width, _Type __x, _Combine __combine) {
  return __width ? __offramp::__reduce_runs(__mask, __x, __combine, __width)
                 : __offramp::__reduce_lanes(__mask, __x, __combine);
}

// These have an instruction.
#if defined(__NVPTX__) && __CUDA_ARCH__ >= 800
#define __OFFRAMP_NATIVE(__operation, __type, __function)                                          \
  __OFFRAMP_DEVICE __type __reduce(unsigned __mask, int, __type __x, __operation<__type>) {        \
    return __function(__mask, __x);                                                                \
  }
#define __OFFRAMP_NATIVES(__operation, __function)                                                 \
  __OFFRAMP_NATIVE(__operation, int, __function) __OFFRAMP_NATIVE(__operation, unsigned, __function)
__OFFRAMP_NATIVES(plus, __reduce_add_sync)
__OFFRAMP_NATIVES(less, __reduce_min_sync)
__OFFRAMP_NATIVES(greater, __reduce_max_sync)
#undef __OFFRAMP_NATIVES
#undef __OFFRAMP_NATIVE
#endif

template <class _Type, class _Combine>
__OFFRAMP_DEVICE _Type reduce(const coalesced_group &__group, _Type __x, _Combine __combine) {
  return __reduce(__group.__mask, 0, __x, __combine);
}
template <unsigned _Size, class _Type, class _Combine>
__OFFRAMP_DEVICE _Type reduce(const __tile<_Size, false> &__group, _Type __x, _Combine __combine) {
  return __reduce(__group.__members(), _Size, __x, __combine);
}
template <unsigned _Size, class _Type, class _Combine>
__OFFRAMP_DEVICE _Type reduce(const __tile<_Size, true> &__group, _Type __x, _Combine __combine) {
  return __group.__gather(__reduce(~0U, 32, __x, __combine), __offramp::__lane() == 0, 0,
                          _Size / 32, __combine);
}

} // namespace cooperative_groups
