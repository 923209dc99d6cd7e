#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <gpuintrin.h>
#include <initializer_list>
#include <limits>
#include <new>

namespace {

constexpr int factorial(int n) { return n ? n * factorial(n - 1) : 1; }

template <class T> class Sum {
  T total = 0;

public:
  Sum &operator+=(T more) {
    total += more;
    return *this;
  }
  T value() const { return total; }
};

template <class T, class Function> T sum_of(std::initializer_list<T> values, Function function) {
  Sum<T> sum;
  for (T value : values)
    sum += function(value);
  return sum.value();
}

static_assert(sizeof std::sqrt(1.0F) == sizeof(float) && sizeof std::sqrt(1) == sizeof(double));
static_assert(sizeof std::pow(1.0F, 2) == sizeof(double) && sizeof std::abs(1.0F) == sizeof(float));

} // namespace

extern "C" __gpu_kernel void use_cxx(double *results, std::int32_t two) {
  constexpr int constant = factorial(5);
  alignas(Sum<int>) char place[sizeof(Sum<int>)];
  results[0] = constant;
  results[1] = sum_of<float>({9, 16}, [two](float x) { return two * std::sqrt(x); });
  results[2] = (*new (place) Sum<int> += std::abs(-two)).value();
  results[3] = std::fmax(two, 1.5F) + std::isnan(std::sqrt(-two));
  std::array<int, 3> values = {5, two, std::numeric_limits<std::int8_t>::max()};
  results[4] = *std::min_element(values.begin(), values.end()) * std::max(values[0], values[2]);
}
