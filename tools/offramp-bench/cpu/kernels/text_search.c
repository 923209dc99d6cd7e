// Marks where a word stands in a text. Most items give up at the first letters.
#include "portable.h"

KERNEL void text_search(GLOBAL unsigned char *found, GLOBAL const char *text,
                        GLOBAL const char *word, int count, int length) {
  int at = INDEX(0);
  if (at >= count)
    return;
  for (int k = 0; k < length; k++)
    if (text[at + k] != word[k])
      return;
  found[at] = 1;
}
