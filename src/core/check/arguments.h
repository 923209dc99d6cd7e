// The pointers among a launch's arguments.
#pragma once

#include "core/program/program.h"

struct pointer_argument {
  uintptr_t value;
  size_t index;      // of its parameter
  size_t offset;     // within that
  bool is_certain;   // the parameter is this pointer; otherwise it is a word that might be one
  bool is_member;    // of a struct, and the kernel uses it as a pointer
  bool is_read_only; // the kernel never writes through it
};

struct argument_walk {
  const struct work *launch;
  size_t index, offset;
};

// Gives the next one that is not NULL. A walk starts as {launch}.
bool arguments_next(struct argument_walk *walk, struct pointer_argument *out_argument);

// The `quiet` of formats/signature.h, or 0 if the kernel might signal the host.
unsigned launch_quiet_unit(const struct work *launch);

// Whether every pointer is one that a GPU in the device's place could use. No lock is held.
ol_result_t arguments_admit(struct device *device, const struct work *launch);

// The hook of object/checker.h; and its end, at shutdown.
void arguments_note_variable(const void *address, size_t size);
void arguments_stop(void);

// Caller holds check_lock.
bool address_is_in_variable(uintptr_t address);
bool address_is_mapped(uintptr_t address);
