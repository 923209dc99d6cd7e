#include "omptarget/trace.h"

#include "base/wait.h"
#include "omptarget/report.h"

#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A buffer is an array of records, and a cursor is the address of one.
struct trace {
  ol_device_handle_t device;
  int number;
  _Atomic uint64_t types; // a bit for each callback whose records the tool has asked for
  atomic_bool is_recording;

  pthread_mutex_t lock; // guards the rest. The tool's callbacks run under it, and may come back.
  ompt_callback_buffer_request_t request;
  ompt_callback_buffer_complete_t complete;
  ompt_record_ompt_t *records;
  size_t count, capacity;
};

struct trace *trace_create(ol_device_handle_t device, int number) {
  struct trace *trace = allocated(malloc(sizeof *trace));
  *trace = (struct trace){
      .device = device, .number = number, .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
  return trace;
}

//===-- Recording ---------------------------------------------------------------------------===//

static uint64_t bit_of(unsigned type) { return type < 64 ? (uint64_t)1 << type : 0; }

static ompt_callbacks_t emi_form(ompt_callbacks_t type) {
  return type == ompt_callback_target           ? ompt_callback_target_emi
         : type == ompt_callback_target_data_op ? ompt_callback_target_data_op_emi
                                                : ompt_callback_target_submit_emi;
}

static uint64_t both_forms(ompt_callbacks_t type) { return bit_of(type) | bit_of(emi_form(type)); }

bool trace_wants(struct trace *trace, ompt_callbacks_t type) {
  return trace->is_recording && trace->types & both_forms(type);
}

// Caller holds the lock.
static void hand_over(struct trace *trace) {
  ompt_record_ompt_t *records = trace->records;
  size_t size = trace->count * sizeof *records;
  trace->records = NULL;
  trace->count = trace->capacity = 0;
  if (records)
    trace->complete(trace->number, records, size, (uintptr_t)records, true);
}

void trace_add(struct trace *trace, ompt_record_ompt_t record) {
  if (!(trace->types & bit_of(record.type)))
    record.type = emi_form(record.type);
  record.thread_id = (ompt_id_t)gettid();
  pthread_mutex_lock(&trace->lock);
  if (!trace->records && trace->is_recording) {
    ompt_buffer_t *buffer = NULL;
    size_t size = 0;
    trace->request(trace->number, &buffer, &size);
    trace->records = size ? buffer : NULL;
    trace->capacity = trace->records ? size / sizeof record : 0;
  }
  // A tool that gives no room has chosen to lose the record.
  if (trace->records && trace->count < trace->capacity)
    memcpy(&trace->records[trace->count++], &record, sizeof record);
  if (trace->count == trace->capacity)
    hand_over(trace);
  pthread_mutex_unlock(&trace->lock);
}

void trace_stop(struct trace *trace) {
  pthread_mutex_lock(&trace->lock);
  trace->is_recording = false;
  hand_over(trace);
  trace->request = NULL;
  pthread_mutex_unlock(&trace->lock);
}

//===-- The tool's entry points -------------------------------------------------------------===//

static int get_device_num_procs(ompt_device_t *device) {
  uint32_t units = 0;
  olGetDeviceInfo(((struct trace *)device)->device, OL_DEVICE_INFO_NUM_COMPUTE_UNITS, sizeof units,
                  &units);
  return (int)units;
}

static ompt_device_time_t get_device_time(ompt_device_t *device) {
  (void)device;
  return now_ns();
}

static double translate_time(ompt_device_t *device, ompt_device_time_t time) {
  (void)device;
  return omp_get_wtime() + (double)(int64_t)(time - now_ns()) / NS_PER_SECOND;
}

static ompt_set_result_t set_trace_ompt(ompt_device_t *device, unsigned enable, unsigned type) {
  struct trace *trace = device;
  uint64_t known = both_forms(ompt_callback_target) | both_forms(ompt_callback_target_data_op) |
                   both_forms(ompt_callback_target_submit);
  uint64_t bits = type ? bit_of(type) & known : known;
  if (enable)
    trace->types |= bits;
  else
    trace->types &= ~bits;
  return bits ? ompt_set_always : ompt_set_never;
}

static ompt_set_result_t set_trace_native(ompt_device_t *device, int enable, int flags) {
  (void)device, (void)enable, (void)flags;
  return ompt_set_never;
}

static int start_trace(ompt_device_t *device, ompt_callback_buffer_request_t request,
                       ompt_callback_buffer_complete_t complete) {
  struct trace *trace = device;
  if (!request || !complete)
    return false;
  pthread_mutex_lock(&trace->lock);
  hand_over(trace);
  trace->request = request;
  trace->complete = complete;
  trace->is_recording = true;
  pthread_mutex_unlock(&trace->lock);
  return true;
}

static int pause_trace(ompt_device_t *device, int begins_pause) {
  struct trace *trace = device;
  pthread_mutex_lock(&trace->lock);
  bool is_started = trace->request;
  trace->is_recording = is_started && !begins_pause;
  pthread_mutex_unlock(&trace->lock);
  return is_started;
}

static int flush_trace(ompt_device_t *device) {
  struct trace *trace = device;
  pthread_mutex_lock(&trace->lock);
  hand_over(trace);
  pthread_mutex_unlock(&trace->lock);
  return true;
}

static int stop_trace(ompt_device_t *device) {
  trace_stop(device);
  return true;
}

static int advance_buffer_cursor(ompt_device_t *device, ompt_buffer_t *buffer, size_t size,
                                 ompt_buffer_cursor_t current, ompt_buffer_cursor_t *out_next) {
  (void)device;
  *out_next = current + sizeof(ompt_record_ompt_t);
  return *out_next + sizeof(ompt_record_ompt_t) <= (uintptr_t)buffer + size;
}

static ompt_record_t get_record_type(ompt_buffer_t *buffer, ompt_buffer_cursor_t current) {
  (void)buffer, (void)current;
  return ompt_record_ompt;
}

static ompt_record_ompt_t *get_record_ompt(ompt_buffer_t *buffer, ompt_buffer_cursor_t current) {
  (void)buffer;
  return (ompt_record_ompt_t *)current;
}

ompt_interface_fn_t trace_look_up(const char *name) {
#define ENTRY(function)                                                                            \
  {                                                                                                \
    "ompt_" #function, (ompt_interface_fn_t)(function)                                             \
  }
  static const struct {
    const char *name;
    ompt_interface_fn_t function;
  } entries[] = {ENTRY(get_device_num_procs),  ENTRY(get_device_time),  ENTRY(translate_time),
                 ENTRY(set_trace_ompt),        ENTRY(set_trace_native), ENTRY(start_trace),
                 ENTRY(pause_trace),           ENTRY(flush_trace),      ENTRY(stop_trace),
                 ENTRY(advance_buffer_cursor), ENTRY(get_record_type),  ENTRY(get_record_ompt)};
  for (size_t i = 0; i < COUNT_OF(entries); i++) {
    if (!strcmp(name, entries[i].name))
      return entries[i].function;
  }
  return NULL;
}
