// Stands in for libstdc++'s file, whose std::atomic::wait sleeps in the operating system. A GPU has
// none, so a waiting item polls, and there is nobody to notify.
#pragma once

#include <gpuintrin.h>

#ifndef __cpp_lib_atomic_wait
#define __cpp_lib_atomic_wait 201907L
#endif

namespace std {

template <class _T, class _Load>
void __atomic_wait_address_v(const volatile void *, _T __old, _Load __load) noexcept {
  for (_T __now = __load();
       __builtin_memcmp(__builtin_addressof(__now), __builtin_addressof(__old), sizeof __old) == 0;
       __now = __load())
    __gpu_thread_suspend();
}

inline void __atomic_notify_address(const volatile void *, bool) noexcept {}

} // namespace std
