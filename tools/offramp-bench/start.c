// Usage: offramp-bench-start LIBRARY
// Starts a liboffload, lists its devices by name, stops it, and prints its own peak memory in KiB.
#include <dlfcn.h>
#include <offload/OffloadAPI.h>
#include <stdio.h>
#include <string.h>

#define FUNCTION(name) ((__typeof__(name) *)dlsym(library, #name))

static void *library;

static bool count_named(ol_device_handle_t device, void *count) {
  char name[256];
  *(int *)count += !FUNCTION(olGetDeviceInfo)(device, OL_DEVICE_INFO_NAME, sizeof name, name);
  return true;
}

int main(int argc, char **argv) {
  library = argc > 1 ? dlopen(argv[1], RTLD_LAZY) : NULL;
  int count = 0;
  if (!library || FUNCTION(olInit)() || FUNCTION(olIterateDevices)(count_named, &count) ||
      FUNCTION(olShutDown)() || !count)
    return 1;
  // getrusage would count the parent's memory too.
  FILE *status = fopen("/proc/self/status", "r");
  if (!status)
    return 1;
  for (char line[256]; fgets(line, sizeof line, status);) {
    if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
      fputs(line + strlen("VmHWM:"), stdout);
  }
  return fclose(status);
}
