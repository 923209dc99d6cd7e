// Each group packs its values that pass a test. One item works out their places in a loop.
#include "portable.h"

KERNEL void compaction(GLOBAL float *out, GLOBAL const float *in, int n) {
  LOCAL(int places[128]);
  int item = ITEM(0), items = ITEMS(0), i = INDEX(0);
  float value = i < n ? in[i] : 0;
  int is_kept = value > 0.4f;
  places[item] = is_kept;
  BARRIER();
  if (item == 0) {
    int next = GROUP(0) * items;
    for (int k = 0; k < items; k++) {
      int count = places[k];
      places[k] = next;
      next += count;
    }
  }
  BARRIER();
  if (is_kept)
    out[places[item]] = value;
}
