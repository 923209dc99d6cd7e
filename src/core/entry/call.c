#include "core/entry/call.h"

#include "base/thread.h"
#include "base/wait.h"
#include "core/check/check.h"
#include "core/entry/trace.h"
#include "core/object/checker.h"
#include "core/queue/timeline.h"

#include <stdlib.h>

static const ol_error_struct_t not_started = {OL_ERRC_UNINITIALIZED,
                                              "the runtime is not started; call olInit first"};
static const ol_error_struct_t forked = {
    OL_ERRC_UNINITIALIZED, "the runtime was running when this process was forked, and threads and "
                           "drivers do not survive that; fork before olInit, or exec"};

static _Atomic(ol_result_t) refusal = &not_started;
static atomic_bool is_tracing, is_validating;
static struct {
  alignas(CACHE_LINE) atomic_uint count;
} inside[SHARD_COUNT];

static void read_environment(void) {
  is_tracing = getenv("OFFLOAD_TRACE");
  is_validating = !getenv("OFFLOAD_DISABLE_VALIDATION");
}

ol_result_t call_begin(struct call *call, const struct api_function *function,
                       const ol_code_location_t *location) {
  *call = (struct call){.function = function, .location = location, .outer = current_call};
  current_call = call;
  ol_result_t result;
  if (function->is_lifecycle) {
    result = refusal;
    if (result == &not_started) {
      read_environment();
      result = OL_SUCCESS;
    }
  } else {
    // Count first: then either calls_close sees this call, or this call sees the refusal.
    call->inside = &inside[thread_shard()].count;
    ++*call->inside;
    result = refusal;
  }
  call->is_traced = is_tracing;
  if (call->is_traced)
    trace_begin(function);
  if (!result && timeline_is_on())
    call->start = now_ns();
  if (!result && checker)
    check_enter(call);
  call->is_watched = call->is_traced || call->start || call->is_checked;
  return result;
}

ol_result_t call_report(const struct call *call, const void *const *arguments, ol_result_t result) {
  if (call->is_checked)
    result = check_leave(call, result);
  if (call->start)
    timeline_add_call(call, result);
  if (call->is_traced)
    trace_end(call->function, arguments, result);
  return result;
}

void call_end(struct call *call) {
  current_call = call->outer;
  if (call->inside)
    --*call->inside;
}

bool call_validates(void) { return is_validating; }

ol_result_t call_invalid(ol_errc_t code, const char *condition) {
  return fail(code, "validation failure: %s", condition);
}

ol_result_t call_check_enum(const struct api_type *type, uint32_t value, const char *parameter) {
  if (api_enumerator_find(type, value))
    return OL_SUCCESS;
  return fail(OL_ERRC_INVALID_ENUMERATION, "%s is %u, which is no %s", parameter, value,
              type->name);
}

void calls_open(void) { refusal = OL_SUCCESS; }
void calls_forbid(void) { refusal = &forked; }

void calls_close(void) {
  refusal = &not_started;
  for (size_t i = 0; i < SHARD_COUNT; i++) {
    while (inside[i].count)
      sleep_ns(SPIN_NS);
  }
}
