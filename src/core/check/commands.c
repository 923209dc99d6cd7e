#include "core/check/commands.h"

#include "core/check/arguments.h"
#include "core/check/blocks.h"
#include "core/check/names.h"
#include "core/check/progress.h"
#include "core/queue/marker.h"

// The largest copy or fill that counts as setting a flag; see history.h.
enum { FLAG_BYTES = 8 };

static struct use_list ordinary_uses; // of all that is in no allocation; guarded by check_lock
static atomic_bool is_any_order_allowed;

void commands_allow_any_order(void) { is_any_order_allowed = true; }

void commands_stop(void) {
  uses_clear(&ordinary_uses);
  is_any_order_allowed = false;
}

static bool host_reaches(const struct checked_block *block) {
  return !block || block->span.type != OL_ALLOC_TYPE_DEVICE;
}

static struct use use_on(struct history *history, uint64_t position) {
  return (struct use){history, position, history ? history->gates : (struct gates){0}, .height = 1};
}

static struct phrase describe_use(const struct use *use) {
  if (use->kernel)
    return phrase("kernel '%s'", use->kernel);
  return phrase("a %s that %s %zu bytes at %#lx", use->writes ? "copy or fill" : "copy",
                use->writes ? "writes" : "reads", use->width * use->height, use->address);
}

// Caller holds check_lock. `block` is NULL for ordinary memory.
static ol_result_t admit_use(struct checked_block *block, const struct use *use) {
  const struct use *old = is_any_order_allowed || !report_is_wanted(REPORT_RACE)
                              ? NULL
                              : uses_find_race(block ? &block->uses : &ordinary_uses, use);
  if (!old)
    return OL_SUCCESS;
  struct phrase where = origin_describe(origin_of_call());
  return report_error(
      report(REPORT_RACE, OL_ERRC_INVALID_ARGUMENT,
             phrase("%s %s", where.text, old->kernel ? old->kernel : "").text,
             "%s: %s %s %s, which nothing has waited for; both use %s; %s", where.text,
             describe_use(use).text, use->history ? "races with" : "has no queue, and so overtakes",
             describe_use(old).text, block ? block_describe(block).text : "ordinary memory",
             use->history ? "they are on different queues, so wait for an event"
                          : "sync that queue first, or enqueue this there"));
}

//===-- Copies and fills --------------------------------------------------------------------===//

static struct use side_of(const struct transfer *transfer, bool is_target, struct use use) {
  const struct region *region = is_target ? &transfer->target : &transfer->source;
  bool is_flat = region->pitch == transfer->width;
  use.writes = is_target;
  use.address = (uintptr_t)region->address;
  use.pitch = region->pitch;
  use.width = is_flat ? transfer->width * transfer->height : transfer->width;
  use.height = is_flat ? 1 : transfer->height;
  return use;
}

static ol_result_t admit_side(struct use use) {
  struct checked_block *block = block_at(use.address);
  if (!block || block->state == BLOCK_LIVE)
    return use.address ? admit_use(block, &use) : OL_SUCCESS;
  struct phrase where = origin_describe(origin_of_call());
  return report_error(report(REPORT_FREED, OL_ERRC_INVALID_ARGUMENT, where.text, "%s: %s names %s",
                             where.text, describe_use(&use).text, block_describe(block).text));
}

ol_result_t commands_admit_transfer(struct queue *queue, const struct transfer *transfer) {
  if (queue && queue_is_recording(queue))
    return OL_SUCCESS;
  pthread_mutex_lock(&check_lock);
  struct use use = use_on(history_of(queue), 0);
  ol_result_t result = queue && !use.history ? out_of_memory() : OL_SUCCESS;
  if (!result)
    result = admit_side(side_of(transfer, true, use));
  if (!result)
    result = admit_side(side_of(transfer, false, use));
  pthread_mutex_unlock(&check_lock);
  return result;
}

void commands_note_transfer(struct queue *queue, const struct transfer *transfer) {
  if (!queue || queue_is_recording(queue))
    return;
  pthread_mutex_lock(&check_lock);
  struct use use = use_on(history_of(queue), queue_enqueued(queue));
  struct use target = side_of(transfer, true, use), source = side_of(transfer, false, use);
  struct checked_block *to = block_at(target.address), *from = block_at(source.address);
  if (use.history) {
    uses_add(to ? &to->uses : &ordinary_uses, &target);
    if (from) // an ordinary source may have been read already
      uses_add(&from->uses, &source);
    if (to && host_reaches(to) && target.width <= FLAG_BYTES)
      use.history->last_signal = use.position;
  }
  pthread_mutex_unlock(&check_lock);
}

//===-- Launches ----------------------------------------------------------------------------===//

// The live block that an argument points into, or NULL. Completes `use` for it.
static struct checked_block *block_of(const struct pointer_argument *argument, struct use *use) {
  struct checked_block *block = block_at(argument->value);
  if (!block || block->state != BLOCK_LIVE ||
      argument->value - block->range.begin >= block->span.size)
    return NULL;
  use->writes = !argument->is_read_only;
  use->address = argument->value;
  use->width = block->range.begin + block->span.size - argument->value;
  return block;
}

static ol_result_t admit_launch(struct queue *queue, const struct work *launch) {
  TRY(arguments_admit(queue_device(queue), launch));
  ol_result_t result = OL_SUCCESS;
  struct pointer_argument argument;
  pthread_mutex_lock(&check_lock);
  struct use use = use_on(history_of(queue), 0);
  use.kernel = launch->kernel_name;
  for (struct argument_walk walk = {.launch = launch};
       !result && use.history && arguments_next(&walk, &argument);) {
    struct checked_block *block = block_of(&argument, &use);
    result = block && argument.is_certain ? admit_use(block, &use) : OL_SUCCESS;
  }
  pthread_mutex_unlock(&check_lock);
  return result;
}

// Caller holds check_lock.
static void note_launch(struct history *history, const struct work *launch) {
  struct use use = use_on(history, launch->command.position);
  use.kernel = launch->kernel_name;
  struct pointer_argument argument;
  blocks_note_kernel(use.kernel);
  size_t flags = 0; // arguments through which it could signal the host
  for (struct argument_walk walk = {.launch = launch}; arguments_next(&walk, &argument);) {
    struct checked_block *block = block_of(&argument, &use);
    if ((block || argument.is_certain) && host_reaches(block)) {
      history->gates.kernel = use.position;
      flags += !argument.is_read_only;
    }
  }
  if (flags)
    history->last_signal = use.position;
  for (struct argument_walk walk = {.launch = launch}; arguments_next(&walk, &argument);) {
    struct checked_block *block = block_of(&argument, &use);
    if (block && use.writes)
      block_note_launch(block, &use);
    use.is_signal = flags > (use.writes && host_reaches(block));
    if (block && argument.is_certain)
      uses_add(&block->uses, &use);
  }
}

//===-- Any work ----------------------------------------------------------------------------===//

static void note(struct queue *queue, const struct work *work) {
  uint64_t position = work->command.position;
  pthread_mutex_lock(&check_lock);
  struct history *history = history_of(queue);
  if (history && work->kind == WORK_WAIT)
    history_note_wait(history, position, history_of(work->awaited->queue), work->awaited->position);
  else if (history && work->type == OL_COMMAND_KERNEL_LAUNCH)
    note_launch(history, work);
  else if (history)
    history->gates.other = position;
  pthread_mutex_unlock(&check_lock);
}

ol_result_t commands_enqueue(struct queue *queue, struct work *work,
                             ol_result_t (*enqueue)(struct queue *, struct work *)) {
  if (queue_is_recording(queue) || (!work_is_opaque(work) && work->kind != WORK_WAIT))
    return enqueue(queue, work);
  if (work->type == OL_COMMAND_KERNEL_LAUNCH) {
    work->kernel_name = lasting_kernel_name(work->kernel_name);
    TRY(admit_launch(queue, work));
    if (!device_is_host(queue_device(queue)))
      progress_prepare(queue);
  }
  TRY(enqueue(queue, work));
  note(queue, work);
  return OL_SUCCESS;
}

void commands_note_done(struct queue *queue, uint64_t position) {
  pthread_mutex_lock(&check_lock);
  struct history *history = history_of(queue);
  if (history)
    history_note_done(history, position);
  pthread_mutex_unlock(&check_lock);
}

void commands_forget_queue(struct queue *queue) {
  pthread_mutex_lock(&check_lock);
  struct history *history = *queue_history(queue);
  if (history) {
    FOR_LIST (node, &history->launched_on)
      list_remove(node);
    progress_end(history->log);
    history_end(history);
  }
  pthread_mutex_unlock(&check_lock);
}
