// What can be told of LLVM bitcode without LLVM. It reads nothing outside the file.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum ir_target { IR_FOR_ANY, IR_FOR_HOST, IR_FOR_NVIDIA, IR_FOR_AMD, IR_FOR_OTHER };

bool is_bitcode(const void *bytes, size_t size);
// Copies the module's target triple, which is empty if it has none. False if the file is damaged or
// cut short.
bool bitcode_read_triple(const void *bytes, size_t size, char *out_triple, size_t capacity);
// IR with no triple, or with SPIR's, is for any device.
enum ir_target ir_target_of(const char *triple);
