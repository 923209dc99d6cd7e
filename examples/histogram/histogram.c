// Usage: histogram FILE
//
// Counts the bytes of a file on every device. The file streams through a ring of buffers: this
// thread reads a chunk, one queue uploads it, and another counts it, all three at once. Events
// order the two queues, and a host function tells this thread when a buffer is free again.
#include "common.h"
#include "histogram_kernels.h"
#include "histogram_launch.h"
#include "shape.h"

#include <errno.h>
#include <semaphore.h>
#include <string.h>

enum { SLOTS = 4, CHUNK = 4 << 20 };

static const char *path;
static FILE *file;
static uint64_t expected[BINS], file_size;

static void stop_at_file_error(void) {
  fprintf(stderr, "histogram: %s: %s\n", path, strerror(errno));
  exit(EXIT_FAILURE);
}

static size_t read_chunk(uint8_t *buffer, size_t size) {
  size_t count = ferror(file) || feof(file) ? 0 : fread(buffer, 1, size, file);
  if (ferror(file))
    stop_at_file_error();
  return count;
}

static void free_buffer(void *free_buffers) { sem_post(free_buffers); }

static void stream_file(ol_device_handle_t device, ol_device_handle_t host,
                        ol_symbol_handle_t kernel, uint8_t *pinned, uint8_t *on_device,
                        uint64_t *totals) {
  ol_queue_handle_t uploads, kernels;
  CHECK(olCreateQueue(device, &uploads));
  CHECK(olCreateQueue(device, &kernels));
  CHECK(olMemFill(kernels, totals, 1, "", sizeof expected));
  sem_t free_buffers;
  sem_init(&free_buffers, 0, SLOTS);

  for (size_t offset = 0;; offset = (offset + CHUNK) % ((size_t)SLOTS * CHUNK)) {
    while (sem_wait(&free_buffers) != 0)
      continue;
    uint32_t size = (uint32_t)read_chunk(pinned + offset, CHUNK);
    if (!size)
      break;
    ol_event_handle_t uploaded;
    CHECK(olMemcpy(uploads, on_device + offset, device, pinned + offset, host, size));
    CHECK(olCreateEvent(uploads, &uploaded));
    CHECK(olWaitEvents(kernels, &uploaded, 1));
    CHECK(olDestroyEvent(uploaded));

    ol_kernel_launch_size_args_t grid = {.NumGroups = {(size - 1) / BYTES_PER_GROUP + 1, 1, 1},
                                         .GroupSize = {BINS, 1, 1}};
    CHECK(launch_count_bytes(kernels, device, kernel, &grid, totals, on_device + offset, size));
    CHECK(olLaunchHostFunction(kernels, free_buffer, &free_buffers));
  }
  CHECK(olSyncQueue(kernels));
  CHECK(olDestroyQueue(uploads));
  CHECK(olDestroyQueue(kernels));
}

static bool run(ol_device_handle_t device, ol_device_handle_t host, const char *name,
                ol_program_handle_t program) {
  ol_symbol_handle_t kernel;
  void *pinned, *on_device, *totals;
  CHECK(olGetSymbol(program, "count_bytes", OL_SYMBOL_KIND_KERNEL, &kernel));
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_HOST, (size_t)SLOTS * CHUNK, &pinned));
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, (size_t)SLOTS * CHUNK, &on_device));
  CHECK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, sizeof expected, &totals));
  if (fseek(file, 0, SEEK_SET) != 0)
    stop_at_file_error();

  uint64_t counts[BINS];
  double start = seconds();
  stream_file(device, host, kernel, pinned, on_device, totals);
  CHECK(olMemcpy(NULL, counts, host, totals, device, sizeof counts));
  double elapsed = seconds() - start;

  bool is_right = memcmp(counts, expected, sizeof counts) == 0;
  printf("%s: %lu bytes at %.2f GB/s; the counts %s a plain loop's\n", name, file_size,
         (double)file_size / elapsed / 1e9, is_right ? "match" : "DIFFER FROM");
  CHECK(olMemFree(pinned));
  CHECK(olMemFree(on_device));
  CHECK(olMemFree(totals));
  return is_right;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("Usage: histogram FILE\n", stderr);
    return 2;
  }
  path = argv[1];
  file = fopen(path, "rb");
  if (!file)
    stop_at_file_error();
  uint8_t buffer[BUFSIZ];
  for (size_t size; (size = read_chunk(buffer, sizeof buffer)); file_size += size) {
    for (size_t i = 0; i < size; i++)
      expected[buffer[i]]++;
  }
  int status =
      run_on_every_device(&(struct example){histogram_kernels, histogram_kernels_size, run});
  fclose(file);
  return status;
}
