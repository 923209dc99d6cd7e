// A million live mappings cost at most 256 bytes each beyond their data.
// A sanitizer's own memory would be counted, and so would the checking mode's guards.
// UNSUPPORTED: sanitized
// RUN: %{omp-cc} %s -o %t
// RUN: %{run} OFFRAMP_CHECK=0 %t
#include "check.h"

#include <unistd.h>

enum { COUNT = 1000000 };

static long resident_bytes(void) {
  char line[128];
  FILE *file = fopen("/proc/self/statm", "r");
  EXPECT(file && fgets(line, sizeof line, file));
  fclose(file);
  return strtol(strchr(line, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
}

int main(void) {
  require_offramp();
  // Single bytes lose the most to rounding.
  char *bytes = malloc(COUNT);
  EXPECT(bytes);
  for (int i = 0; i < COUNT; i++)
    bytes[i] = (char)i;
  EXPECT(!is_present(bytes));
  long before = resident_bytes();
  for (int i = 0; i < COUNT; i++) {
#pragma omp target enter data map(to : bytes[i : 1])
  }
  long each = (resident_bytes() - before) / COUNT - 1;
  printf("%ld bytes for each mapping\n", each);
  EXPECT(each <= 256);
  for (int i = 0; i < COUNT; i += 997) {
    char value;
    peek(&value, &bytes[i], 1);
    EXPECT(value == (char)i);
  }
}
