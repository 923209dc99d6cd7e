// Atomics, loads and stores with hints, and the heap.
// Shape: 32 1 1 1
#include <cuda_pipeline.h>

#include "cases.cuh"

// Each thread works on a word of its own, so that the old values are certain. threads.cu has
// contention.
__device__ uint4 cells[32];
template <class T> __device__ T *own_cell(T first) {
  T *cell = (T *)&cells[rank()];
  *cell = first;
  return cell;
}
#define UPDATE_IN(name, type, ...)                                                                 \
  [&] {                                                                                            \
    type *at = own_cell((type)first);                                                              \
    SAME((name(at, __VA_ARGS__) == (type)first) ? *(volatile type *)at : (type)12345);             \
  }()
#define UPDATE_WITH(name, type, ...)                                                               \
  UPDATE_IN(name, type, __VA_ARGS__), UPDATE_IN(name##_block, type, __VA_ARGS__),                  \
      UPDATE_IN(name##_system, type, __VA_ARGS__)
#define UPDATE(name, type) UPDATE_WITH(name, type, (type)x)
#define ORDERED(type)                                                                              \
  UPDATE(atomicMin, type), UPDATE(atomicMax, type), UPDATE(atomicAnd, type),                       \
      UPDATE(atomicOr, type), UPDATE(atomicXor, type)
#define INTEGER(type)                                                                              \
  ORDERED(type), UPDATE(atomicAdd, type), UPDATE(atomicExch, type),                                \
      UPDATE_WITH(atomicCAS, type, (type)(first + rank() % 2), (type)x)
typedef unsigned long long wide;

CASES(atomics) {
  const wide first = wide_word(0), x = wide_word(2);
  INTEGER(int), INTEGER(unsigned), INTEGER(wide), ORDERED(long long);
  UPDATE(atomicSub, int), UPDATE(atomicSub, unsigned);
  UPDATE(atomicInc, unsigned), UPDATE(atomicDec, unsigned);
  UPDATE(atomicAdd, float), UPDATE(atomicExch, float), UPDATE(atomicAdd, double);
  UPDATE_IN(atomicCAS, unsigned short, (unsigned short)(first + rank() % 2), (unsigned short)x);
  float4 *four = own_cell(make_float4(1, 2, 3, rank()));
  SAME(atomicAdd(four, make_float4(1, 2, 3, 4)).w),
      SAME(atomicAdd((float2 *)four + 1, *(float2 *)four));
  SAME(four->z * 100 + four->w);
}

__device__ bits bits_of(uchar4 v) { return bits_of(v.x + v.y * 3 + v.z * 5 + v.w * 7); }
__device__ bits bits_of(int4 v) { return bits_of(0U + v.x + v.y * 3U + v.z * 5U + v.w * 7U); }

#define HINTS(type)                                                                                \
  [&] {                                                                                            \
    const type *from = (const type *)constants + rank() % 8;                                       \
    type *to = (type *)&cells[rank()];                                                             \
    SAME(__ldg(from)), SAME((__stwb(to, __ldca(from)), *to));                                      \
    SAME((__stcg(to, __ldcg(from + 1)), *to)), SAME((__stcs(to, __ldcs(from + 2)), *to));          \
    SAME((__stwt(to, __ldcv(from + 3)), *to)), SAME(__ldlu(from + 4));                             \
  }()

__device__ __align__(16) unsigned constants[48] = {
    0x81828384, 0x3f918293, 0xc0a1b2c3, 0x40d4e5f6, 0x3e071829, 0xbf3a4b5c, 0x416d7e8f, 0xc290a1b2,
    0x42c3d4e5, 0x3df60718, 0x43293a4b, 0x3c5c6d7e, 1,          2,          3,          4,
    5,          6,          7,          8,          9,          10,         11,         12};

CASES(hints) {
  HINTS(signed char), HINTS(short), HINTS(unsigned), HINTS(float), HINTS(double);
  HINTS(uchar4), HINTS(float2), HINTS(int4);
}

CASES(library) {
  char *bytes = (char *)malloc(8);
  memset(bytes, rank(), 8);
  wide copy;
  memcpy(&copy, bytes, 8);
  free(bytes);
  int *number = new int(rank());
  SAME(copy), SAME(*number);
  delete number;
}

#define COPY(size, zeros)                                                                          \
  (*to = {1, 2, 3, 4}, __pipeline_memcpy_async(to, from, size, zeros), __pipeline_commit(),        \
   __pipeline_wait_prior(0), *to)

CASES(pipeline) {
  __shared__ int4 staged[32];
  int4 *to = &staged[rank()];
  const int4 *from = (const int4 *)constants + rank() % 4;
  cudaGridDependencySynchronize();
  SAME(COPY(4, 0)), SAME(COPY(8, 0)), SAME(COPY(16, 0)), SAME(COPY(16, 5)), SAME(COPY(8, 8));
  cudaTriggerProgrammaticLaunchCompletion();
}
