// The host image: what offramp-cc writes for the CPU and the host plugin runs.
//
// It is an x86-64 shared object with these dynamic symbols, which no C name can collide with:
//   offramp.image    struct host_image_header
//   offramp.cpu      the CPU features that it needs, as one string of names, each ending in a comma
//   NAME.kernel      a host_kernel_entry, for each kernel
//   NAME.info        its struct host_kernel_info
// Two optional kernels, offramp.init and offramp.fini, are launched with one item after loading and
// before unloading. Every exported object with no dot in its name is a variable of the user's.
// An image may import HOST_IMAGE_AWAIT_GRID weakly, a `bool (void)` that waits for the other groups
// of a cooperative launch. It gives false if they will never come.
//
// Released images must load for ever. So a struct starts with its size and only grows at its end,
// where a field that is absent counts as 0, and readers ignore symbols that they do not know. An
// image that a runtime of today would run wrongly must have a higher version.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HOST_IMAGE_HEADER "offramp.image"
#define HOST_IMAGE_CPU "offramp.cpu"
#define HOST_IMAGE_INIT "offramp.init"
#define HOST_IMAGE_FINI "offramp.fini"
#define HOST_IMAGE_AWAIT_GRID "__offramp_await_grid"
#define HOST_KERNEL_ENTRY_SUFFIX ".kernel"
#define HOST_KERNEL_INFO_SUFFIX ".info"

enum { HOST_IMAGE_VERSION = 1, HOST_IMAGE_GROUP_ITEMS = 1024, HOST_IMAGE_ARGUMENT_ALIGNMENT = 16 };

// Of a warp, unless offramp-cc is told otherwise.
enum { HOST_IMAGE_LANES = 32 };

// That of an image with HOST_IMAGE_CHECKED, which only the runtimes that know the flag can run.
enum { HOST_IMAGE_CHECKED_VERSION = 2, HOST_IMAGE_LATEST_VERSION = HOST_IMAGE_CHECKED_VERSION };

enum host_image_flags {
  HOST_IMAGE_DEBUG_INFO = 1,
  HOST_IMAGE_ADDRESS_SANITIZER = 2,
  HOST_IMAGE_CHECKED = 4, // see checked_kernel.h
};

struct host_image_header {
  uint64_t size;
  uint64_t version;
  uint64_t flags; // a reader ignores those that it does not know
  uint64_t lanes; // of a warp, in every kernel: a power of two. 0 means 1.
};

struct host_kernel_info {
  uint64_t size;
  uint64_t argument_size; // up to the end of the last parameter
  uint64_t local_memory;  // static
  uint64_t group_items;   // at most
  // All of a group's memory is on the stack. It takes this much, and its dynamic local memory, and
  // what recursion and the C library need.
  uint64_t stack, stack_per_item;
  uint64_t argument_alignment; // the greatest of any parameter
};

// Where an item is, by axis.
struct host_position {
  uint32_t item[3], group[3], group_size[3], group_count[3];
};

struct host_launch {
  uint64_t size;
  // `group` is the first group to run. After a trap, `group` and `item` say where it was.
  struct host_position position;
  uint32_t groups; // to run, along x; not 0
  uint32_t dynamic_local_memory;
  // Gives a pointer of the calling thread's own, at first NULL, that a kernel may borrow.
  void **(*thread_slot)(void);
};

enum host_kernel_result { HOST_KERNEL_DONE, HOST_KERNEL_TRAPPED };

// Returns an enum host_kernel_result. The arguments are laid out as a C struct.
typedef uint32_t host_kernel_entry(const void *arguments, struct host_launch *launch);

//===-- Reading an image --------------------------------------------------------------------===//

struct elf_image;

struct host_image {
  struct host_image_header header; // all 0 for a plain shared object
  uint32_t lanes;                  // not 0
  const char *features;
};

// Returns NULL, or what is wrong. Of a later version, only the header is read.
const char *host_image_read(const struct elf_image *elf, struct host_image *out_image);
// Reads the struct that a symbol holds, of whatever version. False if it is missing or damaged.
bool host_image_read_struct(const struct elf_image *elf, const char *name, void *out_struct,
                            size_t size);
// If a dynamic symbol is the entry of one of the user's kernels, the length of the kernel's name,
// with which the symbol's starts. Otherwise 0.
size_t host_kernel_name_length(const char *symbol);

//===-- host_features.c ---------------------------------------------------------------------===//

// Features have LLVM's names. An image lists those that are known here, which are all that a
// compiler uses of its own accord. The names are not terminated.
bool host_feature_is_known(const char *name, size_t length);
bool host_feature_is_present(const char *name, size_t length);
