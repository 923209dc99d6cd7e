// flang builds a region for the CPU as it does for a GPU: each team is to call the kernel, which
// calls the device runtime. On the CPU that runtime is fortran.c, over libomp.
#pragma once

#include <offload/OffloadAPI.h>

// Has each team's initial thread call `run`, and returns a failure if any does. A count of 0 leaves
// the choice to libomp. The caller is an initial thread.
ol_result_t fortran_run_teams(uint32_t teams, uint32_t threads, ol_result_t (*run)(void *),
                              void *argument);
