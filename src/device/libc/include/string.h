// <string.h> for GPU kernels: the memory functions and the simple string functions.
#pragma once

#include <__offramp_common.h>
#include <stddef.h>

__OFFRAMP_C void *memchr(const void *, int, size_t);
__OFFRAMP_C int memcmp(const void *, const void *, size_t);
__OFFRAMP_C void *memcpy(void *__restrict, const void *__restrict, size_t);
__OFFRAMP_C void *memmove(void *, const void *, size_t);
__OFFRAMP_C void *memset(void *, int, size_t);
__OFFRAMP_C char *stpcpy(char *__restrict, const char *__restrict);
__OFFRAMP_C char *strcat(char *__restrict, const char *__restrict);
__OFFRAMP_C char *strchr(const char *, int);
__OFFRAMP_C int strcmp(const char *, const char *);
__OFFRAMP_C char *strcpy(char *__restrict, const char *__restrict);
__OFFRAMP_C size_t strcspn(const char *, const char *);
__OFFRAMP_C size_t strlen(const char *);
__OFFRAMP_C char *strncat(char *__restrict, const char *__restrict, size_t);
__OFFRAMP_C int strncmp(const char *, const char *, size_t);
__OFFRAMP_C char *strncpy(char *__restrict, const char *__restrict, size_t);
__OFFRAMP_C size_t strnlen(const char *, size_t);
__OFFRAMP_C char *strpbrk(const char *, const char *);
__OFFRAMP_C char *strrchr(const char *, int);
__OFFRAMP_C size_t strspn(const char *, const char *);
__OFFRAMP_C char *strstr(const char *, const char *);

// Only the built-in forms see their arguments' types, and so can move more than a byte at a time.
#define memcpy(...) __builtin_memcpy(__VA_ARGS__)
#define memmove(...) __builtin_memmove(__VA_ARGS__)
#define memset(...) __builtin_memset(__VA_ARGS__)
#ifdef __cplusplus
namespace std {
using ::__builtin_memcpy;
using ::__builtin_memmove;
using ::__builtin_memset;
} // namespace std
#endif
