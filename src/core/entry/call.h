// What surrounds every call of the API: the gate that shutdown closes, validation and tracing.
#pragma once

#include "base/error.h"
#include "core/object/current_call.h"

// For the generated entry points. `call_end` follows `call_begin` even if that fails.
ol_result_t call_begin(struct call *call, const struct api_function *function,
                       const ol_code_location_t *location);
ol_result_t call_report(const struct call *call, const void *const *arguments, ol_result_t result)
    __attribute__((cold));
void call_end(struct call *call);
bool call_validates(void);
ol_result_t call_invalid(ol_errc_t code, const char *condition) __attribute__((cold));
ol_result_t call_check_enum(const struct api_type *type, uint32_t value, const char *parameter);

// The gate. Closing it waits for the calls that are inside.
void calls_open(void);
void calls_close(void);
// In the child of a fork: every later call fails.
void calls_forbid(void);
