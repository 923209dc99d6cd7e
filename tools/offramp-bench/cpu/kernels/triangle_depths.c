// The nearest triangle at each pixel: varying tests inside nested uniform loops.
#include "portable.h"

KERNEL void triangle_depths(GLOBAL float *depths, GLOBAL const float *corners, int side, int meshes,
                            int triangles) {
  int column = INDEX(0), row = INDEX(1);
  float x = ((float)column + 0.5f) / (float)side, y = ((float)row + 0.5f) / (float)side;
  float nearest = 1.0f;
  for (int mesh = 0; mesh < meshes; mesh++) {
    for (int k = 0; k < triangles; k++) {
      GLOBAL const float *v = corners + 9 * (mesh * triangles + k);
      float a = (v[3] - x) * (v[7] - y) - (v[6] - x) * (v[4] - y);
      if (a <= 0)
        continue;
      float b = (v[6] - x) * (v[1] - y) - (v[0] - x) * (v[7] - y);
      float c = (v[0] - x) * (v[4] - y) - (v[3] - x) * (v[1] - y);
      if (b > 0 && c > 0) {
        float depth = (a * v[2] + b * v[5] + c * v[8]) / (a + b + c);
        if (depth < nearest)
          nearest = depth;
      }
    }
  }
  depths[row * side + column] = nearest;
}
