// One iteration of the conjugate-gradient method, as five kernels.
#include "solver.h"

#include <gpuintrin.h>

static unsigned point(void) { return __gpu_block_id_x() * GROUP_SIZE + __gpu_thread_id_x(); }

// Every item of the group calls this, and gets the sum of their values.
static double sum_over_group(double value) {
  static __gpu_local double values[GROUP_SIZE] __attribute__((loader_uninitialized));
  unsigned item = __gpu_thread_id_x();
  values[item] = value;
  __gpu_sync_threads();
  for (unsigned half = GROUP_SIZE / 2; half; half /= 2) {
    if (item < half)
      values[item] += values[item + half];
    __gpu_sync_threads();
  }
  return values[0];
}

static void store_partial_sum(struct solver s, double value) {
  double sum = sum_over_group(value);
  if (__gpu_thread_id_x() == 0)
    s.partial_sums[__gpu_block_id_x()] = sum;
}

// For a launch of one group.
static double add_partial_sums(struct solver s) {
  double sum = 0;
  for (unsigned i = __gpu_thread_id_x(); i < s.groups; i += GROUP_SIZE)
    sum += s.partial_sums[i];
  return sum_over_group(sum);
}

// Once the residual is 0, further iterations must change nothing.
static double ratio(double above, double below) { return below > 0 ? above / below : 0; }

__gpu_kernel void multiply(struct solver s) {
  unsigned i = point();
  double term = 0;
  if (i < s.side * s.side) {
    s.product[i] = laplacian(s.direction, s.side, i);
    term = s.direction[i] * s.product[i];
  }
  store_partial_sum(s, term);
}

__gpu_kernel void find_alpha(struct solver s) {
  double curvature = add_partial_sums(s);
  if (__gpu_thread_id_x() == 0)
    s.scalars->alpha = ratio(s.scalars->squared_residual, curvature);
}

__gpu_kernel void advance(struct solver s) {
  unsigned i = point();
  double term = 0;
  if (i < s.side * s.side) {
    s.solution[i] += s.scalars->alpha * s.direction[i];
    s.residual[i] -= s.scalars->alpha * s.product[i];
    term = s.residual[i] * s.residual[i];
  }
  store_partial_sum(s, term);
}

__gpu_kernel void find_beta(struct solver s) {
  double squared_residual = add_partial_sums(s);
  if (__gpu_thread_id_x() == 0) {
    s.scalars->beta = ratio(squared_residual, s.scalars->squared_residual);
    s.scalars->squared_residual = squared_residual;
  }
}

__gpu_kernel void turn(struct solver s) {
  unsigned i = point();
  if (i < s.side * s.side)
    s.direction[i] = s.residual[i] + s.scalars->beta * s.direction[i];
}
