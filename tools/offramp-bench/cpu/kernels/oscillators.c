// Time steps of the particles that are alive: a uniform loop in groups that returns have thinned.
#include "portable.h"

KERNEL void oscillators(GLOBAL float *out, GLOBAL const float *start, GLOBAL const float *health,
                        int n, int steps) {
  int i = INDEX(0);
  if (i >= n || health[i] < 0.05f)
    return;
  const float dt = 0.01f;
  float position = start[i], velocity = 0;
  for (int step = 0; step < steps; step++) {
    velocity += dt * (-position - position * position * position - 0.1f * velocity);
    position += dt * velocity;
  }
  out[i] = position;
}
