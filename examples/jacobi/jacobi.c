// Heat in a square plate whose top edge is hot, by Jacobi iteration with OpenMP offload. The grids
// stay on the device for the whole solve, and only each sweep's largest change comes back.
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 49, CELLS = SIDE * SIDE, MAX_SWEEPS = 100000 };
static const double hot = 100, tolerance = 1e-5;

// Sets each inner cell to the mean of its neighbours. Both grids are on the device already.
static double sweep(const double *old, double *next) {
  double change = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(max : change)
  for (int y = 1; y < SIDE - 1; y++) {
    for (int x = 1; x < SIDE - 1; x++) {
      int i = y * SIDE + x;
      next[i] = (old[i - 1] + old[i + 1] + old[i - SIDE] + old[i + SIDE]) / 4;
      double step = next[i] - old[i]; // cells only get warmer
      change = step > change ? step : change;
    }
  }
  return change;
}

int main(void) {
  static double plate[CELLS], scratch[CELLS];
  for (int x = 0; x < SIDE; x++)
    plate[x] = scratch[x] = hot;

  int sweeps = 0;
#pragma omp target data map(tofrom : plate) map(to : scratch)
  for (double change = hot; change > tolerance && sweeps < MAX_SWEEPS; sweeps += 2) {
    sweep(plate, scratch);
    change = sweep(scratch, plate);
  }

  double centre = plate[CELLS / 2];
  printf("%s, %d sweeps: the centre is at %.15f\n",
         omp_get_default_device() < omp_get_num_devices() ? "Offloaded" : "Not offloaded", sweeps,
         centre);
  // Four such plates, turned and added, are hot all over. So the centre has a quarter of that.
  return fabs(centre - hot / 4) < 0.01 ? EXIT_SUCCESS : EXIT_FAILURE;
}
