// Programs and their symbols.
#pragma once

#include "core/device/device.h"
#include "core/queue/drain.h"
#include "core/queue/reclaim.h"
#include "core/queue/work.h"

struct symbol {
  struct object object;
  struct program *program; // with a reference
  ol_symbol_kind_t kind;
  struct symbol_info info;
  size_t most_argument_bytes; // that a launch of this kernel may pass
  const char *name;
};

struct program {
  struct object object;
  struct device *device; // a root
  const struct plugin_program_ops *ops;
  struct plugin_program *loaded;
  void *image;
  bool is_from_offramp_cc;
  struct resource resource;
  struct drain unload;

  pthread_mutex_t lock; // guards the rest
  void *symbols;        // a tsearch tree
  bool is_closed;
};

// Checks and describes `launch` with other arguments, another shape or both. NULL keeps either.
ol_result_t launch_describe_change(struct device *device, const struct work *launch,
                                   const void *arguments, size_t size,
                                   const ol_kernel_launch_size_args_t *shape,
                                   struct work *out_work);
