// A library's image as loaded on one device: its variables and its kernels.
#pragma once

#include "omptarget/library.h"
#include "omptarget/reduction.h"

struct kernel {
  struct range key; // one byte at the region's host address; in the device's `kernels`
  struct list link; // in its module
  struct module *module;
  const char *name;
  ol_symbol_handle_t symbol;
  // As clang builds it for the CPU, where libomp starts the teams. Any other runs over a grid.
  bool is_one_call;
  bool is_leaf;          // as leaf_kernel.h has it
  bool may_set_controls; // its image calls a routine such as omp_set_num_threads
  // Of a GPU's kernel. flang's for the CPU has an environment too.
  struct kernel_environment environment;
  uint32_t max_threads;
  size_t local_memory;  // that its variables take
  bool has_own_runtime; // and not LLVM's
  spare_reduction reduction;
  // How many teams run at once, below the number of threads for which that was last asked; and how
  // many of MOST_REDUCING_THREADS.
  atomic_ullong resident_teams, resident_large_teams;
};

void modules_load(struct device *device);
// Unloads the module of the library whose serial number `serial` points to, or all if it is NULL.
void modules_unload(struct device *device, void *serial);

// Loads the images that are missing, which maps their declare-target variables.
static inline void device_prepare(struct device *device) {
  if (device->loaded_version != libraries_version)
    modules_load(device);
}

// Ends the program if the prepared device has no code for the region. But a deferred region whose
// library has gone gets NULL: the program is exiting. The kernel lasts until it is released.
struct kernel *kernel_of_region(struct device *device, const struct location *location,
                                const void *region, bool is_deferred);
void kernel_release(const struct kernel *kernel);

// bitcode_image.c. Returns an ELF image, which the caller frees, and changes `size` to its size.
char *bitcode_image_compile(const struct device *device, const char *bitcode, size_t *size);
