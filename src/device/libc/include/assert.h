// <assert.h> for GPU kernels. It heeds NDEBUG anew each time it is included.
#include <__offramp_common.h>

__OFFRAMP_C __attribute__((__noreturn__, __cold__)) void __assert_fail(const char *, const char *,
                                                                       unsigned, const char *);

#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...)                                                                                \
  ((__VA_ARGS__)                                                                                   \
       ? (void)0                                                                                   \
       : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __extension__ __PRETTY_FUNCTION__))
#endif

#if !defined(__cplusplus) && __STDC_VERSION__ < 202311L
#define static_assert _Static_assert
#endif
