// Keeping results from the host until it asks for them.
//
// A program that reads a result before its sync works whenever the device is quick enough. So a
// queue is *paused* ahead of a command that writes where the host reaches, by a wait for a marker
// of our own. The pause ends when the application *looks*: when it waits for that command, asks
// after it, or puts its own code behind it. Until then host code finds the old bytes, and results.h
// finds the host code.
//
// The application may instead be polling a flag, or be busy for long. So a pause also ends by
// itself. It is then *overdue*, and lasts without holding up work for as long as it has a result
// that the application still cannot know to be there.
#pragma once

#include "core/check/results.h"

// No lock is held for any of these.

// Before a command with a result is enqueued.
void pauses_add(struct queue *queue);
// Before any command: overdue pauses end, since it might tell the host of their results.
void pauses_end_overdue(struct queue *queue);
// The hook of object/checker.h.
void pauses_look(struct queue *queue, uint64_t position);
// Looks, and calls `sync`. No pause begins meanwhile, or that might wait for it to run out.
ol_result_t pauses_sync(struct queue *queue, ol_result_t (*sync)(struct queue *));
void pauses_look_everywhere(void);
// A report about the queue's results that no call has returned, or OL_SUCCESS.
ol_result_t pauses_take_error(struct queue *queue);

// Around a thread's outermost call. The first reports what the thread has touched since its last.
void pauses_enter_call(void);
void pauses_leave_call(void);
// Both, for a thread that is ending the process: a wrong result often makes it do that.
void pauses_before_the_end(bool is_failure);
// Once all work is done.
void pauses_stop(void);

// For this one the caller holds check_lock. It gives the pause that the command at `position` lies
// behind, or NULL, and has a trial wait for that command.
struct pause *pause_ahead_of(struct history *history, uint64_t position);
// Likewise. The host could be polling for the queue's last command, so its pauses must be short.
void pauses_shorten(struct history *history);
// Likewise. The host may have to act before the queue's last command ends, so no trial can wait.
void pauses_forget_kernels(struct history *history);

// The application has made an event. What comes after it gets a pause of its own.
void pauses_note_event(void);
