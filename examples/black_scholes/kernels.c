#include <gpuintrin.h>
#include <math.h>

static float normal_cdf(float x) { return 0.5F + 0.5F * erff(x * (float)M_SQRT1_2); }

// Prices a European call and put for each of `count` options.
__gpu_kernel void price_options(const float *restrict spot, const float *restrict strike,
                                const float *restrict years, float *restrict call,
                                float *restrict put, float rate, float volatility, uint32_t count) {
  uint32_t i = __gpu_block_id(0) * __gpu_num_threads(0) + __gpu_thread_id(0);
  if (i >= count)
    return;
  float spread = volatility * sqrtf(years[i]);
  float d1 = (logf(spot[i] / strike[i]) + rate * years[i]) / spread + 0.5F * spread;
  float discounted = strike[i] * expf(-rate * years[i]);
  call[i] = spot[i] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
  put[i] = call[i] - spot[i] + discounted;
}
