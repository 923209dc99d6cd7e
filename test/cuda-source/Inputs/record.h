// What a kernel of these tests notes for one expression.
#pragma once

enum { MOST_RECORDS = 1024, MOST_THREADS = 256 };

struct record {
  char expression[200];
  unsigned real_bits; // of each real number in a value, or 0 for an integer
  unsigned tolerance; // in units of the last place
  unsigned long long values[MOST_THREADS];
};
