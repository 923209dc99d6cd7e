// The edit distance from each item's word to one pattern, with a private row of the table.
#include "portable.h"

KERNEL void edit_distance(GLOBAL int *out, GLOBAL const char *words, GLOBAL const char *p, int n,
                          int len) {
  int t = INDEX(0);
  if (t >= n)
    return;
  int row[65];
  for (int j = 0; j <= len; j++)
    row[j] = j;
  for (int i = 1; i <= len; i++) {
    int diag = row[0];
    row[0] = i;
    for (int j = 1; j <= len; j++) {
      int up = row[j];
      row[j] = min(min(up, row[j - 1]) + 1, diag + (words[t * len + i - 1] != p[j - 1]));
      diag = up;
    }
  }
  out[t] = row[len];
}
