// A kernel for the CPU that calls nothing cannot tell which thread runs it. So it needs no initial
// thread of its own, which saves a region with `nowait` two switches between threads.
#pragma once

#include "formats/elf_image.h"

// False if the function may call, or jump to, any other code.
bool is_leaf_kernel(const struct elf_image *image, const char *name);
