// Combines the values of a tile or a coalesced group, up to each thread's rank.
#pragma once
#pragma GCC system_header

#include "../cooperative_groups.h"

namespace cooperative_groups {

template <class _Group, class _Type, class _Combine = plus<_Type>>
__OFFRAMP_DEVICE _Type inclusive_scan(const __in_warp<_Group> &__group, _Type __x,
                                      _Combine __combine = {}) {
  const _Group &__own = static_cast<const _Group &>(__group);
  for (unsigned __step = 1; __step < (unsigned)__popc(__own.__mask); __step *= 2) {
    _Type __earlier = __own.shfl_up(__x, __step);
    if (__own.thread_rank() >= __step)
      __x = __combine(__x, __earlier);
  }
  return __x;
}

// The first thread gets zero, whatever the operation.
template <class _Group, class _Type, class _Combine = plus<_Type>>
__OFFRAMP_DEVICE _Type exclusive_scan(const __in_warp<_Group> &__group, _Type __x,
                                      _Combine __combine = {}) {
  const _Group &__own = static_cast<const _Group &>(__group);
  _Type __earlier = __own.shfl_up(inclusive_scan(__group, __x, __combine), 1);
  return __own.thread_rank() ? __earlier : _Type{};
}

template <bool _IsInclusive, unsigned _Size, class _Type, class _Combine>
__OFFRAMP_DEVICE _Type __scan_warps(const __tile<_Size, true> &__group, _Type __x,
                                    _Combine __combine) {
  __tile<32> __warp({});
  unsigned __before = __group.thread_rank() / 32;
  __x = inclusive_scan(__warp, __x, __combine);
  _Type __earlier = __group.__gather(__x, __warp.thread_rank() == 31, 0, __before, __combine);
  if (__before)
    __x = __combine(__x, __earlier);
  if (_IsInclusive)
    return __x;
  __x = __warp.shfl_up(__x, 1);
  return __warp.thread_rank() ? __x : __before ? __earlier : _Type{};
}
template <unsigned _Size, class _Type, class _Combine = plus<_Type>>
__OFFRAMP_DEVICE _Type inclusive_scan(const __tile<_Size, true> &__group, _Type __x,
                                      _Combine __combine = {}) {
  return __scan_warps<true>(__group, __x, __combine);
}
template <unsigned _Size, class _Type, class _Combine = plus<_Type>>
__OFFRAMP_DEVICE _Type exclusive_scan(const __tile<_Size, true> &__group, _Type __x,
                                      _Combine __combine = {}) {
  return __scan_warps<false>(__group, __x, __combine);
}

} // namespace cooperative_groups
