// Complex numbers as pairs.
#pragma once
#pragma GCC system_header

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

// A quotient's terms are scaled, so that their squares do not overflow.
#define __OFFRAMP_COMPLEX(__type, __number, __f)                                                   \
  __OFFRAMP_BOTH __type make_##__type(__number __x, __number __y) { return {__x, __y}; }           \
  __OFFRAMP_BOTH __number cuCreal##__f(__type __a) { return __a.x; }                               \
  __OFFRAMP_BOTH __number cuCimag##__f(__type __a) { return __a.y; }                               \
  __OFFRAMP_BOTH __number cuCabs##__f(__type __a) { return hypot(__a.x, __a.y); }                  \
  __OFFRAMP_BOTH __type cuConj##__f(__type __a) { return {__a.x, -__a.y}; }                        \
  __OFFRAMP_BOTH __type cuCadd##__f(__type __a, __type __b) {                                      \
    return {__a.x + __b.x, __a.y + __b.y};                                                         \
  }                                                                                                \
  __OFFRAMP_BOTH __type cuCsub##__f(__type __a, __type __b) {                                      \
    return {__a.x - __b.x, __a.y - __b.y};                                                         \
  }                                                                                                \
  __OFFRAMP_BOTH __type cuCmul##__f(__type __a, __type __b) {                                      \
    return {__a.x * __b.x - __a.y * __b.y, __a.x * __b.y + __a.y * __b.x};                         \
  }                                                                                                \
  __OFFRAMP_BOTH __type cuCfma##__f(__type __a, __type __b, __type __c) {                          \
    return cuCadd##__f(cuCmul##__f(__a, __b), __c);                                                \
  }                                                                                                \
  __OFFRAMP_BOTH __type cuCdiv##__f(__type __a, __type __b) {                                      \
    __number __scale = fmax(fabs(__b.x), fabs(__b.y));                                             \
    __type __unit = {__b.x / __scale, -__b.y / __scale};                                           \
    __type __product = cuCmul##__f({__a.x / __scale, __a.y / __scale}, __unit);                    \
    __number __square = __unit.x * __unit.x + __unit.y * __unit.y;                                 \
    return {__product.x / __square, __product.y / __square};                                       \
  }
__OFFRAMP_COMPLEX(cuFloatComplex, float, f)
__OFFRAMP_COMPLEX(cuDoubleComplex, double, )
#undef __OFFRAMP_COMPLEX

__OFFRAMP_BOTH cuComplex make_cuComplex(float __x, float __y) { return {__x, __y}; }
__OFFRAMP_BOTH cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex __a) { return {__a.x, __a.y}; }
__OFFRAMP_BOTH cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex __a) {
  return {(float)__a.x, (float)__a.y};
}
