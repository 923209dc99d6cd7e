// Finding host code that touches a result before it has waited for it.
//
// A *result* is what a paused command (see pauses.h) may write where the host reaches it. A few of
// its words are watched for the thread that enqueued it, while that is outside our calls. A copy
// surely writes its words. A kernel's go on *trial*: they are read as its pause ends and again when
// it has finished, and only those that have changed count. So a report is certain, and a kernel's
// inputs and the rest of its block stay free to use.
//
// The caller of all these holds check_lock.
#pragma once

#include "core/check/history.h"

struct pause;

struct result {
  struct pause *pause;
  const char *kernel; // a lasting name, or NULL for a copy
  struct range range; // with a kernel, from its pointer to the end of the block, if there is one
  unsigned unit;      // no write to it is narrower, or less aligned
};

// For this thread, from the end of its call. The results that came earlier make room.
void results_watch(struct result result);
// These end the watch: on a pause's results, on those of its kernels, and on a range.
void results_forget(const struct pause *pause);
void results_forget_kernels(const struct pause *pause);
void results_forget_range(struct range range);
// The application has looked, so it may touch the pause's results from now on.
void results_forget_untouched(const struct pause *pause);
// Other work is about to write the range, so a trial there would prove nothing.
void results_drop_from_trial(struct range range);

// Whether this thread has ever had a result. This one needs no lock.
bool results_concern_thread(void);
// As this thread's outermost call begins and ends.
void results_enter_call(void);
void results_leave_call(void);
// The pause of a result that this thread has touched, or NULL.
struct pause *results_touched_by_thread(void);

// Before a pause's work starts. With `goes_on`, the words that nobody has touched yet are to stay
// watched. `history` is that of its queue. Returns whether any word is on trial.
bool results_open_trial(const struct pause *pause, const struct history *history, bool goes_on);
// After that work, if there was a trial. Returns the first report's error.
ol_result_t results_close_trial(const struct pause *pause);
bool results_are_watched(const struct pause *pause);

void results_stop(void);

// By host code. Unlike the question whether it is pinned, this asks no driver.
bool address_is_readable(uintptr_t address);
