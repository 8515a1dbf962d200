// Fortran's types, by their kinds.
#pragma once

#include <cstdint>

namespace quietus::fortran {

using Integer1 = int8_t;
using Integer2 = int16_t;
using Integer4 = int32_t;
using Integer8 = int64_t;

// gfortran's .TRUE. is exactly 1.
using Logical1 = int8_t;
using Logical4 = int32_t;
using Logical8 = int64_t;

using Real4 = float;
using Real8 = double;
// IEEE quadruple precision, which on x86 is not C's long double.
#ifdef __SIZEOF_FLOAT128__
using Real16 = __float128;
#else
using Real16 = long double;
#endif

using Complex4 = float _Complex;
using Complex8 = double _Complex;
struct Complex16 {
    Real16 re;
    Real16 im;
};

// The operations that C's reductions lack.
inline Real16 max(Real16 a, Real16 b) { return a < b ? b : a; }
inline Real16 min(Real16 a, Real16 b) { return b < a ? b : a; }
inline Real16 sum(Real16 a, Real16 b) { return a + b; }
inline Real16 prod(Real16 a, Real16 b) { return a * b; }
inline Complex16 sum(Complex16 a, Complex16 b) { return {a.re + b.re, a.im + b.im}; }
inline Complex16 prod(Complex16 a, Complex16 b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }

}  // namespace quietus::fortran
