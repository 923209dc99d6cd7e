// The host compiler's steps, on the module that is open in ir.h.
#pragma once

#include "host/program.h"

// Runs them all, and heeds --print-after and --verify-each.
bool run_steps(struct program *program);
// Runs one, on IR in the form that the step before it leaves, and prints the result on stdout.
bool run_step_alone(struct program *program, const char *name);
// Their names, in order.
struct words step_names(void);
