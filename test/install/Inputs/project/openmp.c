#include <stdio.h>

int main(void) {
  // Only a device has a copy of its own to change.
  int on_host = 1, result = 0;
#pragma omp target map(to : on_host) map(from : result)
  {
    on_host = 41;
    result = on_host + 1;
  }
  printf("%d %d\n", on_host, result);
}
