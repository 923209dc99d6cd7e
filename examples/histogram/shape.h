// What the histogram's kernel and its caller agree on.
#pragma once

enum { BINS = 256, BYTES_PER_GROUP = 64 * 1024 };
