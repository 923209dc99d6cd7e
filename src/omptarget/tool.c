#include "omptarget/tool.h"

#include "base/wait.h"
#include "omptarget/trace.h"

atomic_bool has_tool = true;
atomic_int tool_initial_device;
_Thread_local const void *tool_caller;

//===-- Connecting --------------------------------------------------------------------------===//

// Set under `lock`, before the first device is marked as met.
static struct {
  ompt_callback_device_initialize_t device_initialize;
  ompt_callback_device_finalize_t device_finalize;
  ompt_callback_device_load_t device_load;
  ompt_callback_target_t target;
  ompt_callback_target_emi_t target_emi;
  ompt_callback_target_data_op_t target_data_op;
  ompt_callback_target_data_op_emi_t target_data_op_emi;
  ompt_callback_target_submit_t target_submit;
  ompt_callback_target_submit_emi_t target_submit_emi;
  ompt_data_t *(*get_task_data)(void), *(*get_target_task_data)(void);
} tool;

// Keeps a device's other users waiting until the tool has heard of it.
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool is_connected;
static struct device *met; // a list through `next_met`

static _Atomic ompt_function_lookup_t libomp_lookup;
static _Atomic ompt_id_t last_id;

static int keep_lookup(ompt_function_lookup_t lookup, int initial_device, ompt_data_t *data) {
  (void)initial_device, (void)data;
  libomp_lookup = lookup;
  return 1;
}

// libomp calls it just before the tool's own finalizer.
static void finalize(ompt_data_t *data) {
  (void)data;
  pthread_mutex_lock(&lock);
  has_tool = false;
  for (struct device *device = met; device; device = device->next_met) {
    trace_stop(device->trace);
    if (tool.device_finalize)
      tool.device_finalize(device->number);
  }
  met = NULL;
  pthread_mutex_unlock(&lock);
}

// Returns whether the tool wants to hear anything.
static bool take_callbacks(ompt_function_lookup_t lookup) {
  bool wants = false;
#define TAKE(name) (wants |= !!(tool.name = (__typeof__(tool.name))lookup("ompt_callback_" #name)))
  TAKE(device_initialize);
  TAKE(device_finalize);
  TAKE(device_load);
  TAKE(target);
  TAKE(target_emi);
  TAKE(target_data_op);
  TAKE(target_data_op_emi);
  TAKE(target_submit);
  TAKE(target_submit_emi);
  tool.get_task_data = (ompt_data_t * (*)(void)) lookup("ompt_get_task_data");
  tool.get_target_task_data = (ompt_data_t * (*)(void)) lookup("ompt_get_target_task_data");
  return wants && tool.get_task_data && tool.get_target_task_data;
}

// A libomp that was built without OMPT lacks it.
__attribute__((weak)) void ompt_libomp_connect(ompt_start_tool_result_t *library);

void tool_meet(struct device *device) {
  static ompt_start_tool_result_t library = {.initialize = keep_lookup, .finalize = finalize};
  if (!has_tool || device->is_met)
    return;
  if (ompt_libomp_connect)
    ompt_libomp_connect(&library);
  pthread_mutex_lock(&lock);
  if (!is_connected)
    has_tool = libomp_lookup && take_callbacks(libomp_lookup);
  is_connected = true;
  if (has_tool && !device->trace) {
    device->trace = trace_create(device->handle, device->number);
    struct device **last = &met;
    while (*last)
      last = &(*last)->next_met;
    *last = device;
    if (tool.device_initialize)
      tool.device_initialize(device->number, device->name, device->trace, trace_look_up, NULL);
    device->is_met = true;
  }
  pthread_mutex_unlock(&lock);
}

void tool_image_loaded(const struct device *device, const void *bytes, size_t size, void *address,
                       uint64_t id) {
  if (tool.device_load)
    tool.device_load(device->number, NULL, 0, NULL, size, (void *)bytes, address, id);
}

//===-- Constructs --------------------------------------------------------------------------===//

// This thread's construct; all 0 in a routine. `data` is its id, which an EMI tool chooses itself.
static _Thread_local struct scope {
  ompt_data_t data, *target_task;
} scope;

static void tell_construct(struct device *device, ompt_target_t kind,
                           ompt_scope_endpoint_t endpoint) {
  ompt_data_t *task = tool.get_task_data();
  if (tool.target_emi)
    tool.target_emi(kind, endpoint, device->number, task, scope.target_task, &scope.data,
                    tool_caller);
  else if (tool.target)
    tool.target(kind, endpoint, device->number, task, scope.data.value, tool_caller);
  if (trace_wants(device->trace, ompt_callback_target))
    trace_add(device->trace,
              (ompt_record_ompt_t){.type = ompt_callback_target,
                                   .time = now_ns(),
                                   .target_id = scope.data.value,
                                   .record.target = {kind, endpoint, device->number,
                                                     task ? task->value : 0, scope.data.value,
                                                     tool_caller}});
}

void tool_construct_begin(struct device *device, ompt_target_t kind) {
  scope = (struct scope){{.value = tool.target_emi ? 0 : ++last_id}, tool.get_target_task_data()};
  tell_construct(device, kind, ompt_scope_begin);
}

void tool_construct_end(struct device *device, ompt_target_t kind) {
  tell_construct(device, kind, ompt_scope_end);
  scope = (struct scope){0};
}

//===-- Operations --------------------------------------------------------------------------===//

static int source_number(const struct operation *it) {
  return it->from_device ? it->from_device->number : tool_initial_device;
}

static int destination_number(const struct operation *it) {
  return it->to_device                         ? it->to_device->number
         : it->kind == ompt_target_data_delete ? -1
                                               : tool_initial_device;
}

static void tell_operation(struct operation *it, ompt_scope_endpoint_t endpoint) {
  bool begins = endpoint == ompt_scope_begin;
  if (!it->kind && tool.target_submit_emi)
    tool.target_submit_emi(endpoint, &scope.data, &it->id, it->requested_teams);
  else if (!it->kind && tool.target_submit && begins)
    tool.target_submit(scope.data.value, it->id, it->requested_teams);
  // An allocation has no address yet when it begins.
  void *to = begins && it->kind == ompt_target_data_alloc ? NULL : it->to;
  if (it->kind && tool.target_data_op_emi)
    tool.target_data_op_emi(endpoint, scope.target_task, &scope.data, &it->id, it->kind, it->from,
                            source_number(it), to, destination_number(it), it->size, tool_caller);
  else if (it->kind && tool.target_data_op && begins)
    tool.target_data_op(scope.data.value, it->id, it->kind, it->from, source_number(it), to,
                        destination_number(it), it->size, tool_caller);
}

void tool_operation_begin(struct operation *operation) {
  operation->id = ++last_id;
  tell_operation(operation, ompt_scope_begin);
  if (!operation->start)
    operation->start = now_ns();
}

// Waits for the command. If it fails, the host's times stay, and the construct reports the failure.
static void take_device_times(struct operation *operation, ol_queue_handle_t queue) {
  ol_event_handle_t event;
  uint64_t start, end;
  if (olCreateEvent(queue, &event))
    return;
  if (!olSyncEvent(event) &&
      !olGetEventProfilingInfo(event, OL_PROFILING_INFO_COMMAND_START, sizeof start, &start) &&
      !olGetEventProfilingInfo(event, OL_PROFILING_INFO_COMMAND_END, sizeof end, &end)) {
    operation->start = start;
    operation->end = end;
  }
  olReleaseEvent(event);
}

static void record(struct trace *trace, ompt_callbacks_t type, const struct operation *it) {
  ompt_record_ompt_t record = {.type = type, .time = it->start, .target_id = scope.data.value};
  if (it->kind)
    record.record.target_data_op = (ompt_record_target_data_op_t){
        it->id,   it->kind, it->from,   source_number(it), it->to, destination_number(it),
        it->size, it->end,  tool_caller};
  else
    record.record.target_kernel =
        (ompt_record_target_kernel_t){it->id, it->requested_teams, it->teams, it->end};
  trace_add(trace, record);
}

void tool_operation_end(struct operation *operation, ol_queue_handle_t queue) {
  if (!operation->end)
    operation->end = now_ns();
  tell_operation(operation, ompt_scope_end);
  const struct device *device =
      operation->from_device ? operation->from_device : operation->to_device;
  ompt_callbacks_t type =
      operation->kind ? ompt_callback_target_data_op : ompt_callback_target_submit;
  if (!device || !trace_wants(device->trace, type))
    return;
  if (queue)
    take_device_times(operation, queue);
  record(device->trace, type, operation);
}

void tool_operation_done(struct operation operation) {
  tool_operation_begin(&operation);
  tool_operation_end(&operation, NULL);
}

ol_result_t tool_free(struct device *device, void *block) {
  struct operation operation = {
      .kind = ompt_target_data_delete, .from = block, .from_device = device};
  tool_operation_begin(&operation);
  ol_result_t result = olMemFree(block);
  tool_operation_end(&operation, NULL);
  return result;
}
