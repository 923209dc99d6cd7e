// The driver's events, on which ROCr sleeps: the interrupts of signals, and memory faults.
#pragma once

#include <linux/kfd_ioctl.h>
#include <stdbool.h>
#include <stdint.h>

// These are ioctls, and return an errno. The caller of the first holds the engine's lock.
int event_create(struct kfd_ioctl_create_event_args *request);
int event_destroy(struct kfd_ioctl_destroy_event_args *request);
int event_set(struct kfd_ioctl_set_event_args *request);
int event_reset(struct kfd_ioctl_reset_event_args *request);
int events_wait(struct kfd_ioctl_wait_events_args *request);

// Sets each event in whose mailbox a GPU has written. The caller holds the engine's lock.
void events_interrupt(void);

void events_raise_fault(unsigned gpu, uint64_t address, struct kfd_memory_exception_failure why);
