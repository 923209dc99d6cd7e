// <stdlib.h> for GPU kernels.
#pragma once

#include <__offramp_common.h>
#include <stddef.h>

__OFFRAMP_C __attribute__((__noreturn__)) void abort(void);
__OFFRAMP_C int abs(int);
__OFFRAMP_C void *calloc(size_t, size_t);
__OFFRAMP_C void free(void *);
__OFFRAMP_C long labs(long);
__OFFRAMP_C long long llabs(long long);
__OFFRAMP_C __attribute__((__malloc__)) void *malloc(size_t);

// Not defined, but <algorithm> mentions it.
__OFFRAMP_C int rand(void);

#ifdef __cplusplus
inline long abs(long __x) { return labs(__x); }
inline long long abs(long long __x) { return llabs(__x); }
inline float abs(float __x) { return __builtin_fabsf(__x); }
inline double abs(double __x) { return __builtin_fabs(__x); }
#endif
