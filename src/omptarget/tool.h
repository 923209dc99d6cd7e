// OMPT: telling a tool, such as a profiler, what the devices do. libomp finds the tool and takes
// its callbacks. None is called under a device's lock.
#pragma once

#include "omptarget/device.h"

#include <omp-tools.h>

// False once it is known that no tool listens. The functions that follow `tool_meet` are called
// only while it is true, so that a program without a tool pays for nothing but this test.
extern atomic_bool has_tool;
// The number of the initial device, which the numbering keeps up to date.
extern atomic_int tool_initial_device;

// Where the program called the library. Each entry point that a tool can hear of starts with this.
extern _Thread_local const void *tool_caller;
#define NOTE_CALLER() (has_tool ? (void)(tool_caller = __builtin_return_address(0)) : (void)0)

// Before the first use of a device. Caller holds no lock, since this may start libomp.
void tool_meet(struct device *device);
void tool_image_loaded(const struct device *device, const void *bytes, size_t size, void *address,
                       uint64_t id);

// The operations that this thread does in between belong to the construct.
void tool_construct_begin(struct device *device, ompt_target_t kind);
void tool_construct_end(struct device *device, ompt_target_t kind);

// An operation on data, or a launch. A device of NULL is the initial device.
struct operation {
  int kind; // an ompt_target_data_op_t, or 0 for a launch
  void *from, *to;
  struct device *from_device, *to_device;
  size_t size;
  unsigned requested_teams, teams;
  ompt_id_t id;
  uint64_t start, end; // set here if they are 0
};

void tool_operation_begin(struct operation *operation);
// `queue` has it as its last command, or is NULL if it is done.
void tool_operation_end(struct operation *operation, ol_queue_handle_t queue);
// Both, for one that was done under a lock.
void tool_operation_done(struct operation operation);

ol_result_t tool_free(struct device *device, void *block);

// olMemFree, which a tool hears of if there is one.
static inline ol_result_t device_free(struct device *device, void *block) {
  return has_tool ? tool_free(device, block) : olMemFree(block);
}
