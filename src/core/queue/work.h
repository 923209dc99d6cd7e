// Work: one command as a value. The layers above describe it without touching a queue, and then
// send it to one. It borrows what it points to until `work_keep` makes a lasting copy.
#pragma once

#include "base/range_map.h"
#include "plugin.h"

struct device;
struct marker;
struct resource;
struct symbol;

enum work_kind {
  WORK_NOTHING,       // counts as a command, such as a copy of no bytes
  WORK_COMMAND,       // for the plugin
  WORK_WAIT,          // for a marker
  WORK_NATIVE,        // user code that gets the stream
  WORK_HOST_FUNCTION, // user code that runs once the stream is dry
  WORK_TRANSFER,      // a copy or fill that needs a host thread, which may itself use the stream
  WORK_UNPLANNED,     // a copy or fill with the application's own addresses, only for a recorder
};

// Each side of a copy can be in a block and in a registration.
enum { MAX_NAMED = 4 };

#define ALL_MEMORY ((struct range){0, UINTPTR_MAX})

struct work {
  enum work_kind kind;
  ol_command_t type;
  bool is_followed; // whoever issues it goes on to issue more, and then flushes the queue's batch
  bool ends_batch;  // it is the last of a graph, whose replays should all make the same batches
  struct range writes;           // the ordinary host memory that it might write
  struct resource *const *named; // what a copy or fill touches, up to a NULL; or NULL
  struct command command;
  union {
    struct { // valid only while it is being enqueued
      struct symbol *kernel;
      const char *kernel_name;
    };
    struct {
      struct marker *awaited;
      ol_result_t owed;      // fails the wait even if the marker succeeds; see failure.h
      uint64_t kernel_stamp; // of the youngest kernel ahead of the marker; see reclaim.h
    };
    struct {
      union {
        ol_host_function_cb_t host_function;
        ol_native_command_cb_t native_function;
      };
      void *user_data;
    };
    struct {
      // If `uses_stream`, this submits to the stream and waits for it. Otherwise it is called once
      // the stream is dry.
      ol_result_t (*transfer)(const struct work *work, struct plugin_stream *stream);
      struct device *target, *source;
      void *captured; // a copy of the source, which the queue frees
      bool uses_stream;
      bool uses_pin; // of a WORK_COMMAND too: the device reaches a side through a pin
      // Of a WORK_COMMAND: it touches only blocks of the queue's device that are not managed.
      bool is_within_blocks;
    };
  };
};

// Whether it runs code on the device, which can follow any pointer.
static inline bool work_is_kernel(const struct work *work) {
  return work->type == OL_COMMAND_KERNEL_LAUNCH || work->kind == WORK_NATIVE;
}

// Whether the core cannot know what memory it uses.
static inline bool work_is_opaque(const struct work *work) {
  return work_is_kernel(work) || work->kind == WORK_HOST_FUNCTION;
}

// Makes a copy that outlives the call which described the work. `data` has room for the command's.
void work_keep(const struct work *work, struct work *out_kept, char *data);
// Ends such a copy. The caller may hold a lock.
void work_drop(struct work *kept);
