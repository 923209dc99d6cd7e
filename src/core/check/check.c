#include "core/check/check.h"

#include "core/check/arguments.h"
#include "core/check/blocks.h"
#include "core/check/commands.h"
#include "core/check/kernel/schedule.h"
#include "core/check/pauses.h"
#include "core/check/progress.h"
#include "core/check/protection.h"
#include "core/check/signals.h"
#include "core/object/checker.h"

#include <stdlib.h>
#include <unistd.h>

static pid_t process; // that turned the mode on

static void runs_host_code(bool is_starting) { protection_set(!is_starting); }

static ol_result_t after_wait(struct queue *queue) {
  ol_result_t early = pauses_take_error(queue), error = blocks_after_wait(queue);
  return early ? early : error;
}

static ol_result_t sync_queue(struct queue *queue, ol_result_t (*sync)(struct queue *)) {
  TRY(pauses_sync(queue, sync));
  return after_wait(queue);
}

static const struct checker hooks = {
    .allocate = blocks_allocate,
    .free = commands_free,
    .keeps = blocks_keep,
    .before_trim = blocks_end_quarantine,
    .slab_changes = protection_slab_changes,
    .note_variable = arguments_note_variable,
    .admit_transfer = commands_admit_transfer,
    .note_transfer = commands_note_transfer,
    .refuse_replay = commands_refuse_replay,
    .enqueue = commands_enqueue,
    .follow_launch = progress_follow_launch,
    .note_done = commands_note_done,
    .sync = sync_queue,
    .before_look = pauses_look,
    .after_wait = after_wait,
    .forget_queue = commands_forget_queue,
    .runs_host_code = runs_host_code,
};

ol_result_t check_start(void) {
  const char *setting = getenv("OFFRAMP_CHECK");
  bool is_on = setting && strcmp(setting, "1") == 0;
  if (!is_on && setting && *setting && strcmp(setting, "0") != 0)
    return fail(OL_ERRC_INVALID_VALUE, "OFFRAMP_CHECK is '%s', but must be 1 or 0", setting);
  TRY(reports_start());
  host_checks.imports = checked_imports;
  host_checks.run = checked_kernel_run;
  if (!is_on)
    return OL_SUCCESS;
  if (report_is_wanted(REPORT_PORTABILITY))
    protection_start();
  origins_start();
  signals_start();
  host_checks.guard = signals_guard_kernel;
  process = getpid();
  checker = &hooks;
  return OL_SUCCESS;
}

static void list_leaked_handles(void) {
  static const struct {
    enum object_kind kind;
    const char *name;
  } kinds[] = {{OBJECT_QUEUE, "queue"},
               {OBJECT_EVENT, "event"},
               {OBJECT_GRAPH, "graph"},
               {OBJECT_PROGRAM, "program"}};
  for (size_t i = 0; i < COUNT_OF(kinds) && report_is_wanted(REPORT_LEAK); i++) {
    size_t count = objects_count(kinds[i].kind);
    if (count)
      report_line(REPORT_LEAK, "%zu %s%s never destroyed", count, kinds[i].name,
                  count == 1 ? " was" : "s were");
  }
}

void check_finish(void) {
  if (!checker)
    return;
  pauses_stop();
  progress_explain(OL_SUCCESS);
  blocks_finish();
  list_leaked_handles();
}

// Many programs, and all of OpenMP's, never call olShutDown.
__attribute__((destructor)) static void check_at_exit(void) {
  if (!checker || current_call || process != getpid()) // a call may hold check_lock
    return;
  bool was_open = protection_set(true);
  blocks_at_exit();
  protection_set(was_open);
}

ol_result_t check_stop(void) {
  if (checker) {
    checker = NULL;
    host_checks.guard = NULL;
    commands_stop();
    arguments_stop();
    blocks_stop();
    progress_stop();
    probes_stop();
  }
  checked_kernels_stop();
  signals_stop();
  return reports_stop();
}

// With a native stream or event the application can wait for work, and order it, unseen.
static bool deals_in_native_work(const char *name) {
  return strstr(name, "NativeHandle") && !strstr(name, "Device");
}

void check_enter(struct call *call) {
  const char *name = call->function->name;
  // These spend their time in the application's callback.
  bool calls_back = strncmp(name, "olIterate", strlen("olIterate")) == 0;
  call->is_checked = true;
  call->had_device_memory = protection_set(true);
  if (!call->outer)
    pauses_enter_call();
  if (deals_in_native_work(name) || strcmp(name, "olShutDown") == 0)
    pauses_look_everywhere();
  if (calls_back)
    protection_set(call->had_device_memory);
}

ol_result_t check_leave(const struct call *call, ol_result_t result) {
  const char *name = call->function->name;
  protection_set(call->had_device_memory);
  if (!result && deals_in_native_work(name))
    commands_allow_any_order();
  if (strstr(name, "olCreateEvent"))
    pauses_note_event();
  if (result && result->Code == OL_ERRC_BACKEND_FAILURE && !call->function->is_lifecycle)
    result = progress_explain(result);
  if (!call->outer)
    pauses_leave_call();
  return result;
}
