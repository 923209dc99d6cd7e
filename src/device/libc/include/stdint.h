// <stdint.h> for GPU kernels. It is clang's, except that the fast types of 16 and 32 bits are as
// wide as glibc's, so that a struct which holds one has the host's layout.
#pragma once

#define int_fast16_t __offramp_int_fast16_t
#define int_fast32_t __offramp_int_fast32_t
#define uint_fast16_t __offramp_uint_fast16_t
#define uint_fast32_t __offramp_uint_fast32_t
#include_next <stdint.h>
#undef int_fast16_t
#undef int_fast32_t
#undef uint_fast16_t
#undef uint_fast32_t

typedef int64_t int_fast16_t, int_fast32_t;
typedef uint64_t uint_fast16_t, uint_fast32_t;

#undef INT_FAST16_MIN
#undef INT_FAST16_MAX
#undef UINT_FAST16_MAX
#undef INT_FAST32_MIN
#undef INT_FAST32_MAX
#undef UINT_FAST32_MAX
#define INT_FAST16_MIN INT64_MIN
#define INT_FAST16_MAX INT64_MAX
#define UINT_FAST16_MAX UINT64_MAX
#define INT_FAST32_MIN INT64_MIN
#define INT_FAST32_MAX INT64_MAX
#define UINT_FAST32_MAX UINT64_MAX

#ifdef INT64_WIDTH
#undef INT_FAST16_WIDTH
#undef UINT_FAST16_WIDTH
#undef INT_FAST32_WIDTH
#undef UINT_FAST32_WIDTH
#define INT_FAST16_WIDTH 64
#define UINT_FAST16_WIDTH 64
#define INT_FAST32_WIDTH 64
#define UINT_FAST32_WIDTH 64
#endif
