// Layers of colour laid over each other, in the user's own vector type.
#include "portable.h"

KERNEL void compositing(GLOBAL float4 *image, GLOBAL const float4 *layers, int pixels, int count) {
  int i = INDEX(0);
  if (i >= pixels)
    return;
  float4 colour = 0;
  for (int layer = 0; layer < count; layer++) {
    float4 top = layers[layer * pixels + i];
    colour = top * top.w + colour * (1.0f - top.w);
  }
  float light = 0.2126f * colour.x + 0.7152f * colour.y + 0.0722f * colour.z;
  image[i] = colour / (1.0f + light);
}
