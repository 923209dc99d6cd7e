// The CUDA plugin's constants, with the reason for each. Figures are of an H100 with driver 580.
#pragma once

#include "support/tuning.h"

enum {
  // The shortest sleep takes about 60 us, so a wait polls until that is a small share of it. After
  // that it naps for this share of the time so far.
  CUDA_SPIN_NS = 1000000,
  CUDA_NAP_DIVISOR = 64,
  // The driver blocks its caller at 1,021 entries, and a timed command can take four.
  CUDA_STREAM_DEPTH = 240,
  // Making and destroying a stream costs 6.6 us.
  CUDA_SPARE_STREAMS = 32,
  CUDA_SPARE_FENCES = 1024,
  // A float of milliseconds has steps of 0.06 us after a second, and of 4 us after a minute.
  CUDA_CLOCK_RENEWAL_NS = 1000000000,
  // An event on an idle stream happens within 10 us, unless its hardware queue is taken.
  CUDA_CLOCK_PATIENCE_NS = 200000,
  // As many as an SM holds. This fills 256 MiB in 102 us, where a memset takes 93.
  CUDA_FILL_ITEMS_PER_SM = 2048,
};
