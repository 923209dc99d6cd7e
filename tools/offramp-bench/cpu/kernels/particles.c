// Moves particles that are structs of twelve members, and bounces them off a wall.
#include "portable.h"

typedef struct {
  float p[3], v[3], f[3], mass, age;
  int kind;
} particle;

KERNEL void particles(GLOBAL particle *out, GLOBAL const particle *in, int n) {
  int i = INDEX(0);
  if (i >= n)
    return;
  particle q = in[i];
  for (int d = 0; d < 3; d++) {
    q.v[d] += q.f[d] / (q.mass + 1) * 0.1f;
    q.p[d] += q.v[d] * 0.1f;
    if (q.p[d] > 1) {
      q.p[d] = 2 - q.p[d];
      q.v[d] = -q.v[d];
    }
  }
  q.age += 1;
  out[i] = q;
}
