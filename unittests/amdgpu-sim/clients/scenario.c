// Usage: hsa-scenario NAME [ARGUMENT]...
// Uses HSA in one way, rightly or wrongly as the arguments say, and prints what came of it.
#include "client.h"
#include "scenario_kernels.h"
#include "support/list.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef hsa_kernel_dispatch_packet_t dispatch_packet;
enum { WORDS = 64, BYTES = WORDS * sizeof(uint32_t) };

static uint64_t number(const char *text) { return strtoull(text, NULL, 0); }
static uint32_t *vram(const struct gpu *gpu) { return client_allocate(gpu->pool, BYTES); }

static uint32_t *host_words(hsa_amd_memory_pool_t pool, uint32_t value) {
  uint32_t *words = client_allocate(pool, BYTES);
  for (size_t i = 0; i < WORDS; i++)
    words[i] = value;
  return words;
}

// Turns words such as "barrier,acquire=agent,release=none" into a header.
static uint16_t header_of(const char *text, hsa_packet_type_t type) {
  unsigned acquire = strstr(text, "acquire=none") ? 0 : strstr(text, "acquire=agent") ? 1 : 2;
  unsigned release = strstr(text, "release=none") ? 0 : strstr(text, "release=agent") ? 1 : 2;
  return type | !!strstr(text, "barrier") << HSA_PACKET_HEADER_BARRIER |
         acquire << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
         release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
}

static dispatch_packet increment(const struct gpu *gpu, const char *header, uint32_t *to,
                                 uint32_t *from) {
  dispatch_packet packet = kernel_packet(gpu, "increment", 1, WORDS, to, from);
  packet.header = header_of(header, HSA_PACKET_TYPE_KERNEL_DISPATCH);
  return packet;
}

static hsa_signal_t copy(void *to, hsa_agent_t to_agent, void *from, hsa_agent_t from_agent) {
  hsa_signal_t done = new_signal();
  CHECK(hsa_amd_memory_async_copy(to, to_agent, from, from_agent, BYTES, 0, NULL, done));
  await(done);
  return done;
}

static void print_result(const uint32_t *words) { printf("result %u\n", words[WORDS - 1]); }

#define FIELD(name) {#name, offsetof(dispatch_packet, name), sizeof((dispatch_packet){0}.name)}

// FIELD OPERATOR VALUE: a good packet, but for one field that is set (=) or added to (+).
static void change_field(char **arguments) {
  static const struct {
    const char *name;
    size_t offset, size;
  } fields[] = {{"header_and_setup", 0, 4},
                FIELD(header),
                FIELD(setup),
                FIELD(workgroup_size_x),
                FIELD(workgroup_size_y),
                FIELD(reserved0),
                FIELD(grid_size_x),
                FIELD(reserved2),
                FIELD(private_segment_size),
                FIELD(kernel_object),
                FIELD(group_segment_size),
                FIELD(kernarg_address),
                FIELD(completion_signal)};
  uint32_t *result = host_words(fine_pool, 0);
  dispatch_packet packet = kernel_packet(gpus, "use_arrays", 1, 1, result, result + 1);
  hsa_signal_t done = packet.completion_signal;
  for (size_t i = 0; i < COUNT_OF(fields); i++) {
    if (strcmp(fields[i].name, arguments[0]) != 0)
      continue;
    uint64_t value = 0;
    if (*arguments[1] == '+')
      memcpy(&value, (char *)&packet + fields[i].offset, fields[i].size);
    value += number(arguments[2]);
    memcpy((char *)&packet + fields[i].offset, &value, fields[i].size);
  }
  ring(gpus, publish(gpus, &packet));
  await(done);
  printf("result %u\n", *result);
}

// LOCAL-INDEX STACK-INDEX
static void index_arrays(char **arguments) {
  uint32_t *words = host_words(fine_pool, 0);
  words[1] = number(arguments[0]);
  words[2] = number(arguments[1]);
  run(gpus, kernel_packet(gpus, "use_arrays", 1, 1, words, words + 1));
  printf("result %u\n", *words);
}

// HEADER HEADER: the second kernel reads what the first wrote.
static void kernel_then_kernel(char **arguments) {
  uint32_t *words = host_words(fine_pool, 5), *middle = vram(gpus);
  dispatch_packet first = increment(gpus, arguments[0], middle, host_words(fine_pool, 5));
  dispatch_packet second = increment(gpus, arguments[1], words, middle);
  publish(gpus, &first);
  run(gpus, second);
  await(first.completion_signal);
  print_result(words);
}

// HEADER [BARRIER-PACKET'S-HEADER]
static void kernel_then_copy(char **arguments) {
  uint32_t *words = host_words(fine_pool, 5), *middle = vram(gpus);
  run(gpus, increment(gpus, arguments[0], middle, words));
  if (arguments[1])
    run(gpus, (dispatch_packet){.header = header_of(arguments[1], HSA_PACKET_TYPE_BARRIER_AND),
                                .completion_signal = new_signal()});
  copy(words, cpu, middle, gpus->agent);
  print_result(words);
}

// HEADER
static void copy_then_kernel(char **arguments) {
  uint32_t *words = host_words(fine_pool, 5), *middle = vram(gpus);
  copy(middle, gpus->agent, words, cpu);
  run(gpus, increment(gpus, arguments[0], words, middle));
  print_result(words);
}

// HEADER
static void kernel_then_host(char **arguments) {
  uint32_t *words = host_words(coarse_pool, 0);
  run(gpus, increment(gpus, arguments[0], words, host_words(fine_pool, 5)));
  print_result(words);
}

// HEADER
static void host_then_kernel(char **arguments) {
  uint32_t *words = host_words(fine_pool, 0);
  run(gpus, increment(gpus, arguments[0], words, host_words(coarse_pool, 5)));
  print_result(words);
}

// HEADER: the second GPU waits, in a barrier packet, to read what the first writes.
static void kernel_then_peer(char **arguments) {
  uint32_t *words = host_words(fine_pool, 5), *middle = vram(gpus);
  dispatch_packet first = increment(&gpus[0], arguments[0], middle, words);
  dispatch_packet second = increment(&gpus[1], "barrier", words, middle);
  hsa_barrier_and_packet_t wait = {.header = HSA_PACKET_TYPE_BARRIER_AND,
                                   .dep_signal[3] = first.completion_signal};
  publish(&gpus[1], &wait);
  ring(&gpus[1], publish(&gpus[1], &second));
  run(&gpus[0], first);
  await(second.completion_signal);
  print_result(words);
}

static void copy_between_gpus(char **arguments) {
  (void)arguments;
  uint32_t *words = host_words(fine_pool, 0), *first = vram(&gpus[0]), *second = vram(&gpus[1]);
  CHECK(hsa_amd_memory_fill(first, 9, WORDS));
  copy(second, gpus[1].agent, first, gpus[0].agent);
  copy(words, cpu, second, gpus[1].agent);
  print_result(words);
}

// WHAT: changes the arguments, a packet behind it, or nothing, while a kernel runs.
static void meddle(char **arguments) {
  uint32_t *flag = host_words(fine_pool, 0), *started = flag + 1;
  dispatch_packet first = kernel_packet(gpus, "await_flag", 1, 1, flag, started);
  dispatch_packet second = increment(gpus, "barrier", flag, flag);
  publish(gpus, &first);
  ring(gpus, publish(gpus, &second));
  while (!__atomic_load_n(started, __ATOMIC_ACQUIRE))
    sched_yield();
  printf("read index %lu\n", hsa_queue_load_read_index_scacquire(gpus->queue));
  if (!strcmp(arguments[0], "arguments"))
    ((void **)first.kernarg_address)[1] = NULL;
  if (!strcmp(arguments[0], "packet"))
    ((dispatch_packet *)gpus->queue->base_address)[1].grid_size_x = 1;
  if (!strcmp(arguments[0], "abandon"))
    return;
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  await(second.completion_signal);
}

// CONDITION RESERVED OFFSET: waits for a signal to be 1, by a handle that is OFFSET too high.
static void wait_for_value(char **arguments) {
  hsa_amd_barrier_value_packet_t wait = {
      .header = {.header = ORDERED | HSA_PACKET_TYPE_VENDOR_SPECIFIC,
                 .AmdFormat = HSA_AMD_PACKET_TYPE_BARRIER_VALUE},
      .signal = {new_signal().handle + number(arguments[2])},
      .value = 1,
      .mask = -1,
      .cond = number(arguments[0]),
      .reserved1 = number(arguments[1]),
      .completion_signal = new_signal()};
  ring(gpus, publish(gpus, &wait));
  await(wait.completion_signal);
  puts("passed");
}

// OFFSET: a barrier packet depends on a signal at 0, by a handle that is so much too high.
static void depend_on(char **arguments) {
  hsa_barrier_and_packet_t wait = {.header = ORDERED | HSA_PACKET_TYPE_BARRIER_AND,
                                   .dep_signal[2] = new_signal(),
                                   .completion_signal = new_signal()};
  hsa_signal_store_screlease(wait.dep_signal[2], 0);
  wait.dep_signal[2].handle += number(arguments[0]);
  ring(gpus, publish(gpus, &wait));
  await(wait.completion_signal);
  puts("passed");
}

// GPU: gives that one access to ordinary memory, to which the first one then writes.
static void share_pages(char **arguments) {
  static uint32_t plain[WORDS];
  hsa_amd_svm_attribute_pair_t access = {HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE,
                                         gpus[number(arguments[0])].agent.handle};
  CHECK(hsa_amd_svm_attributes_set(plain, BYTES, &access, 1));
  run(gpus, increment(gpus, "barrier", plain, host_words(fine_pool, 5)));
  print_result(plain);
}

static void ring_ahead(char **arguments) {
  (void)arguments;
  dispatch_packet packet = increment(gpus, "barrier", vram(gpus), vram(gpus));
  ring(gpus, publish(gpus, &packet) + 1);
  await(packet.completion_signal);
}

// WHAT: a kernel writes to memory that it may not.
static void write_to(char **arguments) {
  static uint32_t plain[WORDS];
  void *target = plain;
  if (!strcmp(arguments[0], "unshared"))
    CHECK(hsa_amd_memory_pool_allocate(gpus[1].pool, 4 << 20, 0, &target));
  if (!strcmp(arguments[0], "locked"))
    CHECK(hsa_amd_memory_lock(plain, BYTES, NULL, 0, &target));
  if (!strcmp(arguments[0], "freed"))
    target = client_allocate(gpus->pool, 4 << 20);
  dispatch_packet packet = increment(gpus, "barrier", target, host_words(fine_pool, 5));
  if (!strcmp(arguments[0], "freed"))
    CHECK(hsa_amd_memory_pool_free(target));
  run(gpus, packet);
  print_result(plain);
}

static void copy_unmapped(char **arguments) {
  (void)arguments;
  static uint32_t plain[WORDS];
  copy(vram(gpus), gpus->agent, plain, cpu);
}

static void copy_overlapping(char **arguments) {
  (void)arguments;
  uint32_t *words = client_allocate(fine_pool, 2 * BYTES);
  copy(words + 1, gpus->agent, words, cpu);
}

// Copies the middle two words of the middle two rows of a 4 by 4 square.
static void copy_box(char **arguments) {
  (void)arguments;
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

static void read_vram(char **arguments) {
  (void)arguments;
  uint32_t *words = vram(gpus);
  puts("allocated");
  print_result(words);
}

// KERNEL GROUPS OFFSET TIMES: the kernel's first pointer is OFFSET bytes into an allocation.
static void launch(char **arguments) {
  uint32_t *words = host_words(fine_pool, 0);
  for (uint64_t i = 1; i <= number(arguments[3]); i++) {
    run(gpus, kernel_packet(gpus, arguments[0], number(arguments[1]), 1,
                            (char *)words + number(arguments[2]), words + 8));
    printf("kernel %lu counted %u\n", i, *words);
  }
}

// HEADER: prints the order in which eight kernels ran.
static void show_order(char **arguments) {
  uint32_t *words = host_words(fine_pool, 0);
  dispatch_packet packets[8];
  for (size_t i = 0; i < COUNT_OF(packets); i++) {
    packets[i] = kernel_packet(gpus, "count", 1, 1, words, words + 1 + i);
    packets[i].header = header_of(arguments[0], HSA_PACKET_TYPE_KERNEL_DISPATCH);
    publish(gpus, &packets[i]);
  }
  ring(gpus, COUNT_OF(packets) - 1);
  for (size_t i = 0; i < COUNT_OF(packets); i++) {
    await(packets[i].completion_signal);
    printf(i + 1 < COUNT_OF(packets) ? "%u " : "%u\n", words[1 + i]);
  }
}

// MIB TIMES
static void allocate_often(char **arguments) {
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

static void profile(char **arguments) {
  (void)arguments;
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

static void restart(char **arguments) {
  kernel_then_copy(arguments);
  client_stop();
  client_start(scenario_kernels, scenario_kernels_size);
  kernel_then_copy(arguments);
}

#define SCENARIO(name, argument_count) {#name, name, argument_count}

static const struct {
  const char *name;
  void (*play)(char **arguments);
  int argument_count;
} scenarios[] = {
    SCENARIO(change_field, 3),     SCENARIO(index_arrays, 2),     SCENARIO(kernel_then_kernel, 2),
    SCENARIO(kernel_then_copy, 1), SCENARIO(copy_then_kernel, 1), SCENARIO(kernel_then_host, 1),
    SCENARIO(host_then_kernel, 1), SCENARIO(kernel_then_peer, 1), SCENARIO(copy_between_gpus, 0),
    SCENARIO(meddle, 1),           SCENARIO(ring_ahead, 0),       SCENARIO(write_to, 1),
    SCENARIO(copy_unmapped, 0),    SCENARIO(copy_overlapping, 0), SCENARIO(copy_box, 0),
    SCENARIO(read_vram, 0),        SCENARIO(launch, 4),           SCENARIO(show_order, 1),
    SCENARIO(allocate_often, 2),   SCENARIO(profile, 0),          SCENARIO(restart, 1),
    SCENARIO(wait_for_value, 3),   SCENARIO(depend_on, 1),        SCENARIO(share_pages, 1),
};

int main(int argc, char **argv) {
  setvbuf(stdout, NULL, _IONBF, 0);
  for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
    if (argc < 2 + scenarios[i].argument_count || strcmp(argv[1], scenarios[i].name) != 0)
      continue;
    client_start(scenario_kernels, scenario_kernels_size);
    scenarios[i].play(argv + 2);
    client_stop();
    return 0;
  }
  fputs("usage: hsa-scenario NAME [ARGUMENT]...\n", stderr);
  return 2;
}
