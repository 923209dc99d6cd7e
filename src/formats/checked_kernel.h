// A checked kernel: what `offramp-cc --check` writes into a host image, and the runtime runs.
//
// In an image with HOST_IMAGE_CHECKED, NAME.kernel is a checked_kernel_entry. The kernel stays a
// function of one item, which the runtime calls on a stack of that item's own. It tells the runtime
// of all that it does through the functions below, which the image imports. The rules of
// host_image.h hold here too: a struct only grows, and an import never changes.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CHECKED_IMPORT_PREFIX "__offramp_check_"

// Every member of these takes 8 bytes.
struct checked_line {
  const char *file; // NULL if it is not known
  uint64_t line;
};

struct checked_variable {
  const char *name;
  const void *address;
  uint64_t size, is_constant;
};

struct checked_local {
  const char *name; // NULL if the kernel cannot reach it
  uint64_t size, alignment;
};

struct checked_kernel {
  uint64_t size;
  void (*item)(const void *arguments);
  uint64_t stack; // for one item
  const struct checked_line *lines;
  const struct checked_variable *variables;
  uint64_t variable_count;
  const struct checked_local *locals; // by number; 0 is the dynamic memory
  uint64_t local_count;
  uint64_t lanes; // 32 or 64
  uint64_t prints;
  uint64_t pairs_any_calls; // lanes meet at calls of one kind and mask, wherever those are
};

typedef const struct checked_kernel *checked_kernel_entry(void);

// A *site* describes an operation in 64 bits. From the lowest: the index of its line, the logarithm
// of an access's alignment, flags, and a serial number. A meeting's serial number gives its place
// in the program, and only items at the same one meet, but for `pairs_any_calls`.
enum {
  SITE_LINE_BITS = 16,
  SITE_ALIGNMENT_SHIFT = 16,
  SITE_ALIGNMENT_MASK = 7,
  SITE_SERIAL_SHIFT = 32,
};

enum site_flags {
  SITE_READS = 1 << 19,
  SITE_WRITES = 1 << 20,
  SITE_ATOMIC = 1 << 21,
  SITE_VOLATILE = 1 << 22,
  SITE_RELEASES = 1 << 23,
  SITE_OBSERVES = 1 << 24, // an atomic or volatile access whose result is used
  SITE_FILLS = 1 << 25,    // `new_bytes` is one byte, for all
  SITE_MERGES = 1 << 26,   // reads a word only to replace a part of it
};

// Each is imported as CHECKED_IMPORT_PREFIX and its name: X(result, name, parameters).
// clang-format off
#define CHECKED_IMPORTS(X)                                                                         \
  /* The builtins of __offramp_host.h, and the address of a local variable. */                     \
  X(uint32_t, id, (uint32_t index))                                                                \
  X(void *, local, (uint32_t number))                                                              \
  X(bool, is_local, (const void *pointer))                                                         \
  X(bool, is_private, (const void *pointer))                                                       \
  X(bool, await_grid, (void))                                                                      \
  X(void, exit, (uint64_t site))                                                                   \
  X(void, trap, (uint64_t site))                                                                   \
  /* Meetings. At `converge`, lanes wait until none of their warp is behind them. */               \
  X(void, barrier, (uint64_t site))                                                                \
  X(uint64_t, ballot, (uint64_t mask, uint32_t holds, uint64_t site))                              \
  X(uint32_t, shuffle, (uint64_t mask, uint32_t lane, uint32_t value, uint64_t site))              \
  X(void, sync_lanes, (uint64_t mask, uint64_t site))                                              \
  X(void, converge, (uint64_t site))                                                               \
  /* The item has come to a `return` statement, and so may miss the meetings behind it. */         \
  X(void, returns, (void))                                                                         \
  /* Before an access at an offset from `base`. A plain write gives its `new_bytes`. */            \
  X(void, access, (const void *address, uint64_t size, const void *base, const void *new_bytes,    \
                   uint64_t site))                                                                 \
  /* The same, where the base is known to be a private variable of `whole` bytes. */               \
  X(void, private_access, (uint64_t offset, uint64_t size, uint64_t whole, const char *name,       \
                           uint64_t site))                                                         \
  X(void, fence, (void))                                                                           \
  /* A private variable whose address gets out. It lasts until a lower count is restored. */       \
  X(void, add_private, (const void *address, uint64_t size, const char *name))                     \
  X(uint64_t, count_privates, (void))                                                              \
  X(void, restore_privates, (uint64_t count))                                                      \
  /* Code that is not checked gets a pointer; and the C library has allocated a block. */          \
  X(void, lend, (const void *pointer))                                                             \
  X(void, renew, (const void *address, uint64_t size))
// clang-format on
