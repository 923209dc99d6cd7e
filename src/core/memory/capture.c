#include "core/memory/capture.h"

#include "base/arithmetic.h"
#include "core/memory/pool.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
  // What a queue may capture before it waits for copies, and what is then left free for the rest of
  // the machine. It is the size of a pool's cache.
  CAPTURE_CAP = POOL_CACHE_CAP,
  // Past the cap, free memory is read once for this much, since that takes a system call.
  CAPTURE_BYTES_PER_CHECK = CAPTURE_CAP / 16,
  // The queue is polled once for this much: about 50 us of copying, against 1 us for the poll.
  CAPTURE_PIECE = 256 * KIB,
  HUGE_PAGE = 2 * MIB,
};

// Linux grants more than it has, and then kills the process, so malloc is not asked.
static ol_result_t check_free_memory(size_t size) {
  struct device *host = host_device();
  struct answer free_bytes;
  TRY(host->plugin->device->query(host->driver_device, OL_DEVICE_INFO_GLOBAL_MEM_FREE,
                                  &free_bytes));
  if (free_bytes.number > CAPTURE_CAP && size <= free_bytes.number - CAPTURE_CAP)
    return OL_SUCCESS;
  return fail(OL_ERRC_OUT_OF_RESOURCES,
              "the host has no room to keep a source of %zu bytes until the queue gets to it; sync "
              "the queue first, or copy from pinned memory",
              size);
}

ol_result_t capture_make_room(struct queue *queue, size_t size) {
  size_t before = queue_kept_bytes(queue);
  if ((size <= CAPTURE_CAP && before <= CAPTURE_CAP - size) ||
      before / CAPTURE_BYTES_PER_CHECK == (before + size) / CAPTURE_BYTES_PER_CHECK ||
      queue_poll(queue) || queue_await_transfers(queue))
    return OL_SUCCESS;
  return check_free_memory(size);
}

// Huge pages take a third of the time to fill for the first time, and next to none to give back.
static char *allocate(size_t size) {
  void *buffer = NULL;
  if (size < 2 * HUGE_PAGE)
    return malloc(size);
  if (posix_memalign(&buffer, HUGE_PAGE, size) == 0)
    madvise(buffer, size, MADV_HUGEPAGE);
  return buffer;
}

// Copies bytes `from` to `end` of the rows laid end to end.
static void pack(char *buffer, const struct transfer *rows, size_t from, size_t end) {
  for (size_t at = from, size; at < end; at += size) {
    size_t column = at % rows->width;
    size = smaller(rows->width - column, end - at);
    memcpy(buffer + at, rows->source.address + at / rows->width * rows->source.pitch + column,
           size);
  }
}

ol_result_t capture_unless_idle(struct queue *queue, const struct work *copy, char **out_buffer) {
  const struct transfer *rows = &copy->command.transfer;
  size_t size = rows->width * rows->height;
  ol_result_t result = OL_SUCCESS;
  char *buffer = *out_buffer = NULL;
  TRY(capture_make_room(queue, size));
  for (size_t done = 0; done < size; done += CAPTURE_PIECE) {
    if (queue_run_if_idle(queue, copy, &result)) {
      free(buffer);
      return result;
    }
    if (!buffer && !(buffer = allocate(size)))
      return out_of_memory();
    pack(buffer, rows, done, smaller(done + CAPTURE_PIECE, size));
  }
  *out_buffer = buffer;
  return OL_SUCCESS;
}
