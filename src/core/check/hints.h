// Notes for a user whose early read of a result gets old bytes but no report. They prove no
// mistake, so a program that succeeds and has no terminal gets none.
//
// The caller of these holds check_lock.
#pragma once

#include <stdbool.h>

// The system has refused a watchpoint, with this errno.
void hints_note_refusal(int error);
// The process is ending with a signal, or with a status other than 0.
void hints_after_failure(bool holds_a_result);
