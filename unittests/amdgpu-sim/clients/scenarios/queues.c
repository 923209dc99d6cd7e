// Queues whose own structures are wrong.
#include "driver.h"
#include "scenario.h"

#include <hsa/amd_hsa_queue.h>
#include <sched.h>
#include <sys/mman.h>

#define UNMAPPED 0x40

SCENARIO(ring_ahead, 0) {
  dispatch_packet packet = increment(gpus, "barrier", vram(gpus), vram(gpus));
  ring(gpus, publish(gpus, &packet) + 1);
  await(packet.completion_signal);
}

// PART: a kernel traps on a queue of which that part is not mapped.
SCENARIO(lose_part, 1) {
  dispatch_packet packet = kernel_packet(gpus, "trap", 1, 1, NULL, NULL);
  if (is(arguments[0], "header"))
    driver_unmap(gpus->queue);
  else if (is(arguments[0], "ring"))
    driver_unmap(gpus->queue->base_address);
  else if (is(arguments[0], "signal"))
    ((amd_queue_t *)gpus->queue)->queue_inactive_signal.handle = UNMAPPED;
  else
    unknown_word(arguments[0]);
  run(gpus, packet);
}

// LOST WORD...: a copy engine runs the words. Its ring or its read pointer is lost, or nothing is.
// "N*WORD" repeats a word, and "@" is the two words of an address whose value is then printed.
SCENARIO(run_sdma, 2) {
  uint32_t *words = client_allocate(fine_pool, PAGE), *value = host_words(fine_pool, 0);
  uint64_t *read_pointer = (uint64_t *)host_words(fine_pool, 0), count = 0;
  for (char **word = arguments + 1; *word; word++) {
    const char *star = strchr(*word, '*');
    if (is(*word, "@")) {
      memcpy(&words[count], (void *)&value, sizeof value);
      count += 2;
    } else {
      for (uint64_t times = star ? number(*word) : 1; times; times--)
        words[count++] = number(star ? star + 1 : *word);
    }
  }
  struct kfd_ioctl_create_queue_args queue = {
      .gpu_id = FIRST_GPU_ID,
      .queue_type = KFD_IOC_QUEUE_TYPE_SDMA,
      .ring_base_address = is(arguments[0], "ring") ? UNMAPPED : (uint64_t)words,
      .ring_size = PAGE,
      .read_pointer_address = is(arguments[0], "read-pointer") ? UNMAPPED : (uint64_t)read_pointer};
  DRIVER_MUST(CREATE_QUEUE, &queue);
  char *doorbells = mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, driver_file(), 0);
  uint64_t end = count * sizeof *words;
  __atomic_store_n((uint64_t *)(doorbells + queue.doorbell_offset), end, __ATOMIC_RELEASE);
  while (__atomic_load_n(read_pointer, __ATOMIC_ACQUIRE) < end)
    sched_yield();
  printf("result %u\n", *value);
  DRIVER_MUST(DESTROY_QUEUE, &(struct kfd_ioctl_destroy_queue_args){.queue_id = queue.queue_id});
}
