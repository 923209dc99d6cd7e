// Atomic functions and fences. The atomics are relaxed; offramp-cc gives each the scope that its
// function's section names, and the whole system where there is none.
#pragma once

#define __OFFRAMP_IN_BLOCK __OFFRAMP_DEVICE __attribute__((__section__("offramp.block")))
#define __OFFRAMP_IN_DEVICE __OFFRAMP_DEVICE __attribute__((__section__("offramp.device")))

namespace __offramp {
// NVIDIA's back end gives only a compare-and-swap the scope of the whole system.
template <class _Type, class _Update>
__OFFRAMP_DEVICE _Type __update_by_swapping(_Type *__at, _Update __update) {
  _Type __old, __new;
  __atomic_load(__at, &__old, __ATOMIC_RELAXED);
  do
    __new = __update(__old);
  while (
      !__atomic_compare_exchange(__at, &__old, &__new, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  return __old;
}
} // namespace __offramp

// The last argument is the new value, given __old and __x.
#define __OFFRAMP_UPDATE(__name, __type, __builtin, ...)                                           \
  __OFFRAMP_IN_BLOCK __type __name##_block(__type *__at, __type __x) {                             \
    return __scoped_atomic_##__builtin(__at, __x, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);        \
  }                                                                                                \
  __OFFRAMP_IN_DEVICE __type __name(__type *__at, __type __x) {                                    \
    return __scoped_atomic_##__builtin(__at, __x, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);        \
  }                                                                                                \
  __OFFRAMP_DEVICE __type __name##_system(__type *__at, __type __x) {                              \
    return __OFFRAMP_NATIVE_OR(                                                                    \
        (__offramp::__update_by_swapping(__at, [=](__type __old) { return __VA_ARGS__; })),        \
        __scoped_atomic_##__builtin(__at, __x, __ATOMIC_RELAXED, __MEMORY_SCOPE_SYSTEM));          \
  }
#define __OFFRAMP_SWAP_IN(__scope, __name, __type)                                                 \
  __scope __type __name(__type *__at, __type __expected, __type __x) {                             \
    __atomic_compare_exchange_n(__at, &__expected, __x, false, __ATOMIC_RELAXED,                   \
                                __ATOMIC_RELAXED);                                                 \
    return __expected;                                                                             \
  }
#define __OFFRAMP_SWAP(__type)                                                                     \
  __OFFRAMP_SWAP_IN(__OFFRAMP_IN_BLOCK, atomicCAS_block, __type)                                   \
  __OFFRAMP_SWAP_IN(__OFFRAMP_IN_DEVICE, atomicCAS, __type)                                        \
  __OFFRAMP_SWAP_IN(__OFFRAMP_DEVICE, atomicCAS_system, __type)
#define __OFFRAMP_ORDERED(__type)                                                                  \
  __OFFRAMP_UPDATE(atomicMin, __type, fetch_min, min(__old, __x))                                  \
  __OFFRAMP_UPDATE(atomicMax, __type, fetch_max, max(__old, __x))                                  \
  __OFFRAMP_UPDATE(atomicAnd, __type, fetch_and, __old &__x)                                       \
  __OFFRAMP_UPDATE(atomicOr, __type, fetch_or, __old | __x)                                        \
  __OFFRAMP_UPDATE(atomicXor, __type, fetch_xor, __old ^ __x)
#define __OFFRAMP_INTEGER(__type)                                                                  \
  __OFFRAMP_ORDERED(__type)                                                                        \
  __OFFRAMP_SWAP(__type)                                                                           \
  __OFFRAMP_UPDATE(atomicAdd, __type, fetch_add, (__type)(0ULL + __old + __x))                     \
  __OFFRAMP_UPDATE(atomicExch, __type, exchange_n, __x)
__OFFRAMP_INTEGER(int)
__OFFRAMP_INTEGER(unsigned)
__OFFRAMP_INTEGER(unsigned long long)
__OFFRAMP_ORDERED(long long)
__OFFRAMP_SWAP(unsigned short)
__OFFRAMP_UPDATE(atomicSub, int, fetch_sub, (int)(0U + __old - __x))
__OFFRAMP_UPDATE(atomicSub, unsigned, fetch_sub, __old - __x)
__OFFRAMP_UPDATE(atomicInc, unsigned, fetch_uinc, __old >= __x ? 0 : __old + 1)
__OFFRAMP_UPDATE(atomicDec, unsigned, fetch_udec, __old - 1 >= __x ? __x : __old - 1)
__OFFRAMP_UPDATE(atomicAdd, float, fetch_add, __old + __x)
#define __OFFRAMP_EXCHANGE(__name)                                                                 \
  __OFFRAMP_DEVICE float __name(float *__at, float __x) {                                          \
    return __int_as_float(__name((int *)__at, __float_as_int(__x)));                               \
  }
__OFFRAMP_EXCHANGE(atomicExch_block)
__OFFRAMP_EXCHANGE(atomicExch)
__OFFRAMP_EXCHANGE(atomicExch_system)
#undef __OFFRAMP_EXCHANGE
// Sources define their own for older GPUs.
#if __CUDA_ARCH__ >= 600
__OFFRAMP_UPDATE(atomicAdd, double, fetch_add, __old + __x)
#endif
#undef __OFFRAMP_INTEGER
#undef __OFFRAMP_ORDERED
#undef __OFFRAMP_SWAP
#undef __OFFRAMP_SWAP_IN
#undef __OFFRAMP_UPDATE

// As in CUDA, each part is atomic on its own.
#if !defined(__NVPTX__) || __CUDA_ARCH__ >= 900
__OFFRAMP_DEVICE float2 atomicAdd(float2 *__at, float2 __x) {
  return {atomicAdd(&__at->x, __x.x), atomicAdd(&__at->y, __x.y)};
}
__OFFRAMP_DEVICE float4 atomicAdd(float4 *__at, float4 __x) {
  return {atomicAdd(&__at->x, __x.x), atomicAdd(&__at->y, __x.y), atomicAdd(&__at->z, __x.z),
          atomicAdd(&__at->w, __x.w)};
}
#endif

__OFFRAMP_IN_BLOCK void __threadfence_block() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
__OFFRAMP_IN_DEVICE void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
__OFFRAMP_DEVICE void __threadfence_system() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
