// An ordinary shared object, which knows nothing of Offramp.

// NOLINTBEGIN(misc-use-internal-linkage): these are found by name.
long total;

__attribute__((constructor)) static void start(void) { total = 7; }

void add_eight(long a, long b, long c, long d, long e, long f, long g, long h) {
  total += a + b + c + d + e + f + g + h;
}
// NOLINTEND(misc-use-internal-linkage)
