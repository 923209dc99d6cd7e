// An image for the CPU is a shared object, and the dynamic loader would bind its imports to the
// host's code and data. These edit a copy of it, before it is loaded, so that it gets the device's.
#pragma once

#include "formats/container.h"
#include "omptarget/device.h"

// Gives it a device's answers where libomp would give the initial device's.
void cpu_image_bind_routines(char *bytes, size_t size, struct device *device);

// A library's image as the device has loaded it.
struct loaded_image {
  struct image image;
  uintptr_t base;
};

// Binds its imports to the images of the libraries that it was linked against. `find` gives the
// image of the library that has this dynamic section, or returns false.
void cpu_image_bind_libraries(char *bytes, size_t size,
                              bool (*find)(const void *dynamic, struct loaded_image *out_image,
                                           void *argument),
                              void *argument);
// The dynamic section of the executable or library in which `address` lies.
const void *dynamic_section_of(const void *address);

// The runtime does not tell where it has loaded an image. The first marks one, and the second finds
// it by that mark once it is loaded, or returns 0.
uint64_t cpu_image_mark(char *bytes, size_t size);
uintptr_t cpu_image_base(uint64_t mark);
