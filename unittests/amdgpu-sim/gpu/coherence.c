#include "gpu/coherence.h"
#include "driver/memory.h"
#include "machine.h"
#include "report.h"

static struct cache {
  struct byte_set unreleased; // Written by finished kernels, with no release fence since.
  struct byte_set dirty;      // Likewise, with none of system scope.
  struct byte_set stale;      // Written from outside, with no acquire fence of system scope since.
  bool garbled;               // Whether the host memory in the first two is.
} caches[MAX_GPUS];

static struct list kernels = LIST_INITIALIZER(kernels);

static struct footprint *kernel_of(struct list *node) {
  return CONTAINER_OF(node, struct footprint, node);
}

// Doing this twice restores the bytes.
static void flip_host_bytes(struct range *range, void *gpu) {
  for (uint64_t address = range->begin; address < range->end;) {
    const struct buffer *buffer = memory_find(*(unsigned *)gpu, address);
    if (!buffer)
      return;
    uint64_t end = range->end < buffer->range.end ? range->end : buffer->range.end;
    for (; !buffer_is_vram(buffer) && address < end; address++)
      *buffer_at(buffer, address) ^= 0x5a;
    address = end;
  }
}

static void set_garbled(unsigned gpu, bool garbled) {
  if (caches[gpu].garbled != garbled)
    range_map_visit(&caches[gpu].dirty.ranges, flip_host_bytes, &gpu);
  caches[gpu].garbled = garbled;
}

void coherence_show_host(unsigned gpu) {
  FOR_LIST (node, &kernels)
    if (kernel_of(node)->queue->gpu == gpu)
      return;
  set_garbled(gpu, true);
}

void coherence_acquire(unsigned gpu, hsa_fence_scope_t scope) {
  set_garbled(gpu, false);
  if (scope == HSA_FENCE_SCOPE_SYSTEM)
    byte_set_clear(&caches[gpu].stale);
}

void coherence_release(unsigned gpu, hsa_fence_scope_t scope) {
  set_garbled(gpu, false);
  if (scope != HSA_FENCE_SCOPE_NONE)
    byte_set_clear(&caches[gpu].unreleased);
  if (scope == HSA_FENCE_SCOPE_SYSTEM)
    byte_set_clear(&caches[gpu].dirty);
}

void coherence_begin(struct footprint *kernel) { list_append(&kernels, &kernel->node); }

static void add_range(struct range *range, void *set) { byte_set_add(set, *range); }

void coherence_end(struct footprint *kernel) {
  struct cache *cache = &caches[kernel->queue->gpu];
  if (kernel->release == HSA_FENCE_SCOPE_NONE)
    range_map_visit(&kernel->written.ranges, add_range, &cache->unreleased);
  byte_set_take(&cache->dirty, &kernel->written);
  byte_set_clear(&kernel->read_by_others);
  byte_set_clear(&kernel->written_by_others);
  list_remove(&kernel->node);
}

static bool are_unordered(const struct footprint *a, const struct footprint *b) {
  return a != b && a->queue == b->queue;
}

bool coherence_watches(const struct footprint *kernel) {
  bool watched = kernel->release != HSA_FENCE_SCOPE_SYSTEM ||
                 !byte_set_empty(&kernel->read_by_others) ||
                 !byte_set_empty(&kernel->written_by_others) ||
                 !byte_set_empty(&caches[kernel->queue->gpu].stale);
  for (unsigned gpu = 0; gpu < MAX_GPUS; gpu++)
    watched |= !byte_set_empty(&caches[gpu].dirty);
  FOR_LIST (node, &kernels)
    watched |= are_unordered(kernel, kernel_of(node));
  return watched;
}

static void forbid(const struct footprint *kernel, const char *verb, struct range range,
                   const struct byte_set *set, const char *why) {
  if (byte_set_meets(set, range))
    stop("queue %u, packet %lu: the kernel %s %#lx, %s", kernel->queue->id, kernel->index, verb,
         range.begin, why);
}

static void check_access(struct footprint *kernel, struct range range, bool writes) {
  static const char race[] =
      "which another kernel of the queue uses at the same time: a barrier bit is missing";
  const char *verb = writes ? "writes" : "reads";
  forbid(kernel, verb, range, &kernel->written_by_others, race);
  if (writes)
    forbid(kernel, verb, range, &kernel->read_by_others, race);
  FOR_LIST (node, &kernels) {
    struct footprint *other = kernel_of(node);
    if (are_unordered(kernel, other))
      byte_set_add(writes ? &other->written_by_others : &other->read_by_others, range);
  }
  for (unsigned gpu = 0; gpu < MAX_GPUS; gpu++)
    if (gpu != kernel->queue->gpu)
      forbid(kernel, verb, range, &caches[gpu].dirty,
             "which another GPU wrote: a release fence of system scope is missing");
}

void coherence_read(struct footprint *kernel, struct range range, bool coarse) {
  check_access(kernel, range, false);
  if (!coarse)
    return;
  struct cache *cache = &caches[kernel->queue->gpu];
  forbid(kernel, "reads", range, &cache->unreleased,
         "which an earlier kernel wrote: a release fence is missing");
  forbid(kernel, "reads", range, &cache->stale,
         "which was written outside this GPU: an acquire fence of system scope is missing");
}

void coherence_write(struct footprint *kernel, struct range range, bool coarse) {
  struct cache *cache = &caches[kernel->queue->gpu];
  check_access(kernel, range, true);
  if (!coarse)
    return;
  byte_set_remove(&cache->unreleased, range);
  byte_set_remove(&cache->stale, range);
  if (kernel->release != HSA_FENCE_SCOPE_SYSTEM)
    byte_set_add(&kernel->written, range);
}

void coherence_kernel_acquires(struct footprint *kernel, hsa_fence_scope_t scope) {
  byte_set_clear(&kernel->read_by_others);
  byte_set_clear(&kernel->written_by_others);
  coherence_acquire(kernel->queue->gpu, scope);
}

void coherence_kernel_releases(struct footprint *kernel) {
  byte_set_clear(&kernel->written);
  coherence_release(kernel->queue->gpu, HSA_FENCE_SCOPE_SYSTEM);
}

void coherence_copy(const struct queue *queue, struct range range, bool writes) {
  for (unsigned gpu = 0; gpu < settings[SETTING_GPUS]; gpu++) {
    if (byte_set_meets(&caches[gpu].dirty, range))
      stop("queue %u: a copy %s %#lx, which a kernel wrote: a release fence of system scope is "
           "missing",
           queue->id, writes ? "writes" : "reads", range.begin);
    if (writes)
      byte_set_add(&caches[gpu].stale, range);
  }
}

void coherence_host_wrote(unsigned gpu, struct range range) {
  byte_set_add(&caches[gpu].stale, range);
}

void coherence_forget(struct range range) {
  for (unsigned gpu = 0; gpu < MAX_GPUS; gpu++) {
    byte_set_remove(&caches[gpu].unreleased, range);
    byte_set_remove(&caches[gpu].dirty, range);
    byte_set_remove(&caches[gpu].stale, range);
  }
}
