// The shape of the simulated GPUs, on which the driver, the engine and the interpreter agree.
#pragma once

#include "settings.h"

#include <time.h>

enum {
  LANES = 64,
  COMPUTE_UNITS = 16,
  WAVES_PER_UNIT = 32,
  MAX_GROUP_SIZE = 1024,
  LOCAL_MEMORY_SIZE = 64 << 10,
  NANOSECONDS_PER_TICK = 40,
  FIRST_GPU_ID = 4200,      // The driver's name for GPU 0.
  FIRST_RENDER_MINOR = 128, // GPU 0 is /dev/dri/renderD128.
};

// Flat addresses with these upper halves reach local and private memory.
enum { LOCAL_APERTURE = 0x10000, PRIVATE_APERTURE = 0x20000 };

static inline uint64_t nanoseconds(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static inline uint64_t gpu_ticks(void) {
  return nanoseconds(CLOCK_BOOTTIME) / NANOSECONDS_PER_TICK;
}
