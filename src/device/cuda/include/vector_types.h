// CUDA's vector types. A typed launch header includes this too, so it is also C and plain C++. Its
// guard is the toolkit's, so that a program may include both.
#ifndef __VECTOR_TYPES_H__
#define __VECTOR_TYPES_H__

#ifdef __CUDA__
#define __OFFRAMP_MAKER(__type, __parameters, ...)                                                 \
  constexpr __type make_##__type __parameters { return {__VA_ARGS__}; }
#else
#define __OFFRAMP_MAKER(...)
#endif

// Pairs and fours are aligned to their size, up to 16 bytes.
#define __OFFRAMP_VECTORS(__name, __part)                                                          \
  typedef struct __name##1 { __part x; }                                                           \
  __name##1;                                                                                       \
  typedef struct __attribute__((__aligned__(2 * sizeof(__part)))) __name##2 { __part x, y; }       \
  __name##2;                                                                                       \
  typedef struct __name##3 { __part x, y, z; }                                                     \
  __name##3;                                                                                       \
  typedef struct __attribute__((                                                                   \
      __aligned__(sizeof(__part) < 4 ? 4 * sizeof(__part) : 16))) __name##4 {                      \
    __part x, y, z, w;                                                                             \
  }                                                                                                \
  __name##4;                                                                                       \
  __OFFRAMP_MAKER(__name##1, (__part __x), __x)                                                    \
  __OFFRAMP_MAKER(__name##2, (__part __x, __part __y), __x, __y)                                   \
  __OFFRAMP_MAKER(__name##3, (__part __x, __part __y, __part __z), __x, __y, __z)                  \
  __OFFRAMP_MAKER(__name##4, (__part __x, __part __y, __part __z, __part __w), __x, __y, __z, __w)

__OFFRAMP_VECTORS(char, signed char)
__OFFRAMP_VECTORS(uchar, unsigned char)
__OFFRAMP_VECTORS(short, short)
__OFFRAMP_VECTORS(ushort, unsigned short)
__OFFRAMP_VECTORS(int, int)
__OFFRAMP_VECTORS(uint, unsigned)
__OFFRAMP_VECTORS(long, long)
__OFFRAMP_VECTORS(ulong, unsigned long)
__OFFRAMP_VECTORS(longlong, long long)
__OFFRAMP_VECTORS(ulonglong, unsigned long long)
__OFFRAMP_VECTORS(float, float)
__OFFRAMP_VECTORS(double, double)
#undef __OFFRAMP_VECTORS
#undef __OFFRAMP_MAKER

typedef struct dim3 {
  unsigned x, y, z;
#ifdef __cplusplus
  constexpr dim3(unsigned __x = 1, unsigned __y = 1, unsigned __z = 1) : x(__x), y(__y), z(__z) {}
  constexpr dim3(uint3 __sides) : x(__sides.x), y(__sides.y), z(__sides.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
#endif
} dim3;

#endif
