// printf and assert in GPU kernels, for the plugins, which keep one printer for each device.
//
// When a plugin loads a program that has GPU_PRINT_VARIABLE, and before the constructors run, it
// stores there the address of the printer's buffer, which all programs of the device share.
//
// Work counts as done only when its output has been written. That can block for any time, as on a
// full pipe. So a sync writes it itself, but a query asks the printer's thread to, and says that
// the work is pending until then. The thread starts when it is first asked.
#pragma once

#include "base/wait.h"
#include "formats/gpu_print.h"
#include "plugin.h"

// All zero is a printer with no buffer yet. A pass writes out all that was printed before it began.
struct printer {
  // Set before the first use. The two functions are optional.
  struct plugin_device *device;
  const struct plugin_memory_ops *memory;
  void (*flush_driver)(struct plugin_device *device); // writes out the driver's own buffer
  void (*on_written)(struct plugin_device *device);   // a poll may now succeed; it takes no lock

  atomic_uint driver_users; // loaded programs that may print through the driver

  pthread_mutex_t setup_lock; // held to change the size or to make the buffer
  atomic_size_t size;         // 0 for the default
  struct gpu_print_reader reader;

  // Passes are numbered from 1 as they begin. Each of these is the highest such number.
  _Atomic uint64_t begun, ended, wanted;
  atomic_bool has_thread, is_stopping;
  pthread_t thread;
  struct wait_word requests;
};

// What a poll remembers of some finished work. It starts as zero.
struct print_ticket {
  _Atomic uint64_t pass; // one more than the pass that it waits for
};

// OL_DEVICE_LIMIT_PRINTF_BUFFER_SIZE.
size_t printer_size(const struct printer *printer);
ol_result_t printer_set_size(struct printer *printer, size_t size);
// The buffer, which is HOST memory of the device and is allocated on first use.
ol_result_t printer_buffer(struct printer *printer, void **out_buffer);
// Ends the thread and frees the buffer.
void printer_stop(struct printer *printer);

// False if all output has been written.
static inline bool printer_may_have_output(const struct printer *printer) {
  return printer->driver_users || gpu_print_is_pending(&printer->reader);
}

// Writes out all that has been printed so far.
void printer_flush(struct printer *printer);
// Whether the output of the ticket's work, which has finished, is written. If not, it soon will be.
// This does not wait, and once true stays so.
bool printer_poll(struct printer *printer, struct print_ticket *ticket);
// Has the buffer emptied soon, so that running kernels have room for more. This does not wait.
void printer_make_room(struct printer *printer);
// Makes every poll that has failed so far succeed. Returns false if none ever has.
bool printer_catch_up(struct printer *printer);
