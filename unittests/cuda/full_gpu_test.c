// Copies and fills beside a kernel that leaves no room on the GPU for another. What proceeds there
// as a plain command must proceed in a batch too, since that kernel may be waiting for it.
#include "base/macros.h"
#include "base/wait.h"
#include "helpers.h"

enum { LARGEST = 64 * 1024, LONG_NS = 2 * NS_PER_SECOND, SHORT_NS = 10000000 };

enum transfer {
  UPLOAD,
  UPLOAD_PINNED,
  DOWNLOAD,
  FILL_BYTES,
  FILL_WORDS,
  FILL_TRIPLES,
  FILL_PINNED,
  COPY_WITHIN,
  TRANSFER_COUNT
};

static struct {
  ol_queue_handle_t own, other;
  char *on_device, *pinned;
  uint32_t *turn, *room, *started; // pinned flags
} all;

static void enqueue(enum transfer transfer, size_t size) {
  static const char bytes[LARGEST] = "abcd";
  static const size_t periods[] = {
      [FILL_BYTES] = 1, [FILL_WORDS] = 4, [FILL_TRIPLES] = 3, [FILL_PINNED] = 4};
  if (transfer == UPLOAD || transfer == UPLOAD_PINNED)
    OK(olMemcpy(all.own, all.on_device, device, transfer == UPLOAD ? bytes : all.pinned, host,
                size));
  else if (transfer == DOWNLOAD)
    OK(olMemcpy(all.own, all.pinned, host, all.on_device, device, size));
  else if (transfer == COPY_WITHIN)
    OK(olMemcpy(all.own, all.on_device, device, all.on_device + LARGEST, device, size));
  else
    OK(olMemFill(all.own, transfer == FILL_PINNED ? all.pinned : all.on_device, periods[transfer],
                 bytes, size));
}

// A kernel that waits for its turn, and the transfer behind it. A gate makes them one batch, and
// an event between them keeps them apart.
static void enqueue_pair(enum transfer transfer, size_t size, bool is_batched) {
  struct gate *gate = block_queue(all.own);
  step(all.own, all.started, 1, 1);
  launch(all.own, "await_flag", (const void *)&all.turn, sizeof all.turn);
  if (!is_batched)
    OK(olDestroyEvent(new_event(all.own)));
  enqueue(transfer, size);
  open_gate(gate);
}

// The GPU fills up while the kernel ahead of the transfer runs.
static bool proceeds(enum transfer transfer, size_t size, bool is_batched, uint64_t patience) {
  *all.turn = *all.room = *all.started = 0;
  enqueue_pair(transfer, size, is_batched);
  while (!__atomic_load_n(all.started, __ATOMIC_ACQUIRE))
    sleep_ns(SPIN_NS);
  sleep_ns(POLL_MAX_SLEEP_NS);
  uint32_t units = INFO(uint32_t, olGetDeviceInfo, device, OL_DEVICE_INFO_NUM_COMPUTE_UNITS);
  ol_kernel_launch_size_args_t crowd = grid(40 * units, 32); // an SM holds 32 groups at most
  OK(olLaunchKernel(all.other, device, kernel("await_flag"), (const void *)&all.room,
                    sizeof all.room, &crowd));
  OK(olQueryQueue(all.other, NULL));
  sleep_ns(POLL_MAX_SLEEP_NS);

  set_flag(all.turn);
  bool is_done = false;
  for (uint64_t end = now_ns() + patience; !is_done && now_ns() < end; sleep_ns(SPIN_NS))
    OK(olQueryQueue(all.own, &is_done));
  set_flag(all.room);
  OK(olSyncQueue(all.own));
  OK(olSyncQueue(all.other));
  return is_done;
}

static void compare_with_plain_commands(void) {
  all.own = new_queue(device, 0);
  all.other = new_queue(device, 0);
  all.on_device = allocate(OL_ALLOC_TYPE_DEVICE, 2 * (size_t)LARGEST);
  all.pinned = allocate(OL_ALLOC_TYPE_HOST, LARGEST);
  all.turn = new_word(OL_ALLOC_TYPE_HOST, 1);
  all.room = new_word(OL_ALLOC_TYPE_HOST, 1);
  all.started = new_word(OL_ALLOC_TYPE_HOST, 0);
  size_t held = 0, lost = 0;
  for (enum transfer transfer = 0; transfer < TRANSFER_COUNT; transfer++) {
    static const size_t sizes[] = {12, 4092, 4104, 65532};
    for (const size_t *each = sizes; each < sizes + COUNT_OF(sizes); each++) {
      size_t size = *each;
      for (int i = 0; i < 12; i++) { // which earns them a chain
        enqueue_pair(transfer, size, true);
        OK(olSyncQueue(all.own));
      }
      if (!proceeds(transfer, size, false, transfer <= DOWNLOAD ? LONG_NS : SHORT_NS)) {
        assert_true(transfer > DOWNLOAD);
        held++;
      } else if (!proceeds(transfer, size, true, LONG_NS)) {
        print_error("transfer %d of %zu bytes waits only in a batch\n", transfer, size);
        lost++;
      }
    }
  }
  assert_int_equal(lost, 0);
  assert_true(held); // or the GPU was never full
}

CUDA_TEST(a_transfer_that_needs_no_room_on_a_full_gpu_needs_none_in_a_batch) {
  IN_NEW_PROCESS("OFFRAMP_BATCH=1", compare_with_plain_commands);
}
