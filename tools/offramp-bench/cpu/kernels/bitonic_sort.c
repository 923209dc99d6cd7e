// Each group sorts its keys in local memory: many short phases between barriers.
#include "portable.h"

KERNEL void bitonic_sort(GLOBAL unsigned *out, GLOBAL const unsigned *in) {
  LOCAL(unsigned keys[256]);
  unsigned item = ITEM(0), i = INDEX(0);
  keys[item] = in[i];
  BARRIER();
  for (unsigned run = 2; run <= ITEMS(0); run *= 2) {
    for (unsigned stride = run / 2; stride > 0; stride /= 2) {
      unsigned partner = item ^ stride;
      if (partner > item) {
        unsigned own = keys[item], other = keys[partner];
        if ((own > other) == ((item & run) == 0)) {
          keys[item] = other;
          keys[partner] = own;
        }
      }
      BARRIER();
    }
  }
  out[i] = keys[item];
}
