// Rays that step towards spheres over a floor: a loop that ends on the item's own data.
#include "portable.h"

static float distance_to_scene(float x, float y, float z) {
  float dx = x - floorf(x) - 0.5f, dz = z - floorf(z) - 0.5f;
  return fminf(sqrtf(dx * dx + y * y + dz * dz) - 0.3f, y + 0.3f);
}

KERNEL void ray_march(GLOBAL int *steps, int width, int height) {
  int column = INDEX(0), row = INDEX(1);
  if (column >= width || row >= height)
    return;
  float dx = (float)(column - width / 2) / (float)width, dy = 0.1f - (float)row / (float)height;
  float scale = 1.0f / sqrtf(dx * dx + dy * dy + 1.0f), depth = 0;
  int step = 0;
  for (; step < 64; step++) {
    float along = depth * scale;
    float gap = distance_to_scene(dx * along, 1.0f + dy * along, along);
    if (gap < 0.002f || depth > 20.0f)
      break;
    depth += gap;
  }
  steps[row * width + column] = step;
}
