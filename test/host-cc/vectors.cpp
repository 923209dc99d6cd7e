// Loops over a group's items become vector instructions, between barriers too.
// RUN: offramp-cc --arch=x86-64-v3 %s -o %t
#include <gpuintrin.h>

static uint32_t item() { return __gpu_thread_id(0); }
static uint32_t id() { return __gpu_block_id(0) * __gpu_num_threads(0) + item(); }

// Where all its lanes pass the bounds check, a vector reads straight from memory.
// RUN: %{show} %t add | FileCheck %s --check-prefix=ADD
// ADD-COUNT-4: vaddps {{.*}}(%r{{.*}}%ymm
extern "C" __gpu_kernel void add(float *out, const float *a, const float *b, uint32_t n) {
  if (id() < n)
    out[id()] = a[id()] + b[id()];
}

// Only the grid-stride loop multiplies, and only the loop with the barrier subtracts.
// RUN: %{show} %t reduce | FileCheck %s --check-prefix=REDUCE --implicit-check-not=gather
// REDUCE-DAG: vfmadd{{...}}ps {{.*}}%ymm
// REDUCE-DAG: vsubps {{.*}}%ymm
extern "C" __gpu_kernel void reduce(float *out, const float *a, const float *b, uint32_t n) {
  static __gpu_local float sums[1024];
  float sum = 0;
  for (uint32_t i = id(); i < n; i += __gpu_num_blocks(0) * __gpu_num_threads(0))
    sum += a[i] * b[i];
  sums[item()] = sum;
  for (uint32_t step = __gpu_num_threads(0) / 2; step; step /= 2) {
    __gpu_sync_threads();
    if (item() < step)
      sums[item()] -= sums[item() + step];
  }
  if (item() == 0)
    out[__gpu_block_id(0)] = sums[0];
}

// The calling convention passes this as two floats in one register.
struct point {
  float x, y;
  point operator*(point other) const { return {x * other.x, y * other.y}; }
};

// RUN: %{show} %t scale | grep 'vmulps.*%ymm'
extern "C" __gpu_kernel void scale(float *xs, float *ys, point factor) {
  point scaled = point{xs[id()], ys[id()]} * factor;
  xs[id()] = scaled.x;
  ys[id()] = scaled.y;
}

// RUN: %{show} %t halve_inside | FileCheck %s --check-prefix=TILES
// TILES-DAG: prefetch
// TILES-DAG: vmulps {{.*}}%ymm
extern "C" __gpu_kernel void halve_inside(float *image, int n) {
  int x = (int)id(), y = (int)(__gpu_block_id(1) * __gpu_num_threads(1) + __gpu_thread_id(1));
  if (x > 0 && x < n - 1 && y > 0 && y < n - 1)
    image[y * n + x] *= 0.5F;
}

// Each step waits for the last, so the steps of four vectors take turns, each with its own x.
// RUN: %{show} %t polynomial | grep -o 'vfmadd213ps.*%ymm.*' | cut -d, -f2 | head -8 \
// RUN:   | sort -u | count 4
extern "C" __gpu_kernel void polynomial(float *values) {
  float x = values[id()], sum = x;
#pragma unroll
  for (int k = 1; k <= 32; k++)
    sum = sum * x + 1.0F / (float)k;
  values[id()] = sum;
}

// A loop that ends on each item's data runs in vectors too.
// RUN: %{show} %t escape | grep 'vcmp.*ps.*%ymm'
extern "C" __gpu_kernel void escape(int *counts, const float *values) {
  int count = 0;
  for (float x = values[id()]; x < 100; x = x * x + 1)
    count++;
  counts[id()] = count;
}

// So does a sum over a warp, whose shuffles are the CPU's own.
// RUN: %{show} %t warp_sum | FileCheck %s --check-prefix=WARP
// WARP: {{vshufps|vpermilps|vpshufd|vpermpd|vmovshdup}} {{.*}}%ymm
extern "C" __gpu_kernel void warp_sum(float *values) {
  values[id()] = __gpu_lane_sum_f32(__gpu_lane_mask(), values[id()]);
}

// AVX2 has no instruction for this, and LLVM would convert each lane alone.
// RUN: %{show} %t to_double | grep 'vaddpd.*%ymm'
extern "C" __gpu_kernel void to_double(double *out, const int64_t *in) {
  out[id()] = (double)in[id()];
}
