// The scores of a sequence alignment, for a tile in each small group, diagonal by diagonal.
#include "portable.h"

KERNEL void alignment(GLOBAL int *out, GLOBAL const int *matches, int gap) {
  LOCAL(int score[17][17]);
  LOCAL(int match[16][16]);
  int item = ITEM(0), first = GROUP(0) * 256;
  for (int row = 0; row < 16; row++)
    match[row][item] = matches[first + row * 16 + item];
  if (item == 0)
    score[0][0] = 0;
  score[item + 1][0] = score[0][item + 1] = -gap * (item + 1);
  BARRIER();
  for (int diagonal = 0; diagonal < 31; diagonal++) {
    int x = item + 1, y = diagonal - item + 1;
    if (y >= 1 && y <= 16)
      score[y][x] = max(score[y - 1][x - 1] + match[y - 1][x - 1],
                        max(score[y][x - 1], score[y - 1][x]) - gap);
    BARRIER();
  }
  for (int row = 0; row < 16; row++)
    out[first + row * 16 + item] = score[row + 1][item + 1];
}
