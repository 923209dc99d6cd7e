// A copy by a whole group. Each thread copies its share at once, so waiting is only a barrier.
#pragma once
#pragma GCC system_header

#include "../cooperative_groups.h"

namespace cooperative_groups {

template <class _Group, class _Type>
__OFFRAMP_DEVICE void memcpy_async(const _Group &__group, _Type *__to, const _Type *__from,
                                   size_t __bytes) {
  typedef typename std::conditional<std::is_void<_Type>::value, char, _Type>::type _Element;
  const size_t __count = __bytes / sizeof(_Element);
  for (size_t __i = __group.thread_rank(); __i < __count; __i += __group.size())
    __builtin_memcpy((_Element *)__to + __i, (const _Element *)__from + __i, sizeof(_Element));
  for (size_t __i = __count * sizeof(_Element) + __group.thread_rank(); __i < __bytes;
       __i += __group.size())
    ((char *)__to)[__i] = ((const char *)__from)[__i];
}
template <class _Group, class _Type>
__OFFRAMP_DEVICE void memcpy_async(const _Group &__group, _Type *__to, size_t __room,
                                   const _Type *__from, size_t __count) {
  memcpy_async(__group, __to, __from, (__room < __count ? __room : __count) * sizeof(_Type));
}

template <class _Group> __OFFRAMP_DEVICE void wait(const _Group &__group) { __group.sync(); }
template <unsigned _Stages, class _Group> __OFFRAMP_DEVICE void wait_prior(const _Group &__group) {
  __group.sync();
}

} // namespace cooperative_groups
