// Integer intrinsics and vector types.
// Shape: 32 1 1 1
#include "cases.cuh"

#define BY_SIGN(name) SAME(__##name(i, j)), SAME(__u##name(x, y))
#define PACKED(name) SAME(__v##name##2(x, y)), SAME(__v##name##4(x, y))
#define PACKED_BY_SIGN(name) PACKED(name##s), PACKED(name##u)
#define PACKED_UNARY(name) SAME(__v##name##2(x)), SAME(__v##name##4(x))
#define ORDER(a, b) SAME(min(a, b)), SAME(max(a, b))
#define OPERANDS                                                                                   \
  const unsigned x = operand(words, 0), y = operand(words, 1), z = operand(words, 2);              \
  const int i = x, j = y

CASES(scalars) {
  OPERANDS;
  const unsigned long long wx = wide_word(0), wy = wide_word(2);
  const long long wi = wx, wj = wy;
  SAME(__popc(x)), SAME(__popcll(wx)), SAME(__clz(i)), SAME(__clzll(wi >> rank() * 2));
  SAME(__ffs(i)), SAME(__ffsll(wx << rank())), SAME(__brev(x)), SAME(__brevll(wx));
  SAME(__fns(x, y % 32, (int)(rank() % 7) - 3)), SAME(__byte_perm(x, y, z));
  SAME(__funnelshift_l(x, y, z)), SAME(__funnelshift_r(x, y, z));
  SAME(__funnelshift_lc(y, z, x)), SAME(__funnelshift_rc(y, z, x));
  BY_SIGN(mul24), BY_SIGN(mulhi), BY_SIGN(hadd), BY_SIGN(rhadd);
  SAME(__mul64hi(wi, wj)), SAME(__umul64hi(wx, wy)), SAME(__sad(i, j, z)), SAME(__usad(x, y, z));
  SAME(abs(i | 1)), SAME(abs(wi)), SAME(abs((long)wi)), SAME(labs(wi)), SAME(llabs(wi));
  ORDER(i, j), ORDER(x, y), ORDER(i, y), ORDER(x, j), ORDER(wi, wj), ORDER(wx, wy), ORDER(wi, wy);
  ORDER((long)wi, (long)wj), ORDER((size_t)wx, (long)wj);
  SAME(umin(x, y)), SAME(umax(x, y)), SAME(llmin(wi, wj)), SAME(llmax(wi, wj));
  SAME(ullmin(wx, wy)), SAME(ullmax(wx, wy));
  SAME(__int_as_float(i)), SAME(__uint_as_float(x)), SAME(__longlong_as_double(wi));
  SAME(__float_as_int(modest(0))), SAME(__float_as_uint(modest(0)));
  SAME(__double_as_longlong(modest(0))), SAME(__hiloint2double(i, j));
  SAME(__double2hiint(modest(0) / 3)), SAME(__double2loint(modest(0) / 3));

  // C++ leaves these undefined.
  const unsigned count = 2 * rank();
  SAME(x << count), SAME(x >> count), SAME(i >> count), SAME(wx << 2 * count),
      SAME(wi >> 2 * count);
}

CASES(packed) {
  OPERANDS;
  PACKED(add), PACKED(sub), PACKED(addss), PACKED(addus), PACKED(subss), PACKED(subus);
  PACKED(haddu), PACKED(cmpeq), PACKED(cmpne), PACKED(seteq), PACKED(setne);
  PACKED_BY_SIGN(avg), PACKED_BY_SIGN(absdiff), PACKED_BY_SIGN(sad);
  PACKED_BY_SIGN(max), PACKED_BY_SIGN(min);
  PACKED_BY_SIGN(cmpge), PACKED_BY_SIGN(cmpgt), PACKED_BY_SIGN(cmple), PACKED_BY_SIGN(cmplt);
  PACKED_BY_SIGN(setge), PACKED_BY_SIGN(setgt), PACKED_BY_SIGN(setle), PACKED_BY_SIGN(setlt);
  PACKED_UNARY(neg), PACKED_UNARY(negss), PACKED_UNARY(abs), PACKED_UNARY(absss);
  SAME(__dp4a(i, j, (int)z)), SAME(__dp2a_lo(i, j, (int)z)), SAME(__dp2a_hi(i, j, (int)z));
  SAME(__dp4a(x, y, z)), SAME(__dp2a_lo(x, y, z)), SAME(__dp2a_hi(x, y, z));
  SAME(__dp4a(make_char4(i, j, 3, -4), make_char4(j, -2, i, 7), i));
  SAME(__dp4a(make_uchar4(x, y, 3, 4), make_uchar4(y, 2, x, 7), z));
  SAME(__dp2a_lo(make_short2(i, j), make_char4(j, -2, i, 7), i));
  SAME(__dp2a_hi(make_ushort2(x, y), make_uchar4(y, 2, x, 7), z));
}

#define OF_THREE(op, kind) SAME(__vi##op##3_##kind(x, y, z)), SAME(__viadd##op##_##kind(x, y, z))
#define DYNAMIC(op)                                                                                \
  OF_THREE(op, s32), OF_THREE(op, u32), OF_THREE(op, s16x2), OF_THREE(op, u16x2),                  \
      OF_THREE(op, s32_relu), OF_THREE(op, s16x2_relu), SAME(__vi##op##_s32_relu(x, y)),           \
      SAME(__vi##op##_s16x2_relu(x, y)), SAME(__vib##op##_s32(x, y, &a)),                          \
      SAME(__vib##op##_u32(x, y, &b)), SAME(2 * a + b), SAME(__vib##op##_s16x2(x, y, &a, &b)),     \
      SAME(2 * a + b), SAME(__vib##op##_u16x2(x, y, &a, &b)), SAME(2 * a + b)

CASES(dynamic_programming) {
  OPERANDS;
  bool a, b;
  DYNAMIC(max), DYNAMIC(min);
}

// The layout of each of the four types, and what their makers put where.
#define LAYOUT(type) (sizeof(type) << 8 | alignof(type))
#define VECTORS(name)                                                                              \
  SAME(LAYOUT(name##1) << 48 | LAYOUT(name##2) << 32 | LAYOUT(name##3) << 16 | LAYOUT(name##4)),   \
      SAME(make_##name##1(n).x + make_##name##2(1, n).y * 2 + make_##name##3(1, 2, n).z * 3 +      \
           make_##name##4(1, 2, 3, n).w * 4)

CASES(vectors) {
  const int n = (int)rank() - 16;
  VECTORS(char), VECTORS(uchar), VECTORS(short), VECTORS(ushort), VECTORS(int), VECTORS(uint);
  VECTORS(long), VECTORS(ulong), VECTORS(longlong), VECTORS(ulonglong);
  VECTORS(float), VECTORS(double);
  SAME(LAYOUT(dim3)), SAME(dim3(n).x + dim3(n).y + uint3(dim3(make_uint3(1, 2, n))).z);
}
