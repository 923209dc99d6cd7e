// Turns the times of a GPU's events into the host's. The driver gives only the interval between two
// events, as a float, and the two clocks drift apart. So each event is measured from a recent base:
// an event whose time on the host is known. The root's context is current for all of these.
#pragma once

#include "device.h"

// Takes a new base. Only the first is waited for; later, a slow GPU leaves the old one in place.
// Caller holds clock_lock, or is opening the device.
ol_result_t cuda_clock_renew(struct plugin_device *root);
// Gives a reference to a base for an event that is recorded now.
ol_result_t cuda_clock_acquire(struct plugin_device *root, struct clock_base **out_base);
void cuda_clock_release(struct clock_base *base);
void cuda_clock_stop(struct plugin_device *root);

// When a finished event happened, by now_ns().
ol_result_t cuda_clock_read(struct plugin_device *root, struct clock_base *base, CUevent event,
                            uint64_t *out_time);
// The nanoseconds from one finished event to another.
ol_result_t cuda_clock_between(CUevent from, CUevent to, int64_t *out_interval);
