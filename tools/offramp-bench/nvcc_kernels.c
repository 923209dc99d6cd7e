// The kernels of the rows against nvcc, which compiles this same text. All take the same
// parameters and run in groups of 256 items; `a` and `b` hold random numbers from 0 to 1.
#include <math.h>

#ifdef __CUDACC__
#define ENTRY extern "C" __global__
#define HELPER static __device__
#define LOCAL __shared__
#define ITEM ((int)threadIdx.x)
#define GROUP ((int)blockIdx.x)
#define GROUPS ((int)gridDim.x)
#define GROUP_SIZE ((int)blockDim.x)
#define BARRIER() __syncthreads()
#define FROM_LANE(value, lane) __shfl_sync(~0U, value, lane)
#define COUNT_LOCALLY(counter) atomicAdd(counter, 1)
#else
#include <gpuintrin.h>
#define ENTRY __gpu_kernel
#define HELPER static
#define LOCAL static __gpu_local
#define ITEM ((int)__gpu_thread_id_x())
#define GROUP ((int)__gpu_block_id_x())
#define GROUPS ((int)__gpu_num_blocks_x())
#define GROUP_SIZE ((int)__gpu_num_threads_x())
#define BARRIER() __gpu_sync_threads()
#define FROM_LANE(value, lane) __gpu_shuffle_idx_f32(~0U, lane, value, 32)
#define COUNT_LOCALLY(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)
#endif

#define KERNEL(name) ENTRY void name(float *out, const float *a, const float *b, int n)
#define INDEX (GROUP * GROUP_SIZE + ITEM)

KERNEL(triad) {
  int i = INDEX;
  if (i < n)
    out[i] = a[i] + 3 * b[i];
}

KERNEL(dot_product) {
  LOCAL float sums[256];
  float sum = 0;
  for (int i = INDEX; i < n; i += GROUPS * GROUP_SIZE)
    sum += a[i] * b[i];
  sums[ITEM] = sum;
  for (int step = GROUP_SIZE / 2; step > 0; step /= 2) {
    BARRIER();
    if (ITEM < step)
      sums[ITEM] += sums[ITEM + step];
  }
  if (ITEM == 0)
    out[GROUP] = sums[0];
}

KERNEL(prefix_sum) {
  LOCAL float sums[256];
  sums[ITEM] = INDEX < n ? a[INDEX] : 0;
  for (int step = 1; step < 256; step *= 2) {
    BARRIER();
    float before = ITEM >= step ? sums[ITEM - step] : 0;
    BARRIER();
    sums[ITEM] += before;
  }
  out[INDEX] = sums[ITEM];
}

KERNEL(transpose) {
  LOCAL float tile[32][33];
  int x = ITEM % 32, left = GROUP % (n / 32) * 32, top = GROUP / (n / 32) * 32;
  for (int y = ITEM / 32; y < 32; y += 8)
    tile[y][x] = a[(top + y) * n + left + x];
  BARRIER();
  for (int y = ITEM / 32; y < 32; y += 8)
    out[(left + y) * n + top + x] = tile[x][y];
}

KERNEL(plain_product) {
  int row = INDEX / n, column = INDEX % n;
  float sum = 0;
  for (int k = 0; k < n; k++)
    sum += a[row * n + k] * b[k * n + column];
  out[row * n + column] = sum;
}

KERNEL(tiled_product) {
  LOCAL float left[16][16], right[16][16];
  int x = ITEM % 16, y = ITEM / 16;
  int column = GROUP % (n / 16) * 16 + x, row = GROUP / (n / 16) * 16 + y;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    BARRIER();
    for (int k = 0; k < 16; k++)
      sum += left[y][k] * right[k][x];
    BARRIER();
  }
  out[row * n + column] = sum;
}

// Each item keeps 8 by 8 results in a private array.
KERNEL(blocked_product) {
  LOCAL float left[8][128], right[8][128];
  int x = ITEM % 16, y = ITEM / 16;
  int column = GROUP % (n / 128) * 128, row = GROUP / (n / 128) * 128;
  float sums[8][8] = {{0}};
  for (int start = 0; start < n; start += 8) {
    for (int part = 0; part < 4; part++) {
      int i = part * 256 + ITEM;
      left[i % 8][i / 8] = a[(row + i / 8) * n + start + i % 8];
      right[i / 128][i % 128] = b[(start + i / 128) * n + column + i % 128];
    }
    BARRIER();
    for (int k = 0; k < 8; k++)
      for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++)
          sums[i][j] += left[k][y * 8 + i] * right[k][j * 16 + x];
    BARRIER();
  }
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++)
      out[(row + y * 8 + i) * n + column + j * 16 + x] = sums[i][j];
}

HELPER int clamp(int value, int size) { return value < 0 ? 0 : value >= size ? size - 1 : value; }

KERNEL(convolution) {
  int x = INDEX % n, y = INDEX / n;
  float sum = 0;
  for (int dy = -3; dy <= 3; dy++)
    for (int dx = -3; dx <= 3; dx++)
      sum += a[clamp(y + dy, n) * n + clamp(x + dx, n)] * b[(dy + 3) * 7 + dx + 3];
  out[INDEX] = sum;
}

KERNEL(median_filter) {
  int x = INDEX % n, y = INDEX / n;
  float window[25];
  for (int i = 0; i < 25; i++)
    window[i] = a[clamp(y + i / 5 - 2, n) * n + clamp(x + i % 5 - 2, n)];
  for (int i = 0; i <= 12; i++)
    for (int j = i + 1; j < 25; j++) {
      float least = fminf(window[i], window[j]);
      window[j] = fmaxf(window[i], window[j]);
      window[i] = least;
    }
  out[INDEX] = window[12];
}

// Gaussian elimination of one 6 by 6 system for each item.
KERNEL(small_systems) {
  double matrix[6][7];
  for (int i = 0; i < 6; i++)
    for (int j = 0; j < 7; j++)
      matrix[i][j] = a[INDEX + i * 7 + j] + (i == j ? (double)n : 0);
  for (int k = 0; k < 6; k++)
    for (int i = k + 1; i < 6; i++) {
      double factor = matrix[i][k] / matrix[k][k];
      for (int j = k; j < 7; j++)
        matrix[i][j] -= factor * matrix[k][j];
    }
  for (int i = 5; i >= 0; i--) {
    for (int j = i + 1; j < 6; j++)
      matrix[i][6] -= matrix[i][j] * matrix[j][6];
    matrix[i][6] /= matrix[i][i];
  }
  out[INDEX] = (float)matrix[0][6];
}

HELPER unsigned rotate(unsigned word, int by) { return word << by | word >> (32 - by); }

// The rounds of SHA-1, over a block made from the item's index.
KERNEL(hash) {
  unsigned words[16], state[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
  for (int i = 0; i < 16; i++)
    words[i] = (unsigned)INDEX * (2 * i + 1) + n;
  for (int i = 0; i < 80; i++) {
    if (i >= 16)
      words[i % 16] = rotate(
          words[(i - 3) % 16] ^ words[(i - 8) % 16] ^ words[(i - 14) % 16] ^ words[i % 16], 1);
    unsigned x = state[1], y = state[2], z = state[3];
    unsigned mixed = i < 20   ? ((x & y) | (~x & z)) + 0x5a827999
                     : i < 40 ? (x ^ y ^ z) + 0x6ed9eba1
                     : i < 60 ? ((x & y) | (x & z) | (y & z)) + 0x8f1bbcdc
                              : (x ^ y ^ z) + 0xca62c1d6;
    mixed += rotate(state[0], 5) + state[4] + words[i % 16];
    state[4] = z;
    state[3] = y;
    state[2] = rotate(x, 30);
    state[1] = state[0];
    state[0] = mixed;
  }
  out[INDEX] = (float)(state[0] % 251);
}

HELPER float normal_distribution(float x) { return 0.5F + 0.5F * erff(x * 0.70710678F); }

KERNEL(black_scholes) {
  int i = INDEX;
  if (i >= n)
    return;
  float price = 10 + 90 * a[i], strike = 50, years = 0.25F + 4 * b[i];
  float rate = 0.02F, volatility = 0.3F, spread = volatility * sqrtf(years);
  float d = (logf(price / strike) + (rate + volatility * volatility / 2) * years) / spread;
  out[i] = price * normal_distribution(d) -
           strike * expf(-rate * years) * normal_distribution(d - spread);
}

KERNEL(n_body) {
  LOCAL float xs[256], ys[256];
  float x = a[INDEX], y = b[INDEX], pull_x = 0, pull_y = 0;
  for (int start = 0; start < n; start += GROUP_SIZE) {
    xs[ITEM] = a[start + ITEM];
    ys[ITEM] = b[start + ITEM];
    BARRIER();
    for (int j = 0; j < GROUP_SIZE; j++) {
      float dx = xs[j] - x, dy = ys[j] - y, inverse = rsqrtf(dx * dx + dy * dy + 0.01F);
      pull_x += dx * inverse * inverse * inverse;
      pull_y += dy * inverse * inverse * inverse;
    }
    BARRIER();
  }
  out[INDEX] = sqrtf(pull_x * pull_x + pull_y * pull_y) / (float)n;
}

// A warp for each row of `n` values.
KERNEL(softmax) {
  int lane = ITEM % 32, start = INDEX / 32 * n;
  float most = -INFINITY, sum = 0;
  for (int i = lane; i < n; i += 32)
    most = fmaxf(most, a[start + i]);
  for (int step = 16; step > 0; step /= 2)
    most = fmaxf(most, FROM_LANE(most, lane ^ step));
  for (int i = lane; i < n; i += 32)
    sum += expf(a[start + i] - most);
  for (int step = 16; step > 0; step /= 2)
    sum += FROM_LANE(sum, lane ^ step);
  for (int i = lane; i < n; i += 32)
    out[start + i] = expf(a[start + i] - most) / sum;
}

KERNEL(histogram) {
  LOCAL unsigned bins[256];
  bins[ITEM] = 0;
  BARRIER();
  for (int i = INDEX; i < n; i += GROUPS * GROUP_SIZE)
    COUNT_LOCALLY(&bins[(int)(a[i] * 255)]);
  BARRIER();
  out[INDEX] = (float)bins[ITEM];
}

// Rows of 1 to 32 entries, scattered near the diagonal.
KERNEL(sparse_product) {
  int row = INDEX, length = 1 + (int)(b[row] * 31);
  float sum = 0;
  for (int k = 0; k < length; k++)
    sum += a[k * n + row] * b[row + (int)(b[k * n + row] * 1024)];
  out[row] = sum;
}

KERNEL(mandelbrot) {
  int column = INDEX % n, row = INDEX / n, steps = 0;
  float re = (float)column * 3 / (float)n - 2, im = (float)row * 2 / (float)n - 1, x = 0, y = 0;
  for (; steps < 256 && x * x + y * y < 4; steps++) {
    float next = x * x - y * y + re;
    y = 2 * x * y + im;
    x = next;
  }
  out[INDEX] = (float)steps;
}

// Counts the patterns of 16 values that lie close to those at the item's place.
KERNEL(pattern_search) {
  int found = 0;
  for (int pattern = 0; pattern < n; pattern++) {
    int j = 0;
    for (; j < 16; j++)
      if (fabsf(a[INDEX + j] - b[pattern * 16 + j]) > 0.6F)
        break;
    found += j == 16;
  }
  out[INDEX] = (float)found;
}

// The distance to the nearest of `n` points, leaving a point as soon as it is too far.
KERNEL(nearest_point) {
  float point[8], best = INFINITY;
  for (int d = 0; d < 8; d++)
    point[d] = a[d * GROUPS * GROUP_SIZE + INDEX];
  for (int other = 0; other < n; other++) {
    float distance = 0;
    for (int d = 0; d < 8; d++) {
      float difference = point[d] - b[other * 8 + d];
      distance += difference * difference;
      if (distance >= best)
        break;
    }
    best = fminf(best, distance);
  }
  out[INDEX] = best;
}

// The first place from which the next `n` values all stay above the item's own, within 64 places.
KERNEL(first_run) {
  float floor = a[INDEX] / 4;
  int start = 0;
  for (; start < 64; start++) {
    int length = 0;
    while (length < n && b[INDEX + start + length] > floor)
      length++;
    if (length == n)
      break;
  }
  out[INDEX] = (float)start;
}
