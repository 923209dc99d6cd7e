// Putting off a step until streams have run dry.
//
// Some drivers wait for every running kernel when memory, a pin or a program goes back to them, and
// keep all other threads from launching meanwhile. That is a deadlock if a kernel is waiting for
// the application. So a teardown thread first waits for those kernels in a way that blocks nobody.
// It then closes the *gate*, which makes queues defer new kernels, and calls the driver once none
// is running. If a kernel that has started meanwhile runs on, it opens the gate and tries later.
//
// The same wait for dry streams, without the gate, covers work that an application has put straight
// on a queue's stream, of which the core has no record.
//
// Only what is already on a stream is waited for. Deferred work delays nothing.
#pragma once

#include "core/device/device.h"

// Lives inside its owner.
struct drain {
  struct drain *next;
  struct device *root; // set by `drain_for_driver`
  void (*run)(struct drain *drain);
};

// Each runs the step at once if the streams are dry. The caller holds no lock.
// For a step that gives something back to the device's driver.
void drain_for_driver(struct device *device, struct drain *drain);
// Runs such a step on this thread, unless a kernel is still running after `patience` nanoseconds.
void drain_try_for_driver(struct device *device, struct drain *drain, uint64_t patience);
// For a step that must follow the application's own work.
void drain_exposed(struct drain *drain);
// Waits for the steps that `drain_for_driver` has been given so far.
void drain_wait_for_drivers(void);

// While the gate is closed, queues defer kernels and the copies that go through a pin. To replace a
// pin, close the gate before adding the step: no command uses the pin when the step runs. Closings
// are counted.
ol_result_t drain_close_gate(struct device *root);
void drain_open_gate(void);
// While the gate is closed, a marker for its opening, with a reference; otherwise NULL.
struct marker *drain_gate(void);
