// The prices of options: calls of the math library.
#include "portable.h"

KERNEL void black_scholes(GLOBAL float *out, GLOBAL const float *a, GLOBAL const float *b,
                          unsigned n) {
  unsigned i = INDEX(0);
  if (i >= n)
    return;
  const float strike = 100, rate = 0.02f, volatility = 0.3f;
  float spot = 50 + 100 * a[i], years = 0.25f + b[i], deviation = volatility * sqrtf(years);
  float d1 = (logf(spot / strike) + (rate + volatility * volatility / 2) * years) / deviation;
  float n1 = 0.5f + 0.5f * erff(d1 * 0.70710678f);
  float n2 = 0.5f + 0.5f * erff((d1 - deviation) * 0.70710678f);
  out[i] = spot * n1 - strike * expf(-rate * years) * n2;
}
