// What every CUDA source has without asking. offramp-cc includes this ahead of the first line.
#pragma once
#pragma GCC system_header

// The order matters: the C++ library must find the device's functions as it imports the C library.
// clang-format off
#include "__offramp/language.h"
#include "__offramp/libc.h"
#include "__offramp/math.h"
#include "__offramp/integers.h"
#include "__offramp/packed.h"
#include "__offramp/rounding.h"
#include "__offramp/atomics.h"
#include "__offramp/barriers.h"
#include "__offramp/warps.h"
#include "__offramp/memory.h"
#include "__offramp/host_api.h"
// clang-format on
