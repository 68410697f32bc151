//! The operator table: each operator's spelling, precedence, type rule, wire tags and help,
//! declared once.

use super::{Accuracy, Domain, Scalar, Type};

/// How an operator is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Between its operands. A higher precedence binds tighter.
    Infix(u8),
    Prefix,
    Ternary,
    /// Like a function, with these parameters.
    Call(&'static str),
}

/// How an operator is typed, which also says what effect it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Operands and result of one type, component by component.
    Same(Domain),
    /// Operands of one type, giving a `bool` for each component.
    Test(Domain),
    /// Values of one type, then this many integer counts.
    Counted(Domain, usize),
    /// Truth values.
    Logic,
    /// Two values of one type, and a condition at this position.
    Choice(usize),
    /// Vectors of one type, giving a scalar.
    Reduce(Domain),
    /// Operands of the first type, giving the second.
    Exact(Type, Type),
    /// A rule of its own, without an effect.
    Special,
    /// Works on the buffer element that is its first operand.
    Atomic,
    /// Reaches memory in a way of its own.
    Memory,
    /// Combines a value across a subgroup.
    Subgroup(Domain),
    /// Stands alone as a statement.
    Command,
}

/// The tag space of an operator in vyre's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Binary,
    Unary,
    Atomic,
    Subgroup,
}

#[derive(Clone, Copy, PartialEq)]
enum Gives {
    Value,
    Nothing,
}

struct Row {
    spelling: &'static str,
    form: Form,
    arity: usize,
    rule: Rule,
    gives: Gives,
    wire: Option<WireTags>,
}

/// How vyre's files name an operator.
#[derive(Clone, Copy)]
struct WireTags {
    family: Family,
    vir0: Option<u8>,
    later: u8,
}

const fn arity(form: Form) -> usize {
    match form {
        Form::Prefix => 1,
        Form::Infix(_) => 2,
        Form::Ternary => 3,
        Form::Call(params) => {
            let bytes = params.as_bytes();
            let mut at = 0;
            let mut count = 0;
            while at < bytes.len() {
                count += (at == 0 || bytes[at] == b',') as usize;
                at += 1;
            }
            count
        }
    }
}

const WORD: Type = Type::U32;
const VEC2F: Type = Type::vector(Scalar::F32, 2);
const VEC4F: Type = Type::vector(Scalar::F32, 4);
const VEC4I: Type = Type::vector(Scalar::I32, 4);
const VEC4U: Type = Type::vector(Scalar::U32, 4);

macro_rules! operators {
    (@wire) => { None };
    (@wire $family:ident _ $later:literal) => { Some(WireTags { family: Family::$family, vir0: None, later: $later }) };
    (@wire $family:ident $vir0:literal $later:literal) => { Some(WireTags { family: Family::$family, vir0: Some($vir0), later: $later }) };
    ($($op:ident $spelling:literal $form:expr, $rule:expr, $gives:ident, [$($wire:tt)*] $help:literal $(, $accuracy:expr)?;)*) => {
        /// An operator or a built-in function.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { $(#[doc = $help] $op),* }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op),*];

            pub fn help(self) -> &'static str {
                [$($help),*][self as usize]
            }

            /// How far a device may be from the true result, where WGSL says so outright.
            pub fn accuracy(self) -> Option<Accuracy> {
                match self { $($(Op::$op => Some($accuracy),)?)* _ => None }
            }

            fn spelled(spelling: &str) -> Option<Op> {
                // `-` is both `Sub` and `Negate`; the parser tells them apart by position.
                #[allow(unreachable_patterns)]
                match spelling { $($spelling => Some(Op::$op),)* _ => None }
            }
        }

        static ROWS: &[Row] = {
            use {Domain::*, Form::*, Rule::*};
            &[$(Row {
                spelling: $spelling,
                form: $form,
                arity: arity($form),
                rule: $rule,
                gives: Gives::$gives,
                wire: operators!(@wire $($wire)*),
            }),*]
        };
    };
}

operators! {
    Or "||" Infix(1), Logic, Value, [] "Either is true. Skips the right side if the left is true.";
    And "&&" Infix(2), Logic, Value, [] "Both are true. Skips the right side if the left is false.";
    Eq "==" Infix(3), Test(Any), Value, [Binary 10 0x0b] "Equal.";
    Ne "!=" Infix(3), Test(Any), Value, [Binary 11 0x0c] "Not equal.";
    Lt "<" Infix(3), Test(Number), Value, [Binary 12 0x0d] "Less than.";
    Gt ">" Infix(3), Test(Number), Value, [Binary 13 0x0e] "Greater than.";
    Le "<=" Infix(3), Test(Number), Value, [Binary 14 0x0f] "At most.";
    Ge ">=" Infix(3), Test(Number), Value, [Binary 15 0x10] "At least.";
    BitOr "|" Infix(4), Same(Bits), Value, [Binary 6 0x07] "Bitwise or.";
    BitXor "^" Infix(5), Same(Bits), Value, [Binary 7 0x08] "Bitwise exclusive or.";
    BitAnd "&" Infix(6), Same(Bits), Value, [Binary 5 0x06] "Bitwise and.";
    Shl "<<" Infix(7), Counted(Integer, 1), Value, [Binary 8 0x09] "Shifts left, by the count modulo the width.";
    Shr ">>" Infix(7), Counted(Integer, 1), Value, [Binary 9 0x0a] "Shifts right, by the count modulo the width. Signed on `i32`.";
    Add "+" Infix(8), Same(Number), Value, [Binary 0 0x01] "Adds. Integers wrap.";
    Sub "-" Infix(8), Same(Number), Value, [Binary 1 0x02] "Subtracts. Integers wrap.";
    Mul "*" Infix(9), Same(Number), Value, [Binary 2 0x03] "Multiplies, matrices too. Integers wrap.";
    Div "/" Infix(9), Same(Number), Value, [Binary 3 0x04] "Divides. An integer divided by 0 gives 0.",
        Accuracy::ulps(2.5);
    Rem "%" Infix(9), Same(Number), Value, [Binary 4 0x05] "The remainder, with the dividend's sign. An integer modulo 0 gives 0.";
    Negate "-" Prefix, Same(Number), Value, [Unary 0 0x01] "Negates. Integers wrap.";
    BitNot "~" Prefix, Same(Integer), Value, [Unary 1 0x02] "Flips every bit.";
    Not "!" Prefix, Logic, Value, [Unary 2 0x03] "True if false or zero.";
    Choose "?:" Ternary, Choice(0), Value, [] "Runs and gives only the chosen side.";

    Select "select" Call("if_false, if_true, condition"), Choice(2), Value, [] "Runs all three, and gives the chosen value. Works on each component of a vector condition.";
    Pick "pick" Call("condition, if_true, if_false"), Choice(0), Value, [] "Like `?:`, but runs all three.";
    Both "both" Call("a, b"), Logic, Value, [Binary 16 0x11] "Like `&&`, but runs both sides.";
    Either "either" Call("a, b"), Logic, Value, [Binary 17 0x12] "Like `||`, but runs both sides.";
    All "all" Call("v"), Reduce(Any), Value, [] "Whether every component is true.";
    AnyOf "any" Call("v"), Reduce(Any), Value, [] "Whether some component is true.";
    Len "len" Call("buffer"), Special, Value, [] "The number of elements in a buffer or an array.";

    Min "min" Call("a, b"), Same(Number), Value, [Binary 19 0x14] "The lesser.";
    Max "max" Call("a, b"), Same(Number), Value, [Binary 20 0x15] "The greater.";
    Clamp "clamp" Call("x, low, high"), Same(Number), Value, [] "`min(max(x, low), high)`.";
    Abs "abs" Call("x"), Same(Number32), Value, [Unary 9 0x0a] "The magnitude. The least `i32` stays as it is.";
    AbsDiff "abs_diff" Call("a, b"), Same(Number32), Value, [Binary 18 0x13] "The distance between two numbers. A `u32` for integers.";
    Sign "sign" Call("x"), Same(Signed), Value, [Unary 15 0x10] "-1, 0 or 1.";
    MulHigh "mul_high" Call("a, b"), Same(U32), Value, [Binary _ 0x21] "The upper 32 bits of the 64-bit product.";

    CountOneBits "count_one_bits" Call("x"), Same(Word), Value, [Unary 3 0x04] "How many bits are set.";
    CountLeadingZeros "count_leading_zeros" Call("x"), Same(Word), Value, [Unary 4 0x05] "Clear bits above the highest set bit; 32 for 0.";
    CountTrailingZeros "count_trailing_zeros" Call("x"), Same(Word), Value, [Unary 5 0x06] "Clear bits below the lowest set bit; 32 for 0.";
    FirstLeadingBit "first_leading_bit" Call("x"), Same(Word), Value, [] "The position of the highest bit that is set or, on `i32`, unlike the sign. All ones if there is none.";
    FirstTrailingBit "first_trailing_bit" Call("x"), Same(Word), Value, [] "The position of the lowest set bit. All ones for 0.";
    ReverseBits "reverse_bits" Call("x"), Same(Word), Value, [Unary 6 0x07] "The bits in reverse order.";
    ExtractBits "extract_bits" Call("x, offset, count"), Counted(Word, 2), Value, [] "A field of bits, cut off at bit 31. Sign-extended on `i32`.";
    InsertBits "insert_bits" Call("x, bits, offset, count"), Counted(Word, 2), Value, [] "Replaces a field of bits, cut off at bit 31.";
    Pack4x8Unorm "pack4x8unorm" Call("v"), Exact(VEC4F, WORD), Value, []
        "Packs a `vec4f` from 0 to 1 into four bytes, `x` lowest: an RGBA pixel.";
    Unpack4x8Unorm "unpack4x8unorm" Call("x"), Exact(WORD, VEC4F), Value, []
        "Unpacks four bytes into a `vec4f` from 0 to 1.";
    Pack4x8Snorm "pack4x8snorm" Call("v"), Exact(VEC4F, WORD), Value, []
        "Packs a `vec4f` from -1 to 1 into four signed bytes, `x` lowest.";
    Unpack4x8Snorm "unpack4x8snorm" Call("x"), Exact(WORD, VEC4F), Value, []
        "Unpacks four signed bytes into a `vec4f` from -1 to 1.";
    Pack2x16Unorm "pack2x16unorm" Call("v"), Exact(VEC2F, WORD), Value, []
        "Packs a `vec2f` from 0 to 1 into 16 bits each, `x` lowest.";
    Unpack2x16Unorm "unpack2x16unorm" Call("x"), Exact(WORD, VEC2F), Value, []
        "Unpacks two numbers of 16 bits into a `vec2f` from 0 to 1.";
    Pack2x16Snorm "pack2x16snorm" Call("v"), Exact(VEC2F, WORD), Value, []
        "Packs a `vec2f` from -1 to 1 into 16 signed bits each, `x` lowest.";
    Unpack2x16Snorm "unpack2x16snorm" Call("x"), Exact(WORD, VEC2F), Value, []
        "Unpacks two signed numbers of 16 bits into a `vec2f` from -1 to 1.";
    Pack2x16Float "pack2x16float" Call("v"), Exact(VEC2F, WORD), Value, []
        "Packs a `vec2f` into the bits of two `f16`, `x` lowest.";
    Unpack2x16Float "unpack2x16float" Call("x"), Exact(WORD, VEC2F), Value, []
        "Unpacks the bits of two `f16` into a `vec2f`.";
    Pack4xU8 "pack4x_u8" Call("v"), Exact(VEC4U, WORD), Value, []
        "Packs the low bytes of a `vec4u`, `x` lowest.";
    Pack4xU8Clamp "pack4x_u8_clamp" Call("v"), Exact(VEC4U, WORD), Value, []
        "Packs a `vec4u` into four bytes, each at most 255.";
    Unpack4xU8 "unpack4x_u8" Call("x"), Exact(WORD, VEC4U), Value, []
        "Unpacks four bytes into a `vec4u`.";
    Pack4xI8 "pack4x_i8" Call("v"), Exact(VEC4I, WORD), Value, []
        "Packs the low bytes of a `vec4i`, `x` lowest.";
    Pack4xI8Clamp "pack4x_i8_clamp" Call("v"), Exact(VEC4I, WORD), Value, []
        "Packs a `vec4i` into four signed bytes, each from -128 to 127.";
    Unpack4xI8 "unpack4x_i8" Call("x"), Exact(WORD, VEC4I), Value, []
        "Unpacks four signed bytes into a `vec4i`.";
    Dot4U8Packed "dot4_u8_packed" Call("a, b"), Exact(WORD, WORD), Value, []
        "The dot product of two words, each as four bytes.";
    Dot4I8Packed "dot4_i8_packed" Call("a, b"), Exact(WORD, Type::I32), Value, []
        "The dot product of two words, each as four signed bytes.";
    QuantizeToF16 "quantize_to_f16" Call("x"), Same(Float), Value, []
        "Rounds to the precision of an `f16`, and keeps the type.";

    Floor "floor" Call("x"), Same(Float), Value, [Unary 11 0x0c] "Rounds down.";
    Ceil "ceil" Call("x"), Same(Float), Value, [Unary 12 0x0d] "Rounds up.";
    Round "round" Call("x"), Same(Float), Value, [Unary 13 0x0e] "Rounds to the nearest whole number, ties to even.";
    Trunc "trunc" Call("x"), Same(Float), Value, [Unary 14 0x0f] "Rounds toward zero.";
    Fract "fract" Call("x"), Same(Float), Value, [] "`x - floor(x)`.";
    Saturate "saturate" Call("x"), Same(Float), Value, [] "`clamp(x, 0.0, 1.0)`.";
    Step "step" Call("edge, x"), Same(Float), Value, [] "1 where `edge <= x`, and otherwise 0.";
    Smoothstep "smoothstep" Call("low, high, x"), Same(Float), Value, [] "A smooth rise from 0 at `low` to 1 at `high`.";
    Mix "mix" Call("a, b, t"), Same(Float), Value, [] "Blends from `a` at 0 to `b` at 1.";
    Fma "fma" Call("a, b, c"), Same(Float), Value, [] "`a * b + c`, perhaps rounded once.";
    Sqrt "sqrt" Call("x"), Same(Float), Value, [Unary 10 0x0b] "The square root.",
        Accuracy::ulps(4.5);
    InverseSqrt "inverse_sqrt" Call("x"), Same(Float), Value, [Unary _ 0x1f] "One over the square root.";
    Pow "pow" Call("x, y"), Same(Float), Value, [] "`x` to the power `y`, for a positive `x`.";
    Exp "exp" Call("x"), Same(Float), Value, [Unary _ 0x14] "e to the power `x`.",
        Accuracy::EXPONENTIAL;
    Exp2 "exp2" Call("x"), Same(Float), Value, [Unary _ 0x17] "2 to the power `x`.",
        Accuracy::EXPONENTIAL;
    Ldexp "ldexp" Call("x, exponent"), Counted(Float, 1), Value, [] "`x` times 2 to the power of an `i32`.";
    Log "log" Call("x"), Same(Float), Value, [Unary _ 0x15] "The natural logarithm.",
        Accuracy::LOGARITHM;
    Log2 "log2" Call("x"), Same(Float), Value, [Unary _ 0x16] "The logarithm to base 2.",
        Accuracy::LOGARITHM;
    Sin "sin" Call("x"), Same(Float), Value, [Unary 7 0x09] "The sine, of radians.",
        Accuracy::WAVE;
    Cos "cos" Call("x"), Same(Float), Value, [Unary 8 0x08] "The cosine, of radians.",
        Accuracy::WAVE;
    Tan "tan" Call("x"), Same(Float), Value, [Unary _ 0x18] "The tangent, of radians.";
    Asin "asin" Call("x"), Same(Float), Value, [Unary _ 0x1a] "The inverse sine.",
        Accuracy::INVERSE_WAVE;
    Acos "acos" Call("x"), Same(Float), Value, [Unary _ 0x19] "The inverse cosine.",
        Accuracy::INVERSE_WAVE;
    Atan "atan" Call("x"), Same(Float), Value, [Unary _ 0x1b] "The inverse tangent.",
        Accuracy::ulps(4096.0);
    Atan2 "atan2" Call("y, x"), Same(Float), Value, [] "The angle of the point (x, y).",
        Accuracy::ulps(4096.0);
    Sinh "sinh" Call("x"), Same(Float), Value, [Unary _ 0x1d] "The hyperbolic sine.";
    Cosh "cosh" Call("x"), Same(Float), Value, [Unary _ 0x1e] "The hyperbolic cosine.";
    Tanh "tanh" Call("x"), Same(Float), Value, [Unary _ 0x1c] "The hyperbolic tangent.",
        Accuracy::TANH;
    Asinh "asinh" Call("x"), Same(Float), Value, [] "The inverse hyperbolic sine.";
    Acosh "acosh" Call("x"), Same(Float), Value, [] "The inverse hyperbolic cosine.";
    Atanh "atanh" Call("x"), Same(Float), Value, [] "The inverse hyperbolic tangent.";
    Degrees "degrees" Call("radians"), Same(Float), Value, [] "Radians as degrees.";
    Radians "radians" Call("degrees"), Same(Float), Value, [] "Degrees as radians.";
    IsNan "is_nan" Call("x"), Test(Float), Value, [Unary 16 0x11] "Whether the bits are a NaN.";
    IsInf "is_inf" Call("x"), Test(Float), Value, [Unary 17 0x12] "Whether the bits are an infinity.";
    IsFinite "is_finite" Call("x"), Test(Float), Value, [Unary 18 0x13] "Whether the bits are neither a NaN nor an infinity.";

    Dot "dot" Call("a, b"), Reduce(Number32), Value, [] "The dot product.";
    Length "length" Call("v"), Reduce(Float), Value, [] "The length of a vector.";
    Distance "distance" Call("a, b"), Reduce(Float), Value, [] "The distance between two points.";
    Normalize "normalize" Call("v"), Special, Value, [] "The vector of length 1 in the same direction.";
    Cross "cross" Call("a, b"), Special, Value, [] "The cross product of two `vec3f`.";
    Reflect "reflect" Call("incident, normal"), Special, Value, [] "The direction of a reflected ray.";
    Refract "refract" Call("incident, normal, ratio"), Special, Value, [] "The direction of a refracted ray, or zero where it is wholly reflected.";
    FaceForward "face_forward" Call("v, incident, normal"), Special, Value, [] "`v` where `dot(incident, normal) < 0`, and otherwise `-v`.";
    Transpose "transpose" Call("m"), Special, Value, [] "A matrix with its rows and columns exchanged.";
    Determinant "determinant" Call("m"), Special, Value, [] "The determinant of a square matrix.";
    Inverse "inverse" Call("m"), Special, Value, [] "The inverse of a square matrix.";
    Sample "sample" Call("texture, uv"), Special, Value, [] "In a stage, the `vec4f` colour of an image at a `vec2f` from 0 to 1. It is filtered, and repeats.";

    AtomicAdd "atomic_add" Call("buffer[i], value"), Atomic, Value, [Atomic 0 0x01] "Adds to an element as one step, and gives its old value.";
    AtomicSub "atomic_sub" Call("buffer[i], value"), Atomic, Value, [] "Subtracts from an element as one step, and gives its old value.";
    AtomicOr "atomic_or" Call("buffer[i], value"), Atomic, Value, [Atomic 1 0x02] "Sets bits of an element as one step, and gives its old value.";
    AtomicAnd "atomic_and" Call("buffer[i], value"), Atomic, Value, [Atomic 2 0x03] "Keeps bits of an element as one step, and gives its old value.";
    AtomicXor "atomic_xor" Call("buffer[i], value"), Atomic, Value, [Atomic 3 0x04] "Flips bits of an element as one step, and gives its old value.";
    AtomicMin "atomic_min" Call("buffer[i], value"), Atomic, Value, [Atomic 4 0x05] "Lowers an element as one step, and gives its old value.";
    AtomicMax "atomic_max" Call("buffer[i], value"), Atomic, Value, [Atomic 5 0x06] "Raises an element as one step, and gives its old value.";
    AtomicExchange "atomic_exchange" Call("buffer[i], value"), Atomic, Value, [Atomic 6 0x07] "Replaces an element as one step, and gives its old value.";
    AtomicCompareExchange "atomic_compare_exchange" Call("buffer[i], expected, value"), Atomic, Value, [Atomic 7 0x08] "Replaces an element if it holds `expected`, and gives its old value. Never fails spuriously.";
    AtomicLoad "atomic_load" Call("buffer[i]"), Atomic, Value, [] "Reads an element that others change with atomics.";
    AtomicStore "atomic_store" Call("buffer[i], value"), Atomic, Nothing, [] "Writes an element that others reach with atomics.";

    SubgroupAdd "subgroup_add" Call("x"), Subgroup(Number32), Value, [Subgroup _ 1] "The sum over the subgroup.";
    SubgroupMul "subgroup_mul" Call("x"), Subgroup(Number32), Value, [Subgroup _ 2] "The product over the subgroup.";
    SubgroupMin "subgroup_min" Call("x"), Subgroup(Number32), Value, [Subgroup _ 3] "The least in the subgroup.";
    SubgroupMax "subgroup_max" Call("x"), Subgroup(Number32), Value, [Subgroup _ 4] "The greatest in the subgroup.";
    SubgroupAnd "subgroup_and" Call("x"), Subgroup(Word), Value, [Subgroup _ 5] "The bitwise and over the subgroup.";
    SubgroupOr "subgroup_or" Call("x"), Subgroup(Word), Value, [Subgroup _ 6] "The bitwise or over the subgroup.";
    SubgroupXor "subgroup_xor" Call("x"), Subgroup(Word), Value, [Subgroup _ 7] "The bitwise exclusive or over the subgroup.";
    SubgroupInclusiveAdd "subgroup_inclusive_add" Call("x"), Subgroup(Number32), Value, [] "The sum over this lane and those below it.";
    SubgroupExclusiveAdd "subgroup_exclusive_add" Call("x"), Subgroup(Number32), Value, [] "The sum over the lanes below this one.";
    SubgroupInclusiveMul "subgroup_inclusive_mul" Call("x"), Subgroup(Number32), Value, [] "The product over this lane and those below it.";
    SubgroupExclusiveMul "subgroup_exclusive_mul" Call("x"), Subgroup(Number32), Value, [] "The product over the lanes below this one.";
    SubgroupAll "subgroup_all" Call("condition"), Subgroup(Any), Value, [] "Whether it is true in every lane.";
    SubgroupAny "subgroup_any" Call("condition"), Subgroup(Any), Value, [] "Whether it is true in some lane.";
    SubgroupBallot "subgroup_ballot" Call("condition"), Subgroup(Any), Value, [] "A `vec4u` with a bit for each lane where it is true.";
    SubgroupBroadcastFirst "subgroup_broadcast_first" Call("x"), Subgroup(Number32), Value, [] "The value in lane 0.";
    SubgroupShuffle "subgroup_shuffle" Call("x, lane"), Subgroup(Number32), Value, [] "The value in another lane, modulo the subgroup size.";
    SubgroupShuffleXor "subgroup_shuffle_xor" Call("x, mask"), Subgroup(Number32), Value, [] "The value in lane `lane ^ mask`, modulo the subgroup size.";
    SubgroupShuffleUp "subgroup_shuffle_up" Call("x, delta"), Subgroup(Number32), Value, [] "The value in lane `lane - delta`, modulo the subgroup size.";
    SubgroupShuffleDown "subgroup_shuffle_down" Call("x, delta"), Subgroup(Number32), Value, [] "The value in lane `lane + delta`, modulo the subgroup size.";

    LoadWord "load_word" Call("bytes, i"), Memory, Value, [] "Bytes `4 * i` to `4 * i + 3` as one `u32`, the first lowest. Those past the end are 0.";
    StoreWord "store_word" Call("bytes, i, word"), Memory, Nothing, [] "Stores four bytes at once, with no atomics. Those past the end are dropped.";
    Load4 "load4" Call("buffer, i"), Memory, Value, [] "The `i`th 16 bytes of a buffer: four numbers, or four words of `bytes`. What is past the end is 0.";
    Store4 "store4" Call("buffer, i, v"), Memory, Nothing, [] "Stores the `i`th 16 bytes of a buffer. What is past the end is dropped.";
    WorkgroupUniformLoad "workgroup_uniform_load" Call("shared[i]"), Memory, Value, [] "Loads between two `workgroup_barrier`s, giving a value on which barriers may depend.";

    WorkgroupBarrier "workgroup_barrier" Call(""), Command, Nothing, [] "Like `barrier`, but orders only workgroup memory, which is quicker.";
    StorageBarrier "storage_barrier" Call(""), Command, Nothing, []
        "Like `barrier`, but orders only buffers.";
    Barrier "barrier" Call(""), Command, Nothing, [] "Waits for the whole workgroup, and orders its workgroup and buffer memory.";
    Truncate "truncate" Call("buffer, length"), Command, Nothing, [] "Shortens a buffer, for later passes and the host. The least length wins.";
    Print "print" Call("\"x = {}\", x"), Command, Nothing, [] "Adds a line to the log. `{}` shows a value, `{x}` shows it in hex and `{c}` as a character.";
    Assert "assert" Call("condition, \"why\""), Command, Nothing, [] "Fails the run unless the condition holds. The message takes values as in `print`.";
    Fail "fail" Call("\"bad byte at {}\", i"), Command, Nothing, [] "Fails the run. The lowest failing invocation of the earliest pass gives the message.";
    Swap "swap" Call("a, b"), Command, Nothing, [] "In `run`, exchanges two buffers without copying.";
    Clear "clear" Call("buffer"), Command, Nothing, [] "In `run`, fills a buffer with zeros.";
}

impl Op {
    /// Finds an operator by its spelling. WGSL's own, such as `inverseSqrt`, work too.
    pub fn named(name: &str) -> Option<Op> {
        Op::spelled(name).or_else(|| {
            let words = name.chars().flat_map(|c| {
                [
                    c.is_ascii_uppercase().then_some('_'),
                    Some(c.to_ascii_lowercase()),
                ]
            });
            Op::spelled(&words.flatten().collect::<String>())
        })
    }

    pub fn from_vir0(family: Family, tag: u8) -> Option<Op> {
        static BY_TAG: [[Option<Op>; 32]; 4] = {
            let (mut table, mut at) = ([[None; 32]; 4], 0);
            while at < ROWS.len() {
                if let Some(WireTags {
                    family,
                    vir0: Some(tag),
                    ..
                }) = ROWS[at].wire
                {
                    table[family as usize][tag as usize] = Some(Op::ALL[at]);
                }
                at += 1;
            }
            table
        };
        *BY_TAG[family as usize].get(usize::from(tag))?
    }

    pub fn from_later(family: Family, tag: u8) -> Option<Op> {
        Op::ALL.iter().copied().find(|op| {
            op.row()
                .wire
                .is_some_and(|wire| wire.family == family && wire.later == tag)
        })
    }

    pub fn vir0_tag(self) -> Option<(Family, u8)> {
        self.row()
            .wire
            .and_then(|wire| Some((wire.family, wire.vir0?)))
    }

    pub fn spelling(self) -> &'static str {
        self.row().spelling
    }

    pub fn form(self) -> Form {
        self.row().form
    }

    pub fn arity(self) -> usize {
        self.row().arity
    }

    /// What a graph calls its operands. The element that an atomic works on is two: a buffer and an
    /// index.
    pub fn ports(self) -> Vec<&'static str> {
        match self.form() {
            Form::Prefix => vec!["x"],
            Form::Infix(_) => vec!["a", "b"],
            Form::Ternary => vec!["condition", "if_true", "if_false"],
            Form::Call(params) => params
                .split([',', ' ', '[', ']'])
                .filter(|name| !name.is_empty())
                .collect(),
        }
    }

    /// Whether its first operand is an element, as in `buffer[i]`.
    pub fn takes_element(self) -> bool {
        self.rule() == Rule::Atomic || self == Op::WorkgroupUniformLoad
    }

    pub fn rule(self) -> Rule {
        self.row().rule
    }

    /// The operands whose type it gives, if that may be an integer.
    pub(crate) fn operands_of_its_type<T>(self, operands: &[T]) -> Option<&[T]> {
        match self.rule() {
            _ if self.arity() != operands.len() => None,
            Rule::Same(Domain::Float) | Rule::Counted(Domain::Float, _) => None,
            Rule::Same(_) => Some(operands),
            Rule::Counted(_, counts) => Some(&operands[..operands.len() - counts]),
            Rule::Choice(0) => Some(&operands[1..]),
            Rule::Choice(_) => Some(&operands[..2]),
            _ => None,
        }
    }

    /// Whether a call of it is a value, and not only a statement.
    pub fn gives_value(self) -> bool {
        self.row().gives == Gives::Value
    }

    /// Whether it reads several elements of a buffer, and does nothing else.
    pub(crate) fn is_wide_load(self) -> bool {
        self.rule() == Rule::Memory && self.gives_value() && !self.takes_element()
    }

    pub(crate) fn is_barrier(self) -> bool {
        matches!(
            self,
            Op::Barrier | Op::WorkgroupBarrier | Op::StorageBarrier
        )
    }

    /// Whether running it can be told from not running it.
    pub fn has_effect(self) -> bool {
        matches!(
            self.rule(),
            Rule::Atomic | Rule::Memory | Rule::Subgroup(_) | Rule::Command
        )
    }

    /// Whether an operand of `self` that is the infix `inner` needs parentheses. This is WGSL's
    /// grammar, which leaves no precedence to remember among shifts and bitwise operators; our own
    /// text is printed the same way.
    pub fn encloses(self, inner: Op, is_left: bool) -> bool {
        let (Form::Infix(outer), Form::Infix(level)) = (self.form(), inner.form()) else {
            return inner.form() == Form::Ternary;
        };
        let is_bitwise = |op| matches!(op, Op::BitAnd | Op::BitOr | Op::BitXor);
        match self {
            Op::Shl | Op::Shr => true,
            _ if self == inner && (is_bitwise(self) || matches!(self, Op::And | Op::Or)) => {
                !is_left
            }
            _ if is_bitwise(self) || is_bitwise(inner) || matches!(inner, Op::And | Op::Or) => true,
            _ if level == outer => !is_left || matches!(self.rule(), Rule::Test(_)),
            _ => level < outer,
        }
    }

    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }
}
