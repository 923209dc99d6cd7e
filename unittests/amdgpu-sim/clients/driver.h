// Talks to /dev/kfd directly, for the mistakes that ROCr would not pass on.
#pragma once

#include "driver/memory.h"
#include "machine.h"

int driver_file(void);

// Returns 0 or an errno.
int driver_ask(unsigned long request, void *argument);

// These end the program with status 1 if the driver refuses.
#define DRIVER_MUST(name, ...) driver_must(#name, AMDKFD_IOC_##name, __VA_ARGS__)
void driver_must(const char *name, unsigned long request, void *argument);

// Zeroed, fine-grained host memory, which GPU 0 may read and use as `flags` allow.
char *driver_map(size_t size, uint32_t flags);
static inline char *driver_map_page(uint32_t flags) { return driver_map(PAGE, flags); }

// Takes the buffer that holds `address` away from GPU 0.
void driver_unmap(const void *address);
