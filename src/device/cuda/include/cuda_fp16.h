// half and half2. The guard is the toolkit's, as in <vector_types.h>.
#ifndef __CUDA_FP16_H__
#define __CUDA_FP16_H__
#pragma GCC system_header

#ifdef __CUDA__
// clang tries the conversions hundreds of times for each operator, and remembers only the classes
// that it has made. With the conditions written in place, a kernel takes four times as long to
// read.
namespace __offramp {
template <class _Type>
struct __if_whole : std::enable_if<std::is_integral<_Type>::value || std::is_enum<_Type>::value> {};
template <class _Type, bool = std::is_integral<_Type>::value> struct __if_narrow {};
template <class _Type>
struct __if_narrow<_Type, true>
    : std::enable_if<(sizeof(_Type) < 4) && !std::is_same<_Type, bool>::value> {};
} // namespace __offramp
#endif

#define _One __half
#define _Two __half2
#define _Raw __half_raw
#define _Raw2 __half2_raw
#define _Native _Float16
#define __OFFRAMP_NAME(__before, __after) __before##half##__after
#define __OFFRAMP_DOUBLED __half2half2
#define __OFFRAMP_PTX_PAIR "f16x2"
#define __OFFRAMP_PAIR_ATOMIC_ARCH 600
#ifdef __CUDA_NO_HALF_OPERATORS__
#define __OFFRAMP_NO_OPERATORS
#endif
#ifdef __CUDA_NO_HALF2_OPERATORS__
#define __OFFRAMP_NO_PAIR_OPERATORS
#endif
#include "__offramp/short_real.h"

typedef __half half, __nv_half, nv_half;
typedef __half2 half2, __nv_half2, nv_half2;

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)

#endif
