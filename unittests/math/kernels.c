// A kernel for each math function and type.
#define _GNU_SOURCE
#include "functions.h"

#include <gpuintrin.h>
#include <math.h>

#define OWN F
#define AS_OWN(x) (x)
// NOLINTBEGIN(bugprone-macro-parentheses): REAL is a type.
#define KERNEL(REAL, name, expression)                                                             \
  __gpu_kernel void name(const REAL *xs, const REAL *ys, const REAL *zs, REAL *results) {          \
    uint32_t i = __gpu_block_id(0) * __gpu_num_threads(0) + __gpu_thread_id(0);                    \
    REAL x = xs[i], y = ys[i], z = zs[i], other;                                                   \
    int whole;                                                                                     \
    results[i] = (REAL)(expression);                                                               \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define F(name) name##f
#define X(name, float_bound, double_bound, expression) KERNEL(float, float_##name, expression)
ALL_FUNCTIONS(X)
#undef F
#undef X

#define F(name) name
#define X(name, float_bound, double_bound, expression) KERNEL(double, double_##name, expression)
ALL_FUNCTIONS(X)
