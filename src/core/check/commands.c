#include "core/check/commands.h"

#include "base/arithmetic.h"
#include "core/check/arguments.h"
#include "core/check/blocks.h"
#include "core/check/names.h"
#include "core/check/pauses.h"
#include "core/check/progress.h"
#include "core/memory/pinning.h"
#include "core/queue/marker.h"

// A paused queue keeps the sources of its copies, and the blocks that are freed meanwhile. Its
// pause ends before either comes to this much.
enum { MAX_PAUSED_BYTES = 64 * MIB };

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
  if (use->writes)
    results_drop_from_trial(use_span(use));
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

// The OpenMP library waits for all that it enqueues before its caller goes on.
static bool can_pause(struct queue *queue) {
  if (is_any_order_allowed || !report_is_wanted(REPORT_RACE) ||
      queue_kept_bytes(queue) >= MAX_PAUSED_BYTES)
    return false;
  pthread_mutex_lock(&check_lock);
  struct history *history = history_of(queue);
  if (history && history->caller == CALLER_UNKNOWN)
    history->caller = call_is_from_openmp() ? CALLER_OPENMP : CALLER_OTHER;
  bool is_other = history && history->caller == CALLER_OTHER;
  pthread_mutex_unlock(&check_lock);
  return is_other;
}

ol_result_t commands_free(void *address) {
  static size_t freed_bytes; // since pauses last ended for that; guarded by check_lock
  pthread_mutex_lock(&check_lock);
  const struct checked_block *block = block_at((uintptr_t)address);
  if (block) {
    results_forget_range(block->range);
    freed_bytes += block->span.size;
  }
  bool is_too_much = freed_bytes >= MAX_PAUSED_BYTES;
  freed_bytes = is_too_much ? 0 : freed_bytes;
  pthread_mutex_unlock(&check_lock);
  if (is_too_much)
    pauses_look_everywhere();
  return blocks_free(address);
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

// Caller holds check_lock. A copy from ordinary memory is often done by the call itself.
static bool brings_result(const struct transfer *transfer) {
  uintptr_t source = (uintptr_t)transfer->source.address;
  const struct checked_block *target = block_at((uintptr_t)transfer->target.address);
  return host_reaches(target) &&
         (source ? block_at(source) || address_is_in_variable(source) : target != NULL);
}

// Caller holds check_lock. The pause under which the queue's last command can be watched, or NULL.
// Behind one that waits for the host, that may use the memory in safety, and a trial could not end.
static struct pause *pause_to_watch(struct history *history, uint64_t position) {
  bool is_gated = larger(history->last_handshake, history->gates.other) > history->finished;
  return is_gated ? NULL : pause_ahead_of(history, position);
}

// Caller holds check_lock. Of the small ones, a copy is more often a result and a fill a flag.
static void watch_transfer(const struct transfer *transfer, const struct use *target) {
  bool is_small = target->width * target->height <= FLAG_BYTES;
  if (is_small)
    target->history->last_flag = target->position;
  if (is_small && !(transfer->source.address && brings_result(transfer))) {
    pauses_shorten(target->history);
    return;
  }
  struct pause *pause =
      brings_result(transfer) ? pause_to_watch(target->history, target->position) : NULL;
  if (!pause)
    return;
  struct rows rows = {target->address, target->width, target->height, target->pitch};
  unsigned unit = (rows.begin | rows.width) % sizeof(uint32_t) ? 1 : sizeof(uint32_t);
  results_watch((struct result){pause, NULL, rows_at(rows, rows.height - 1), unit});
  if (rows.height > 1)
    results_watch((struct result){pause, NULL, rows_at(rows, 0), unit});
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
  bool has_result = brings_result(transfer);
  pthread_mutex_unlock(&check_lock);
  if (result || !queue)
    return result;
  size_t size = transfer->width * transfer->height;
  if (!has_result && queue_kept_bytes(queue) + size >= MAX_PAUSED_BYTES)
    pauses_look(queue, UINT64_MAX);
  else
    pauses_end_overdue(queue);
  if (has_result && can_pause(queue))
    pauses_add(queue);
  return OL_SUCCESS;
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
    if (host_reaches(to))
      watch_transfer(transfer, &target);
  }
  pthread_mutex_unlock(&check_lock);
}

ol_result_t commands_refuse_replay(const void *freed, ol_result_t error) {
  struct phrase where = origin_describe(origin_of_call());
  pthread_mutex_lock(&check_lock);
  const struct checked_block *block = block_at((uintptr_t)freed);
  struct phrase which = block && block->state != BLOCK_LIVE
                            ? phrase(": %s", block_describe(block).text)
                            : (struct phrase){""};
  pthread_mutex_unlock(&check_lock);
  ol_result_t reported = report_error(report(REPORT_FREED, error->Code, where.text, "%s: %s%s",
                                             where.text, error->Details, which.text));
  return reported ? reported : error;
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

// Caller holds check_lock. The bytes that the host reaches and that a kernel may write through an
// argument, as far as they are known; or none.
static struct range result_range(const struct pointer_argument *argument, unsigned unit) {
  if (argument->is_read_only)
    return (struct range){0};
  struct use use;
  const struct checked_block *block = block_of(argument, &use);
  if (block)
    return host_reaches(block) ? (struct range){use.address, use.address + use.width}
                               : (struct range){0};
  if ((!argument->is_certain && !argument->is_member) || block_at(argument->value))
    return (struct range){0};
  uintptr_t address = (uintptr_t)pinned_original((void *)argument->value);
  return address_is_readable(address) ? (struct range){address, address + unit} : (struct range){0};
}

static void pause_for_launch(struct queue *queue, const struct work *launch) {
  bool has_result = false;
  struct pointer_argument argument;
  pthread_mutex_lock(&check_lock);
  for (struct argument_walk walk = {.launch = launch};
       !has_result && arguments_next(&walk, &argument);)
    has_result = result_range(&argument, 1).end;
  pthread_mutex_unlock(&check_lock);
  pauses_end_overdue(queue);
  if (has_result && can_pause(queue))
    pauses_add(queue);
}

// Caller holds check_lock.
static void watch_launch(struct history *history, const struct work *launch) {
  uint64_t position = launch->command.position;
  unsigned unit = launch_quiet_unit(launch);
  if (!unit) {
    history->last_flag = history->last_waiter = position;
    pauses_shorten(history);
  }
  if (!unit && history->gates.kernel == position) {
    history->last_handshake = position;
    pauses_forget_kernels(history);
  }
  struct pause *pause = unit ? pause_to_watch(history, position) : NULL;
  struct pointer_argument argument;
  for (struct argument_walk walk = {.launch = launch}; pause && arguments_next(&walk, &argument);)
    results_watch((struct result){pause, launch->kernel_name, result_range(&argument, unit), unit});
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
    struct checked_block *any = block_at(argument.value);
    if (!argument.is_read_only && (block || (any && any->state == BLOCK_QUARANTINED)))
      block_note_launch(any, &use);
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
  if (history && work->kind == WORK_WAIT)
    history->last_waiter = position;
  if (history && work->type == OL_COMMAND_KERNEL_LAUNCH)
    watch_launch(history, work);
  else if (history && history->gates.other == position)
    pauses_forget_kernels(history);
  pthread_mutex_unlock(&check_lock);
}

ol_result_t commands_enqueue(struct queue *queue, struct work *work,
                             ol_result_t (*enqueue)(struct queue *, struct work *)) {
  if (queue_is_recording(queue) || (!work_is_opaque(work) && work->type != OL_COMMAND_EVENTS_WAIT))
    return enqueue(queue, work);
  if (work->type == OL_COMMAND_KERNEL_LAUNCH) {
    work->kernel_name = lasting_kernel_name(work->kernel_name);
    TRY(admit_launch(queue, work));
    if (!device_is_host(queue_device(queue)))
      progress_prepare(queue);
    if (!work->command.is_awaited)
      pause_for_launch(queue, work);
  } else if (work->kind != WORK_WAIT) {
    pauses_look(queue, UINT64_MAX);
  } else if (work->awaited->queue) {
    pauses_look(work->awaited->queue, work->awaited->position);
  }
  TRY(enqueue(queue, work));
  note(queue, work);
  // Another thread may have paused the queue just ahead of the application's code.
  if (work->type != OL_COMMAND_KERNEL_LAUNCH && work->kind != WORK_WAIT)
    pauses_look(queue, work->command.position);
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
    report_postpone(history->early_touch);
    history_end(history);
  }
  pthread_mutex_unlock(&check_lock);
}
