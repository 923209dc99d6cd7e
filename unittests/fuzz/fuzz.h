// Each fuzzer is one function. libFuzzer drives it, or else replay.c does.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define INSIST(condition) ((condition) ? (void)0 : abort())

// Reads every byte, so that a sanitizer sees a range that leaves the input.
static inline void touch(const void *bytes, size_t size) {
  for (size_t i = 0; i < size; i++)
    (void)((const volatile char *)bytes)[i];
}
