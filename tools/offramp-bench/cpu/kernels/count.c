// For the launch rows.
#include "portable.h"

KERNEL void count(GLOBAL unsigned *counter) { ++*counter; }
