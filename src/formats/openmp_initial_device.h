// clang and flang pass -1 both for a construct with no `device` clause and for one that names
// omp_initial_device. For the second, offramp-cc passes the OpenMP library this number instead.
#pragma once

#include <stdint.h>

#define NAMED_INITIAL_DEVICE ((int64_t)1 << 62)
