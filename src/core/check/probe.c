#include "core/check/probe.h"

#include "base/arithmetic.h"
#include "core/queue/queue.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNK_PAGES = 64 }; // one for each bit of `taken`

struct chunk {
  struct chunk *next;
  struct device *root;
  char *pages;
  uint64_t taken;
};

static pthread_mutex_t chunks_lock;
static struct chunk *chunks;
static _Thread_local bool is_running;

static struct chunk *create_chunk(struct device *root) {
  struct allocation_request request = {OL_ALLOC_TYPE_HOST, (size_t)CHUNK_PAGES * PROBE_PAGE,
                                       PROBE_PAGE, false};
  struct chunk *chunk = calloc(1, sizeof *chunk);
  if (!chunk ||
      root->plugin->memory->allocate(root->driver_device, &request, (void **)&chunk->pages)) {
    free(chunk);
    return NULL;
  }
  chunk->root = root;
  return chunk;
}

// Lists `fresh` first, unless it is NULL.
static void *take_page(const struct device *root, struct chunk *fresh) {
  pthread_mutex_lock(&chunks_lock);
  if (fresh) {
    fresh->next = chunks;
    chunks = fresh;
  }
  struct chunk *chunk = chunks;
  while (chunk && (chunk->root != root || chunk->taken == UINT64_MAX))
    chunk = chunk->next;
  size_t index = chunk ? (size_t)__builtin_ctzl(~chunk->taken) : 0;
  if (chunk)
    chunk->taken |= (uint64_t)1 << index;
  pthread_mutex_unlock(&chunks_lock);
  return chunk ? (void *)((uintptr_t)chunk->pages + index * PROBE_PAGE) : NULL;
}

void *probe_page_take(struct device *root) {
  void *page = take_page(root, NULL);
  return page ? page : take_page(root, create_chunk(root));
}

void probe_page_return(void *page) {
  pthread_mutex_lock(&chunks_lock);
  for (struct chunk *chunk = chunks; chunk; chunk = chunk->next) {
    size_t index = ((uintptr_t)page - (uintptr_t)chunk->pages) / PROBE_PAGE;
    if (index < CHUNK_PAGES)
      chunk->taken &= ~((uint64_t)1 << index);
  }
  pthread_mutex_unlock(&chunks_lock);
}

void probes_stop(void) {
  for (struct chunk *chunk; (chunk = chunks); free(chunk)) {
    chunks = chunk->next;
    chunk->root->plugin->memory->free(chunk->root->driver_device, OL_ALLOC_TYPE_HOST, chunk->pages);
  }
}

bool probe_is_running(void) { return is_running; }

static bool is_on_gpu(struct span span) {
  return !device_is_host(span.root) && span.type != OL_ALLOC_TYPE_HOST;
}

static struct region region_of(struct span span) {
  return (struct region){span.address, span.size, span.root->driver_device};
}

static ol_result_t run(struct device *root, ol_command_t type, struct command command) {
  is_running = true;
  ol_result_t result =
      queue_enqueue_or_run(NULL, root, &(struct work){WORK_COMMAND, type, .command = command});
  is_running = false;
  return result;
}

void probe_fill(struct span span, unsigned char byte) {
  if (is_on_gpu(span))
    run(span.root, OL_COMMAND_USM_FILL,
        (struct command){COMMAND_FILL, .data = &byte, .data_size = 1,
                         .transfer = {region_of(span), .width = span.size, .height = 1}});
  else
    memset(span.address, byte, span.size);
}

static size_t find_other(const unsigned char *bytes, size_t size, unsigned char byte) {
  if (*bytes == byte && memcmp(bytes, bytes + 1, size - 1) == 0)
    return SIZE_MAX;
  size_t offset = 0;
  while (offset + 1 < size && bytes[offset] == byte)
    offset++;
  return offset;
}

size_t probe_find_other(struct span span, unsigned char byte) {
  if (!is_on_gpu(span))
    return find_other((unsigned char *)span.address, span.size, byte);
  char *page = probe_page_take(span.root);
  if (!page)
    return SIZE_MAX;
  span.size = smaller(span.size, PROBE_PAGE);
  struct transfer transfer = {{page, span.size, NULL}, region_of(span), span.size, 1, 0};
  size_t offset =
      run(span.root, OL_COMMAND_USM_MEMCPY, (struct command){COMMAND_COPY, .transfer = transfer})
          ? SIZE_MAX
          : find_other((unsigned char *)page, span.size, byte);
  probe_page_return(page);
  return offset;
}
