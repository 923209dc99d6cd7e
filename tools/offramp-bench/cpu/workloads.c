#include "workloads.h"
#include "base/macros.h"

#include <math.h>
#include <string.h>

// From 0 to 1.
static uint32_t real(uint32_t index, uint32_t random, uint32_t limit) {
  (void)index, (void)limit;
  uint32_t bits;
  memcpy(&bits, &(float){(float)(random >> 8) / (1 << 24)}, sizeof bits);
  return bits;
}

static uint32_t masked(uint32_t index, uint32_t random, uint32_t mask) {
  (void)index;
  return random & mask;
}

static uint32_t ascending(uint32_t index, uint32_t random, uint32_t step) {
  return index * step + random % step;
}

// Where each row of a sparse matrix starts. Rows have `mean` entries on average: most have a few,
// and one in eight has dozens. The rows must be filled in order.
static uint32_t row_start(uint32_t index, uint32_t random, uint32_t mean) {
  static uint32_t start;
  uint32_t length = random % 8 ? random / 8 % mean : random / 8 % (8 * mean);
  return start = index ? start + length : 0;
}

enum { K = 1 << 10, M = 1 << 20 };

// clang-format off
#define OUTPUT(words) {words, NULL, 0}
#define REALS(words) {words, real, 0}
#define BITS(words, mask) {words, masked, mask}
#define LINE(items, group) {items, 1}, {group, 1}
#define PLANE(columns, rows, group_columns, group_rows) {columns, rows}, {group_columns, group_rows}

const struct workload workloads[] = {
    {"count", LINE(1, 1), EXACT, {OUTPUT(1)}, {0}},
    {"triad", LINE(16 * M, 256), ROUNDED, {OUTPUT(16 * M), REALS(16 * M), REALS(16 * M)}, {16 * M}},
    {"polynomial", LINE(4 * M, 256), ROUNDED, {OUTPUT(4 * M), REALS(4 * M), REALS(4 * M)}, {4 * M}},
    {"black_scholes", LINE(M, 256), ROUNDED, {OUTPUT(M), REALS(M), REALS(M)}, {M}},
    {"tree_reduction", LINE(4 * M, 256), ROUNDED, {OUTPUT(16 * K), REALS(4 * M)}, {4 * M}},
    {"tiled_product", PLANE(512, 512, 16, 16), ROUNDED,
     {OUTPUT(256 * K), REALS(256 * K), REALS(256 * K)}, {512}},
    {"tiled_stencil", PLANE(2048, 2048, 16, 16), ROUNDED, {OUTPUT(4 * M), REALS(4 * M)}, {2048}},

    {"mandelbrot", PLANE(500, 400, 16, 16), INTEGER_CHOICES, {OUTPUT(500 * 400)}, {500, 400, 200}},
    {"binary_gcd", LINE(100000, 256), EXACT,
     {OUTPUT(100000), BITS(100000, ~0U), BITS(100000, ~0U)}, {100000}},
    {"k_means", LINE(50000, 256), INTEGER_CHOICES,
     {OUTPUT(50000), REALS(50000 * 12), REALS(20 * 12)}, {50000, 20, 12}},
    {"cutoff_potential", PLANE(192, 192, 16, 8), ROUNDED,
     {OUTPUT(192 * 192), REALS(4 * 27 * 8)}, {192, 27, 8}},
    {"blocked_product", PLANE(448 / 4, 448 / 4, 16, 16), ROUNDED,
     {OUTPUT(448 * 448), REALS(448 * 448), REALS(448 * 448)}, {448}},
    {"blur", PLANE(1000, 600, 32, 8), ROUNDED,
     {OUTPUT(1000 * 600), REALS(1000 * 600), REALS(25)}, {1000, 600, 2}},
    {"life", PLANE(1280, 1024, 32, 8), EXACT,
     {OUTPUT(320 * K), BITS(320 * K, 0x01010101)}, {1280, 1024}},
    {"oscillators", LINE(30000, 256), ROUNDED,
     {OUTPUT(30000), REALS(30000), REALS(30000)}, {30000, 200}},
    {"dot_product", LINE(2 * M, 256), ROUNDED,
     {OUTPUT(8 * K), REALS(2 * M), REALS(2 * M)}, {2000000}},
    {"fir_filter", LINE(500000, 256), ROUNDED,
     {OUTPUT(500000), REALS(500063), REALS(63)}, {500000, 63}},
    {"n_body", LINE(2 * K, 128), ROUNDED, {OUTPUT(8 * K), REALS(8 * K)}, {2 * K}},
    {"sparse_product", LINE(128 * K, 128), ROUNDED,
     {OUTPUT(128 * K), {128 * K + 1, row_start, 8}, BITS(M, 128 * K - 1), REALS(M), REALS(128 * K)},
     {128 * K}},
    {"warp_norms", LINE(2 * K * 128, 128), ROUNDED, {OUTPUT(2 * K), REALS(2 * K * 1000)}, {1000}},
    {"histogram", LINE(64 * 256, 256), EXACT, {OUTPUT(256), BITS(M / 2, ~0U)}, {2 * M}},

    {"ray_march", PLANE(480, 270, 16, 16), INTEGER_CHOICES, {OUTPUT(480 * 270)}, {480, 270}},
    {"binary_search", LINE(200000, 256), EXACT,
     {OUTPUT(200000), BITS(200000, M - 1), {50000, ascending, 21}}, {200000, 50000}},
    {"mixture_density", LINE(60000, 128), ROUNDED,
     {OUTPUT(60000), REALS(60000 * 10), REALS(16 * 10), REALS(16 * 10)}, {60000, 16}},
    {"triangle_depths", PLANE(256, 256, 16, 16), ROUNDED_CHOICES,
     {OUTPUT(64 * K), REALS(9 * 5 * 20)}, {256, 5, 20}},
    {"convolution_layer", PLANE(224, 224, 16, 16), ROUNDED,
     {OUTPUT(8 * 224 * 224), REALS(16 * 226 * 226), REALS(8 * 16 * 9)}, {224, 16}},
    {"sobel", PLANE(1920, 1080, 16, 16), EXACT,
     {OUTPUT(480 * 1080), BITS(480 * 1080, 0x3f3f3f3f)}, {1920, 1080}},
    {"reaction_diffusion", PLANE(900, 700, 32, 8), ROUNDED,
     {OUTPUT(2 * 900 * 700), REALS(900 * 700), REALS(900 * 700)}, {900, 700}},
    {"key_stretching", LINE(150000, 256), EXACT, {OUTPUT(150000), BITS(150000, ~0U)}, {150000, 64}},
    {"compaction", LINE(1000000, 128), EXACT, {OUTPUT(M), REALS(1000000)}, {1000000}},
    {"column_products", LINE(3000, 256), ROUNDED,
     {OUTPUT(3000), REALS(3000 * 700), REALS(700)}, {3000, 700}},
    {"compositing", LINE(320 * 240, 256), ROUNDED,
     {OUTPUT(4 * 320 * 240), REALS(4 * 320 * 240 * 6)}, {320 * 240, 6}},
    {"label_spreading", LINE(200000, 256), EXACT,
     {OUTPUT(200000), {200001, row_start, 5}, BITS(M, 128 * K - 1), BITS(200000, M - 1)}, {200000}},
    {"softmax", LINE(64 * 128, 128), ROUNDED, {OUTPUT(2000 * 500), REALS(2000 * 500)}, {2000, 500}},
    {"bitonic_sort", LINE(64 * K, 256), EXACT, {OUTPUT(64 * K), BITS(64 * K, ~0U)}, {0}},
    {"transpose", PLANE(1184, 1184 / 4, 32, 8), EXACT,
     {OUTPUT(1184 * 1184), REALS(1184 * 1184)}, {1184}},

    {"row_products", LINE(3000, 128), ROUNDED,
     {OUTPUT(3000), REALS(3000 * 700), REALS(700)}, {3000, 700}},
    {"tree_scan", LINE(256 * K, 256), EXACT, {OUTPUT(512 * K), BITS(512 * K, 255)}, {0}},
    {"cheapest_paths", LINE(100000 / 216 * 256 + 256, 256), EXACT,
     {OUTPUT(100000), BITS(21 * 100000, 15)}, {100000, 20}},
    {"alignment", LINE(2 * K * 16, 16), EXACT, {OUTPUT(512 * K), BITS(512 * K, 7)}, {3}},
    {"lattice_flow", PLANE(512, 256, 64, 2), ROUNDED,
     {OUTPUT(9 * 128 * K), REALS(9 * 128 * K), BITS(128 * K, 31)}, {512, 256}},
    {"neighbour_forces", LINE(16 * K, 128), ROUNDED_CHOICES,
     {OUTPUT(64 * K), REALS(64 * K), BITS(64 * 16 * K, 16 * K - 1)}, {16 * K, 64}},
    {"resize", PLANE(1280, 720, 16, 16), ROUNDED,
     {OUTPUT(1280 * 720), BITS(800 * 600 / 4, ~0U)}, {1280, 720, 800, 600}},
    {"max_pooling", LINE(64 * K, 512), EXACT,
     {OUTPUT(96 * 56 * 56), REALS(96 * 112 * 112)}, {96 * 56 * 56, 112, 3, 2}},
    {"dice", LINE(16 * K, 256), INTEGER_CHOICES, {OUTPUT(16 * K)}, {100}},
    {"checksums", LINE(16 * K, 128), EXACT,
     {OUTPUT(16 * K), BITS(16 * K * 32, ~0U), BITS(256, ~0U)}, {128}},
    {"median", PLANE(400, 300, 16, 16), EXACT, {OUTPUT(400 * 300), REALS(400 * 300)}, {400, 300}},
    {"butterflies", LINE(256 * K, 128), ROUNDED, {OUTPUT(M), REALS(M)}, {256 * K, 8}},
    {"text_search", LINE(2 * M, 256), EXACT,
     {OUTPUT(M / 2), BITS(M / 2 + 8, 0x03030303), BITS(8, 0x03030303)}, {2 * M, 6}},
    {"frontier", LINE(M, 256), EXACT,
     {OUTPUT(M), {M + 1, row_start, 3}, BITS(4 * M, M - 1), BITS(M, 31)}, {M}},
    {"elimination", PLANE(1000, 1000, 4, 4), ROUNDED,
     {OUTPUT(1000 * 1000), REALS(1000 * 1000)}, {1000, 3}},
    {"volume_stencil", PLANE(256, 256, 32, 4), ROUNDED,
     {OUTPUT(32 * 64 * K), REALS(32 * 64 * K)}, {256, 256, 32}},
    {"collatz", LINE(30000, 256), EXACT, {OUTPUT(30000)}, {30000}},
    {"cosine_blocks", PLANE(768, 768, 8, 8), ROUNDED,
     {OUTPUT(768 * 768), REALS(768 * 768), REALS(64)}, {768}},
    {"nearest_few", LINE(2000, 64), ROUNDED,
     {OUTPUT(2000), REALS(3 * 2000), REALS(3 * 1000)}, {2000, 1000, 10}},
    {"grey", PLANE(1920, 1080, 32, 32), EXACT,
     {OUTPUT(480 * 1080), BITS(3 * 480 * 1080, ~0U)}, {1920, 1080}},
    {"padded_product", LINE(64 * K, 128), ROUNDED,
     {OUTPUT(64 * K), BITS(16 * 64 * K, 64 * K - 1), REALS(16 * 64 * K), REALS(64 * K)},
     {64 * K, 16}},
    {"binning", LINE(500000, 256), EXACT, {OUTPUT(4 * K), REALS(1000000)}, {500000, 64}},
    {"layer_norm", LINE(1500 * 256, 256), ROUNDED,
     {OUTPUT(1500 * 768), REALS(1500 * 768), REALS(768)}, {768}},
    {"tridiagonal", LINE(8 * K, 64), ROUNDED,
     {OUTPUT(8 * K * 64), REALS(8 * K * 64), REALS(8 * K * 64)}, {64}},

    {"gelu", LINE(M, 256), ROUNDED, {OUTPUT(M), REALS(M)}, {M}},
    {"haversine", LINE(200000, 100), ROUNDED, {OUTPUT(200000), REALS(400000)}, {200000}},
    {"naive_product", PLANE(300, 300, 10, 10), ROUNDED,
     {OUTPUT(90000), REALS(90000), REALS(90000)}, {300}},
    {"syrk", PLANE(256, 256, 32, 8), ROUNDED, {OUTPUT(65536), REALS(65536)}, {256}},
    {"particles", LINE(200000, 128), ROUNDED, {OUTPUT(2400000), REALS(2400000)}, {200000}},
    {"interpreter", LINE(50000, 64), EXACT,
     {OUTPUT(50000), BITS(50000, ~0U), BITS(64, 7)}, {50000, 64}},
    {"primes", LINE(60000, 256), EXACT, {OUTPUT(60000)}, {60000}},
    {"modpow", LINE(30000, 256), EXACT, {OUTPUT(30000), BITS(30000, ~0U)}, {30000, 1000000007}},
    {"hamming", LINE(4096, 128), EXACT,
     {OUTPUT(4096), BITS(4096 * 8, ~0U), BITS(256 * 8, ~0U)}, {256}},
    {"block_match", PLANE(320, 240, 16, 16), EXACT,
     {OUTPUT(76800), BITS(30000, ~0U), BITS(30000, ~0U)}, {320, 240}},
    {"rotate_image", PLANE(1024, 768, 16, 16), ROUNDED_CHOICES,
     {OUTPUT(768 * K), REALS(768 * K)}, {1024, 768}},
    {"edit_distance", LINE(4000, 64), EXACT,
     {OUTPUT(4000), BITS(4000 * 8, 0x03030303), BITS(8, 0x03030303)}, {4000, 32}},
    {"one_item_groups", LINE(500000, 1), ROUNDED,
     {OUTPUT(500000), REALS(500000), REALS(500000)}, {500000}},
    {"chunks", LINE(1024, 64), ROUNDED, {OUTPUT(2 * M), REALS(2 * M)}, {2048}},
    {"tree_walk", LINE(100000, 256), EXACT,
     {OUTPUT(100000), REALS(1600000), BITS(4096, 15), REALS(4096)}, {100000, 4}},
    {"floyd", PLANE(1024, 1024, 16, 16), EXACT, {OUTPUT(M), BITS(M, 255)}, {1024, 5}},
    {"im2col", LINE(64 * 56 * 56, 512), EXACT,
     {OUTPUT(64 * 9 * 56 * 56), REALS(64 * 56 * 56)}, {64 * 56 * 56, 56, 3, 1}},
    {"csr_vector", LINE(16 * K * 32, 128), ROUNDED,
     {OUTPUT(16 * K), {16 * K + 1, ascending, 40}, BITS(M, 16 * K - 1), REALS(M), REALS(16 * K)},
     {16 * K}},
};

const struct workload small_workloads[] = {
    {"triad", LINE(32 * K, 256), ROUNDED, {OUTPUT(32 * K), REALS(32 * K), REALS(32 * K)}, {32 * K}},
    {"tree_reduction", LINE(8 * K, 256), ROUNDED, {OUTPUT(32), REALS(8 * K)}, {8 * K}},
    {"tiled_product", PLANE(48, 48, 16, 16), ROUNDED,
     {OUTPUT(48 * 48), REALS(48 * 48), REALS(48 * 48)}, {48}},
    {"blur", PLANE(64, 32, 32, 8), ROUNDED,
     {OUTPUT(64 * 32), REALS(64 * 32), REALS(25)}, {64, 32, 2}},
    {"histogram", LINE(8 * 256, 256), EXACT, {OUTPUT(256), BITS(8 * K, ~0U)}, {32 * K}},
};
// clang-format on
const size_t workload_count = COUNT_OF(workloads);
const size_t small_workload_count = COUNT_OF(small_workloads);

static bool are_close(const uint32_t *one, const uint32_t *other) {
  float a, b;
  memcpy(&a, one, sizeof a);
  memcpy(&b, other, sizeof b);
  return fabsf(a - b) <= 1e-4F * (1 + fabsf(a));
}

bool outputs_agree(const struct workload *workload, const uint32_t *one, const uint32_t *other) {
  enum tolerance tolerance = workload->tolerance;
  bool has_floats = tolerance == ROUNDED || tolerance == ROUNDED_CHOICES;
  uint32_t words = workload->arrays[0].words, different = 0, written = 0;
  for (uint32_t i = 0; i < words; i++) {
    different += has_floats ? !are_close(&one[i], &other[i]) : one[i] != other[i];
    written |= one[i];
  }
  return written && different <= (tolerance >= ROUNDED_CHOICES ? words / 200 : 0);
}
