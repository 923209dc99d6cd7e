// The host's memory, which is the same for all three types, and its copies and fills.
#include "base/arithmetic.h"
#include "host.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
  // A fill repeats a block of this size. 192 KiB of a 12-byte pattern, 64: 9.8 us, 4 KiB: 6.0 us,
  // 32 KiB: 6.6 us.
  HOST_FILL_BLOCK = 4 * KIB,
  // From this size on a block is sure to span a huge page, and asks for them.
  // A kernel's first pass over
  // such a block took 2.0 ms in place of 3.2, and over 64 MiB 12 ms in place of 51 (EPYC). On the
  // GPU machine it made no difference.
  HOST_HUGE_PAGES_FROM = 4 * MIB,
};

// From the C library, so that memory checkers see each block.
static ol_result_t allocate(struct plugin_device *device, const struct allocation_request *request,
                            void **out_address) {
  (void)device;
  if (posix_memalign(out_address, request->alignment, request->size) != 0)
    return fail(OL_ERRC_OUT_OF_RESOURCES, "the host has no room for %zu bytes", request->size);
  // Kernels stream through large arrays, which huge pages fault in and translate faster.
  if (request->size >= HOST_HUGE_PAGES_FROM)
    madvise(*out_address, request->size, MADV_HUGEPAGE);
  return OL_SUCCESS;
}

static void release(struct plugin_device *device, ol_alloc_type_t type, void *address) {
  (void)device, (void)type;
  free(address);
}

const struct plugin_memory_ops host_memory_ops = {.allocate = allocate, .free = release};

// Fills `size` bytes that start `offset` bytes into a row.
static void fill(char *target, size_t offset, size_t size, const char *pattern, size_t period) {
  if (period == 1) {
    memset(target, *pattern, size);
    return;
  }
  size_t phase = offset % period, head = smaller(period - phase, size);
  memcpy(target, pattern + phase, head);
  size_t done = smaller(period, size);
  memcpy(target + head, pattern, done - head);
  // Double what is there up to a block that stays in the cache, and then repeat that.
  for (size_t block = done; done < size;) {
    size_t step = smaller(block, size - done);
    memcpy(target + done, target, step);
    done += step;
    if (block < HOST_FILL_BLOCK)
      block = done;
  }
}

// A unit is HOST_MEMORY_UNIT bytes of the rows laid end to end.
uint64_t host_transfer_units(const struct command *command) {
  return (command->transfer.width * command->transfer.height - 1) / HOST_MEMORY_UNIT + 1;
}

void host_transfer_run(const struct command *command, uint64_t first, uint64_t end) {
  const struct transfer *transfer = &command->transfer;
  size_t stop = smaller(end * HOST_MEMORY_UNIT, transfer->width * transfer->height);
  for (size_t at = first * HOST_MEMORY_UNIT, size; at < stop; at += size) {
    size_t row = at / transfer->width, column = at % transfer->width;
    size = smaller(transfer->width - column, stop - at);
    char *target = transfer->target.address + row * transfer->target.pitch + column;
    if (command->kind == COMMAND_FILL)
      fill(target, column, size, command->data, command->data_size);
    else if (command->kind == COMMAND_WRITE)
      memcpy(target, (const char *)command->data + column, size);
    else
      memmove(target, transfer->source.address + row * transfer->source.pitch + column, size);
  }
}
