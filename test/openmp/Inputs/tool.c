// An OMPT tool that prints what it hears of device 0, in the form that $TOOL names: "plain", "emi"
// or "trace". It checks the ids and the times itself, and prints neither.
#include "check.h"

#include <omp-tools.h>

static ompt_id_t construct, operation, last_id;

static const char *side(const void *address, int device) {
  return device < 0 ? "none" : device ? "host" : address ? "device" : "new";
}

static void on_target(ompt_target_t kind, ompt_scope_endpoint_t end, int device, ompt_data_t *task,
                      ompt_id_t id, const void *caller) {
  EXPECT(task && caller && (end == ompt_scope_begin || id == construct));
  construct = end == ompt_scope_begin ? id : 0;
  printf("%s %d on %d\n", end == ompt_scope_begin ? "begin" : "end", kind, device);
}

static void on_data(ompt_id_t target, ompt_id_t id, ompt_target_data_op_t kind, void *from,
                    int from_device, void *to, int to_device, size_t size, const void *caller) {
  EXPECT(target == construct && id && caller);
  printf("data %d %s to %s, %zu bytes\n", kind, side(from, from_device), side(to, to_device), size);
}

static void on_submit(ompt_id_t target, ompt_id_t id, unsigned teams) {
  EXPECT(target == construct && id);
  printf("submit %u\n", teams);
}

static void on_target_emi(ompt_target_t kind, ompt_scope_endpoint_t end, int device,
                          ompt_data_t *task, ompt_data_t *target_task, ompt_data_t *target,
                          const void *caller) {
  if (end == ompt_scope_begin)
    target->value = ++last_id;
  on_target(kind, end, device, task, target->value, caller);
}

static ompt_id_t keep_id(ompt_scope_endpoint_t end, ompt_id_t *id) {
  if (end == ompt_scope_begin)
    *id = operation = ++last_id;
  EXPECT(*id == operation);
  return *id;
}

static void on_data_emi(ompt_scope_endpoint_t end, ompt_data_t *target_task, ompt_data_t *target,
                        ompt_id_t *id, ompt_target_data_op_t kind, void *from, int from_device,
                        void *to, int to_device, size_t size, const void *caller) {
  on_data(target->value, keep_id(end, id), kind, from, from_device, to, to_device, size, caller);
}

static void on_submit_emi(ompt_scope_endpoint_t end, ompt_data_t *target, ompt_id_t *id,
                          unsigned teams) {
  on_submit(target->value, keep_id(end, id), teams);
}

static ompt_function_lookup_t device_lookup;
static ompt_device_t *traced;
static ompt_device_time_t trace_start;
#define DEVICE(name) ((ompt_##name##_t)device_lookup("ompt_" #name))

// Room for three records and a bit.
static void give_buffer(int device, ompt_buffer_t **buffer, size_t *size) {
  *buffer = malloc(*size = 3 * sizeof(ompt_record_ompt_t) + 8);
}

static void read_buffer(int device, ompt_buffer_t *buffer, size_t size, ompt_buffer_cursor_t cursor,
                        int is_ours) {
  do {
    EXPECT(DEVICE(get_record_type)(buffer, cursor) == ompt_record_ompt);
    const ompt_record_ompt_t *it = DEVICE(get_record_ompt)(buffer, cursor);
    const ompt_record_target_t *target = &it->record.target;
    const ompt_record_target_data_op_t *data = &it->record.target_data_op;
    const ompt_record_target_kernel_t *kernel = &it->record.target_kernel;
    ompt_device_time_t end = it->time;
    if (it->type == ompt_callback_target) {
      on_target(target->kind, target->endpoint, target->device_num, &(ompt_data_t){0},
                target->target_id, target->codeptr_ra);
    } else if (it->type == ompt_callback_target_data_op) {
      on_data(it->target_id, data->host_op_id, data->optype, data->src_addr, data->src_device_num,
              data->optype == ompt_target_data_alloc ? NULL : data->dest_addr,
              data->dest_device_num, data->bytes, data->codeptr_ra);
      end = data->end_time;
    } else {
      on_submit(it->target_id, kernel->host_op_id, kernel->requested_num_teams);
      end = kernel->end_time;
      EXPECT(kernel->granted_num_teams && end > it->time);
    }
    EXPECT(trace_start <= it->time && it->time <= end && end <= DEVICE(get_device_time)(traced));
  } while (DEVICE(advance_buffer_cursor)(traced, buffer, size, cursor, &cursor));
  EXPECT(is_ours);
  free(buffer);
}

static int is_mode(const char *name) {
  const char *mode = getenv("TOOL");
  return mode && strcmp(mode, name) == 0;
}

static void on_initialize(int number, const char *type, ompt_device_t *device,
                          ompt_function_lookup_t lookup, const char *documentation) {
  if (number)
    return;
  EXPECT(type && device && lookup);
  puts("initialize");
  if (!is_mode("trace"))
    return;
  device_lookup = lookup;
  traced = device;
  trace_start = DEVICE(get_device_time)(device);
  double before = omp_get_wtime(), a_minute_on = DEVICE(translate_time)(device, trace_start + 60e9);
  EXPECT(a_minute_on > before + 30 && a_minute_on < omp_get_wtime() + 61);
  EXPECT(DEVICE(set_trace_ompt)(device, 1, ompt_callback_work) == ompt_set_never);
  EXPECT(DEVICE(set_trace_ompt)(device, 1, 0) == ompt_set_always);
  EXPECT(!DEVICE(pause_trace)(device, 0) && DEVICE(start_trace)(device, give_buffer, read_buffer));
}

static void on_load(int number, const char *file, int64_t offset, void *vma, size_t size,
                    void *host, void *device, uint64_t id) {
  EXPECT(size > 4 && !memcmp(host, "\177ELF", 4));
  puts("load");
}

static void on_finalize(int number) {
  if (!number)
    puts("finalize");
}

static int start(ompt_function_lookup_t lookup, int initial_device, ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
#define SET(event, function) set(ompt_callback_##event, (ompt_callback_t)(function))
  SET(device_initialize, on_initialize);
  SET(device_load, on_load);
  SET(device_finalize, on_finalize);
  if (is_mode("plain")) {
    SET(target, on_target);
    SET(target_data_op, on_data);
    SET(target_submit, on_submit);
  } else if (is_mode("emi")) {
    SET(target_emi, on_target_emi);
    SET(target_data_op_emi, on_data_emi);
    SET(target_submit_emi, on_submit_emi);
  }
  return 1;
}

static void finish(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {start, finish};
  return &tool;
}
