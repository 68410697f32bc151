//! Programs that carry values of every type through every kind of memory, since a driver lays each
//! out in its own way.

use warpline::ir::{Element, Scalar, Type};

use super::*;

/// Bytes, and each scalar, vector and matrix.
pub fn elements() -> Vec<Element> {
    let mut types = Scalar::ALL.map(Type::scalar).to_vec();
    for rows in 2..=4 {
        types.extend(
            [Scalar::Bool, Scalar::U32, Scalar::I32, Scalar::F32]
                .map(|scalar| Type::vector(scalar, rows)),
        );
        types.extend((2..=4).map(|columns| Type::matrix(columns, rows)));
    }
    types
        .into_iter()
        .map(Element::from)
        .chain([Element::Byte])
        .collect()
}

fn fits_buffer(element: Element) -> bool {
    let ty = element.ty();
    ty.rows != 3 && (ty.scalar != Scalar::Bool || ty.is_scalar())
}

fn fits_array(element: Element) -> bool {
    element != Element::Byte && !element.ty().is_matrix()
}

fn fits_param(element: Element) -> bool {
    let ty = element.ty();
    element != Element::Byte
        && (ty == Type::BOOL || !matches!(ty.scalar, Scalar::Bool | Scalar::U64))
}

/// A scalar that depends on a `u32`. A float is a small multiple of a quarter, and never `-0.0`.
fn scalar_from(scalar: Scalar, word: &str) -> String {
    match scalar {
        Scalar::Bool => format!("(stir({word}) & 1 == 1)"),
        Scalar::U32 => format!("stir({word})"),
        Scalar::I32 => format!("i32(stir({word}))"),
        Scalar::F32 | Scalar::F16 => format!("(f32(i32(stir({word}) & 255) - 128) * 0.25)"),
        Scalar::U64 => format!("u64(vec2u(stir({word}), stir(~({word}))))"),
    }
}

fn generator_type(scalar: Scalar) -> Ty {
    match scalar {
        Scalar::Bool => B,
        Scalar::U32 => U,
        Scalar::I32 => I,
        Scalar::F32 | Scalar::F16 => F,
        Scalar::U64 => Wide,
    }
}

/// A value from its scalars, which are asked for by number.
fn construct(ty: Type, mut scalar: impl FnMut(u8) -> String) -> String {
    if ty.is_scalar() {
        return scalar(0);
    }
    let scalars: Vec<String> = (0..ty.rows * ty.columns).map(scalar).collect();
    format!("{ty}({})", scalars.join(", "))
}

/// A value whose components all depend on a `u32`, each in its own way.
fn value_from(ty: Type, word: &str) -> String {
    construct(ty, |number| {
        scalar_from(ty.scalar, &format!("{word} + {number}"))
    })
}

/// Statements that fold each component of a value into the checksum.
fn absorb(value: &str, ty: Type) -> String {
    match ty.parts() {
        Some((part, count)) => (0..count)
            .map(|at| absorb(&format!("{value}[{at}]"), part))
            .collect(),
        None => format!(
            "sum = sum * 31 + {}; ",
            Generator::digest(value, generator_type(ty.scalar))
        ),
    }
}

impl Generator {
    /// Each kind of memory takes its types in turn, so that a short run of turns leaves none out.
    pub(super) fn memories(&mut self, turn: u64) {
        let in_turn = |fits: fn(Element) -> bool, offset: u64| {
            let choices: Vec<Element> = elements()
                .into_iter()
                .filter(|&element| fits(element))
                .collect();
            // Each lap brings other types together.
            let lap = turn / choices.len() as u64;
            choices[((turn + offset * (lap + 1)) % choices.len() as u64) as usize]
        };
        let [source, settings, result, state, scratch] =
            [0, 1, 2, 3, 4].map(|offset| in_turn(fits_buffer, offset));
        let tiles = [
            ("tile_a", in_turn(|_| true, 0)),
            ("tile_b", in_turn(|_| true, 11)),
        ];
        let array = in_turn(fits_array, 0).ty();
        let table = in_turn(fits_array, 5).ty();
        let knob = in_turn(fits_param, 0).ty();

        // Two arrays of the largest matrix must fit the 16 KiB that every device has.
        let size = self.pick(&[4, 32, 32, 48, 64, 96]);
        let count = size * self.pick(&[1, 2, 5]);
        self.preamble();
        self.line(format!("const SIZE = {size}; const COUNT = {count};"));
        self.line(
            "fn stir(x: u32) -> u32 { let y = (x ^ x >> 15) * 0x2c1b3c6d; return y ^ y >> 13; }",
        );
        for (role, name, element) in [
            ("in", "source", source),
            ("uniform", "settings", settings),
            ("inout", "state", state),
        ] {
            let range = if element.ty().scalar == Scalar::F32 {
                "min: -99, max: 99"
            } else {
                ""
            };
            let length = self.pick(&["COUNT", "COUNT", "COUNT - 3"]);
            self.line(format!(
                "{role} {name}: {element}[{length}] = random({range});"
            ));
        }
        self.line(format!(
            "out result: {result}[COUNT]; temp scratch: {scratch}[COUNT]; out checksums: \
             u32[COUNT];"
        ));
        for (name, element) in tiles {
            self.line(format!("shared {name}: {element}[SIZE];"));
        }
        // The longest is moved to a buffer.
        let length = self.pick(&[1, 5, 67]);
        let entries: Vec<String> = (0..length).map(|_| self.constant(table)).collect();
        self.line(format!(
            "const ENTRIES: {table}[{length}] = [{}];",
            entries.join(", ")
        ));
        let default = self.constant(knob);
        self.line(format!("param knob: {knob} = {default};"));

        self.place = Place::default();
        self.vars = vec![("me".into(), U, false), ("sum".into(), U, false)];
        self.line("kernel first over COUNT { let me = gid.x; var sum = me;");
        self.load("source[me]", source.ty());
        self.store("scratch[me]", scratch.ty());
        self.line("}");

        self.line("@workgroup(SIZE) kernel second over COUNT { let me = gid.x; var sum = me;");
        self.load("scratch[(me + 1) % COUNT]", scratch.ty());
        self.load("settings[stir(sum) % (COUNT + 1)]", settings.ty());
        self.load("ENTRIES[stir(sum) % (len(ENTRIES) + 1)]", table);
        self.load("knob", knob);
        for (name, element) in tiles {
            self.exchange(name, element.ty());
        }
        self.line(format!("var slots: {array}[3];"));
        for index in ["me % 3", "stir(sum) % 4"] {
            self.store(&format!("slots[{index}]"), array);
        }
        self.load("slots[me % 3]", array);
        self.load("slots[stir(sum) % 4]", array);
        self.load("state[me]", state.ty());
        self.store("state[me]", state.ty());
        self.store("result[me]", result.ty());
        self.load("result[me]", result.ty());
        self.line("checksums[me] = sum; }");
    }

    fn constant(&mut self, ty: Type) -> String {
        construct(ty, |_| self.literal(generator_type(ty.scalar)))
    }

    /// Neighbours write their elements at once, and then read one another's.
    fn exchange(&mut self, name: &str, ty: Type) {
        for guard in ["", "if stir(sum) % 3 != 0 "]
            .into_iter()
            .take(self.rng.usize(1..=2))
        {
            self.line(format!("{guard}{{"));
            let index = self.pick(&["lid.x", "lid.x", "SIZE - 1 - lid.x", "lid.x ^ 1"]);
            self.store(&format!("{name}[{index}]"), ty);
            let barrier = self.pick(&["barrier();", "workgroup_barrier();"]);
            self.line(format!("}} {barrier}"));
            self.load(&format!("{name}[(lid.x + 1) % SIZE]"), ty);
            self.load(&format!("{name}[stir(sum) % (SIZE + 1)]"), ty);
            self.line(barrier);
        }
    }

    /// Reads a whole value, and at times one part of it where it lies.
    fn load(&mut self, place: &str, ty: Type) {
        self.line(format!(
            "{{ let loaded = {place}; {}}}",
            absorb("loaded", ty)
        ));
        if let Some((part, count)) = ty.parts()
            && self.chance(40)
        {
            self.load(&format!("{place}[me % {count}]"), part);
        }
    }

    /// Writes a whole value, and at times one part of it afterwards.
    fn store(&mut self, place: &str, ty: Type) {
        let word = self.expr(U, 1);
        self.line(format!(
            "{{ let word = sum + {word}; {place} = {}; }}",
            value_from(ty, "word")
        ));
        if let Some((part, count)) = ty.parts()
            && self.chance(50)
        {
            let index = if self.chance(50) {
                format!("sum % {count}")
            } else {
                self.rng.u32(..count).to_string()
            };
            self.store(&format!("{place}[{index}]"), part);
        }
    }
}
