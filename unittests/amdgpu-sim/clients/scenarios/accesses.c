// Kernels, copies and the CPU at memory that may not be theirs.
#include "driver.h"
#include "scenario.h"

#include <hsa/amd_hsa_queue.h>

enum { OWN_BUFFER_SIZE = 4 << 20 }; // ROCr cuts smaller allocations out of a shared buffer.

static uint32_t plain[WORDS];

static void *shared_with(const struct gpu *gpu) {
  hsa_amd_svm_attribute_pair_t access = {HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, gpu->agent.handle};
  CHECK(hsa_amd_svm_attributes_set(plain, BYTES, &access, 1));
  return plain;
}

static void *memory_of(const char *kind) {
  const amd_queue_t *queue = (amd_queue_t *)gpus->queue;
  void *address = plain;
  if (is(kind, "locked"))
    CHECK(hsa_amd_memory_lock(plain, BYTES, NULL, 0, &address));
  else if (is(kind, "shared"))
    address = shared_with(&gpus[0]);
  else if (is(kind, "shared-with-peer"))
    address = shared_with(&gpus[1]);
  else if (is(kind, "unshared"))
    CHECK(hsa_amd_memory_pool_allocate(gpus[1].pool, OWN_BUFFER_SIZE, 0, &address));
  else if (is(kind, "freed"))
    CHECK(hsa_amd_memory_pool_free(address = client_allocate(gpus->pool, OWN_BUFFER_SIZE)));
  else if (is(kind, "read-only"))
    address = driver_map_page(0);
  else if (is(kind, "short")) // By half a word.
    address = driver_map_page(BUFFER_WRITABLE) + PAGE - BYTES + 2;
  else if (is(kind, "local"))
    address = (void *)((uint64_t)queue->group_segment_aperture_base_hi << 32 | LOCAL_MEMORY_SIZE);
  else if (is(kind, "stack"))
    address = (void *)((uint64_t)queue->private_segment_aperture_base_hi << 32 | 1 << 20);
  else if (!is(kind, "plain"))
    unknown_word(kind);
  return address;
}

// MEMORY KERNEL: the kernel's first pointer is to that kind of memory.
SCENARIO(write_to, 2) {
  // The memory comes last, so that no other takes the place of what is freed.
  dispatch_packet packet =
      kernel_packet(gpus, arguments[1], 1, WORDS, NULL, host_words(fine_pool, 5));
  *(void **)packet.kernarg_address = memory_of(arguments[0]);
  run(gpus, packet);
  print_result(plain);
}

// MEMORY KERNEL: the kernel's second pointer is.
SCENARIO(read_from, 2) {
  uint32_t *words = host_words(fine_pool, 5);
  run(gpus, kernel_packet(gpus, arguments[1], 1, WORDS, words, memory_of(arguments[0])));
  print_result(words);
}

// MEMORY
SCENARIO(copy_to, 1) { copy(memory_of(arguments[0]), cpu, vram(gpus), gpus->agent); }
SCENARIO(copy_from, 1) { copy(vram(gpus), gpus->agent, memory_of(arguments[0]), cpu); }

SCENARIO(copy_overlapping, 0) {
  uint32_t *words = client_allocate(fine_pool, 2 * BYTES);
  copy(words + 1, gpus->agent, words, cpu);
}

// LOCAL-INDEX STACK-INDEX
SCENARIO(index_arrays, 2) {
  uint32_t *words = host_words(fine_pool, 0);
  words[1] = number(arguments[0]);
  words[2] = number(arguments[1]);
  run(gpus, kernel_packet(gpus, "use_arrays", 1, 1, words, words + 1));
  printf("result %u\n", *words);
}

SCENARIO(read_vram, 0) {
  uint32_t *words = vram(gpus);
  puts("allocated");
  print_result(words);
}
