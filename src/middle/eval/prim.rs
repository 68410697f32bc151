//! The operations on single words that everything else is made of. A `bool` is 0 or 1.

use half::f16;
use libm as m;

use crate::ir::value::round_to_half;

/// Something to do with a primitive's function: call it once, or run it over many lanes.
pub(crate) trait Apply {
    type Output;
    fn apply<const N: usize>(self, function: impl Fn([u32; N]) -> u32) -> Self::Output;
}

/// How a primitive sees a word.
trait Bits {
    const IS_FLOAT: bool;
    fn from_word(word: u32) -> Self;
    fn word(self) -> u32;
}

macro_rules! bits {
    ($($ty:ty: $from:expr, $to:expr;)*) => {$(impl Bits for $ty {
        const IS_FLOAT: bool = matches!(stringify!($ty).as_bytes(), b"f32");
            #[inline(always)]
            fn from_word(word: u32) -> $ty { $from(word) }
            #[inline(always)]
            fn word(self) -> u32 { $to(self) }
        }
    )*};
}

bits! {
    u32: u32::from, u32::from;
    i32: u32::cast_signed, i32::cast_unsigned;
    f32: f32::from_bits, f32::to_bits;
    bool: |word| word != 0, u32::from;
}

macro_rules! prims {
    ($($ty:ty { $($prim:ident($($arg:ident),*) = $body:expr;)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Prim { $($($prim,)*)* }

        impl Prim {
            pub fn takes_floats(self) -> bool {
                match self { $($(Prim::$prim)|* => <$ty>::IS_FLOAT,)* }
            }

            #[inline(always)]
            pub fn with<A: Apply>(self, action: A) -> A::Output {
                match self {$($(
                    Prim::$prim => action.apply(#[inline(always)] |[$($arg),*]| {
                        $(let $arg = <$ty>::from_word($arg);)*
                        Bits::word($body)
                    }),
                )*)*}
            }
        }
    };
}

prims! {
    u32 {
        Copy(a) = a;
        Select(condition, a, b) = if condition != 0 { a } else { b };
        Add(a, b) = a.wrapping_add(b);
        Sub(a, b) = a.wrapping_sub(b);
        Mul(a, b) = a.wrapping_mul(b);
        MulHigh(a, b) = high(u64::from(a) * u64::from(b));
        Div(a, b) = a.checked_div(b).unwrap_or(0);
        Rem(a, b) = a.checked_rem(b).unwrap_or(0);
        And(a, b) = a & b;
        AndNot(a, b) = a & !b;
        Or(a, b) = a | b;
        Xor(a, b) = a ^ b;
        Shl(a, count) = a.wrapping_shl(count);
        Shr(a, count) = a.wrapping_shr(count);
        Eq(a, b) = a == b;
        Ne(a, b) = a != b;
        Lt(a, b) = a < b;
        Le(a, b) = a <= b;
        Min(a, b) = a.min(b);
        Max(a, b) = a.max(b);
        CountOnes(a) = a.count_ones();
        LeadingZeros(a) = a.leading_zeros();
        TrailingZeros(a) = a.trailing_zeros();
        HighestBit(a) = a.checked_ilog2().unwrap_or(u32::MAX);
        LowestBit(a) = if a == 0 { u32::MAX } else { a.trailing_zeros() };
        Reverse(a) = a.reverse_bits();
        Extract(a, offset, count) = (a & field(offset, count)).unbounded_shr(offset);
        ExtractSigned(a, offset, count) = {
            let mask = field(offset, count);
            if mask == 0 { 0 } else { (a << mask.leading_zeros()) as i32 >> mask.count_zeros() }
        };
        Insert(a, bits, offset, count) = a & !field(offset, count) | bits.unbounded_shl(offset) & field(offset, count);
        Ldexp(a, exponent) = m::ldexpf(f32::from_bits(a), exponent as i32);
        FromHalfBits(a) = f16::from_bits(a as u16).to_f32();
        ToFloat(a) = a as f32;
        WideToFloat(a0, a1) = wide(a0, a1) as f32;
        WideShlLow(a0, a1, count) = wide(a0, a1).wrapping_shl(count) as u32;
        WideShlHigh(a0, a1, count) = high(wide(a0, a1).wrapping_shl(count));
        WideShrLow(a0, a1, count) = wide(a0, a1).wrapping_shr(count) as u32;
        WideShrHigh(a0, a1, count) = high(wide(a0, a1).wrapping_shr(count));
        WideDivLow(a0, a1, b0, b1) = wide(a0, a1).checked_div(wide(b0, b1)).unwrap_or(0) as u32;
        WideDivHigh(a0, a1, b0, b1) = high(wide(a0, a1).checked_div(wide(b0, b1)).unwrap_or(0));
        WideRemLow(a0, a1, b0, b1) = wide(a0, a1).checked_rem(wide(b0, b1)).unwrap_or(0) as u32;
        WideRemHigh(a0, a1, b0, b1) = high(wide(a0, a1).checked_rem(wide(b0, b1)).unwrap_or(0));
        WideLt(a0, a1, b0, b1) = wide(a0, a1) < wide(b0, b1);
    }
    i32 {
        SignedDiv(a, b) = if b == 0 { 0 } else { a.wrapping_div(b) };
        SignedRem(a, b) = a.checked_rem(b).unwrap_or(0);
        SignedShr(a, count) = a.wrapping_shr(count as u32);
        SignedLt(a, b) = a < b;
        SignedLe(a, b) = a <= b;
        SignedMin(a, b) = a.min(b);
        SignedMax(a, b) = a.max(b);
        SignedAbs(a) = a.wrapping_abs();
        SignedSign(a) = a.signum();
        SignedHighestBit(a) = (a ^ a >> 31).checked_ilog2().unwrap_or(u32::MAX);
        SignedToFloat(a) = a as f32;
    }
    f32 {
        // The first of two formulas, of which a device may follow either.
        Either(a, _other) = a;
        FloatAdd(a, b) = a + b;
        FloatSub(a, b) = a - b;
        FloatMul(a, b) = a * b;
        FloatDiv(a, b) = a / b;
        FloatRem(a, b) = a - b * (a / b).trunc();
        FloatEq(a, b) = a == b;
        FloatNe(a, b) = a != b;
        FloatLt(a, b) = a < b;
        FloatLe(a, b) = a <= b;
        FloatMin(a, b) = a.min(b);
        FloatMax(a, b) = a.max(b);
        FloatAbs(a) = a.abs();
        FloatNegate(a) = -a;
        FloatSign(a) = if a == 0.0 { 0.0 } else { a.signum() };
        RoundToHalf(a) = round_to_half(a);
        ToHalfBits(a) = u32::from(f16::from_f32(a).to_bits());
        FloatToUnsigned(a) = a as u32;
        FloatToSigned(a) = a as i32;
        FloatToWideLow(a) = a as u64 as u32;
        FloatToWideHigh(a) = high(a as u64);
        Fma(a, b, c) = (f64::from(a) * f64::from(b) + f64::from(c)) as f32;
        Floor(a) = a.floor();
        Ceil(a) = a.ceil();
        Round(a) = a.round_ties_even();
        Trunc(a) = a.trunc();
        Sqrt(a) = a.sqrt();
        IsNan(a) = a.is_nan();
        IsInf(a) = a.is_infinite();
        IsFinite(a) = a.is_finite();
        // `libm` gives the same bits natively and in wasm.
        Pow(a, b) = m::powf(a, b);
        Exp(a) = m::expf(a);
        Exp2(a) = m::exp2f(a);
        Log(a) = m::logf(a);
        Log2(a) = m::log2f(a);
        Sin(a) = m::sinf(a);
        Cos(a) = m::cosf(a);
        Tan(a) = m::tanf(a);
        Asin(a) = m::asinf(a);
        Acos(a) = m::acosf(a);
        Atan(a) = m::atanf(a);
        Atan2(a, b) = m::atan2f(a, b);
        Sinh(a) = m::sinhf(a);
        Cosh(a) = m::coshf(a);
        Tanh(a) = m::tanhf(a);
        Asinh(a) = m::asinhf(a);
        Acosh(a) = m::acoshf(a);
        Atanh(a) = m::atanhf(a);
    }
}

impl Prim {
    pub fn gives_float(self) -> bool {
        use Prim::*;
        match self {
            Ldexp | FromHalfBits | ToFloat | WideToFloat | SignedToFloat => true,
            FloatEq | FloatNe | FloatLt | FloatLe | IsNan | IsInf | IsFinite => false,
            ToHalfBits | FloatToUnsigned | FloatToSigned | FloatToWideLow | FloatToWideHigh => {
                false
            }
            _ => self.takes_floats(),
        }
    }

    #[inline]
    pub fn on(self, args: &[u32]) -> u32 {
        struct Once<'a>(&'a [u32]);

        impl Apply for Once<'_> {
            type Output = u32;
            fn apply<const N: usize>(self, function: impl Fn([u32; N]) -> u32) -> u32 {
                function(std::array::from_fn(|position| self.0[position]))
            }
        }

        self.with(Once(args))
    }
}

fn wide(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn high(value: u64) -> u32 {
    (value >> 32) as u32
}

/// `count` set bits from `offset` up, cut off at the top of the word.
fn field(offset: u32, count: u32) -> u32 {
    (!u32::MAX.unbounded_shl(count)).unbounded_shl(offset)
}
