// The last stage: builds each kernel's entry from its plans, and readies the module for LLVM and
// for the runtime. Each function here is a step of pipeline.c.
#pragma once

#include "host/plan/vectors.h"

// Adds a function for each region of the plans for vectors.
bool build_region_functions(struct program *program);
// Adds each kernel's entry, which replaces its item function, and completes its info.
bool emit_entries(struct program *program);
// Has the functions that were not inlined read ids and local memory from the item's state.
bool lower_outlined_functions(struct program *program);
// Works around a fault of LLVM's loop vectoriser, in every function.
bool hide_quotients(struct program *program);
// Tells that vectoriser about glibc's vector functions.
bool offer_vector_math(struct program *program);
// Adds what the runtime reads, and drops what it does not need.
bool describe_image(struct program *program);
