// Host code is passed over, but clang must still read it, since a launch is what instantiates a
// template. It calls libraries whose headers are absent. So wherever clang finds an error in host
// code, the least piece around it is erased, and clang tries again.
//
// Erasing can make device code fail to compile, but cannot change its meaning: nothing is erased
// from device code, from the middle of a constexpr function, or from a class's data.
#pragma once

#include "common/compiler.h"
#include "frontend/cuda/outline.h"

struct eraser {
  struct outline outline; // of the text that clang has read
  char *text;             // the next to try; nothing in it moves
  struct words launchers; // the templates that are kernels, or lead to one
  struct words *warnings; // of launches that may be lost
  bool has_erased_parameter;
};

struct eraser eraser_for(const char *text, struct words *warnings);
// Where no kernel is a template, host functions need no bodies.
void erase_needless_bodies(struct eraser *eraser);
// Whether a place is in a kernel, a device function, a device lambda or a device variable.
bool is_device_code(const struct eraser *eraser, const char *place);
// Erases the host code around an error. False if none can be.
bool erase_at(struct eraser *eraser, const char *place);
