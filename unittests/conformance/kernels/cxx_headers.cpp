// Uses each header of the C++ library that the manual lists, under whichever standard.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <concepts>
#include <gpuintrin.h>
#include <initializer_list>
#include <limits>
#include <numbers>
#include <numeric>
#include <optional>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#define EXPECT(...)                                                                                \
  if (!(__VA_ARGS__))                                                                              \
  return __LINE__

// Gives 0, or the line of the first thing that is wrong.
static int first_failure(int two) {
  std::array<int, 5> values = {9, two, 7, -two, 4};
  std::sort(values.begin(), values.end());
  EXPECT(values == std::array<int, 5>{-2, 2, 4, 7, 9});
  EXPECT(*std::lower_bound(values.begin(), values.end(), 3 * two) == 7);
  std::rotate(values.begin(), values.begin() + two, values.end());
  EXPECT(values.at(two) == 9 && std::clamp(two, 3, 5) == 3 && std::max({1, two, 0}) == 2);
  EXPECT(std::accumulate(values.begin(), values.end(), 0) == 20 && std::gcd(6 * two, 18) == 6);
  EXPECT(std::numeric_limits<float>::max() * (float)two == std::numeric_limits<float>::infinity());
  std::optional<int> maybe;
  EXPECT(maybe.value_or(two) == 2 && maybe.emplace(two) == maybe.value());
  auto [low, high] = std::make_tuple(two, 2.5);
  EXPECT(std::is_same_v<decltype(high), double> && std::exchange(low, 5) == 2 && low == 5);
  EXPECT(std::apply([](int x, double y) { return x * y; }, std::pair(low, high)) == 12.5);
#if __cplusplus >= 202002L
  static_assert(std::integral<int> && !std::floating_point<int>);
  EXPECT(std::popcount(7U * two) == 3 && std::bit_cast<float>(two << 29) == 2);
  EXPECT(std::numbers::pi_v<float> * (float)two > 6.28F);
  std::span all(values);
  std::ranges::reverse(all.subspan(1));
  EXPECT(all.front() == 4 && all.back() == 7 && std::ranges::count(all, two) == 1);
#endif
#if __cplusplus > 202002L
  EXPECT(std::byteswap(two) == 2 << 24 && *maybe.transform([](int x) { return -x; }) == -2);
  EXPECT(std::to_underlying(std::byte(two)) == 2);
#endif
  return 0;
}

// `words` starts as 2 and zeros. It gets the failure, and two counts of the items.
extern "C" __gpu_kernel void use_cxx_headers(int *words) {
  if (__gpu_thread_id_x() == 0)
    words[1] = first_failure(words[0]);
  auto &count = *reinterpret_cast<std::atomic<int> *>(&words[2]);
  ++count;
#if __cplusplus >= 202002L
  count.notify_all();
  count.wait(0);
  std::atomic_ref<int>(words[3]).fetch_add(1, std::memory_order_relaxed);
#else
  __atomic_fetch_add(&words[3], 1, __ATOMIC_RELAXED);
#endif
}
