// Short-range forces from lists of neighbours, whose positions are gathered.
#include "portable.h"

KERNEL void neighbour_forces(GLOBAL float4 *forces, GLOBAL const float4 *positions,
                             GLOBAL const int *lists, int atoms, int neighbours) {
  int atom = INDEX(0);
  float4 own = positions[atom], force = 0;
  for (int k = 0; k < neighbours; k++) {
    float4 other = positions[lists[k * atoms + atom]];
    float x = own.x - other.x, y = own.y - other.y, z = own.z - other.z;
    float squared = x * x + y * y + z * z + 1;
    if (squared < 1.7f) {
      float inverse = 1 / squared, sixth = inverse * inverse * inverse;
      float size = inverse * sixth * (1.5f * sixth - 2);
      force.x += x * size;
      force.y += y * size;
      force.z += z * size;
    }
  }
  forces[atom] = force;
}
