// <complex.h> for GPU kernels. The inverse functions follow Kahan's "Branch Cuts for Complex
// Elementary Functions", so the sign of a zero picks the side of a cut. The float forms are
// computed in double.
#include <complex.h>
#include <math.h>

typedef double complex number;

static number times_i(number z) { return CMPLX(-cimag(z), creal(z)); }
static number over_i(number z) { return CMPLX(cimag(z), -creal(z)); }
static bool is_infinite(number z) { return isinf(creal(z)) || isinf(cimag(z)); }

// An exact zero stays one, even beside an infinity.
static double scaled(double x, double factor) {
  return x == 0 ? x * copysign(1, factor) : x * factor;
}

double(creal)(number z) { return __real__ z; }
double(cimag)(number z) { return __imag__ z; }
double cabs(number z) { return hypot(creal(z), cimag(z)); }
double carg(number z) { return atan2(cimag(z), creal(z)); }
number conj(number z) { return CMPLX(creal(z), -cimag(z)); }
number cproj(number z) { return is_infinite(z) ? CMPLX(HUGE_VAL, copysign(0, cimag(z))) : z; }

// In two factors, since the result may be finite where exp(x) is not.
number cexp(number z) {
  double x = creal(z), y = cimag(z);
  if (x == -HUGE_VAL && !isfinite(y))
    return 0;
  double first = exp(x > 700 ? x / 2 : x), second = x > 700 ? first : 1;
  return CMPLX(cos(y) * first * second, scaled(scaled(sin(y), first), second));
}

number clog(number z) {
  double big = fmax(fabs(creal(z)), fabs(cimag(z))), small = fmin(fabs(creal(z)), fabs(cimag(z)));
  double size = cabs(z);
  return CMPLX(size > 0.7 && size < 1.4 ? log1p(fma(small, small, (big - 1) * (big + 1))) / 2
               : isinf(size)            ? log(hypot(big / 2, small / 2)) + M_LN2
                                        : log(size),
               carg(z));
}

number csqrt(number z) {
  double x = creal(z), y = cimag(z);
  if (isinf(y))
    return CMPLX(HUGE_VAL, y);
  if (x == 0 && y == 0)
    return CMPLX(0, y);
  double scale = fmax(fabs(x), fabs(y)) > 1 ? 0.5 : 0x1p30, square = scale * scale;
  double big = sqrt((fabs(x) * square + hypot(x * square, y * square)) / 2) / scale;
  double small = fabs(y) / (2 * big);
  return x >= 0 ? CMPLX(big, copysign(small, y)) : CMPLX(small, copysign(big, y));
}

number cpow(number z, number power) {
  if (power == 0)
    return 1;
  if (z == 0 && creal(power) > 0)
    return 0;
  number l = clog(z);
  double a = creal(power), b = cimag(power);
  return cexp(CMPLX(a * creal(l) - scaled(b, cimag(l)), a * cimag(l) + scaled(b, creal(l))));
}

number csinh(number z) {
  return CMPLX(scaled(sinh(creal(z)), cos(cimag(z))), scaled(sin(cimag(z)), cosh(creal(z))));
}

number ccosh(number z) {
  return CMPLX(cosh(creal(z)) * cos(cimag(z)), scaled(sin(cimag(z)), sinh(creal(z))));
}

number ctanh(number z) {
  double x = creal(z), y = cimag(z);
  if (fabs(x) > 22) // where tanh rounds to 1
    return CMPLX(copysign(1, x), 4 * sin(y) * cos(y) * exp(-2 * fabs(x)));
  double t = tan(y), s = sinh(x), beta = 1 + t * t, divisor = 1 + beta * s * s;
  return CMPLX(beta * sqrt(1 + s * s) * s / divisor, t / divisor);
}

static number root_of_one_minus(number z) { return csqrt(CMPLX(1 - creal(z), -cimag(z))); }
static number root_of_one_plus(number z) { return csqrt(CMPLX(1 + creal(z), cimag(z))); }

number casin(number z) {
  number a = root_of_one_minus(z), b = root_of_one_plus(z);
  return CMPLX(atan2(creal(z), creal(a) * creal(b) - cimag(a) * cimag(b)),
               asinh(creal(a) * cimag(b) - cimag(a) * creal(b)));
}

number cacos(number z) {
  number a = root_of_one_minus(z), b = root_of_one_plus(z);
  return CMPLX(2 * atan2(creal(a), creal(b)), asinh(creal(b) * cimag(a) - cimag(b) * creal(a)));
}

number cacosh(number z) {
  number angle = cacos(z);
  return CMPLX(fabs(cimag(angle)), copysign(creal(angle), cimag(z)));
}

number catanh(number z) {
  double x = fabs(creal(z)), y = cimag(z), distance = hypot(1 - x, y);
  double real = is_infinite(z)      ? 0
                : distance < 0x1p-9 ? (log(hypot(1 + x, y)) - log(distance)) / 2
                                    : log1p(x / distance * 4 / distance) / 4;
  double angle = distance > 0x1p500 ? copysign(M_PI, y) : atan2(2 * y, (1 - x) * (1 + x) - y * y);
  return CMPLX(copysign(real, creal(z)), angle / 2);
}

number csin(number z) { return over_i(csinh(times_i(z))); }
number ccos(number z) { return ccosh(times_i(z)); }
number ctan(number z) { return over_i(ctanh(times_i(z))); }
number casinh(number z) { return over_i(casin(times_i(z))); }
number catan(number z) { return over_i(catanh(times_i(z))); }

#define TO_REAL(name)                                                                              \
  float name##f(float complex z) { return (float)name(z); }
#define TO_COMPLEX(name)                                                                           \
  float complex name##f(float complex z) { return (float complex)name(z); }
__OFFRAMP_COMPLEX_TO_REAL(TO_REAL)
__OFFRAMP_COMPLEX_TO_COMPLEX(TO_COMPLEX)
float complex cpowf(float complex z, float complex power) { return (float complex)cpow(z, power); }

//===-- What the compiler calls for * and / -------------------------------------------------===//

// The direction of an infinity.
static double unit(double x) { return copysign(isinf(x) ? 1 : 0, x); }
static double unless_nan(double x) { return isnan(x) ? copysign(0, x) : x; }

number __muldc3(double a, double b, double c, double d) {
  double x = a * c - b * d, y = a * d + b * c;
  bool left = isinf(a) || isinf(b), right = isinf(c) || isinf(d);
  if (!isnan(x) || !isnan(y) || !(left || right))
    return CMPLX(x, y);
  a = left ? unit(a) : unless_nan(a);
  b = left ? unit(b) : unless_nan(b);
  c = right ? unit(c) : unless_nan(c);
  d = right ? unit(d) : unless_nan(d);
  return CMPLX(HUGE_VAL * (a * c - b * d), HUGE_VAL * (a * d + b * c));
}

// Smith's method, which squares nothing.
number __divdc3(double a, double b, double c, double d) {
  if (c == 0 && d == 0)
    return CMPLX(a / c, b / c);
  if ((isinf(c) || isinf(d)) && isfinite(a) && isfinite(b))
    return CMPLX(0 * (a * unit(c) + b * unit(d)), 0 * (b * unit(c) - a * unit(d)));
  if ((isinf(a) || isinf(b)) && isfinite(c) && isfinite(d))
    return CMPLX(HUGE_VAL * (unit(a) * c + unit(b) * d), HUGE_VAL * (unit(b) * c - unit(a) * d));
  if (fabs(c) >= fabs(d)) {
    double ratio = d / c, divisor = c + d * ratio;
    return CMPLX((a + b * ratio) / divisor, (b - a * ratio) / divisor);
  }
  double ratio = c / d, divisor = c * ratio + d;
  return CMPLX((a * ratio + b) / divisor, (b * ratio - a) / divisor);
}

float complex __mulsc3(float a, float b, float c, float d) {
  return (float complex)__muldc3(a, b, c, d);
}

float complex __divsc3(float a, float b, float c, float d) {
  return (float complex)__divdc3(a, b, c, d);
}
