// CUDA's names for constants, each in double and, ending in _F, in float.
#pragma once
#pragma GCC system_header

#define CUDART_INF HUGE_VAL
#define CUDART_INF_F ((float)HUGE_VAL)
#define CUDART_NAN (double)NAN
#define CUDART_NAN_F ((float)(double)NAN)
#define CUDART_ZERO 0.0
#define CUDART_ZERO_F ((float)0.0)
#define CUDART_NEG_ZERO (-0.0)
#define CUDART_NEG_ZERO_F ((float)(-0.0))
#define CUDART_ONE 1.0
#define CUDART_ONE_F ((float)1.0)
#define CUDART_THIRD (1.0 / 3)
#define CUDART_THIRD_F ((float)(1.0 / 3))
#define CUDART_SQRT_TWO M_SQRT2
#define CUDART_SQRT_TWO_F ((float)M_SQRT2)
#define CUDART_SQRT_HALF M_SQRT1_2
#define CUDART_SQRT_HALF_F ((float)M_SQRT1_2)
#define CUDART_PI M_PI
#define CUDART_PI_F ((float)M_PI)
#define CUDART_PIO2 M_PI_2
#define CUDART_PIO2_F ((float)M_PI_2)
#define CUDART_PIO4 M_PI_4
#define CUDART_PIO4_F ((float)M_PI_4)
#define CUDART_2_OVER_PI M_2_PI
#define CUDART_2_OVER_PI_F ((float)M_2_PI)
#define CUDART_SQRT_2OPI (M_2_SQRTPI * M_SQRT1_2)
#define CUDART_SQRT_2_OVER_PI_F ((float)(M_2_SQRTPI * M_SQRT1_2))
#define CUDART_L2E M_LOG2E
#define CUDART_L2E_F ((float)M_LOG2E)
#define CUDART_L2T 3.32192809488736234787
#define CUDART_L2T_F ((float)3.32192809488736234787)
#define CUDART_LG2 0.301029995663981195214
#define CUDART_LG2_F ((float)0.301029995663981195214)
#define CUDART_LGE M_LOG10E
#define CUDART_LGE_F ((float)M_LOG10E)
#define CUDART_LN2 M_LN2
#define CUDART_LN2_F ((float)M_LN2)
#define CUDART_LNT M_LN10
#define CUDART_LNT_F ((float)M_LN10)
#define CUDART_MIN_DENORM __DBL_DENORM_MIN__
#define CUDART_MIN_DENORM_F __FLT_DENORM_MIN__
#define CUDART_MAX_NORMAL_F __FLT_MAX__
