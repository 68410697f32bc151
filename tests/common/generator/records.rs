//! Programs with random structs and arrays, whose parts are reached one by one.

use warpline::ir::{Element, Scalar, Type};

use super::memory::{Contents, absorb, array_of, elements, paths, scalar_from, value_from};
use super::*;

const FIELDS: [&str; 10] = [
    "a", "x", "xy", "loop", "größe", "case", "by", "__x", "struct", "f16",
];

/// Makes random types, and keeps the text that declares their structs.
pub struct Types {
    pub rng: Rng,
    pub declarations: String,
    structs: Vec<Type>,
}

impl Types {
    pub fn new(seed: u64) -> Types {
        Types {
            rng: Rng::with_seed(seed),
            declarations: String::new(),
            structs: Vec::new(),
        }
    }

    /// A struct or an array, of at most `room` scalars.
    pub fn aggregate(&mut self, room: usize, depth: u32) -> Type {
        let count = self.rng.usize(1..=room.min(4));
        if self.rng.u32(..3) == 0 {
            return Type::array(self.any(room / count, depth), count as u32);
        }
        let (mut left, mut fields) = (room, Vec::new());
        let mut names = FIELDS;
        self.rng.shuffle(&mut names);
        for (position, &name) in names[..count].iter().enumerate() {
            let ty = self.any(left - (count - 1 - position), depth);
            left -= ty.leaves().len();
            fields.push((name, ty));
        }
        let name = format!("S{}", self.structs.len());
        let written: Vec<String> = fields
            .iter()
            .map(|(name, ty)| format!("{name}: {ty}"))
            .collect();
        self.declarations += &format!("struct {name} {{ {} }}\n", written.join(", "));
        let ty = Type::structure(&name, fields);
        self.structs.push(ty);
        ty
    }

    fn any(&mut self, room: usize, depth: u32) -> Type {
        let choices = match self.rng.u32(..10) {
            0..3 if depth > 0 => return self.aggregate(room, depth - 1),
            3 if depth > 0 => self.structs.clone(),
            0..7 => elements().into_iter().map(Element::ty).collect(),
            _ => Scalar::ALL.map(Type::scalar).to_vec(),
        };
        let fitting: Vec<Type> = choices
            .into_iter()
            .filter(|ty| ty.leaves().len() <= room)
            .collect();
        self.rng.choice(fitting).unwrap_or(Type::U32)
    }
}

impl Generator {
    pub(super) fn records(&mut self) {
        let mut types = Types::new(self.rng.u64(..));
        let choices = [4, 6, 10].map(|room| types.aggregate(room, 2));
        self.line(types.declarations);
        let size = self.pick(&[4, 16, 32]);
        self.begin_memories(size);
        let [a, b, c, d, e, f, g, array, table, knob] = [(); 10].map(|()| self.pick(&choices));
        if self.chance(50) {
            return self.carry(Contents {
                buffers: [a, b, c, d, e].map(Element::from),
                tiles: [f, g].map(Element::from),
                array,
                table,
                knob,
            });
        }
        self.line(format!(
            "out team: {}; shared board: {}; out totals: {}; shared tally: {}; \
             out checksums: u32[COUNT];",
            array_of(a, "COUNT"),
            array_of(b, "SIZE"),
            array_of(c, 3),
            array_of(d, 2),
        ));
        self.functions_of(a);
        let given = self.constant(e);
        self.line(format!("run {{ together({given}); }}"));
        self.line(format!(
            "@workgroup(SIZE) kernel together(given: {e}) over COUNT {{ let me = gid.x; \
             var sum = me;"
        ));
        self.load("given", e);
        self.share_out("team", "me - lid.x", a);
        self.share_out("board", "0", b);
        self.accumulate("totals[stir(me) % 4]", "totals[1]", "me", c);
        self.accumulate("tally[stir(me) % 3]", "tally[1]", "lid.x", d);
        self.line("barrier();");
        self.load("board[lid.x / 4]", b);
        self.load("tally[me % 2]", d);
        let (path, scalar) = self.rng.choice(paths(b)).unwrap();
        self.load(
            &format!("workgroup_uniform_load(board[0]{path})"),
            Type::scalar(scalar),
        );
        self.line("let kept = altered(fetch(team, me), sum); if me == 1 { print(\"{}\", kept); }");
        self.load("kept", a);
        self.exchange_part(a);
        self.line("checksums[me] = sum; }");
    }

    /// Functions that take and give a type, by reference and by value.
    fn functions_of(&mut self, ty: Type) {
        self.line(format!(
            "fn fetch(from: &{}, at: u32) -> {ty} {{ return from[at]; }}
            fn altered(old: {ty}, me: u32) -> {ty} {{ var sum = me; var new = old;",
            array_of(ty, "")
        ));
        let number = self.rng.u32(..ty.part_count());
        self.store(
            &format!("new{}", ty.selector(number)),
            ty.part(number).unwrap().ty,
        );
        let result = match ty.as_struct() {
            Some((name, fields)) => {
                let named = fields
                    .iter()
                    .rev()
                    .map(|(field, _)| format!("{field}: new.{field}"));
                format!("{name}({})", named.collect::<Vec<_>>().join(", "))
            }
            None => "new".into(),
        };
        self.line(format!("return me % 3 == 0 ? old : {result}; }}"));
    }

    /// Neighbours each write one scalar of the same element, at once.
    fn share_out(&mut self, name: &str, first: &str, ty: Type) {
        let paths = paths(ty);
        let count = paths.len();
        self.line(format!("switch lid.x % {count} {{"));
        for (number, (path, scalar)) in paths.into_iter().enumerate() {
            let operator = if scalar == Scalar::Bool {
                "="
            } else {
                self.pick(&["=", "+="])
            };
            let value = scalar_from(scalar, "sum");
            self.line(format!(
                "case {number} {{ {name}[{first} + lid.x / {count}]{path} {operator} {value}; }}"
            ));
        }
        self.line("}");
    }

    /// Each scalar meets one atomic, whose order does not matter. One invocation writes those that
    /// have no atomics, meanwhile.
    fn accumulate(&mut self, any: &str, one: &str, id: &str, ty: Type) {
        for (number, (path, scalar)) in paths(ty).into_iter().enumerate() {
            let value = scalar_from(scalar, &format!("sum + {number}"));
            let op = match scalar {
                Scalar::U32 | Scalar::I32 => self.pick(&["add", "sub", "min", "max", "or", "xor"]),
                Scalar::F32 => self.pick(&["add", "sub", "min", "max"]),
                _ => {
                    self.line(format!("if {id} == {number} {{ {one}{path} = {value}; }}"));
                    continue;
                }
            };
            self.line(format!("atomic_{op}({any}{path}, {value});"));
        }
    }

    /// Atomics whose results count, on a scalar that is the invocation's own.
    fn exchange_part(&mut self, ty: Type) {
        let mut paths = paths(ty);
        paths.retain(|(_, scalar)| matches!(scalar, Scalar::U32 | Scalar::I32 | Scalar::F32));
        let Some((path, scalar)) = self.rng.choice(paths) else {
            return;
        };
        let (place, ty) = (format!("team[me]{path}"), Type::scalar(scalar));
        let value = value_from(ty, "sum");
        self.line(format!("atomic_store({place}, {value});"));
        for op in ["exchange", self.pick(&["add", "min", "max"])] {
            self.line(absorb(&format!("atomic_{op}({place}, {value})"), ty));
        }
        self.line(absorb(&format!("atomic_load({place})"), ty));
    }
}
