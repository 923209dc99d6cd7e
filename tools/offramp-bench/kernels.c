// The benchmark's kernels. This one text is both C for offramp-cc and OpenCL C for PoCL.
#ifdef __OPENCL_C_VERSION__
#define KERNEL __kernel
#define GLOBAL __global
#define LOCAL(declaration) __local declaration
#define ITEM(side) ((unsigned)get_local_id(side))
#define GROUP(side) ((unsigned)get_group_id(side))
#define ITEMS(side) ((unsigned)get_local_size(side))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define expf exp
#define logf log
#define erff erf
#define sqrtf sqrt
#else
#include <gpuintrin.h>
#include <math.h>
#define KERNEL __gpu_kernel
#define GLOBAL
#define LOCAL(declaration) static __gpu_local declaration __attribute__((loader_uninitialized))
#define ITEM(side) __gpu_thread_id(side)
#define GROUP(side) __gpu_block_id(side)
#define ITEMS(side) __gpu_num_threads(side)
#define BARRIER() __gpu_sync_threads()
#endif
#define INDEX(side) (GROUP(side) * ITEMS(side) + ITEM(side))

// All take the same parameters, so that one piece of code can launch any of them.
#define DEFINE(name)                                                                               \
  KERNEL void name(GLOBAL float *out, GLOBAL const float *a, GLOBAL const float *b, unsigned n)

enum { TILE = 16, REDUCTION_GROUP = 256, DEGREE = 64 };

KERNEL void count(GLOBAL unsigned *counter) { ++*counter; }

// Eight kernels whose order shows in `*word`. `rounds` only takes time: it is even, and `noise`
// odd.
#define STEP(number)                                                                               \
  KERNEL void step##number(GLOBAL unsigned *word, unsigned addend, unsigned rounds) {              \
    unsigned noise = addend | 1;                                                                   \
    for (unsigned i = 0; i < rounds; i++)                                                          \
      noise = noise * noise + 2;                                                                   \
    *word = *word * (2 * (number) + 3) + addend + (noise == rounds);                               \
  }
// clang-format off
STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7)
    // clang-format on

    DEFINE(triad) {
  unsigned i = INDEX(0);
  if (i < n)
    out[i] = a[i] + 3.0f * b[i];
}

DEFINE(polynomial) {
  unsigned i = INDEX(0);
  if (i >= n)
    return;
  float x = a[i], sum = b[i];
#pragma unroll
  for (int k = 1; k <= DEGREE; k++)
    sum = sum * x + 1.0f / (float)k;
  out[i] = sum;
}

// Enough arithmetic for each byte that no number of cores is held back by memory.
DEFINE(recurrence) {
  unsigned i = INDEX(0);
  float x = a[i], sum = b[i];
#pragma unroll
  for (int k = 0; k < 8 * DEGREE; k++)
    sum = sum * x + 0.5f;
  if (i < n)
    out[i] = sum;
}

DEFINE(black_scholes) {
  unsigned i = INDEX(0);
  if (i >= n)
    return;
  const float strike = 100, rate = 0.02f, volatility = 0.3f;
  float spot = 50 + 100 * a[i], years = 0.25f + b[i], deviation = volatility * sqrtf(years);
  float d1 = (logf(spot / strike) + (rate + volatility * volatility / 2) * years) / deviation;
  float n1 = 0.5f + 0.5f * erff(d1 * 0.70710678f);
  float n2 = 0.5f + 0.5f * erff((d1 - deviation) * 0.70710678f);
  out[i] = spot * n1 - strike * expf(-rate * years) * n2;
}

DEFINE(reduction) {
  LOCAL(float sums[REDUCTION_GROUP]);
  unsigned item = ITEM(0), i = INDEX(0);
  sums[item] = i < n ? a[i] : 0;
  BARRIER();
  for (unsigned stride = ITEMS(0) / 2; stride > 0; stride /= 2) {
    if (item < stride)
      sums[item] += sums[item + stride];
    BARRIER();
  }
  if (item == 0)
    out[GROUP(0)] = sums[0];
}

DEFINE(matrix_product) {
  LOCAL(float left[TILE][TILE]);
  LOCAL(float right[TILE][TILE]);
  unsigned x = ITEM(0), y = ITEM(1), column = INDEX(0), row = INDEX(1);
  float sum = 0;
  for (unsigned start = 0; start < n; start += TILE) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    BARRIER();
    for (unsigned k = 0; k < TILE; k++)
      sum += left[y][k] * right[k][x];
    BARRIER();
  }
  out[row * n + column] = sum;
}

DEFINE(stencil) {
  LOCAL(float tile[TILE + 2][TILE + 2]);
  unsigned x = ITEM(0) + 1, y = ITEM(1) + 1, column = INDEX(0), row = INDEX(1);
  unsigned i = row * n + column;
  tile[y][x] = a[i];
  if (x == 1)
    tile[y][0] = column > 0 ? a[i - 1] : 0;
  if (x == TILE)
    tile[y][TILE + 1] = column + 1 < n ? a[i + 1] : 0;
  if (y == 1)
    tile[0][x] = row > 0 ? a[i - n] : 0;
  if (y == TILE)
    tile[TILE + 1][x] = row + 1 < n ? a[i + n] : 0;
  BARRIER();
  out[i] = 0.2f * (tile[y][x] + tile[y][x - 1] + tile[y][x + 1] + tile[y - 1][x] + tile[y + 1][x]);
}
