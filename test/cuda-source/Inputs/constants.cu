// Conversions and shifts of constants that are out of range. C++ leaves them all undefined.
// Shape: 32 1 1 1
#include "cases.cuh"

template <class To, class From> __device__ To to(From x) { return x; }

// A literal is converted by the front end, and an argument by the optimiser.
#define CONVERT(type, x) SAME((type)x), SAME(to<type>(x))
#define FROM(x)                                                                                    \
  CONVERT(int, x), CONVERT(unsigned, x), CONVERT(long, x), CONVERT(size_t, x), CONVERT(short, x),  \
      CONVERT(unsigned char, x)

CASES(conversions) {
  FROM(1e20F), FROM(-1e20F), FROM(1e20), FROM(-5.0), FROM(300.0F), FROM(INFINITY), FROM(NAN);
  FROM((double)NAN);
  SAME(lrint(1e300)), SAME(llround(-1e300)), SAME(lrintf(NAN)), SAME(__float2int_rn(1e20F));
}

template <int bits> __device__ unsigned mask() { return (1U << bits) - 1; }
template <int bits> struct masks {
  static const unsigned low = (1U << bits) - 1;
};
enum { ENUMERATOR = (1U << 32) - 1 };
const unsigned constant = (1U << 32) - 1;
__constant__ unsigned table[2] = {(1U << 32) - 1, 8U >> 35};
// For an int, nvcc's optimiser would give 0 here, unlike its front end and its GPUs.
__device__ unsigned right(unsigned x, int count) { return x >> count; }

CASES(shifts) {
  SAME(1U << 32), SAME(1 << -1), SAME(~0U >> 32), SAME(-8 >> 40), SAME(1ULL << 64), SAME(-8L >> 64);
  SAME((char)1 << 32), SAME(3 + 4 << 30 + 3), SAME(1U << 31 << 33 >> 1), SAME(right(-8, 40));
  SAME(mask<32>()), SAME(mask<8>()), SAME(+masks<32>::low), SAME(+ENUMERATOR), SAME(+constant);
  SAME(table[rank() % 2]);
  unsigned x = operand(words, 0);
  SAME(x << 32), SAME(x >> 33), SAME(threadIdx.x << 32), SAME(x >>= 32);
}
