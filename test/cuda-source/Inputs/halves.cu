// half, bfloat16 and their pairs.
// Shape: 32 1 1 1
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "cases.cuh"

__device__ bits bits_of(half x) { return {__hisnan(x) ? 0x7fffU : __half_as_ushort(x), 16}; }
__device__ bits bits_of(nv_bfloat16 x) {
  return {__hisnan(x) ? 0x7fffU : __bfloat16_as_ushort(x), 16};
}
__device__ bits bits_of(half2 x) { return {bits_of(x.y).value << 16 | bits_of(x.x).value, 16}; }
__device__ bits bits_of(nv_bfloat162 x) {
  return {bits_of(x.y).value << 16 | bits_of(x.x).value, 16};
}

#define MODES(name, x)                                                                             \
  SAME(name##_rn(x)), SAME(name##_rz(x)), SAME(name##_ru(x)), SAME(name##_rd(x))
#define WHOLE(name, type, x) MODES(__##name##2##type, a), MODES(__##type##2##name, x)
#define BINARY(name, end) SAME(name##end(a, b)), SAME(name##2##end(p, q))
#define FUSED(end) SAME(__hfma##end(a, b, c)), SAME(__hfma2##end(p, q, p))
#define OPERATION(name) BINARY(name, ), BINARY(name, _rn), BINARY(name, _sat)
#define TEST(name) BINARY(__h##name, ), SAME(__hb##name##2(p, q)), SAME(__h##name##2_mask(p, q))
#define TESTS(name) TEST(name), TEST(name##u)
#define OPERATOR(sign) SAME(a sign b), SAME(p sign q)
#define ASSIGNMENT(...) SAME((r = a, __VA_ARGS__))
#define FUNCTION(ulps, name) NEAR(ulps, h##name(m)), NEAR(ulps, h2##name(n))

// `name` is the type's in the names of functions.
#define SHORT_REAL(name, one, two)                                                                 \
  CASES(name##_conversions) {                                                                      \
    const float f = operand(floats, 0), g = operand(floats, 1);                                    \
    const unsigned x = operand(words, 0);                                                          \
    const one a = f, b = g;                                                                        \
    const two p = {a, b}, q = {b, one(modest(0))};                                                 \
    SAME(__float2##name(f)), MODES(__float2##name, f), SAME(__##name##2float(a));                  \
    SAME(__double2##name(operand(doubles, 0))), SAME(one(x)), SAME(one((long long)wide_word(0)));  \
    WHOLE(name, short, x), WHOLE(name, ushort, x), WHOLE(name, int, x), WHOLE(name, uint, x);      \
    WHOLE(name, ll, wide_word(0)), WHOLE(name, ull, wide_word(0));                                 \
    SAME((float)a), SAME((int)a), SAME((unsigned)a), SAME((bool)a), SAME((short)a);                \
    SAME((unsigned char)a), SAME((long long)a);                                                    \
    SAME(__##name##2char_rz(a)), SAME(__##name##2uchar_rz(a));                                     \
    SAME(__##name##_as_short(q.y)), SAME(__##name##_as_ushort(q.y));                               \
    SAME(__short_as_##name(x)), SAME(__ushort_as_##name(x));                                       \
    SAME(make_##name##2(a, b)), SAME(__halves2##name##2(a, b)), SAME(__##name##2##name##2(a));     \
    SAME(__float2##name##2_rn(f)), SAME(__floats2##name##2_rn(f, g));                              \
    SAME(__float22##name##2_rn(make_float2(f, g))), SAME(__##name##22float2(p));                   \
    SAME(__low2float(p)), SAME(__high2float(p)), SAME(__low2##name(p)), SAME(__high2##name(p));    \
    SAME(__low2##name##2(p)), SAME(__high2##name##2(p)), SAME(__lowhigh2highlow(p));               \
    SAME(__lows2##name##2(p, q)), SAME(__highs2##name##2(p, q));                                   \
    SAME(one(one##_raw(a))), SAME(two(two##_raw(p))), SAME(sizeof(two) * 16 + alignof(two));       \
  }                                                                                                \
  CASES(name##_arithmetic) {                                                                       \
    const one a = operand(floats, 0), b = operand(floats, 1), c = operand(floats, 2);              \
    const one m = modest(0) * 2.25 + 2.25;                                                         \
    const two p = {a, m}, q = {b, one(modest(1) / 3)}, n = {m, one(modest(1) + 1)};                \
    OPERATION(__hadd), OPERATION(__hsub), OPERATION(__hmul), FUSED(), FUSED(_sat), FUSED(_relu);   \
    BINARY(__hmax, ), BINARY(__hmin, ), BINARY(__hmax, _nan), BINARY(__hmin, _nan);                \
    NEAR(1, __hdiv(a, b)), NEAR(1, __h2div(p, q)), SAME(__hcmadd(p, q, n));                        \
    SAME(__hneg(a)), SAME(__hneg2(p)), SAME(__habs(a)), SAME(__habs2(p));                          \
    TESTS(eq), TESTS(ne), TESTS(lt), TESTS(le), TESTS(gt), TESTS(ge);                              \
    SAME(__hisnan(a)), SAME(__hisnan2(p)), SAME(__hisinf(a));                                      \
    OPERATOR(+), OPERATOR(-), OPERATOR(*), NEAR(1, a / b), NEAR(1, p / q), SAME(-a), SAME(+p);     \
    OPERATOR(==), OPERATOR(!=), OPERATOR(<), OPERATOR(<=), OPERATOR(>), OPERATOR(>=);              \
    one r;                                                                                         \
    ASSIGNMENT(r += b), ASSIGNMENT(r -= b), ASSIGNMENT(r *= b), ASSIGNMENT(r /= one(4));           \
    ASSIGNMENT(++r), ASSIGNMENT(--r), ASSIGNMENT(r++), ASSIGNMENT(r--, r);                         \
    FUNCTION(0, ceil), FUNCTION(0, floor), FUNCTION(0, rint), FUNCTION(0, trunc);                  \
    FUNCTION(1, sqrt), FUNCTION(1, rsqrt), FUNCTION(1, rcp), FUNCTION(1, sin), FUNCTION(1, cos);   \
    FUNCTION(1, exp), FUNCTION(1, exp2), FUNCTION(1, exp10), FUNCTION(1, tanh);                    \
    FUNCTION(1, log), FUNCTION(1, log2), FUNCTION(1, log10), FUNCTION(2, tanh_approx);             \
  }                                                                                                \
  __device__ two name##_sums[32];                                                                  \
  CASES(name##_sharing) {                                                                          \
    const one a = modest(0);                                                                       \
    const two p = {a, one(modest(1))};                                                             \
    two *sum = &name##_sums[rank()];                                                               \
    SAME(atomicAdd(sum, p)), SAME(atomicAdd(&sum->y, a)), SAME(__ldcg(sum)),                       \
        SAME(__ldcs(&sum->y));                                                                     \
    SAME((__stcs(&sum->x, p.y), __ldca(sum)));                                                     \
    SAME(__shfl_sync(~0U, a, 3)), SAME(__shfl_up_sync(~0U, p, 3));                                 \
    SAME(__shfl_down_sync(~0U, a, 3, 8)), SAME(__shfl_xor_sync(~0U, p, 3));                        \
  }

#define CONSTANT(name) SAME(CUDART_##name##_FP16), SAME(CUDART_##name##_BF16)

CASES(constants) {
  CONSTANT(ZERO), CONSTANT(NEG_ZERO), CONSTANT(ONE), CONSTANT(MIN_DENORM), CONSTANT(MAX_NORMAL);
  CONSTANT(INF), CONSTANT(NAN);
}

SHORT_REAL(half, __half, __half2)
SHORT_REAL(bfloat16, __nv_bfloat16, __nv_bfloat162)
