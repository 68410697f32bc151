//! Writes accesses to memory that is declared as plain words, by following the layout of its type.

use super::Writer;
use super::exprs::camel_case;
use super::views::{Mode, load_word, store_word};
use crate::ir::{Op, Part, Scalar, Type};

/// A place in such memory.
#[derive(Clone)]
pub(super) struct Address<'v> {
    pub view: &'v str,
    pub mode: Mode,
    /// The bytes that `base` counts in: 2 where an `f16` is packed, and otherwise 4.
    pub unit: usize,
    pub base: String,
    /// In bytes, from `base`.
    pub offset: usize,
    /// What is there, as it is laid out.
    pub stored: Type,
}

impl<'v> Address<'v> {
    pub fn start(view: &'v str, mode: Mode, stored: Type) -> Address<'v> {
        let unit = if stored.holds(Scalar::F16) { 2 } else { 4 };
        Address {
            view,
            mode,
            unit,
            base: String::new(),
            offset: 0,
            stored,
        }
    }

    pub fn part(&self, part: Part) -> Address<'v> {
        Address {
            offset: self.offset + part.offset,
            stored: part.ty,
            ..self.clone()
        }
    }

    /// Moves on by a number of values of some type.
    pub fn element(&self, ty: Type, index: &str) -> Address<'v> {
        let plus = if self.base.is_empty() { "" } else { " + " };
        let base = match ty.stride() / self.unit {
            1 => format!("{}{plus}{index}", self.base),
            stride => format!("{}{plus}{index} * {stride}u", self.base),
        };
        Address {
            base,
            stored: ty,
            ..self.clone()
        }
    }

    /// In units.
    fn position(&self, further: usize) -> String {
        match (&*self.base, (self.offset + further) / self.unit) {
            ("", offset) => format!("{offset}u"),
            (base, 0) => base.into(),
            (base, offset) => format!("{base} + {offset}u"),
        }
    }

    /// The index of the word that is some bytes further on.
    fn word(&self, further: usize) -> String {
        let position = self.position(further);
        if self.unit == 4 {
            position
        } else {
            format!("{} / 2u", enclosed(&position))
        }
    }

    fn load(&self, further: usize, is_uniform: bool) -> String {
        if is_uniform {
            format!(
                "workgroupUniformLoad(&{}[{}])",
                self.view,
                self.word(further)
            )
        } else {
            load_word(self.view, self.mode, &self.word(further))
        }
    }

    fn store(&self, further: usize, word: &str) -> String {
        store_word(self.view, self.mode, &self.word(further), word)
    }
}

fn enclosed(expression: &str) -> String {
    if expression.contains(' ') {
        format!("({expression})")
    } else {
        expression.into()
    }
}

impl Writer<'_> {
    /// The statements of a load, and then the expression for its value.
    pub(super) fn load_from_words(
        &mut self,
        ty: Type,
        at: &Address,
        is_uniform: bool,
    ) -> Vec<String> {
        if ty.is_plain() {
            return vec![self.load_plain(ty, at, is_uniform)];
        }
        let loaded = self.namer.local("loaded");
        let mut steps = vec![format!("var {loaded} = {}();", self.spelled(ty))];
        steps.extend(
            self.for_each_plain(ty, &loaded, at, &mut |writer, ty, place, at| {
                vec![format!(
                    "{place} = {};",
                    writer.load_plain(ty, at, is_uniform)
                )]
            }),
        );
        steps.push(loaded.to_string());
        steps
    }

    pub(super) fn store_to_words(&mut self, ty: Type, value: &str, at: &Address) -> Vec<String> {
        self.for_each_plain(ty, value, at, &mut |writer, ty, value, at| {
            store_plain(writer, ty, value, at)
        })
    }

    /// The statements that `each` gives for every scalar and vector within a value.
    fn for_each_plain(
        &mut self,
        ty: Type,
        value: &str,
        at: &Address,
        each: &mut impl FnMut(&mut Self, Type, &str, &Address) -> Vec<String>,
    ) -> Vec<String> {
        if ty.is_plain() {
            return each(self, ty, value, at);
        }
        let mut steps = Vec::new();
        if let (Some((element, length)), Some((stored, _))) = (ty.as_array(), at.stored.as_array())
        {
            let k = self.namer.local("k");
            let inner = self.for_each_plain(
                element,
                &format!("{value}[{k}]"),
                &at.element(stored, &k),
                each,
            );
            steps.push(format!("for (var {k} = 0u; {k} < {length}u; {k}++) {{"));
            steps.extend(inner.iter().map(|step| format!("    {step}")));
            steps.push("}".into());
            return steps;
        }
        for (index, (part, stored)) in (0..).zip(ty.each_part().zip(at.stored.each_part())) {
            let place = value.to_string() + &self.selector(ty, index);
            steps.extend(self.for_each_plain(part.ty, &place, &at.part(stored), each));
        }
        steps
    }

    fn load_plain(&mut self, ty: Type, at: &Address, is_uniform: bool) -> String {
        let word = |further| at.load(further, is_uniform);
        let scalar = at.stored.scalar;
        let parts: Vec<String> = match (scalar, usize::from(ty.rows)) {
            (Scalar::U64, _) => vec![word(0), word(4)],
            (Scalar::F16, 1) => {
                vec![format!(
                    "unpack2x16float({})[{} % 2u]",
                    word(0),
                    enclosed(&at.position(0))
                )]
            }
            // A vector of halves starts on a word.
            (Scalar::F16, rows) => {
                let pair = |first: usize| {
                    let last = if first + 1 == rows { ".x" } else { "" };
                    format!("unpack2x16float({}){last}", word(2 * first))
                };
                (0..rows).step_by(2).map(pair).collect()
            }
            (_, rows) => (0..rows)
                .map(|row| from_word(scalar, &word(4 * row)))
                .collect(),
        };
        let full = if ty.scalar == Scalar::F16 {
            ty.of(Scalar::F32)
        } else {
            ty
        };
        let value = match &parts[..] {
            [only] => only.clone(),
            _ => format!("{}({})", self.spelled(full), parts.join(", ")),
        };
        if full != ty && self.has_f16 {
            format!("{}({value})", self.spelled(ty))
        } else {
            value
        }
    }

    /// The statements of an atomic, and then the expression for the old value.
    pub(super) fn atomic_on_word(&mut self, op: Op, at: &Address, values: &[&str]) -> Vec<String> {
        let scalar = at.stored.scalar;
        let place = format!("&{}[{}]", at.view, at.word(0));
        let words: Vec<String> = values.iter().map(|value| to_word(scalar, value)).collect();
        let mut steps = match (op, scalar) {
            (Op::AtomicCompareExchange, _) => self.compare_exchange(&place, &words[0], &words[1]),
            (Op::AtomicMin | Op::AtomicMax, Scalar::I32 | Scalar::F32)
            | (Op::AtomicAdd | Op::AtomicSub, Scalar::F32) => {
                self.retried(op, scalar, &place, values[0])
            }
            _ => vec![format!(
                "{}({place}, {})",
                camel_case(op.spelling()),
                words[0]
            )],
        };
        let old = steps.pop().unwrap_or_default();
        steps.push(from_word(scalar, &old));
        steps
    }

    /// WGSL's exchange may fail although the values match, and only then is it tried again.
    pub(super) fn compare_exchange(
        &mut self,
        place: &str,
        expected: &str,
        value: &str,
    ) -> Vec<String> {
        let attempt = self.namer.local("attempt");
        let exchange =
            format!("{attempt} = atomicCompareExchangeWeak({place}, {expected}, {value});");
        vec![
            format!("var {exchange}"),
            format!("while !{attempt}.exchanged && {attempt}.old_value == {expected} {{"),
            format!("    {exchange}"),
            "}".into(),
            format!("{attempt}.old_value"),
        ]
    }

    /// Adds to a float whose old value nobody wants. Where many invocations meet, all but one would
    /// fail each attempt of [`Writer::retried`]. Here each takes the sum out and puts it back, and
    /// carries on with whatever another has put there meanwhile.
    pub(super) fn add_by_exchange(&mut self, op: Op, at: &Address, value: &str) -> Vec<String> {
        let place = format!("&{}[{}]", at.view, at.word(0));
        let [rest, sum] = ["rest", "sum"].map(|name| self.namer.local(name));
        let sign = if op == Op::AtomicSub { "-" } else { "" };
        vec![
            format!("var {rest} = {sign}{value};"),
            "loop {".into(),
            format!("    let {sum} = bitcast<f32>(atomicExchange({place}, 0u)) + {rest};"),
            format!("    {rest} = bitcast<f32>(atomicExchange({place}, bitcast<u32>({sum})));"),
            format!("    if bitcast<u32>({rest}) == 0u {{ break; }}"),
            "}".into(),
            rest.to_string(),
        ]
    }

    /// An atomic that WGSL lacks. An attempt fails only when another invocation's has succeeded.
    fn retried(&mut self, op: Op, scalar: Scalar, place: &str, value: &str) -> Vec<String> {
        let [old, wanted, attempt] =
            ["old", "wanted", "attempt"].map(|name| self.namer.local(name));
        let number = from_word(scalar, &old);
        let (new, is_kept) = match op {
            Op::AtomicAdd => (format!("{number} + {value}"), None),
            Op::AtomicSub => (format!("{number} - {value}"), None),
            Op::AtomicMin => (value.into(), Some(format!("!({number} > {value})"))),
            _ => (value.into(), Some(format!("!({value} > {number})"))),
        };
        let new = to_word(scalar, &new);
        let mut is_kept = is_kept.unwrap_or_else(|| format!("{wanted} == {old}"));
        // A device need not compare a NaN as the language does.
        if scalar == Scalar::F32 && matches!(op, Op::AtomicMin | Op::AtomicMax) {
            is_kept += &format!(" || max({wanted} << 1u, {old} << 1u) > 0xff000000u");
        }
        vec![
            format!("var {old} = atomicLoad({place});"),
            "loop {".into(),
            format!("    let {wanted} = {new};"),
            format!("    if {is_kept} {{ break; }}"),
            format!("    let {attempt} = atomicCompareExchangeWeak({place}, {old}, {wanted});"),
            format!("    if {attempt}.exchanged {{ break; }}"),
            format!("    {old} = {attempt}.old_value;"),
            "}".into(),
            old.to_string(),
        ]
    }
}

fn store_plain(writer: &mut Writer, ty: Type, value: &str, at: &Address) -> Vec<String> {
    let rows = usize::from(ty.rows);
    let component = |row: usize| {
        let picked = if rows == 1 {
            value.into()
        } else {
            value.to_string() + &ty.selector(row as u32)
        };
        if ty.scalar == Scalar::F16 {
            format!("f32({picked})")
        } else {
            picked
        }
    };
    let mut packed = |low: &str, high: &str| {
        let pack = writer.support("pack_halves", Type::vector(Scalar::F32, 2));
        format!("{pack}(vec2f({low}, {high}))")
    };
    let store_pair = |first: usize| match first + 1 < rows {
        true => {
            let pair = packed(&component(first), &component(first + 1));
            vec![at.store(2 * first, &pair)]
        }
        false => {
            let place = format!("&{}[{}]", at.view, at.word(2 * first));
            let shift = format!("({} % 2u * 16u)", enclosed(&at.position(2 * first)));
            vec![
                format!("atomicAnd({place}, ~(0xffffu << {shift}));"),
                format!(
                    "atomicOr({place}, {} << {shift});",
                    packed(&component(first), "0")
                ),
            ]
        }
    };
    match at.stored.scalar {
        Scalar::U64 => vec![
            at.store(0, &format!("{value}.x")),
            at.store(4, &format!("{value}.y")),
        ],
        Scalar::F16 => (0..rows).step_by(2).flat_map(store_pair).collect(),
        scalar => (0..rows)
            .map(|row| at.store(4 * row, &to_word(scalar, &component(row))))
            .collect(),
    }
}

pub(super) fn from_word(scalar: Scalar, word: &str) -> String {
    match scalar {
        Scalar::U32 => word.into(),
        Scalar::Bool => format!("bool({word})"),
        _ => format!("bitcast<{}>({word})", scalar.name()),
    }
}

/// As a value holds it, so an `f16` gives the bits of an `f32`.
pub(super) fn to_word(scalar: Scalar, value: &str) -> String {
    match scalar {
        Scalar::U32 => value.into(),
        Scalar::Bool => format!("u32({value})"),
        Scalar::F16 => format!("bitcast<u32>(f32({value}))"),
        _ => format!("bitcast<u32>({value})"),
    }
}
