// Loads and stores with hints for the caches, tests of addresses, and the refusal of textures.
#pragma once

#ifdef __NVPTX__
// A value travels as an integer of its size, or as four words.
namespace __offramp {
typedef unsigned __four_words __attribute__((__ext_vector_type__(4)));
template <> struct __bits_of<16> : __same<__four_words> {};
template <class _Type>
using __carrier = typename __bits_of<sizeof(_Type) == alignof(_Type) ? sizeof(_Type) : 0>::__type;

__OFFRAMP_DEVICE unsigned char __read(const unsigned char *__at) { return __nvvm_ldg_uc(__at); }
__OFFRAMP_DEVICE unsigned short __read(const unsigned short *__at) { return __nvvm_ldg_us(__at); }
__OFFRAMP_DEVICE unsigned __read(const unsigned *__at) { return __nvvm_ldg_ui(__at); }
__OFFRAMP_DEVICE unsigned long __read(const unsigned long *__at) { return __nvvm_ldg_ul(__at); }
__OFFRAMP_DEVICE __four_words __read(const __four_words *__at) { return __nvvm_ldg_ui4(__at); }
} // namespace __offramp

template <class _Type> __OFFRAMP_DEVICE _Type __ldg(const _Type *__at) {
  return __offramp::__as<_Type>(__offramp::__read((const __offramp::__carrier<_Type> *)__at));
}

// clang-format off
#define __OFFRAMP_ACCESS(__text, __outputs, ...)                                                   \
  __asm__ __volatile__(__text ";" : __outputs : "l"(__at) __VA_OPT__(,) __VA_ARGS__ : "memory")
#define __OFFRAMP_WORDS(__constraint)                                                              \
  __constraint(__words.x), __constraint(__words.y), __constraint(__words.z), __constraint(__words.w)
#define __OFFRAMP_LOAD(__hint, __is_coherent)                                                      \
  template <class _Type> __OFFRAMP_DEVICE _Type __ld##__hint(const _Type *__at) {                  \
    uint4 __words;                                                                                 \
    unsigned short __short;                                                                        \
    unsigned long __long;                                                                          \
    const size_t __size = sizeof(__offramp::__carrier<_Type>);                                     \
    if (__size == 1) __OFFRAMP_ACCESS("ld.global." #__hint ".u8 %0, [%1]", "=r"(__words.x));       \
    if (__size == 2) __OFFRAMP_ACCESS("ld.global." #__hint ".u16 %0, [%1]", "=h"(__short));        \
    if (__size == 4) __OFFRAMP_ACCESS("ld.global." #__hint ".u32 %0, [%1]", "=r"(__words.x));      \
    if (__size == 8) __OFFRAMP_ACCESS("ld.global." #__hint ".u64 %0, [%1]", "=l"(__long));         \
    if (__size == 16)                                                                              \
      __OFFRAMP_ACCESS("ld.global." #__hint ".v4.u32 {%0, %1, %2, %3}, [%4]", __OFFRAMP_WORDS("=r")); \
    return *(_Type *)(__size == 2 ? (void *)&__short : __size == 8 ? (void *)&__long : &__words);  \
  }
#define __OFFRAMP_STORE(__hint, __is_coherent)                                                     \
  template <class _Type>                                                                           \
  __OFFRAMP_DEVICE void __st##__hint(_Type *__at, typename __offramp::__same<_Type>::__type __x) { \
    uint4 __words = {};                                                                            \
    const size_t __size = sizeof(__offramp::__carrier<_Type>);                                     \
    __builtin_memcpy(&__words, &__x, __size);                                                      \
    if (__size == 1) __OFFRAMP_ACCESS("st.global." #__hint ".u8 [%0], %1", , "r"(__words.x));      \
    if (__size == 2)                                                                               \
      __OFFRAMP_ACCESS("st.global." #__hint ".u16 [%0], %1", , "h"((unsigned short)__words.x));    \
    if (__size == 4) __OFFRAMP_ACCESS("st.global." #__hint ".u32 [%0], %1", , "r"(__words.x));     \
    if (__size == 8)                                                                               \
      __OFFRAMP_ACCESS("st.global." #__hint ".v2.u32 [%0], {%1, %2}", , "r"(__words.x), "r"(__words.y)); \
    if (__size == 16)                                                                              \
      __OFFRAMP_ACCESS("st.global." #__hint ".v4.u32 [%0], {%1, %2, %3, %4}", , __OFFRAMP_WORDS("r")); \
  }
// clang-format on

#else
template <class _Type> __OFFRAMP_DEVICE _Type __ldg(const _Type *__at) { return *__at; }

// Only one use of the hints is more than speed: to pass by the cache that blocks do not share.
// A relaxed atomic access to each word does that.
namespace __offramp {
template <class _Type>
__OFFRAMP_DEVICE void __copy_coherently(_Type *__to, const _Type *__from, bool __loads) {
  typedef typename __bits_of<alignof(_Type) < 8 ? alignof(_Type) : 8>::__type _Word;
#pragma unroll
  for (size_t __i = 0; __i < sizeof(_Type) / sizeof(_Word); __i++)
    if (__loads)
      ((_Word *)__to)[__i] = __atomic_load_n((const _Word *)__from + __i, __ATOMIC_RELAXED);
    else
      __atomic_store_n((_Word *)__to + __i, ((const _Word *)__from)[__i], __ATOMIC_RELAXED);
}
} // namespace __offramp

#define __OFFRAMP_LOAD(__hint, __is_coherent)                                                      \
  template <class _Type> __OFFRAMP_DEVICE _Type __ld##__hint(const _Type *__at) {                  \
    if (!(__is_coherent))                                                                          \
      return *__at;                                                                                \
    _Type __x;                                                                                     \
    __offramp::__copy_coherently(&__x, __at, true);                                                \
    return __x;                                                                                    \
  }
#define __OFFRAMP_STORE(__hint, __is_coherent)                                                     \
  template <class _Type>                                                                           \
  __OFFRAMP_DEVICE void __st##__hint(_Type *__at, typename __offramp::__same<_Type>::__type __x) { \
    if (__is_coherent)                                                                             \
      __offramp::__copy_coherently(__at, &__x, false);                                             \
    else                                                                                           \
      *__at = __x;                                                                                 \
  }
#endif

__OFFRAMP_LOAD(ca, false)
__OFFRAMP_LOAD(cs, false)
__OFFRAMP_LOAD(lu, false)
__OFFRAMP_LOAD(cg, true)
__OFFRAMP_LOAD(cv, true)
__OFFRAMP_STORE(wb, false)
__OFFRAMP_STORE(cs, false)
__OFFRAMP_STORE(cg, true)
__OFFRAMP_STORE(wt, true)
#undef __OFFRAMP_LOAD
#undef __OFFRAMP_STORE

__OFFRAMP_DEVICE unsigned __isShared(const void *__at) { return __gpu_is_ptr_local((void *)__at); }
__OFFRAMP_DEVICE unsigned __isLocal(const void *__at) { return __gpu_is_ptr_private((void *)__at); }
__OFFRAMP_DEVICE unsigned __isGlobal(const void *__at) {
  return __OFFRAMP_NATIVE_OR(__nvvm_isspacep_global(__at), !__isShared(__at) && !__isLocal(__at));
}
// Its result is of use only in inline PTX.
#ifdef __NVPTX__
__OFFRAMP_DEVICE size_t __cvta_generic_to_shared(const void *__at) {
  return (size_t)(const __attribute__((address_space(3))) void *)__at;
}
#else
__device__ size_t __cvta_generic_to_shared(const void *)
    __attribute__((__unavailable__("only NVIDIA's GPUs have it")));
#endif

typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

#define __OFFRAMP_REFUSE(__name)                                                                   \
  template <class _Type = float, class... _Arguments>                                              \
  __device__ _Type __name(_Arguments...)                                                           \
      __attribute__((__unavailable__("Offramp has no textures or surfaces")));
#define __OFFRAMP_TEXTURE(__shape)                                                                 \
  __OFFRAMP_REFUSE(tex##__shape)                                                                   \
  __OFFRAMP_REFUSE(tex##__shape##Lod)                                                              \
  __OFFRAMP_REFUSE(tex##__shape##Grad)                                                             \
  __OFFRAMP_REFUSE(surf##__shape##read)                                                            \
  __OFFRAMP_REFUSE(surf##__shape##write)
__OFFRAMP_TEXTURE(1D)
__OFFRAMP_TEXTURE(2D)
__OFFRAMP_TEXTURE(3D)
__OFFRAMP_TEXTURE(1DLayered)
__OFFRAMP_TEXTURE(2DLayered)
__OFFRAMP_TEXTURE(Cubemap)
__OFFRAMP_TEXTURE(CubemapLayered)
__OFFRAMP_REFUSE(tex1Dfetch)
__OFFRAMP_REFUSE(tex2Dgather)
#undef __OFFRAMP_TEXTURE
#undef __OFFRAMP_REFUSE
