// The pull of all bodies on each, through tiles, in the user's own vector type.
#include "portable.h"

KERNEL void n_body(GLOBAL float4 *pulls, GLOBAL const float4 *bodies, int n) {
  LOCAL(float4 tile[128]);
  int i = INDEX(0), item = ITEM(0), items = ITEMS(0);
  float4 own = bodies[i], pull = 0;
  for (int start = 0; start < n; start += items) {
    tile[item] = bodies[start + item];
    BARRIER();
    for (int k = 0; k < items; k++) {
      float4 other = tile[k], apart = other - own;
      float squared = apart.x * apart.x + apart.y * apart.y + apart.z * apart.z + 0.01f;
      float inverse = 1.0f / sqrtf(squared);
      pull += apart * (other.w * inverse * inverse * inverse);
    }
    BARRIER();
  }
  pulls[i] = pull / (float)n;
}
