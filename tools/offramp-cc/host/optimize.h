// LLVM's optimiser, run on the module that the steps of pipeline.c leave.
#pragma once

#include "host/program.h"

// An item's own loops are mostly short. A sparse product takes 1.13 times as long if they are
// unrolled.
#define NO_RUNTIME_UNROLLING "-unroll-runtime=false"

// Does what clang's -O3 would, in less time.
bool optimize_module(void);
