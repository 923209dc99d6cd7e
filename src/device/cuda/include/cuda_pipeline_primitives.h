// A thread's copies to shared memory. Each is made at once, so there is nothing to wait for.
#pragma once
#pragma GCC system_header

// `__size` is 4, 8 or 16, and the alignment too. The last `__zeros` bytes are cleared, not copied.
__OFFRAMP_DEVICE void __pipeline_memcpy_async(void *__to, const void *__from, size_t __size,
                                              size_t __zeros = 0) {
  if (__zeros) {
    memcpy(__to, __from, __size - __zeros);
    memset((char *)__to + __size - __zeros, 0, __zeros);
  } else if (__size == 16) {
    *(uint4 *)__to = *(const uint4 *)__from;
  } else if (__size == 8) {
    *(uint2 *)__to = *(const uint2 *)__from;
  } else {
    *(unsigned *)__to = *(const unsigned *)__from;
  }
}
__OFFRAMP_DEVICE void __pipeline_commit() {}
__OFFRAMP_DEVICE void __pipeline_wait_prior(size_t) {}
