//! Random expressions of a given type.

use super::*;

impl Generator {
    /// Fills a template, in which `$u`, `$i` and so on are expressions of a type, and `$t` one of
    /// `ty`.
    pub(super) fn fill(&mut self, template: &str, ty: Ty, depth: u32) -> String {
        let mut parts = template.split('$');
        let first = parts.next().unwrap().to_string();
        parts.fold(first, |text, part| {
            let ty = "uifbw24jghq"
                .find(&part[..1])
                .map_or(ty, |at| [U, I, F, B, Wide, V2, V4, I3, F3, H, H4][at]);
            text + &self.expr(ty, depth) + &part[1..]
        })
    }

    pub(super) fn literal(&mut self, ty: Ty) -> String {
        let word = if self.chance(75) {
            self.pick(&EDGES)
        } else {
            self.rng.u32(..)
        };
        match ty {
            U => format!("{word}u"),
            I => format!("({}i)", word as i32),
            F => format!("({:?})", self.rng.i32(-16..=16) as f32 / 4.0),
            B => (word % 2 == 1).to_string(),
            Wide => format!(
                "{}u64",
                u64::from(self.pick(&EDGES)) << 32 | u64::from(word)
            ),
            V2 | V4 => format!("{}({word}u)", ty.name()),
            I3 => format!("vec3i({}, 0, -1)", self.literal(I)),
            F3 => format!("vec3f({}, 1, -2)", self.literal(F)),
            H => format!("({:?}h)", self.rng.i32(-16..=16) as f32 / 4.0),
            H4 => format!("vec4h({}, 1, -2, 0.25)", self.literal(H)),
        }
    }

    pub(super) fn leaf(&mut self, ty: Ty) -> String {
        let visible = |at: usize| {
            self.vars[at + 1..]
                .iter()
                .all(|later| later.0 != self.vars[at].0)
        };
        let vars: Vec<usize> = (0..self.vars.len())
            .filter(|&at| self.vars[at].1 == ty && visible(at))
            .collect();
        if vars.is_empty() || self.chance(30) {
            return self.literal(ty);
        }
        let at = self.pick(&vars);
        self.vars[at].0.clone()
    }

    pub(super) fn expr(&mut self, ty: Ty, depth: u32) -> String {
        const INTEGER: &[&str] = &[
            "($t + $t)",
            "($t - $t)",
            "($t * $t)",
            "($t / $t)",
            "($t % $t)",
            "($t & $t)",
            "($t | $t)",
            "($t ^ $t)",
            "($t << $u)",
            "($t >> $u)",
            "($t >> $i)",
            "(-$t)",
            "(~$t)",
            "min($t, $t)",
            "max($t, $t)",
            "clamp($t, $t, $t)",
        ];
        const WORD: &[&str] = &[
            "count_one_bits($t)",
            "count_leading_zeros($t)",
            "count_trailing_zeros($t)",
            "reverse_bits($t)",
            "first_leading_bit($t)",
            "first_trailing_bit($t)",
            "extract_bits($t, $u, $u)",
            "insert_bits($t, $t, $u, $u)",
            "extract_bits($t, $u % 32, 9)",
            "abs($t)",
        ];
        const ANY: &[&str] = &[
            "($b ? $t : $t)",
            "($u ? $t : $t)",
            "select($t, $t, $b)",
            "pick($b, $t, $t)",
            "[$t, $t, $t][$u % 4]",
        ];
        // Those of floats keep them exact: a product of two is cut back to quarters.
        const FLOAT: &[&str] = &[
            "(clamp($t + $t, -64.0, 64.0))",
            "(floor(clamp($t * $t, -64.0, 64.0) * 4) * 0.25)",
            "min($t, $t)",
            "max($t, $t)",
            "abs($t)",
            "floor($t)",
            "ceil($t)",
            "round($t)",
            "trunc($t)",
            "fract($t)",
            "sign($t)",
            "(-$t)",
            "step($t, $t)",
            "saturate($t)",
            "trunc(fma($t, 0.5, $t) * 0.5)",
        ];
        // An `f16` has eleven bits, so its factors are smaller.
        const HALF: &[&str] = &[
            "clamp($t + $t, -64.0, 64.0)",
            "clamp($t - $t, -64.0, 64.0)",
            "(floor(clamp($t, -8.0, 8.0) * clamp($t, -8.0, 8.0) * 4) * 0.25)",
            "min($t, $t)",
            "max($t, $t)",
            "abs($t)",
            "round($t)",
            "fract($t)",
            "sign($t)",
            "(-$t)",
            "trunc(fma($t, 0.5, $t) * 0.5)",
        ];
        let own: &[&str] = match ty {
            U => &[
                "u32($i)",
                "u32($b)",
                "($b + $u)",
                "u32($w)",
                "u32($w >> 32)",
                "u32($f)",
                "u32($f * 1073741824.0)",
                "mul_high($u, $u)",
                "abs_diff($u, $u)",
                "abs_diff($i, $i)",
                "$4.w",
                "$2[$u]",
                "$4[$u & 3]",
                "dot($2, $2)",
                "u32($4)",
                "TABLE[$u % 80]",
                "($u / 8)",
                "($u % 16)",
                "u32(0f7fc00000)",
                "u32(f32.max)",
                "(SEVEN * $u)",
                "rotl($u, $u)",
                "u32($h)",
                "pack4x8snorm(unpack4x8snorm($u))",
                "pack2x16unorm(unpack2x16unorm($u))",
                "pack2x16snorm(unpack2x16snorm($u))",
                "pack2x16float(vec2f($2 & 2047))",
                "bitcast<u32>(vec2h($2 & 2047))",
                "pack4x_u8($4)",
                "pack4x_u8_clamp($4)",
                "pack4x_i8(vec4i($4))",
                "pack4x_i8_clamp(vec4i($j, $i))",
                "dot4_u8_packed($u, $u)",
            ],
            I => &[
                "i32($u)",
                "i32($f)",
                "i32($f * 1073741824.0)",
                "i32($w)",
                "i32($b)",
                "sign($i)",
                "$j.z",
                "bitcast<i32>($u)",
                "($i % -3)",
                "($i / -1)",
                "i32(0fff800000)",
                "i32($h)",
                "unpack4x_i8($u)[$u % 4]",
                "dot4_i8_packed($u, $u)",
            ],
            F => &[
                "f32($u & 63)",
                "f32($i % 64)",
                "f32($b)",
                "$g.y",
                "f32($h)",
                "quantize_to_f16($f)",
                "unpack2x16float($u & 0x87008700 | 0x40004000).y",
                "f32($w & 63)",
                "floor(dot($g, vec3f(0.25, 0.25, 0.5)))",
                "trunc((mat2x2f($f, 1, 0, -1) * vec2f(0.5, $f)).y * 0.5)",
            ],
            B => &[
                "($u < $u)",
                "($i < $i)",
                "($i >= $i)",
                "($f <= $f)",
                "($f != $f)",
                "($h < $h)",
                "any($q == $q)",
                "($u == $u)",
                "($w < $w)",
                "($w >= $w)",
                "($w == $w)",
                "($b && $b)",
                "($b || $u)",
                "(!$u)",
                "(!$b)",
                "($b ^ $b)",
                "($b & $b)",
                "($b > $b)",
                "both($b, $b)",
                "either($i, $b)",
                "any($4 < $4)",
                "all($j != $j)",
                "bool($w)",
                "bool($2)",
                "is_nan(bitcast<f32>($u))",
                "is_finite(bitcast<f32>($u))",
                "is_inf(0f7f800000)",
                "($u < $u >> 1u)",
            ],
            Wide => &[
                "u64($u)",
                "u64($i)",
                "u64($2)",
                "u64($4)",
                "u64($b)",
                "u64($f * 1099511627776.0)",
                "bitcast<u64>($2)",
            ],
            V2 => &[
                "vec2u($u, $i)",
                "vec2u($w)",
                "$4.zx",
                "vec2u($4)",
                "vec2u($b)",
                "($2 * $u)",
                "($2 << $2)",
                "mul_high($2, $2)",
            ],
            V4 => &[
                "vec4u($2, $u, $u)",
                "vec4u($i)",
                "$2.xyyx",
                "select($4, $4, $4 > $4)",
                "vec4u($4 == $4)",
                "($u - $4)",
                "unpack4x_u8($u)",
            ],
            I3 => &[
                "vec3i($i, $u, $i)",
                "vec3i($g)",
                "vec3i($4)",
                "($j >> vec3u($4))",
                "sign($j)",
            ],
            F3 => &[
                "vec3f($f)",
                "vec3f($j % 32)",
                "$g.zxy",
                "floor(cross($g, vec3f(0.5, 0, -0.5)))",
                "(floor($g) * 0.25)",
            ],
            H => &[
                "f16($f)",
                "f16($u & 63)",
                "f16($i % 64)",
                "f16($b)",
                "$q.z",
                "$q[$u % 5]",
                "floor(dot($q, vec4h(0.25)))",
                "trunc((mat2x2h($h, 1, 0, -1) * vec2h(0.5, $h)).y * 0.5)",
            ],
            H4 => &[
                "vec4h($h)",
                "vec4h($h, $q.xy, $h)",
                "vec4h($4 & 63)",
                "$q.wzxx",
                "select($q, $q, $q > $q)",
                "bitcast<vec4h>($2 & 0x87008700 | 0x40004000)",
            ],
        };
        let memory: &[&str] = match ty {
            U => &[
                "xs[$u]",
                "xs[$u % 50]",
                "text[$u % 40]",
                "text[$i]",
                "len(xs)",
                "gid.x",
                "gid.y",
                "lid.x",
                "wid.x",
                "groups.x",
                "scale",
                "own[me]",
                "own[me]",
                "atomic_add(own[me], $u)",
                "atomic_exchange(own[me], $u)",
                "atomic_max(own[me + ($b ? 0x40000000 : 0)], $u)",
                "atomic_compare_exchange(own[me], own[me] + $b, $u)",
                "touch($u)",
                "letters[me]",
                "load_word(text, $u % 12)",
                "local_index",
                "group_size[$u % 3]",
                "peek(xs, $u % 50)",
                "peek(TABLE, $u % 80)",
                "peek_byte(text, $u % 40)",
            ],
            I => &["atomic_min(signed[me], $i)", "signed[me]"],
            F => &["(floor(floats[$u % 9]) * 0.25)"],
            B => &["flags[$u % 9]", "(touch($u) > $u)", "is_on"],
            H => &["floor(clamp(halves[me], -64.0, 64.0))"],
            Wide => &["longs[$u % 6]"],
            V4 => &["load4(xs, $u % 12)", "load4(text, $u % 4)"],
            _ => &[],
        };
        if depth == 0 || self.chance(12) {
            return self.leaf(ty);
        }
        let callable: Vec<usize> = (0..self.functions.len())
            .filter(|&at| self.functions[at].2 == ty)
            .collect();
        let template = match self.rng.u32(..100) {
            0..8 if !callable.is_empty() => {
                let at = self.pick(&callable);
                let (name, param, _) = self.functions[at].clone();
                return format!("{name}({})", self.expr(param, depth - 1));
            }
            0..25 if self.place.has_memory && !memory.is_empty() => self.pick(memory),
            25..35 => self.pick(ANY),
            35..70 if matches!(ty, F | F3) => self.pick(FLOAT),
            35..70 if matches!(ty, H | H4) => self.pick(HALF),
            35..45 if !matches!(ty, B | Wide) => self.pick(WORD),
            35..75 if !matches!(ty, B | F | F3 | H | H4) => self.pick(INTEGER),
            _ => self.pick(own),
        };
        self.fill(template, ty, depth - 1)
    }
}
