// Putting off a step until streams have run dry.
//
// Some drivers wait for every running kernel when memory, a pin or a program goes back to them, and
// keep all other threads from launching meanwhile. So a teardown thread first waits for those
// kernels in a way that blocks nobody, and only then calls the driver. The same wait covers the
// work that an application has put straight on a queue's stream, of which the core has no record.
//
// Only what is already on a stream is waited for. Deferred work delays nothing.
#pragma once

#include "core/device/device.h"

// Lives inside its owner.
struct drain {
  struct drain *next;
  void (*run)(struct drain *drain);
};

// Each runs the step at once if the streams are dry. The caller holds no lock.
// For a step that gives something back to the plugin's driver.
void drain_for_driver(const struct plugin *plugin, struct drain *drain);
// For a step that must follow the application's own work.
void drain_exposed(struct drain *drain);
// Waits for the steps that `drain_for_driver` has been given so far.
void drain_wait_for_drivers(void);

// The gate lets a step replace a pin while no command uses it: while it is closed,
// queues defer the commands that might use a pin. Closings are counted.
ol_result_t drain_close_gate(struct device *root);
void drain_open_gate(void);
// While the gate is closed, a marker for its opening, with a reference; otherwise NULL.
struct marker *drain_gate(void);
