// <stdio.h> for GPU kernels, which can only print. A call returns 0, or EOF if its output was lost.
#pragma once

#include <__offramp_common.h>
#include <stddef.h>

#define EOF (-1)

__OFFRAMP_C __attribute__((__format__(__printf__, 1, 2))) int printf(const char *, ...);
__OFFRAMP_C int putchar(int);
__OFFRAMP_C int puts(const char *);
