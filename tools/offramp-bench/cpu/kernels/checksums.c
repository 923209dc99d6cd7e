// A checksum of each item's own packet, byte by byte through a table.
#include "portable.h"

KERNEL void checksums(GLOBAL unsigned *out, GLOBAL const unsigned char *packets,
                      GLOBAL const unsigned *table, int length) {
  unsigned packet = INDEX(0), sum = ~0U;
  for (int k = 0; k < length; k++)
    sum = table[(sum ^ packets[packet * length + k]) & 255] ^ sum >> 8;
  out[packet] = ~sum;
}
