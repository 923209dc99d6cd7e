// OMPT's device tracing: records of one device's work, in buffers that the tool provides.
#pragma once

#include <offload/OffloadAPI.h>
#include <omp-tools.h>
#include <stdbool.h>

// It lasts for ever, and is the `ompt_device_t` that the tool gets.
struct trace *trace_create(ol_device_handle_t device, int number);
// Gives the tool the entry points that control it.
ompt_interface_fn_t trace_look_up(const char *name);

// `type` is one of the three target callbacks, in its plain form.
bool trace_wants(struct trace *trace, ompt_callbacks_t type);
// Times are those of CLOCK_MONOTONIC, to which the runtime converts each device's.
void trace_add(struct trace *trace, ompt_record_ompt_t record);
// Hands over what is recorded.
void trace_stop(struct trace *trace);
