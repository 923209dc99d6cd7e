// One use of nearly all of the API, for the tests that make parts of the system fail.
#pragma once

#include "support.h"

// Runs it on the first device, on the host and on a part of the host, between olInit and
// olShutDown, and returns the first error. A wrong result with no error ends the test.
ol_result_t run_scenario(size_t *out_device_count);
