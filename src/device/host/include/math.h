// The system's <math.h>, and what GPUs add to it.
#pragma once

#include_next <math.h>

#include <offramp_math.h>
