// Tensor cores are refused by name, at their first use.
#pragma once
#pragma GCC system_header

#include "cuda_bf16.h"

namespace nvcuda::wmma {
struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

template <class, int, int, int, class, class = void>
struct __attribute__((__unavailable__("Offramp has no tensor cores"))) fragment;
} // namespace nvcuda::wmma
