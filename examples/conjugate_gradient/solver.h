// What the host and the kernels share.
#pragma once

enum { GROUP_SIZE = 64 };

// Every kernel takes this. The vectors have one number for each point of a square grid.
struct solver {
  double *solution, *residual, *direction, *product;
  double *partial_sums; // one for each group
  struct scalars *scalars;
  unsigned side, groups;
};

// These stay on the device, so that an iteration needs nothing from the host.
struct scalars {
  double squared_residual, alpha, beta;
};

// Row `i` of the five-point Laplacian, times `vector`.
static inline double laplacian(const double *vector, unsigned side, unsigned i) {
  unsigned x = i % side, y = i / side;
  return 4 * vector[i] - (x > 0 ? vector[i - 1] : 0) - (x + 1 < side ? vector[i + 1] : 0) -
         (y > 0 ? vector[i - side] : 0) - (y + 1 < side ? vector[i + side] : 0);
}
