//! Owns every identifier in the output, so that the user's `sum` is still `sum` and their `loop` is
//! not.

use std::borrow::Cow;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Name, support};
use crate::ir::{Op, Type};

const LONGEST: usize = 60;

/// WGSL's keywords and reserved words, and the predeclared names that are not in the operator
/// table.
const RESERVED: &str = "alias break case const const_assert continue continuing default diagnostic \
    discard else enable false fn for if let loop override requires return struct switch true var \
    while NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await \
    become binding_array cast catch class co_await co_return co_yield coherent column_major common \
    compile compile_fragment concept const_cast consteval constexpr constinit crate debugger \
    decltype delete demote demote_to_helper do dynamic_cast enum explicit export extends extern \
    external fallthrough filter final finally friend from fxgroup get goto groupshared highp impl \
    implements import inline instanceof interface layout lowp macro macro_rules match mediump meta \
    mod module move mut mutable namespace new nil noexcept noinline nointerpolation non_coherent \
    noncoherent noperspective null nullptr of operator package packoffset partition pass patch \
    pixelfragment precise precision premerge priv protected pub public readonly ref regardless \
    register reinterpret_cast require resource restrict self set shared sizeof smooth snorm static \
    static_assert static_cast std subroutine super target template this thread_local throw trait \
    try type typedef typeid typename typeof union unless unorm unsafe unsized use using varying \
    virtual volatile wgsl where with writeonly yield array atomic ptr sampler sampler_comparison \
    f16 f64 i16 u16 i64 vec2 vec3 vec4 bitcast function private workgroup uniform storage read \
    write read_write immediate push_constant arrayLength workgroupBarrier storageBarrier \
    workgroupUniformLoad atomicCompareExchangeWeak textureSample textureSampleLevel texture_2d";

#[derive(Default)]
pub(super) struct Namer {
    /// The globals, and the locals in view. Nothing is ever shadowed.
    taken: FxHashSet<Name>,
    locals: Vec<Name>,
    /// The next suffix to try for a name, so that many equal names stay cheap.
    suffixes: FxHashMap<String, u32>,
}

impl Namer {
    pub fn global(&mut self, wanted: &str) -> Name {
        let clean = cleaned(wanted);
        let mut name = Name::from(if is_reserved(&clean) {
            format!("{clean}_").into()
        } else {
            Cow::from(&*clean)
        });
        let mut suffix = 2;
        while !self.taken.insert(name.clone()) {
            if suffix > 4 {
                let next = self.suffixes.entry(clean.to_string()).or_insert(suffix);
                (suffix, *next) = (*next, *next + 1);
            }
            (name, suffix) = (
                format!("{}_{suffix}", clean.trim_end_matches('_')).into(),
                suffix + 1,
            );
        }
        name
    }

    pub fn reserve(&mut self, locals: usize) {
        self.taken.reserve(locals);
    }

    pub fn local(&mut self, wanted: &str) -> Name {
        let name = self.global(wanted);
        self.locals.push(name.clone());
        name
    }

    pub fn mark(&self) -> usize {
        self.locals.len()
    }

    /// Frees the names of the locals declared since a mark.
    pub fn restore(&mut self, mark: usize) {
        for name in self.locals.drain(mark..) {
            self.taken.remove(&name);
        }
    }
}

fn cleaned(name: &str) -> Cow<'_, str> {
    // Letters that every compiler's Unicode tables have had for long: Latin, Greek, Cyrillic, kana
    // and Han.
    let is_letter = |c: char| {
        c.is_ascii_alphabetic()
            || (c.is_alphabetic()
                && matches!(c, 'À'..='ž' | 'Α'..='ω' | 'А'..='я' | 'ぁ'..='ん' | 'ァ'..='ン' | '一'..='龥'))
    };
    let is_inner = |c: char| is_letter(c) || c.is_ascii_digit() || c == '_';
    let is_simple = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if name.len() <= LONGEST
        && name.starts_with(is_letter)
        && (is_simple || name.chars().all(is_inner))
    {
        return name.into();
    }
    let kept: String = name
        .chars()
        .take(LONGEST)
        .map(|c| if is_inner(c) { c } else { '_' })
        .collect();
    match kept.trim_start_matches('_') {
        "" => "n".into(),
        rest if rest.starts_with(is_letter) => rest.to_string().into(),
        rest => format!("n{rest}").into(),
    }
}

fn is_reserved(name: &str) -> bool {
    static WORDS: LazyLock<FxHashSet<Cow<str>>> = LazyLock::new(|| {
        let ours = [
            Op::Len,
            Op::Pick,
            Op::Both,
            Op::Either,
            Op::Barrier,
            Op::Truncate,
            Op::Print,
            Op::Assert,
            Op::Fail,
            Op::Swap,
            Op::Clear,
            Op::Inverse,
            Op::Sample,
            Op::Load4,
            Op::Store4,
        ];
        let builtins = Op::ALL
            .iter()
            .filter(|op| !ours.contains(op))
            .map(|op| super::exprs::camel_case(op.spelling()));
        RESERVED
            .split_whitespace()
            .map(Cow::from)
            .chain(builtins)
            .collect()
    });
    let is_type = |name: &str| Type::parse(name, |_| None).is_some();
    WORDS.contains(name)
        || is_type(name)
        || name
            .rsplit_once('_')
            .is_some_and(|(stem, ty)| is_type(ty) && support::is_stem(stem))
}
