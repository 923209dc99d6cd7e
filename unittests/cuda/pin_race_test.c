// Work that meets the driver just as it is making a pin, or is about to take memory back.
#include "helpers.h"

#include <stdatomic.h>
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

static atomic_bool is_in_native_command, was_pinned_meanwhile;

static void note_pinning(void) { was_pinned_meanwhile = is_in_native_command; }

static void register_anew(ol_native_handle_t stream, void *unused) {
  (void)stream, (void)unused;
  is_in_native_command = true;
  STAND_IN(interrupt)("MemHostRegister", note_pinning);
  interruption_result = olMemUnregister(device, words);
  if (!interruption_result)
    interruption_result = olMemRegister(device, words, SIZE, 0, &(void *){NULL});
  is_in_native_command = false;
}

CUDA_TEST(no_pin_is_replaced_while_a_native_command_could_launch) {
  prepare();
  OK(olMemRegister(device, words, SIZE, 0, &(void *){NULL}));
  OK(olLaunchNativeCommand(queue, register_anew, NULL));
  step(queue, words + 4, 10, 2);
  OK(olSyncQueue(queue));
  OK(interruption_result);
  OK(olMemUnregister(device, words));
  assert_false(was_pinned_meanwhile);
  assert_int_equal(words[4], 42);
  free(words);
}

// Such a block is too large for a pool's cache, and the driver cannot take it back yet.
CUDA_TEST(a_large_block_is_reused_beside_a_running_kernel) {
  enum { ROUNDS = 3 };
  void *blocks[ROUNDS];
  uint32_t *flag = keep_busy(queue);
  for (size_t i = 0; i < ROUNDS; i++) {
    OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, (80 - i) << 20, &blocks[i]));
    OK(olMemFree(blocks[i]));
  }
  set_flag(flag);
  OK(olSyncQueue(queue));
  for (size_t i = 1; i < ROUNDS; i++)
    assert_ptr_equal(blocks[i], blocks[0]);
}
