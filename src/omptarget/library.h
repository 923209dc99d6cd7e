// The executables and shared libraries that have registered their images.
#pragma once

#include "formats/container.h"
#include "omptarget/device.h"

struct library {
  struct list link;
  const struct descriptor *descriptor;
  const void *dynamic; // its dynamic section, by which the loader's records know it
  uint64_t serial;     // tells it from a later library at the same address
};

// Libraries come and go under the dynamic loader's lock, which loading an image or finding a symbol
// needs too. So neither is done under this one. It is taken before a device's lock.
extern pthread_mutex_t libraries_lock;
extern struct list libraries;
// Changes when there may be new devices to number or images to load. It is never 0.
extern atomic_uint libraries_version;
// How many libraries have gone. A pointer to text in one is safe only while this stays the same.
extern atomic_uint libraries_unloaded;
extern atomic_uint requirements;
// The set of GPUs' backends that there may be images for. It grows before the version changes.
extern atomic_uint libraries_gpus;

static inline bool has_unified_shared_memory(void) {
  return requirements & REQUIRES_UNIFIED_SHARED_MEMORY;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `at` is declared
#define FOR_ENTRIES(at, library)                                                                   \
  for (const struct offload_entry *at = (library)->descriptor->entries;                            \
       (at) != (library)->descriptor->entries_end; (at)++)
// NOLINTEND(bugprone-macro-parentheses)

// Finds the library's first image that the device can run. Caller holds libraries_lock.
bool library_image(const struct library *library, const struct device *device,
                   struct image *out_image);

// Gives the set of GPUs' backends that may run its images. Returns NULL, or what is wrong with an
// image that had to be passed over.
const char *descriptor_examine(const struct descriptor *descriptor, unsigned *out_gpus);

enum { CLANG_22 = 0x1, CLANG_23 = 0x2 }; // the first stands for older ones too, the last for newer
// Which of them may have built the libraries, by the notes in their images.
unsigned libraries_compilers(void);

bool libraries_have_image(const struct device *device);
// Adds to a message what the images were built for.
void libraries_note_images(void);
