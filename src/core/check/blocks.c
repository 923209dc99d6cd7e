#include "core/check/blocks.h"

#include "base/arithmetic.h"
#include "core/memory/slab.h"

#include <stdlib.h>

enum {
  // A GPU aligns allocations to this, so a smaller guard would save nothing there.
  GUARD_SIZE = 256,
  // No more of a block is poisoned, since a program may allocate far more than it ever touches.
  POISON_LIMIT = 256 * MIB,
  // Beyond either of these the oldest blocks leave the quarantine, but never the latest.
  QUARANTINE_BYTES = 256 * MIB,
  QUARANTINE_BLOCKS = 16384,
  MAX_LISTED_LEAKS = 20,
};

// Each makes a NaN or a huge number of every floating type, and an address that faults.
enum { POISON_NEW = 0xff, POISON_FREED = 0xfd };

// Guarded by check_lock.
static struct {
  struct range_map all;
  uint64_t count, count_at_last_kernel;
  const char *last_kernel;
  struct list untended, quarantine; // settled blocks, oldest first
  size_t quarantined_bytes, quarantined_blocks;
} blocks = {.untended = LIST_INITIALIZER(blocks.untended),
            .quarantine = LIST_INITIALIZER(blocks.quarantine)};

const char *alloc_type_name(ol_alloc_type_t type) {
  return type == OL_ALLOC_TYPE_HOST ? "HOST" : type == OL_ALLOC_TYPE_DEVICE ? "DEVICE" : "MANAGED";
}

struct checked_block *block_at(uintptr_t address) {
  return (struct checked_block *)range_map_at(&blocks.all, (const void *)address);
}

struct phrase block_describe(const struct checked_block *block) {
  bool is_live = block->state == BLOCK_LIVE;
  return phrase("a %s allocation of %zu bytes at %p (made at %s%s%s)",
                alloc_type_name(block->span.type), block->span.size, (void *)block->span.address,
                origin_describe(block->made_at).text, is_live ? "" : ", and it was freed at ",
                is_live ? "" : origin_describe(block->freed_at).text);
}

struct phrase block_describe_address(const struct checked_block *block, uintptr_t address) {
  return phrase("offset %ld of %s", (long)(address - block->range.begin),
                block_describe(block).text);
}

//===-- Guards and poison -------------------------------------------------------------------===//

static struct span guard_of(const struct checked_block *block) {
  struct span span = block->span;
  return (struct span){span.root, span.type, span.address + span.size, GUARD_SIZE};
}

// Neighbours differ, or a copy from one guard to the next would go unseen. As floats these are
// small numbers, which any arithmetic changes.
static unsigned char guard_byte(const struct checked_block *block) {
  return 0x38 + block->number % 7;
}

static struct span poisoned_part(const struct checked_block *block) {
  struct span span = block->span;
  span.size = smaller(span.size, POISON_LIMIT);
  return span;
}

void block_note_launch(struct checked_block *block, const struct use *launch) {
  const char **suspects = block->suspects.kernels;
  size_t at = 0;
  while (at + 1 < MAX_SUSPECTS && suspects[at] && suspects[at] != launch->kernel)
    at++;
  block->suspects.are_more |= suspects[at] && suspects[at] != launch->kernel;
  memmove((void *)(suspects + 1), (void *)suspects, at * sizeof *suspects);
  suspects[0] = launch->kernel;
  block->last_launch = launch->position;
  list_remove(&block->launch_link);
  list_append(&launch->history->launched_on, &block->launch_link);
}

void blocks_note_kernel(const char *kernel) {
  blocks.last_kernel = kernel;
  blocks.count_at_last_kernel = blocks.count;
}

// Caller holds check_lock.
static struct phrase describe_suspects(const struct checked_block *block,
                                       struct suspects suspects) {
  const char **names = suspects.kernels;
  // No argument pointed into it, as when OpenMP has shifted the pointer.
  if (!names[0])
    return block->number < blocks.count_at_last_kernel
               ? phrase("something, perhaps kernel '%s',", blocks.last_kernel)
               : phrase("something");
  struct phrase who = phrase("kernel '%s'", names[0]);
  for (size_t i = 1; i < MAX_SUSPECTS && names[i]; i++)
    who = phrase("%s or '%s'", who.text, names[i]);
  return suspects.are_more ? phrase("%s or an earlier one", who.text) : who;
}

// The caller sees to it that the block stays, and holds no lock.
static ol_result_t read_guard(struct checked_block *block) {
  pthread_mutex_lock(&check_lock);
  struct suspects suspects = block->suspects;
  block->suspects = (struct suspects){0};
  list_remove(&block->launch_link);
  pthread_mutex_unlock(&check_lock);
  size_t offset = probe_find_other(guard_of(block), guard_byte(block));
  if (offset == SIZE_MAX)
    return OL_SUCCESS;
  probe_fill(guard_of(block), guard_byte(block));
  pthread_mutex_lock(&check_lock);
  struct phrase who = describe_suspects(block, suspects);
  struct phrase where =
      block_describe_address(block, block->range.begin + block->span.size + offset);
  pthread_mutex_unlock(&check_lock);
  return report_error(report(REPORT_BOUNDS, OL_ERRC_BACKEND_FAILURE,
                             phrase("%s %s", origin_describe(block->made_at).text, who.text).text,
                             "%s wrote past the end, at %s", who.text, where.text));
}

//===-- The quarantine ----------------------------------------------------------------------===//

// Caller holds check_lock.
static void forget(struct checked_block *block) {
  range_map_remove(&blocks.all, &block->range);
  list_remove(&block->launch_link);
  uses_clear(&block->uses);
  free(block);
}

// Reads at most `limit` bytes of a freed block, which the caller keeps from leaving.
static ol_result_t read_poison(const struct checked_block *block, size_t limit, const char *who) {
  struct span span = poisoned_part(block);
  span.size = smaller(span.size, limit);
  size_t offset = probe_find_other(span, POISON_FREED);
  if (offset == SIZE_MAX)
    return OL_SUCCESS;
  probe_fill(poisoned_part(block), POISON_FREED);
  return report_error(report(REPORT_FREED, OL_ERRC_BACKEND_FAILURE,
                             origin_describe(block->made_at).text, "%s wrote to %s", who,
                             block_describe_address(block, block->range.begin + offset).text));
}

// The caller of these two holds check_lock.
static void enter_quarantine(struct checked_block *block) {
  block->state = BLOCK_QUARANTINED;
  list_append(&blocks.quarantine, &block->link);
  blocks.quarantined_blocks++;
  blocks.quarantined_bytes += block->span.size;
}

static void leave_quarantine(struct checked_block *block) {
  block->state = BLOCK_SETTLED;
  list_remove(&block->link);
  blocks.quarantined_blocks--;
  blocks.quarantined_bytes -= block->span.size;
}

static void release(struct checked_block *block) {
  report_postpone(read_poison(block, SIZE_MAX, "something"));
  struct resource *resource = block->resource;
  pthread_mutex_lock(&check_lock);
  forget(block);
  pthread_mutex_unlock(&check_lock);
  resource->class->reclaim(resource);
}

static void shorten_quarantine(bool ends_it) {
  for (;;) {
    pthread_mutex_lock(&check_lock);
    bool is_over = blocks.quarantined_blocks > QUARANTINE_BLOCKS ||
                   (blocks.quarantined_bytes > QUARANTINE_BYTES && blocks.quarantined_blocks > 1);
    struct checked_block *oldest = NULL;
    if (is_over || (ends_it && blocks.quarantined_blocks)) {
      oldest = CONTAINER_OF(blocks.quarantine.next, struct checked_block, link);
      leave_quarantine(oldest);
    }
    pthread_mutex_unlock(&check_lock);
    if (!oldest)
      return;
    release(oldest);
  }
}

// A block settles on any thread, and maybe on one that must not wait for a GPU. So the next of the
// application's calls that comes here puts it in quarantine.
static ol_result_t tend(void) {
  struct list untended = LIST_INITIALIZER(untended);
  pthread_mutex_lock(&check_lock);
  list_splice(&untended, &blocks.untended);
  pthread_mutex_unlock(&check_lock);
  if (list_empty(&untended))
    return OL_SUCCESS;
  ol_result_t result = OL_SUCCESS;
  FOR_LIST (node, &untended) {
    struct checked_block *block = CONTAINER_OF(node, struct checked_block, link);
    ol_result_t error = read_guard(block);
    result = result ? result : error;
    probe_fill(poisoned_part(block), POISON_FREED);
    pthread_mutex_lock(&check_lock);
    list_remove(node);
    enter_quarantine(block);
    pthread_mutex_unlock(&check_lock);
  }
  shorten_quarantine(false);
  return result;
}

void blocks_end_quarantine(void) {
  report_postpone(tend());
  shorten_quarantine(true);
}

bool blocks_keep(struct resource *resource) {
  pthread_mutex_lock(&check_lock);
  struct checked_block *block =
      block_at((uintptr_t)block_address(CONTAINER_OF(resource, struct block, resource)));
  if (block) {
    block->state = BLOCK_SETTLED;
    list_append(&blocks.untended, &block->link);
  }
  pthread_mutex_unlock(&check_lock);
  return block;
}

//===-- Allocating and freeing --------------------------------------------------------------===//

static ol_result_t allocate_with_guard(struct block_request request, void **out_address) {
  request.size += GUARD_SIZE;
  ol_result_t result = heap_allocate(&request, out_address);
  if (!result || result->Code != OL_ERRC_OUT_OF_RESOURCES)
    return result;
  blocks_end_quarantine();
  return heap_allocate(&request, out_address);
}

ol_result_t blocks_allocate(const struct block_request *request, void **out_address) {
  report_postpone(tend());
  void *address;
  TRY(allocate_with_guard(*request, &address));
  // The application sees only the size that it asked for.
  struct allocation found;
  slabs_acquire(address, &found);
  block_publish(CONTAINER_OF(found.resource, struct block, resource), request->size,
                request->device);
  resource_release(found.resource);

  struct checked_block *block = malloc(sizeof *block);
  bool is_listed = false;
  if (block) {
    *block = (struct checked_block){
        .range = {(uintptr_t)address, (uintptr_t)address + request->size + GUARD_SIZE},
        .span = {request->device->root, request->type, address, request->size},
        .resource = found.resource,
        .made_at = origin_of_call()};
    list_init(&block->launch_link);
    pthread_mutex_lock(&check_lock);
    block->number = blocks.count++;
    is_listed = range_map_insert(&blocks.all, &block->range);
    pthread_mutex_unlock(&check_lock);
  }
  if (!is_listed) {
    free(block);
    heap_free(address);
    return out_of_memory();
  }
  probe_fill(poisoned_part(block), POISON_NEW);
  probe_fill(guard_of(block), guard_byte(block));
  *out_address = address;
  return OL_SUCCESS;
}

static ol_result_t read_guard_and_release(struct checked_block *block) {
  ol_result_t result = read_guard(block);
  resource_release(block->resource);
  return result;
}

// A freed block that work still holds may settle much later, or never. So this reads its guard now,
// unless the wait for a launch will.
static ol_result_t read_guard_if_held(void *address) {
  pthread_mutex_lock(&check_lock);
  struct checked_block *block = block_at((uintptr_t)address);
  bool is_held = block && block->state == BLOCK_FREED && list_empty(&block->launch_link) &&
                 resource_try_retain(block->resource);
  pthread_mutex_unlock(&check_lock);
  return is_held ? read_guard_and_release(block) : OL_SUCCESS;
}

ol_result_t blocks_free(void *address) {
  struct origin origin = origin_of_call();
  ol_result_t error = OL_SUCCESS;
  pthread_mutex_lock(&check_lock);
  struct checked_block *block = block_at((uintptr_t)address);
  if (block && block->span.address == address && block->state == BLOCK_LIVE) {
    block->state = BLOCK_FREED;
    block->freed_at = origin;
  } else if (block && block->span.address == address) {
    struct phrase where = origin_describe(origin);
    error = report_error(report(REPORT_FREED, OL_ERRC_INVALID_ARGUMENT, where.text,
                                "%s frees what was freed already: %s", where.text,
                                block_describe(block).text));
  }
  pthread_mutex_unlock(&check_lock);
  TRY(error);
  TRY(heap_free(address));
  error = read_guard_if_held(address);
  ol_result_t later = tend();
  return error ? error : later;
}

// OpenMP's shifted pointers may point into a freed block at every launch, so this reads little.
static ol_result_t read_poison_and_return(struct checked_block *block) {
  pthread_mutex_lock(&check_lock);
  struct phrase who = describe_suspects(block, block->suspects);
  block->suspects = (struct suspects){0};
  pthread_mutex_unlock(&check_lock);
  ol_result_t result = read_poison(block, PROBE_PAGE, who.text);
  pthread_mutex_lock(&check_lock);
  enter_quarantine(block);
  pthread_mutex_unlock(&check_lock);
  return result;
}

// Takes a block off the queue's list if its launches there have finished. It comes with a
// reference, or else out of the quarantine.
static struct checked_block *take_finished(struct queue *queue, bool *out_is_freed) {
  struct checked_block *taken = NULL;
  pthread_mutex_lock(&check_lock);
  struct history *history = *queue_history(queue);
  while (!taken && history && !list_empty(&history->launched_on)) {
    struct checked_block *block =
        CONTAINER_OF(history->launched_on.next, struct checked_block, launch_link);
    if (block->last_launch > history->finished)
      break;
    list_remove(&block->launch_link);
    *out_is_freed = block->state == BLOCK_QUARANTINED;
    if (*out_is_freed)
      leave_quarantine(block);
    taken = *out_is_freed || resource_try_retain(block->resource) ? block : NULL;
  }
  pthread_mutex_unlock(&check_lock);
  return taken;
}

ol_result_t blocks_after_wait(struct queue *queue) {
  if (probe_is_running())
    return OL_SUCCESS;
  ol_result_t result = OL_SUCCESS;
  bool is_freed;
  for (struct checked_block *block; (block = take_finished(queue, &is_freed));) {
    ol_result_t error = is_freed ? read_poison_and_return(block) : read_guard_and_release(block);
    result = result ? result : error;
  }
  ol_result_t error = tend();
  return result ? result : error;
}

//===-- Shutdown ----------------------------------------------------------------------------===//

struct leaks {
  size_t count, bytes;
};

// No other thread is left that would change the blocks.
static void visit_leak(struct range *range, void *argument) {
  struct checked_block *block = (struct checked_block *)range;
  struct leaks *leaks = argument;
  if (block->state != BLOCK_LIVE)
    return;
  report_postpone(read_guard(block));
  leaks->bytes += block->span.size;
  if (++leaks->count <= MAX_LISTED_LEAKS && report_is_wanted(REPORT_LEAK))
    report_line(REPORT_LEAK, "%s was never freed", block_describe(block).text);
}

void blocks_finish(void) {
  blocks_end_quarantine();
  struct leaks leaks = {0};
  range_map_visit(&blocks.all, visit_leak, &leaks);
  if (leaks.count > MAX_LISTED_LEAKS && report_is_wanted(REPORT_LEAK))
    report_line(REPORT_LEAK, "in all, %zu allocations of %zu bytes together were never freed",
                leaks.count, leaks.bytes);
}

// A GPU's driver may have gone by now.
void blocks_at_exit(void) {
  pthread_mutex_lock(&check_lock);
  FOR_LIST (node, &blocks.quarantine) {
    const struct checked_block *block = CONTAINER_OF(node, struct checked_block, link);
    if (device_is_host(block->span.root))
      read_poison(block, SIZE_MAX, "something");
  }
  pthread_mutex_unlock(&check_lock);
}

void blocks_stop(void) {
  for (struct range *range; (range = range_map_any(&blocks.all));)
    forget((struct checked_block *)range);
  list_init(&blocks.untended);
}
