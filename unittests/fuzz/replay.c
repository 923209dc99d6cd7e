// Usage: PROGRAM FILE...
// Runs a fuzzer on each file, and on copies of it with single bytes changed.
#include "fuzz.h"

#include <stdio.h>

enum { MAX_SIZE = 1 << 20, CHANGES = 2000 };

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    FILE *file = fopen(argv[i], "rb");
    if (!file) {
      perror(argv[i]);
      return 1;
    }
    uint8_t *buffer = malloc(MAX_SIZE);
    INSIST(buffer);
    size_t size = fread(buffer, 1, MAX_SIZE, file);
    fclose(file);
    uint8_t *bytes = realloc(buffer, size + !size); // exact, so that a read past it is seen
    INSIST(bytes);
    LLVMFuzzerTestOneInput(bytes, size);
    for (size_t change = 0; size && change < CHANGES; change++) {
      size_t at = change * 7919 % size;
      uint8_t flip = (uint8_t)(change % 2 ? 0xff : 1 << change / 2 % 8);
      bytes[at] ^= flip;
      LLVMFuzzerTestOneInput(bytes, size);
      bytes[at] ^= flip;
    }
    free(bytes);
  }
  printf("Replayed %d inputs.\n", argc - 1);
  return argc < 2;
}
