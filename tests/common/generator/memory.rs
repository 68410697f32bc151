//! Programs that carry values of every type through every kind of memory, since a driver lays each
//! out in its own way.

use warpline::ir::{Element, Part, Scalar, Type};

use super::*;

/// Bytes, and each scalar, vector and matrix.
pub fn elements() -> Vec<Element> {
    let mut types = Scalar::ALL.map(Type::scalar).to_vec();
    for rows in 2..=4 {
        types.extend(
            [
                Scalar::Bool,
                Scalar::U32,
                Scalar::I32,
                Scalar::F32,
                Scalar::F16,
            ]
            .map(|scalar| Type::vector(scalar, rows)),
        );
        for columns in 2..=4 {
            let matrix = Type::matrix(columns, rows);
            types.extend([matrix, matrix.of(Scalar::F16)]);
        }
    }
    types
        .into_iter()
        .map(Element::from)
        .chain([Element::Byte])
        .collect()
}

/// What each kind of memory holds in one program.
pub(super) struct Contents {
    /// Read-only, uniform, output, read and written, and temporary.
    pub buffers: [Element; 5],
    pub tiles: [Element; 2],
    pub array: Type,
    pub table: Type,
    pub knob: Type,
}

/// A scalar that depends on a `u32`. A float is a small multiple of a quarter, and never `-0.0`.
pub(super) fn scalar_from(scalar: Scalar, word: &str) -> String {
    match scalar {
        Scalar::Bool => format!("(stir({word}) & 1 == 1)"),
        Scalar::U32 => format!("stir({word})"),
        Scalar::I32 => format!("i32(stir({word}))"),
        Scalar::F32 | Scalar::F16 => {
            format!("({}(i32(stir({word}) & 255) - 128) * 0.25)", scalar.name())
        }
        Scalar::U64 => format!("u64(vec2u(stir({word}), stir(~({word}))))"),
    }
}

fn generator_type(scalar: Scalar) -> Ty {
    match scalar {
        Scalar::Bool => B,
        Scalar::U32 => U,
        Scalar::I32 => I,
        Scalar::F32 => F,
        Scalar::F16 => H,
        Scalar::U64 => Wide,
    }
}

/// A value from its scalars, which are asked for in order.
pub(super) fn construct(ty: Type, scalar: &mut impl FnMut(Scalar) -> String) -> String {
    if ty.is_scalar() {
        return scalar(ty.scalar);
    }
    let parts = match ty.is_aggregate() {
        true => ty.each_part().collect(),
        false => ty.leaves(),
    };
    let parts: Vec<String> = parts
        .iter()
        .map(|part| construct(part.ty, scalar))
        .collect();
    match ty.as_array() {
        Some(_) => format!("[{}]", parts.join(", ")),
        None => format!("{ty}({})", parts.join(", ")),
    }
}

/// A value whose components all depend on a `u32`, each in its own way.
pub(super) fn value_from(ty: Type, word: &str) -> String {
    let mut number = 0;
    construct(ty, &mut |scalar| {
        number += 1;
        scalar_from(scalar, &format!("{word} + {number}"))
    })
}

/// Each scalar of a type, with the selectors that lead to it.
pub(super) fn paths(ty: Type) -> Vec<(String, Scalar)> {
    let path = |leaf: Part| (ty.path_to(leaf.offset, None), leaf.ty.scalar);
    ty.leaves().into_iter().map(path).collect()
}

/// Statements that fold each component of a value into the checksum.
pub(super) fn absorb(value: &str, ty: Type) -> String {
    let mut text = String::new();
    for (path, scalar) in paths(ty) {
        let digest = Generator::digest(&format!("{value}{path}"), generator_type(scalar));
        text += &format!("sum = sum * 31 + {digest}; ");
    }
    text
}

/// A buffer's length, which comes before those of an element that is an array.
pub(super) fn array_of(element: impl Into<Element>, length: impl ToString) -> String {
    let element = element.into().to_string();
    let (base, inner) = element.split_at(element.find('[').unwrap_or(element.len()));
    format!("{base}[{}]{inner}", length.to_string())
}

/// The arguments of `random`, which keep floats small.
fn bounds(ty: Type) -> String {
    let bound = |side: usize| {
        construct(ty, &mut |scalar| {
            let ends = match scalar {
                Scalar::Bool => ["false", "true"],
                Scalar::U32 | Scalar::U64 => ["3", "4000000000"],
                _ => ["-99", "99"],
            };
            ends[side].into()
        })
    };
    if ty.is_struct() {
        format!("min: {}, max: {}", bound(0), bound(1))
    } else if !ty.is_aggregate() && ty.scalar.is_float() {
        "min: -99, max: 99".into()
    } else {
        String::new()
    }
}

impl Generator {
    /// Each kind of memory takes its types in turn, so that a short run of turns leaves none out.
    pub(super) fn memories(&mut self, turn: u64) {
        let choices = elements();
        // Each lap brings other types together.
        let lap = turn / choices.len() as u64;
        let in_turn =
            |offset: u64| choices[((turn + offset * (lap + 1)) % choices.len() as u64) as usize];
        let contents = Contents {
            buffers: [0, 1, 2, 3, 4].map(in_turn),
            tiles: [0, 11].map(in_turn),
            array: in_turn(7).ty(),
            table: in_turn(5).ty(),
            knob: in_turn(9).ty(),
        };
        // Two arrays of the largest matrix must fit the 16 KiB that every device has.
        let size = self.pick(&[4, 32, 32, 48, 64, 96]);
        self.begin_memories(size);
        self.carry(contents);
    }

    pub(super) fn begin_memories(&mut self, size: u32) {
        let count = size * self.pick(&[1, 2, 5]);
        self.preamble();
        self.line(format!("const SIZE = {size}; const COUNT = {count};"));
        self.line(
            "fn stir(x: u32) -> u32 { let y = (x ^ x >> 15) * 0x2c1b3c6d; return y ^ y >> 13; }",
        );
        self.place = Place::default();
        self.vars = vec![("me".into(), U, false), ("sum".into(), U, false)];
    }

    /// Two kernels that pass values through each kind of memory.
    pub(super) fn carry(&mut self, contents: Contents) {
        let Contents {
            array, table, knob, ..
        } = contents;
        let [source, settings, result, state, scratch] = contents.buffers;
        let tiles = [("tile_a", contents.tiles[0]), ("tile_b", contents.tiles[1])];
        for (role, name, element) in [
            ("in", "source", source),
            ("uniform", "settings", settings),
            ("inout", "state", state),
        ] {
            let range = bounds(element.ty());
            let length = self.pick(&["COUNT", "COUNT", "COUNT - 3"]);
            self.line(format!(
                "{role} {name}: {} = random({range});",
                array_of(element, length)
            ));
        }
        self.line(format!(
            "out result: {}; temp scratch: {}; out checksums: u32[COUNT];",
            array_of(result, "COUNT"),
            array_of(scratch, "COUNT")
        ));
        for (name, element) in tiles {
            self.line(format!("shared {name}: {};", array_of(element, "SIZE")));
        }
        // The longest is moved to a buffer.
        let length = self.pick(&[1, 5, 3 + 64 / table.leaves().len()]);
        let entries: Vec<String> = (0..length).map(|_| self.constant(table)).collect();
        self.line(format!(
            "const ENTRIES: {} = [{}];",
            array_of(table, length),
            entries.join(", ")
        ));
        let default = self.constant(knob);
        self.line(format!("param knob: {knob} = {default};"));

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
        self.line(format!("var slots: {};", array_of(array, 3)));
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

    pub(super) fn constant(&mut self, ty: Type) -> String {
        construct(ty, &mut |scalar| self.literal(generator_type(scalar)))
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

    /// One part of a place. An index may be out of bounds.
    fn part_of(&mut self, place: &str, ty: Type) -> (String, Type) {
        let count = ty.part_count();
        let number = self.rng.u32(..count);
        let selector = if ty.is_struct() || self.chance(40) {
            ty.selector(number)
        } else {
            format!(
                "[{} % {}]",
                self.pick(&["me", "sum"]),
                count + self.rng.u32(..2)
            )
        };
        (format!("{place}{selector}"), ty.part(number).unwrap().ty)
    }

    /// Reads a whole value, and at times one part of it where it lies.
    pub(super) fn load(&mut self, place: &str, ty: Type) {
        self.line(format!(
            "{{ let loaded = {place}; {}}}",
            absorb("loaded", ty)
        ));
        if !ty.is_scalar() && self.chance(if ty.is_aggregate() { 70 } else { 40 }) {
            let (place, part) = self.part_of(place, ty);
            self.load(&place, part);
        }
    }

    /// Writes a whole value, and at times one part of it afterwards.
    pub(super) fn store(&mut self, place: &str, ty: Type) {
        let word = self.expr(U, 1);
        let value = value_from(ty, "word");
        self.line(format!("{{ let word = sum + {word}; {place} = {value}; }}"));
        if !ty.is_scalar() && self.chance(if ty.is_aggregate() { 70 } else { 50 }) {
            let (place, part) = self.part_of(place, ty);
            self.store(&place, part);
        }
    }
}
