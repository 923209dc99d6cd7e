// Where in the application something happened.
#pragma once

#include "core/check/report.h"

struct origin {
  const char *file; // if a WithCodeLoc function was given one
  uint32_t line;
  const void *code; // otherwise; or NULL
};

// Finds the OpenMP library, whose calls count as those of the code that called it.
void origins_start(void);
// The call of the API that this thread is in.
struct origin origin_of_call(void);
// For a signal handler: the code that faulted at `code`, or its caller if that is the C library.
struct origin origin_of_fault(const void *code);
// The instruction that ends at `code`, such as a call, given its return address.
struct origin origin_before(const void *code);
// Whether this thread is in a call that the OpenMP library made.
bool call_is_from_openmp(void);
// The first says whether any loaded file has that code.
bool code_is_known(const void *code);
bool code_is_in_c_library(const void *code);
// Whether it is in this library or in the OpenMP one.
bool origin_is_ours(struct origin origin);
// As "FILE:LINE", or as "PROGRAM+0xOFFSET", which addr2line takes.
struct phrase origin_describe(struct origin origin);
