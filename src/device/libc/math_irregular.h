// The functions with signatures of their own. math.c includes this once for each REAL type.

REAL NAME(library_frexp)(REAL, PRIVATE int *) __asm__(SYMBOL(frexp, 5, CODE "Pi"));
int NAME(library_ilogb)(REAL) __asm__(SYMBOL(ilogb, 5, CODE));
REAL NAME(library_ldexp)(REAL, int) __asm__(SYMBOL(ldexp, 5, CODE "i"));
REAL NAME(library_modf)(REAL, PRIVATE REAL *) __asm__(SYMBOL(modf, 4, CODE "P" CODE));
REAL NAME(library_remquo)(REAL, REAL, PRIVATE int *) __asm__(SYMBOL(remquo, 6, CODE CODE "Pi"));

REAL NAME(fma)(REAL x, REAL y, REAL z) { return __builtin_elementwise_fma(x, y, z); }
long long NAME(llrint)(REAL x) { return (long long)NAME(__builtin_rint)(x); }
long long NAME(llround)(REAL x) { return (long long)NAME(__builtin_round)(x); }
long NAME(lrint)(REAL x) { return (long)NAME(__builtin_rint)(x); }
long NAME(lround)(REAL x) { return (long)NAME(__builtin_round)(x); }
REAL NAME(nan)(const char *) { return NAME(__builtin_nan)(""); }

// libclc's own mishandles NaN, infinity and subnormal numbers.
REAL NAME(ldexp)(REAL x, int n) {
  return IS_LIBCLC ? __builtin_elementwise_ldexp(x, n) : NAME(library_ldexp)(x, n);
}
REAL NAME(scalbn)(REAL x, int n) { return NAME(ldexp)(x, n); }
REAL NAME(scalbln)(REAL x, long n) {
  return NAME(ldexp)(x, n < INT_MIN ? INT_MIN : n > INT_MAX ? INT_MAX : (int)n);
}

// The libraries disagree about zero and NaN.
int NAME(ilogb)(REAL x) {
  return x == 0 ? FP_ILOGB0 : x != x ? FP_ILOGBNAN : NAME(library_ilogb)(x);
}

REAL NAME(frexp)(REAL x, int *out_exponent) {
  int exponent;
  REAL fraction = NAME(library_frexp)(x, (PRIVATE int *)&exponent);
  *out_exponent = exponent;
  return fraction;
}

REAL NAME(modf)(REAL x, REAL *out_whole) {
  REAL whole, fraction = NAME(library_modf)(x, (PRIVATE REAL *)&whole);
  *out_whole = whole;
  return fraction;
}

REAL NAME(remquo)(REAL x, REAL y, int *out_quotient) {
  if (IS_LIBCLC && sizeof(REAL) == sizeof(float)) // widened, as fmod is
    return (REAL)remquo(x, y, out_quotient);
  int quotient;
  REAL remainder = NAME(library_remquo)(x, y, (PRIVATE int *)&quotient);
  *out_quotient = quotient;
  return remainder;
}

#if defined(__FAST_MATH__)
void NAME(sincos)(REAL x, REAL *out_sine, REAL *out_cosine) {
  *out_sine = NAME(sin)(x);
  *out_cosine = NAME(cos)(x);
}
#elif defined(USE_LIBDEVICE)
void NAME(library_sincos)(REAL, REAL *, REAL *) __asm__(SYMBOL(sincos, 6, ));
void NAME(sincos)(REAL x, REAL *out_sine, REAL *out_cosine) {
  NAME(library_sincos)(x, out_sine, out_cosine);
}
#else
REAL NAME(library_sincos)(REAL, PRIVATE REAL *) __asm__(SYMBOL(sincos, 6, CODE "P" CODE));
void NAME(sincos)(REAL x, REAL *out_sine, REAL *out_cosine) {
  REAL cosine, sine = NAME(library_sincos)(x, (PRIVATE REAL *)&cosine);
  *out_sine = IS_LIBCLC && x == 0 ? x : sine;
  *out_cosine = cosine;
}
#endif

// offramp-cc calls these for the parts of LLVM's intrinsics that have no C function of their own.
REAL NAME(__offramp_frexp_fraction)(REAL x) { return NAME(frexp)(x, &(int){0}); }
REAL NAME(__offramp_modf_fraction)(REAL x) { return NAME(modf)(x, &(REAL){0}); }
REAL NAME(__offramp_powi)(REAL x, int n) { return (REAL)pow(x, n); }
int NAME(__offramp_frexp_exponent)(REAL x) {
  int exponent;
  NAME(frexp)(x, &exponent);
  return exponent;
}

#undef REAL
#undef CODE
#undef NAME
#undef SYMBOL
