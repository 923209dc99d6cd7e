// __nv_bfloat16 and __nv_bfloat162. The guard is the toolkit's, as in <vector_types.h>.
#ifndef __CUDA_BF16_H__
#define __CUDA_BF16_H__
#pragma GCC system_header

#include "cuda_fp16.h"

#define _One __nv_bfloat16
#define _Two __nv_bfloat162
#define _Raw __nv_bfloat16_raw
#define _Raw2 __nv_bfloat162_raw
#define _Native __bf16
#define __OFFRAMP_NAME(__before, __after) __before##bfloat16##__after
#define __OFFRAMP_DOUBLED __bfloat162bfloat162
#define __OFFRAMP_PTX_PAIR "bf16x2"
#define __OFFRAMP_PAIR_ATOMIC_ARCH 900
#ifdef __CUDA_NO_BFLOAT16_OPERATORS__
#define __OFFRAMP_NO_OPERATORS
#endif
#ifdef __CUDA_NO_BFLOAT162_OPERATORS__
#define __OFFRAMP_NO_PAIR_OPERATORS
#endif
#include "__offramp/short_real.h"

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)

#endif
