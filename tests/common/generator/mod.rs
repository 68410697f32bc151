//! Random programs that are well typed and free of races, and whose results no device may round
//! differently.
//!
//! Every invocation folds all that it computes into a checksum. It writes only its own elements,
//! but for atomics that commute and workgroup memory between barriers. Floats stay small multiples
//! of a quarter.

mod control;
mod exprs;
mod host;
pub mod memory;
mod pipeline;
pub mod records;

use fastrand::Rng;

use Ty::*;

#[derive(Clone, Copy, PartialEq)]
enum Ty {
    U,
    I,
    F,
    B,
    Wide,
    V2,
    V4,
    I3,
    F3,
    H,
    H4,
}

const TYPES: [Ty; 14] = [U, U, U, I, I, F, B, Wide, V2, V4, I3, F3, H, H4];
const NAMES: [&str; 30] = [
    "a",
    "b",
    "x",
    "i",
    "value",
    "min",
    "loop",
    "target",
    "filter",
    "storage",
    "vec4f",
    "launch",
    "status",
    "div_u32",
    "load_xs",
    "__x",
    "_",
    "größe",
    "`a b`",
    "`\\u{2028}*/`",
    "`if`",
    "main",
    "array",
    "slice_gid",
    "while",
    "switch",
    "case",
    "default",
    "struct",
    "by",
];
const EDGES: [u32; 16] = [
    0,
    1,
    2,
    3,
    7,
    8,
    31,
    32,
    33,
    64,
    255,
    256,
    65_536,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_ffff,
];

/// Statements that the whole workgroup must reach.
const GATHERINGS: &[&str] = &[
    "tile[local] = $u; barrier(); sum += tile[$u % (len(tile) + 1)]; barrier();",
    "tile[local] = $u; sum ^= workgroup_uniform_load(tile[scale]);",
    "mail[me] = $u; barrier(); sum += mail[me - local + $u % SIZE]; barrier();",
    "atomic_add(tally[$u % 3], $u); workgroup_barrier(); sum += \
     atomic_load(tally[1]); workgroup_barrier();",
    "mail[me] = $u; storage_barrier(); sum += mail[me - local + $u % SIZE]; \
     storage_barrier();",
    "sum += pass_round(tile, $u, scale + 1);",
    "crumbs[local] = $u; barrier(); sum += crumbs[$u % SIZE]; barrier();",
    "if wid.x % 2 == 0 { tile[local] = sum; barrier(); sum += tile[0]; \
     barrier(); }",
];

impl Ty {
    fn name(self) -> &'static str {
        [
            "u32", "i32", "f32", "bool", "u64", "vec2u", "vec4u", "vec3i", "vec3f", "f16", "vec4h",
        ][self as usize]
    }
}

/// Reads a range such as `0..2000`.
pub fn seeds(range: &str) -> std::ops::Range<u64> {
    let (from, to) = range.split_once("..").expect("seeds are a range");
    from.parse().unwrap()..to.parse().unwrap()
}

pub fn program(seed: u64) -> String {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        out: String::new(),
        vars: Vec::new(),
        functions: Vec::new(),
        place: Place::default(),
        names: 0,
    };
    match seed % 6 {
        5 if seed % 24 == 11 => generator.solver(),
        2 | 5 => generator.pipeline(),
        3 => generator.records(),
        4 => generator.memories(seed / 6),
        _ => generator.general(),
    }
    generator.out
}

struct Generator {
    rng: Rng,
    out: String,
    /// Each with whether it can be assigned to.
    vars: Vec<(String, Ty, bool)>,
    functions: Vec<(String, Ty, Ty)>,
    place: Place,
    names: usize,
}

/// What the code being written may do.
#[derive(Clone, Copy, Default)]
struct Place {
    /// Reach the buffers and ids of a general program.
    has_memory: bool,
    is_uniform: bool,
    in_loop: bool,
    in_switch: bool,
    returns: Option<Ty>,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.out.extend([text.as_ref(), "\n"]);
    }

    /// A value as a `u32`. A zero may have either sign, so floats go by their value.
    fn digest(value: &str, ty: Ty) -> String {
        let template = [
            "@",
            "u32(@)",
            "u32(i32(@ * 4))",
            "u32(@)",
            "dot(vec2u(@), vec2u(3, 5))",
            "dot(@, vec2u(3, 5))",
            "dot(@, vec4u(3, 5, 7, 11))",
            "u32(dot(@, vec3i(3, 5, 7)))",
            "u32(dot(vec3i(@ * 4), vec3i(3, 5, 7)))",
            "u32(i32(@ * 4))",
            "u32(dot(vec4i(@ * 4), vec4i(3, 5, 7, 11)))",
        ];
        template[ty as usize].replace('@', value)
    }

    fn name(&mut self, scope: usize) -> String {
        let name = self.pick(&NAMES);
        self.names += 1;
        if self.vars[scope..].iter().any(|var| var.0 == name) || self.chance(40) {
            format!("v{}", self.names)
        } else {
            name.into()
        }
    }

    fn block(&mut self, head: String, place: Place, depth: u32) {
        let (scope, outer) = (self.vars.len(), std::mem::replace(&mut self.place, place));
        self.line(head + " {");
        self.likely_trouble(depth);
        for _ in 0..self.rng.u32(1..=3) {
            self.stmt(scope, depth);
        }
        self.line("}");
        self.vars.truncate(scope);
        self.place = outer;
    }

    fn stmt(&mut self, scope: usize, depth: u32) {
        let (ty, place) = (self.pick(&TYPES), self.place);
        let inner = Place {
            is_uniform: false,
            ..place
        };
        let text = match self.rng.u32(..100) {
            0..10 if depth > 0 => {
                let head = self.fill("if $b", B, 2);
                self.block(head, inner, depth - 1);
                for head in ["else if $u", "else"] {
                    let head = self.fill(head, B, 1);
                    if !self.chance(45) {
                        break;
                    }
                    self.block(head, inner, depth - 1);
                }
                return;
            }
            10..16 if depth > 0 => return self.counted_loop(depth - 1),
            16..19 if depth > 0 => return self.open_loop(depth - 1),
            19..22 if depth > 0 => return self.switch(depth - 1),
            76..81 if depth > 0 && place.is_uniform => return self.open_loop(depth - 1),
            81..86 if depth > 0 && place.is_uniform => return self.switch(depth - 1),
            22..26 | 70..76 if place.in_loop => self
                .pick(&["if $b { break; }", "if $b { sum += 1; continue; }"])
                .into(),
            22..26 | 70..76 if place.in_switch => "if $b { break; }".into(),
            26..30 if let Some(result) = place.returns => {
                format!("if $b {{ return {}; }}", self.expr(result, 1))
            }
            26..38 if place.is_uniform => self.pick(GATHERINGS).into(),
            38..50 if place.has_memory => self
                .pick(&[
                    "own[me] = $u;",
                    "own[me] += $u;",
                    "letters[me] = $u;",
                    "signed[me] ^= $i;",
                    "atomic_add(sums[$u % 5], $u);",
                    "atomic_or(masks[$u % 3], $u);",
                    "own[me + 0x40000000] = $u;",
                    "truths[me] = $u;",
                    "pairs[me] = $2;",
                    "pairs[me].y += $u;",
                    "store4(quads, me, $4);",
                    "touch($u);",
                    "poke(own, $u);",
                    "atomic_add(charges[$u % 3][$u % 3], $f);",
                    "atomic_sub(charges[$u % 3].x, $f);",
                    "halves[me] = f16($i % 2048);",
                    "if me % 5 == 1 { print(\"{} {x} {}\", $i, $w, $4); }",
                    "truncate(sums, 3 + $u % 4);",
                ])
                .into(),
            50..56 => self
                .pick(&[
                    "stack[$u % 5] = $u; sum += stack[$u % 5];",
                    "stack[2] -= $u; sum += stack[2] + stack[7];",
                    "{ var g: vec2u[2][3]; g[$u % 3][$u % 4] = $2; g[1][$u % 4][$u % 3] += $u; \
                     sum += g[$u % 3][$u % 4].y + g[1][1].x; }",
                    "{ var v = $4; v[$u % 5] = 9; v.xy = v.yx; sum += v.x ^ v.w; }",
                ])
                .into(),
            // Deeper than WGSL's parsers go.
            56..57 => format!("sum += {}sum{};", "(3u * ".repeat(70), " + 1u)".repeat(70)),
            57..70 if let Some((name, ty, _)) = self.vars.last().filter(|var| var.2).cloned() => {
                format!("{name} = {};", self.expr(ty, 3))
            }
            _ => {
                let (value, name, mutable) = (self.expr(ty, 3), self.name(scope), self.chance(40));
                self.line(format!(
                    "{} {name} = {value}; sum = sum * 31 + {};",
                    if mutable { "var" } else { "let" },
                    Self::digest(&name, ty)
                ));
                return self.vars.push((name, ty, mutable));
            }
        };
        let text = self.fill(&text, U, 2);
        self.line(text);
    }

    fn preamble(&mut self) {
        let table: Vec<String> = (0..70).map(|_| self.rng.u32(..).to_string()).collect();
        self.line(format!(
            "const SEVEN = 7; const TABLE = [{}];",
            table.join(", ")
        ));
        for number in 0..self.rng.usize(..3) {
            let (param, result) = (self.pick(&TYPES), self.pick(&TYPES));
            (self.vars, self.place) = (
                vec![("given".into(), param, false)],
                Place {
                    returns: Some(result),
                    ..Place::default()
                },
            );
            self.line(format!(
                "fn f{number}(given: {}) -> {} {{ var sum = 1; var stack: u32[4];",
                param.name(),
                result.name()
            ));
            self.vars.push(("sum".into(), U, false));
            for _ in 0..self.rng.u32(..3) {
                self.stmt(0, 1);
            }
            let value = self.expr(result, 2);
            self.line(format!("return {value}; }}"));
            self.functions.push((format!("f{number}"), param, result));
        }
    }

    /// One kernel that may use the whole language. A device binds only so many buffers, so each
    /// program reaches a few.
    fn general(&mut self) {
        let (size, over) = self.pick(&[
            ([1, 1], "5"),
            ([4, 1], "9"),
            ([8, 1], "24"),
            ([64, 1], "70"),
            ([4, 2], "7, 3"),
            ([32, 1], "64"),
        ]);
        self.preamble();
        let (start, has_subgroups) = (
            self.out.len(),
            size[1] == 1 && size[0] >= 32 && self.chance(60),
        );
        loop {
            self.out.truncate(start);
            (self.vars, self.place) = (
                vec![("me".into(), U, false), ("sum".into(), U, false)],
                Place {
                    has_memory: true,
                    is_uniform: true,
                    ..Place::default()
                },
            );
            self.line(format!(
                "@workgroup({}, {}) kernel main over {over} {{",
                size[0], size[1]
            ));
            self.line(
                "let me = invocation; let local = me % SIZE; var sum = me; var stack: u32[4];",
            );
            for _ in 0..self.rng.u32(4..10) {
                self.stmt(0, 2);
            }
            for _ in (0..3).filter(|_| has_subgroups) {
                let template = self.pick(&[
                    "subgroup_add($u)",
                    "u32(subgroup_min($i))",
                    "subgroup_xor($2).y",
                    "subgroup_exclusive_add($u)",
                    "subgroup_inclusive_mul($u)",
                    "subgroup_ballot($b).x",
                    "subgroup_shuffle($u, $u)",
                    "subgroup_shuffle_up($u, 1)",
                    "subgroup_shuffle_xor($u, $u)",
                    "u32(subgroup_any($b))",
                    "subgroup_broadcast_first($u)",
                    "u32(subgroup_max($f))",
                    "lane + subgroup_size",
                ]);
                let value = self.fill(template, U, 1);
                self.line(format!("sum = sum * 31 + {value};"));
            }
            self.line("out[me] = sum; }");
            let names = [
                "xs", "text", "floats", "flags", "longs", "letters", "signed", "sums", "masks",
                "truths", "pairs", "quads", "mail", "charges", "halves",
            ];
            let words: Vec<&str> = self.out[start..]
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .collect();
            let has_status = words.contains(&"print") || self.out.contains("while ");
            let reached = names.iter().filter(|name| words.contains(name)).count();
            if reached + usize::from(has_status) <= 7 {
                break;
            }
        }
        let (xs, text) = (self.pick(&[0, 1, 37, 41]), self.pick(&[0, 3, 21, 38]));
        self.line(format!(
            "const SIZE = {}; param scale: u32 = {}; param is_on: bool = true;
            in xs: u32[{xs}] = random(); in text: bytes[{text}] = random(); \
                in floats: f32[8] = random(min: -99, max: 99);
            in flags: bool[8] = random(); uniform longs: u64[5] = random(); \
                inout own: u32[128] = random(); inout letters: bytes[61] = random();
            inout signed: i32[60] = random(); out sums: u32[4]; out masks: u32[2]; \
                out truths: bool[128]; out pairs: vec2u[20]; out quads: u32[77];
            temp mail: u32[128]; out out: u32[128]; shared tile: u32[SIZE]; shared tally: u32[2]; \
                shared crumbs: bytes[SIZE];
            out charges: vec2f[2]; inout halves: f16[61] = random();
            fn peek(from: &u32[], at: u32) -> u32 {{ return from[at] + len(from); }}
            fn peek_byte(from: &bytes, at: u32) -> u32 {{ return from[at]; }}
            fn poke(to: &u32[], value: u32) {{ to[invocation] ^= value + peek(to, invocation); }}
            fn pass_round(ring: &u32[], first: u32, turns: u32) -> u32 {{ var held = first; \
                var left = turns; while left > 0 {{ ring[local_index] = held; barrier(); \
                held += ring[(local_index + 1) % SIZE]; barrier(); left -= 1; }} return held; }}
            fn touch(by: u32) -> u32 {{ own[invocation] = own[invocation] * 3 + by; \
                return own[invocation]; }}",
            size[0] * size[1],
            xs % 3,
        ));
    }
}
