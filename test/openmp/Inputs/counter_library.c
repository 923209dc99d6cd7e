// A shared library with a variable on the device.
int device_counter = 10;
#pragma omp declare target enter(device_counter)

// Adds 1 to the device's counter, and returns that.
int count_on_device(void) {
  int value = 0;
#pragma omp target map(from : value)
  value = ++device_counter;
  return value;
}

void map_for_caller(int *kept) {
#pragma omp target enter data map(to : kept[0 : 1])
}

#ifdef COUNTS_AT_START
#include <unistd.h>

__attribute__((constructor)) static void count_at_start(void) {
  usleep(20000); // for another thread to notice this library first; nothing can signal that
  count_on_device();
}
#endif
