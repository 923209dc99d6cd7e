// A kernel notes each thread's value of an expression with SAME, or with NEAR if devices may differ
// in the last places. nvcc compiles these files too.
#pragma once

#include "record.h"

#define CASES(name) extern "C" __global__ void name(record *records)
#define SAME(...) note(&records[__COUNTER__], #__VA_ARGS__, 0, bits_of(__VA_ARGS__))
#define NEAR(ulps, ...) note(&records[__COUNTER__], #__VA_ARGS__, ulps, bits_of(__VA_ARGS__))

struct bits {
  unsigned long long value;
  unsigned real_bits;
};

// Every NaN counts as the same.
template <class T> __device__ bits bits_of(T x) { return {(unsigned long long)x, 0}; }
__device__ bits bits_of(int x) { return {(unsigned)x, 0}; }
__device__ bits bits_of(float x) { return {x != x ? 0x7fffffff : __float_as_uint(x), 32}; }
__device__ bits bits_of(double x) {
  return {x != x ? ~0ULL >> 1 : __double_as_longlong(x) + 0ULL, 64};
}
__device__ bits bits_of(float2 x) { return {bits_of(x.y).value << 32 | bits_of(x.x).value, 32}; }

__device__ unsigned rank() {
  return ((blockIdx.x * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x +
         threadIdx.x;
}

__device__ __noinline__ void note(record *to, const char *text, unsigned tolerance, bits x) {
  to->values[rank()] = x.value;
  if (rank() == 0)
    to->real_bits = x.real_bits, to->tolerance = tolerance;
  for (unsigned i = 0; rank() == 0 && text[i] && i + 1 < sizeof to->expression; i++)
    to->expression[i] = text[i];
}

// clang-format off
__device__ unsigned words[32] = {
    0, 1, 2, 31, 32, 33, 0x7f, 0x80, 0xff, 0x7fff, 0x8000, 0xffff, 0x801, 0x803, 0x800000, 0x1000001,
    0x1000003, 0x7fffffff, 0x80000000, 0x80000001, 0xffffffff, 0xfffffffe, 0x80808080, 0x7f7f7f7f,
    0x80007fff, 0xff0180fe, 0x12345678, 0x9abcdef0, 0xdeadbeef, 0x0badf00d, 0x55aa33cc, 0xc0ffee01};
__device__ float floats[32] = {
    0, -0.0f, 1, -1, 0.5f, 1.5f, 2.5f, -2.5f, 0.1f, -0.3f, 3.14159274f, 1e-3f, 1.00048828125f,
    1.00390625f, 255.75f, -32768.5f, 65519, 65520, 16777215, 2147483648.f, -2147483904.f, 4294967296.f,
    1e19f, -1e30f, 3.4028235e38f, 1e-45f, -1e-39f, 3e-8f, 6.1e-5f, INFINITY, -INFINITY, NAN};
__device__ double doubles[32] = {
    0, -0.0, 1, -1, 0.5, 1.5, 2.5, -2.5, 0.1, -0.3, 3.141592653589793, 1e-3, 1.00048828125 + 1e-12,
    1.00390625 + 1e-12, 1 + 0x1p-24, 2147483647.5, -2147483648.5, 4294967295.5, 0x1p53 + 2, 0x1p63,
    -1e19, 0x1p64, 3.5e38, -1e300, 1.7976931348623157e308, 5e-324, -1e-310, 1e-46, 1e-160, INFINITY,
    -INFINITY, NAN};
// clang-format on

// Each thread has its own operands. Two threads have the same first and second ones.
template <class T> __device__ T operand(const T *table, unsigned which) {
  return table[(rank() * (which * 6 + 1) + which * 10) % 32];
}
__device__ unsigned long long wide_word(unsigned which) {
  return (unsigned long long)operand(words, which) << 32 | operand(words, which + 1);
}
// From about -1 to 1.
__device__ double modest(unsigned which) {
  return ((int)((rank() * (which * 6 + 1)) % 32) - 15) / 16.0;
}
