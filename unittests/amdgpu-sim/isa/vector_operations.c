// Makes a loop over lanes of each row of vector.def.
#include "isa/arithmetic.h"
#include "isa/vector.h"

static inline uint64_t join(uint32_t low, uint32_t high) { return low | (uint64_t)high << 32; }

static inline int64_t fit(int64_t x, int64_t least, int64_t most, bool clamp) {
  return clamp ? MEDIAN(least, most, x) : x;
}
#define FIT(x, least, most) fit(x, least, most, clamp)
#define CARRY(x) (*carry = (uint64_t)(x) >> 32 & 1, FIT(x, 0, UINT32_MAX))

static inline uint32_t holds(unsigned relations, bool less, bool equal, bool greater) {
  return relations >> (less ? 0 : equal ? 1 : greater ? 2 : 3) & 1;
}
#define HOLDS(less, equal, greater) holds(relations, less, equal, greater)

static inline uint64_t add_wide(uint64_t a, uint64_t b, uint32_t *out_carry) {
  *out_carry = a + b < a;
  return a + b;
}

// The carry is bit 64 of the sum.
static inline uint64_t add_signed_wide(int64_t a, int64_t b, uint32_t *out_carry) {
  uint64_t sum = add_wide(a, b, out_carry);
  *out_carry ^= (a ^ b) < 0;
  return sum;
}

static inline uint64_t product_u24(uint32_t a, uint32_t b) {
  return (a & ones(24)) * (b & ones(24));
}

static inline int64_t product_i24(uint32_t a, uint32_t b) {
  return sign_extend(a, 24) * sign_extend(b, 24);
}

static int64_t dot(uint32_t a, uint32_t b, unsigned width, bool is_signed) {
  int64_t sum = 0;
  for (unsigned at = 0; at < 32; at += width)
    sum += is_signed ? sign_extend(a >> at, width) * sign_extend(b >> at, width)
                     : (int64_t)((a >> at & ones(width)) * (b >> at & ones(width)));
  return sum;
}

static double dot_halves(uint32_t a, uint32_t b) {
  return (double)half_of(a) * half_of(b) + (double)half_of(a >> 16) * half_of(b >> 16);
}

// Selectors up to 7 name a byte, the next four a half-word's sign, 12 gives 0, and the rest 255.
static uint32_t pick_bytes(uint64_t bytes, uint32_t selectors) {
  uint32_t result = 0;
  for (unsigned at = 0; at < 32; at += 8) {
    unsigned selector = selectors >> at & 255;
    uint64_t byte = selector < 8    ? bytes >> selector * 8
                    : selector < 12 ? -(bytes >> ((selector - 8) * 16 + 15) & 1)
                                    : -(uint64_t)(selector > 12);
    result |= (byte & 255) << at;
  }
  return result;
}

// These prefer a number to a NaN, and take -0 to be less than 0.
static inline double smaller(double a, double b) {
  return isnan(b) || a < b || (a == b && signbit(a)) ? a : b;
}

static inline double larger(double a, double b) {
  return isnan(b) || a > b || (a == b && signbit(b)) ? a : b;
}

static double middle(double a, double b, double c) {
  return isnan(a) || isnan(b) || isnan(c) ? smaller(smaller(a, b), c)
                                          : larger(smaller(a, b), smaller(larger(a, b), c));
}

static inline float rounded_F16(float x) { return (_Float16)x; }
static inline float rounded_F32(float x) { return x; }

// Never rounds up to 1.
static inline double fraction(double x, double gap_below_one) {
  double rest = x - floor(x);
  return rest > 1 - gap_below_one ? 1 - gap_below_one : rest;
}

static int exponent(double x) { return isfinite(x) && x != 0 ? ilogb(x) + 1 : 0; }

// The `piece`-th 53 bits of 2 / pi among those that matter for the sine of `x`.
static double two_over_pi(double x, unsigned piece) {
  static const uint64_t bits[] = {
      0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
      0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
      0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
      0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
      0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
  int biased = (int)(double_bits(x) >> 52 & 0x7ff), shift = (int)piece * 53 + MAX(biased - 1077, 0);
  uint64_t result = 0;
  for (unsigned at = shift; at < shift + 53u; at++)
    result = result << 1 | (at / 64 < COUNT_OF(bits) && bits[at / 64] >> (63 - at % 64) & 1);
  return ldexp((double)result, (biased >= 1968 ? 128 : 0) - 53 - shift);
}

static inline double confine(double x, double least, double most) {
  return isnan(x) ? 0 : MEDIAN(least, most, x);
}

static inline uint32_t confine_i16(int32_t x) {
  return fit(x, INT16_MIN, INT16_MAX, true) & 0xffff;
}

// 0 and 1 are the signalling and the quiet NaN; 2 to 9 run from -infinity through the normal and
// the subnormal numbers and the zeros to +infinity.
static inline unsigned class_of(uint64_t bits, unsigned exponent_width, unsigned mantissa_width) {
  uint64_t mantissa = bits % (UINT64_C(1) << mantissa_width);
  uint64_t biased = bits >> mantissa_width & ones(exponent_width);
  if (biased == ones(exponent_width) && mantissa)
    return mantissa >> (mantissa_width - 1);
  unsigned magnitude = biased == ones(exponent_width) ? 3 : biased ? 2 : mantissa != 0;
  return bits >> (exponent_width + mantissa_width) & 1 ? 5 - magnitude : 6 + magnitude;
}

// From the bits of source `i` to its C type.
#define GET_NONE(i) 0
#define GET_U16(i) (in.low[i][lane] & 0xffff)
#define GET_I16(i) ((int16_t)in.low[i][lane])
#define GET_F16(i) half_of(in.low[i][lane])
#define GET_U32(i) in.low[i][lane]
#define GET_I32(i) ((int32_t)in.low[i][lane])
#define GET_F32(i) float_of(in.low[i][lane])
#define GET_BIT(i) in.low[i][lane]
#define GET_U64(i) join(in.low[i][lane], in.high[i][lane])
#define GET_I64(i) ((int64_t)GET_U64(i))
#define GET_F64(i) double_of(GET_U64(i))

// And from a result's C type to its bits.
#define BITS_U16(x) (uint16_t)(x)
#define BITS_I16(x) (uint16_t)(x)
#define BITS_F16(x) half_bits(x)
#define BITS_U32(x) (x)
#define BITS_I32(x) (uint32_t)(x)
#define BITS_F32(x) float_bits(x)
#define BITS_BIT(x) (x)
#define BITS_U64(x) (x)
#define BITS_I64(x) (x)
#define BITS_F64(x) double_bits(x)

#define OP(...) ODD(PLAIN, __VA_ARGS__)

#define ODD(quirk, name, T, A, B, C, result)                                                       \
  static void name(const struct inputs *inputs, struct outputs *restrict out) {                    \
    const struct inputs in = *inputs;                                                              \
    for (size_t block = 0; block < in.blocks; block++) {                                           \
      for (size_t i = 0; i < LANES_PER_BLOCK; i++) {                                               \
        size_t lane = block * LANES_PER_BLOCK + i;                                                 \
        type_##A a = GET_##A(0);                                                                   \
        type_##B b = GET_##B(1);                                                                   \
        type_##C c = GET_##C(2);                                                                   \
        uint32_t *carry = &out->carry[lane], relations = in.relations, clamp = in.clamp;           \
        (void)a, (void)b, (void)c, (void)carry, (void)relations, (void)clamp;                      \
        uint64_t bits = BITS_##T((type_##T)(result));                                              \
        out->low[lane] = (uint32_t)bits;                                                           \
        if ((T) > BIT)                                                                             \
          out->high[lane] = bits >> 32;                                                            \
      }                                                                                            \
    }                                                                                              \
  }
#include "isa/vector.def"
#undef ODD

static const struct vector_operation operations[] = {
#define ODD(quirk, name, T, A, B, C, result) {#name, name, quirk, T, {A, B, C}},
#include "isa/vector.def"
#undef ODD
};

const struct vector_operation *vector_operation(const char *name) {
  return FIND_ROW(operations, name);
}
