// Copies that meet a pin just as the driver is making it.
#include "helpers.h"

#include <stdlib.h>

enum { SIZE = 64 << 10, WORDS = SIZE / sizeof(uint32_t) };

static uint32_t *words, *on_device, *scratch;
static ol_result_t interruption_result;

static void prepare(void) {
  need_stand_in();
  words = aligned_alloc(SIZE, (size_t)2 * SIZE);
  for (uint32_t i = 0; i < 2 * WORDS; i++)
    words[i] = i;
  on_device = allocate(OL_ALLOC_TYPE_DEVICE, SIZE);
  scratch = new_word(OL_ALLOC_TYPE_DEVICE, 0);
  kernel("multiply_add");
}

static void register_first_half(void) {
  interruption_result = olMemRegister(device, words, SIZE / 2, 0, &(void *){NULL});
}

CUDA_TEST(an_upload_is_staged_if_its_source_is_pinned_just_as_the_driver_is_asked) {
  prepare();
  struct gate *gate = block_queue(queue);
  OK(olMemcpy(queue, on_device, device, words, host, SIZE));
  STAND_IN(interrupt)("MemcpyAsync", register_first_half);
  open_gate(gate);
  OK(olSyncQueue(queue));
  OK(interruption_result);
  assert_int_equal(read_word(on_device + WORDS - 1), WORDS - 1);
  OK(olMemUnregister(device, words));
  free(words);
}

static void copy_behind_a_kernel_and_reuse_the_source(void) {
  step(queue, scratch, 1, 1);
  interruption_result = olMemcpy(queue, on_device, device, words + 7, host, sizeof *words);
  words[7] = 0;
}

// The new pin spans the ended registration too, but no kernel of this queue can write through that.
CUDA_TEST(a_source_is_read_at_once_while_a_renewal_is_pinning_it) {
  prepare();
  ol_queue_handle_t holder = new_queue(device, 0);
  void *alias;
  OK(olMemRegister(device, words, SIZE, 0, &alias));
  struct gate *gate = block_queue(holder);
  step(holder, scratch, 1, 1);
  OK(olMemUnregister(device, words));
  STAND_IN(interrupt)("MemHostRegister", copy_behind_a_kernel_and_reuse_the_source);
  OK(olMemRegister(device, words + WORDS / 2, SIZE, 0, &alias));
  OK(olSyncQueue(queue));
  open_gate(gate);
  OK(olSyncQueue(holder));
  OK(olDestroyQueue(holder));
  OK(olMemUnregister(device, words + WORDS / 2));
  OK(interruption_result);
  assert_int_equal(words[7], 0);
  assert_int_equal(read_word(on_device), 7);
  free(words);
}
