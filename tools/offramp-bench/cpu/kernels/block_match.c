// The shift at which two images of bytes agree best around each pixel.
#include "portable.h"

static inline int size_of(int x) { return x < 0 ? -x : x; }

KERNEL void block_match(GLOBAL int *out, GLOBAL const unsigned char *l,
                        GLOBAL const unsigned char *r, int w, int h) {
  int x = INDEX(0), y = INDEX(1), best = 1 << 30, at = 0;
  for (int d = 0; d < 8; d++) {
    int s = 0;
    for (int j = -2; j <= 2; j++)
      for (int i = -2; i <= 2; i++) {
        int yy = min(max(y + j, 0), h - 1);
        s += size_of(l[yy * w + min(max(x + i, 0), w - 1)] -
                     r[yy * w + min(max(x + i - d, 0), w - 1)]);
      }
    if (s < best)
      best = s, at = d;
  }
  out[y * w + x] = at;
}
