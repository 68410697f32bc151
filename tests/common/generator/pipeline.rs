//! Programs of several element-wise passes.

use super::*;

const BYTES: (&str, &str) = ("bytes", "");

/// The type of a buffer's elements, and the part of each that is used.
const ELEMENTS: [(&str, &str); 14] = [
    BYTES,
    BYTES,
    BYTES,
    BYTES,
    ("u32", ""),
    ("u32", ""),
    ("i32", ""),
    ("f32", ""),
    ("f16", ""),
    ("vec2h", ".y"),
    ("vec3u", ".z"),
    ("Pair", ".key"),
    ("Pair", ".half"),
    ("Pair", ".at.y"),
];

impl Generator {
    /// A chain of element-wise kernels that meet the optimiser's conditions, or just miss them.
    pub(super) fn pipeline(&mut self) {
        self.preamble();
        let (count, stages) = (
            self.pick(&[0, 1, 63, 64, 257, 1000, 1027, 4100]),
            self.rng.usize(1..=3),
        );
        let workgroup = self.pick(&[
            "",
            "",
            "@workgroup(1) ",
            "@workgroup(48) ",
            "@workgroup(256) ",
        ]);
        let (mut from, mut from_scale) = (
            self.pick(&[BYTES, BYTES, ("u32", ""), ("i32", "")]),
            self.pick(&[1, 1, 1, 2, 3, 4]),
        );
        let slack = self.pick(&["", "", " + 3", " / 2"]);
        self.line("struct Pair { key: u32, half: f16, at: vec2f }");
        self.line(format!(
            "param n: u32 = {count}; in s0: {}[n * {from_scale}{slack}] = random();",
            from.0
        ));
        for stage in 1..=stages {
            let (to, scale) = (self.pick(&ELEMENTS), self.pick(&[1, 1, 1, 1, 2, 3, 4, 5]));
            let (role, init) = if stage < stages && self.chance(80) {
                ("temp", "")
            } else {
                self.pick(&[
                    ("out", ""),
                    ("inout", if to.1.is_empty() { " = 77" } else { "" }),
                ])
            };
            let slack = self.pick(&["", "", "", " + 5", " * 2 / 3"]);
            self.line(format!(
                "{role} s{stage}: {}[n * {scale}{slack}]{init};",
                to.0
            ));
            let own = format!("len(s{stage})");
            let over = if self.chance(35) {
                &own
            } else {
                self.pick(&["n", "n", "n", "n", "n / 2"])
            };
            self.line(format!(
                "{workgroup}kernel k{stage} over {over} {{ let at = gid.x; var sum = 0; \
                 var stack: u32[4];"
            ));
            let guard = self.pick(&[
                "{",
                "if at < n {",
                "if at >= n { return; } {",
                "if at > 0 && at + 1 < n {",
                "if at % 3 != 1 {",
                "if at == 0 { sum = 5; } if n - 2 >= at {",
                "if lid.x != 7 {",
                "if local_index != 7 { sum = group_size.x;",
                "for once in 0..1 { if at >= n { return; }",
            ]);
            self.line(guard);
            (self.vars, self.place) = (Vec::new(), Place::default());
            for number in 0..self.rng.u32(1..=from_scale.min(3)) {
                let offset = self.pick(&[
                    number as i32,
                    number as i32,
                    number as i32,
                    number as i32,
                    -1,
                    from_scale as i32,
                ]);
                let index = if self.chance(5) {
                    "at * at".into()
                } else {
                    format!(
                        "at * {from_scale} {} {}",
                        if offset < 0 { '-' } else { '+' },
                        offset.abs()
                    )
                };
                self.line(format!(
                    "let e{number} = {}(s{}[{index}]{});",
                    if from == BYTES { "" } else { "u32" },
                    stage - 1,
                    from.1
                ));
                self.vars.push((format!("e{number}"), U, false));
            }
            if self.chance(30) {
                self.stmt(0, 1);
            }
            // Costly enough for a table, where `e0` is a byte.
            if self.chance(15) {
                self.line("sum += (e0 * e0 % 251 + (e0 ^ 77) / 3) * (e0 % 7 + 1) ^ (e0 << 3 | e0 / 5) % 1009;");
            }
            for offset in 0..scale {
                let (element, value) = (
                    format!("s{stage}[at * {scale} + {offset}]{}", to.1),
                    self.expr(U, 3),
                );
                let value = match to {
                    ("f32", _) | (_, ".at.y") => format!("f32(({value} + sum) & 1023)"),
                    ("f16" | "vec2h", _) | (_, ".half") => format!("f16(({value} + sum) & 1023)"),
                    ("i32", _) => format!("i32({value} + sum)"),
                    _ => format!("u32({value} + sum)"),
                };
                let template = self.pick(&[
                    "# = @;",
                    "# = @;",
                    "# = @;",
                    "# = @;",
                    "# = @;",
                    "# += @;",
                    "if e0 & 1 { # = @; }",
                    "",
                    "# = @; sum += u32(#);",
                ]);
                self.line(template.replace('#', &element).replace('@', &value));
            }
            self.line("} }");
            (from, from_scale) = (to, scale);
        }
    }
}
