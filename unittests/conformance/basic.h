// Shorthands over the kernels of kernels/basic.c, and for looking at device memory.
#pragma once

#include "harness.h"

#include <time.h>

struct multiply_add_arguments {
  uint32_t *values;
  uint32_t count, factor, addend;
};

static inline ol_result_t multiply_add(ol_queue_handle_t on, ol_device_handle_t its_device,
                                       ol_symbol_handle_t its_kernel,
                                       struct multiply_add_arguments arguments) {
  ol_kernel_launch_size_args_t shape = grid((arguments.count + 63) / 64, 64);
  return olLaunchKernel(on, its_device, its_kernel, &arguments, sizeof arguments, &shape);
}

// Enqueues `*value = *value * factor + addend` on the device under test.
static inline void step(ol_queue_handle_t on, uint32_t *value, uint32_t factor, uint32_t addend) {
  OK(multiply_add(on, device, kernel("multiply_add"),
                  (struct multiply_add_arguments){value, 1, factor, addend}));
}

static inline void launch(ol_queue_handle_t on, const char *name, const void *arguments,
                          size_t size) {
  ol_kernel_launch_size_args_t shape = grid(1, 1);
  OK(olLaunchKernel(on, device, kernel(name), arguments, size, &shape));
}

static inline uint32_t *new_word(ol_alloc_type_t type, uint32_t value) {
  uint32_t *word = allocate(type, sizeof *word);
  OK(olMemcpy(NULL, word, device, &value, host, sizeof value));
  return word;
}

static inline uint32_t read_word(const uint32_t *word) {
  uint32_t value = 0;
  OK(olMemcpy(NULL, &value, host, word, device, sizeof value));
  return value;
}

static inline ol_event_handle_t new_event(ol_queue_handle_t on) {
  ol_event_handle_t event = NULL;
  OK(olCreateEvent(on, &event));
  return event;
}

static inline ol_queue_handle_t new_queue(ol_device_handle_t on, ol_queue_flags_t flags) {
  ol_queue_handle_t created = NULL;
  OK(olCreateQueueWithDesc(on, &(ol_queue_desc_t){sizeof(ol_queue_desc_t), .Flags = flags},
                           &created));
  return created;
}

static inline ol_context_handle_t default_context(ol_device_handle_t of) {
  ol_platform_handle_t platform =
      INFO(ol_platform_handle_t, olGetDeviceInfo, of, OL_DEVICE_INFO_PLATFORM);
  return INFO(ol_context_handle_t, olGetPlatformInfo, platform, OL_PLATFORM_INFO_DEFAULT_CONTEXT);
}

static inline void post(void *semaphore) { sem_post(semaphore); }

static inline uint64_t monotonic_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// A seeded generator (splitmix64), so that a failure can be repeated.
static inline uint64_t random_below(uint64_t *state, uint64_t limit) {
  uint64_t bits = *state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return (bits ^ bits >> 31) % limit;
}
