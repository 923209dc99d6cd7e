// Launches, copies, allocations and clocks, used as HSA means them to be.
#include "scenario.h"
#include "scenario_kernels.h"

#include <sched.h>

// KERNEL GROUPS OFFSET TIMES: the kernel's first pointer is OFFSET bytes into an allocation.
SCENARIO(launch, 4) {
  uint32_t *words = host_words(fine_pool, 0);
  for (uint64_t i = 1; i <= number(arguments[3]); i++) {
    run(gpus, kernel_packet(gpus, arguments[0], number(arguments[1]), 1,
                            (char *)words + number(arguments[2]), words + 8));
    printf("kernel %lu counted %u\n", i, *words);
  }
}

SCENARIO(copy_between_gpus, 0) {
  uint32_t *words = host_words(fine_pool, 0), *first = vram(&gpus[0]), *second = vram(&gpus[1]);
  CHECK(hsa_amd_memory_fill(first, 9, WORDS));
  copy(second, gpus[1].agent, first, gpus[0].agent);
  copy(words, cpu, second, gpus[1].agent);
  print_result(words);
}

// Copies the middle two words of the middle two rows of a 4 by 4 square.
SCENARIO(copy_box, 0) {
  uint32_t *from = host_words(fine_pool, 0), *to = host_words(fine_pool, 0);
  for (uint32_t i = 0; i < WORDS; i++)
    from[i] = i;
  hsa_signal_t done = new_signal();
  CHECK(hsa_amd_memory_async_copy_rect(
      &(hsa_pitched_ptr_t){to, 8, 16}, &(hsa_dim3_t){0}, &(hsa_pitched_ptr_t){from, 16, 64},
      &(hsa_dim3_t){4, 1, 0}, &(hsa_dim3_t){8, 2, 1}, gpus->agent, hsaHostToDevice, 0, NULL, done));
  await(done);
  printf("result %u %u %u %u %u\n", to[0], to[1], to[2], to[3], to[4]);
}

// MIB TIMES
SCENARIO(allocate_often, 2) {
  for (uint64_t i = 0; i < number(arguments[1]); i++) {
    void *address;
    bool failed = hsa_amd_memory_pool_allocate(gpus->pool, number(arguments[0]) << 20, 0, &address);
    puts(failed ? "refused" : "allocated");
  }
}

static uint64_t now(void) {
  uint64_t time;
  CHECK(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &time));
  return time;
}

// ROCr's translation of the GPU's clock may be a little off, so the host's readings keep clear.
static uint64_t spaced_now(void) {
  enum { CLEARANCE = 1000000 };
  uint64_t middle = now() + CLEARANCE;
  while (now() < middle + CLEARANCE)
    sched_yield();
  return middle;
}

SCENARIO(profile, 0) {
  CHECK(hsa_amd_profiling_set_profiler_enabled(gpus->queue, true));
  CHECK(hsa_amd_profiling_async_copy_enable(true));
  uint32_t *words = host_words(fine_pool, 5), *middle = vram(gpus);
  dispatch_packet packet = increment(gpus, "barrier", middle, words);
  uint64_t before = spaced_now();
  run(gpus, packet);
  uint64_t between = spaced_now();
  hsa_signal_t copied = copy(words, cpu, middle, gpus->agent);
  uint64_t after = spaced_now();

  hsa_amd_profiling_dispatch_time_t kernel;
  hsa_amd_profiling_async_copy_time_t transfer;
  CHECK(hsa_amd_profiling_get_dispatch_time(gpus->agent, packet.completion_signal, &kernel));
  CHECK(hsa_amd_profiling_get_async_copy_time(copied, &transfer));
  uint64_t times[] = {before,         kernel.start, kernel.end, between,
                      transfer.start, transfer.end, after};
  for (size_t i = 1; i < COUNT_OF(times); i++)
    putchar(times[i - 1] < times[i] ? '<' : '!');
  putchar('\n');
}

static void increment_and_copy(void) {
  uint32_t *words = host_words(fine_pool, 5), *middle = vram(gpus);
  run(gpus, increment(gpus, "barrier", middle, words));
  copy(words, cpu, middle, gpus->agent);
  print_result(words);
}

SCENARIO(restart, 0) {
  increment_and_copy();
  client_stop();
  client_start(scenario_kernels, scenario_kernels_size);
  increment_and_copy();
}
