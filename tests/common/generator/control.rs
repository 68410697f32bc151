//! Random loops and switches.

use super::*;

/// Each with the type of its counter. None makes more than a dozen passes.
const RANGES: [(&str, Ty); 18] = [
    ("0..3", U),
    ("0..3", U),
    ("1..12", U),
    ("$u % 3..$u % 5", U),
    ("-2i..$i % 3", I),
    ("5..2", U),
    ("0xfffffffd..0xffffffff", U),
    ("0..7 by 3", U),
    ("6..0 by -2", U),
    ("5..0 by -4", U),
    ("0xfffffff8..0xffffffff by 5", U),
    ("0x7ffffffai..0x7fffffffi by 4", I),
    ("-2147483641i..-2147483648i by -3", I),
    ("$u % 4..$u % 9 by (sum + $u) % 4", U),
    ("$u % 9..$u % 9 by (i32(sum) + $i) % 4", U),
    ("$i % 5..$i % 5 by (i32(sum) + $i) % 4", I),
    ("u32($u)..u32($u) by u32($u) | 0x40000000", U),
    ("$i..$i by ($b ? 0x7fffffffi : -2147483648i)", I),
];

impl Generator {
    /// At times opens a block with what is hardest to get right there, and would seldom come up.
    pub(super) fn likely_trouble(&mut self, depth: u32) {
        let place = self.place;
        let template = match self.rng.u32(..100) {
            0..40 if place.is_uniform => self.pick(GATHERINGS),
            0..40 if place.in_switch && place.in_loop => "if $b { continue; }",
            40..55 if place.in_loop && depth > 0 => return self.open_loop(depth - 1),
            55..70 if place.in_loop && depth > 0 => return self.switch(depth - 1),
            _ => return,
        };
        let text = self.fill(template, U, 1);
        self.line(text);
    }

    /// A loop is either left early or has barriers.
    fn loop_place(&mut self, is_uniform: bool) -> Place {
        let leaves = !(self.place.is_uniform && is_uniform) || self.chance(50);
        Place {
            in_loop: leaves,
            in_switch: false,
            is_uniform: !leaves,
            ..self.place
        }
    }

    pub(super) fn counted_loop(&mut self, depth: u32) {
        let (range, ty) = self.pick(&RANGES);
        let (name, place) = (self.name(0), self.loop_place(!range.contains('$')));
        let head = format!("for {name} in {}", self.fill(range, U, 1));
        self.vars.push((name, ty, false));
        self.block(head, place, depth);
        self.vars.pop();
    }

    /// Counts down first, so that `continue` cannot make it endless.
    pub(super) fn open_loop(&mut self, depth: u32) {
        let place = self.loop_place(true);
        let (start, condition, first) = match place.is_uniform {
            true => self.pick(&[
                ("scale + wid.x % 2", "# > 0", ""),
                ("2u", "true", "if # == 0 { break; }"),
            ]),
            false => self.pick(&[
                ("$u % 5", "#", ""),
                ("4u", "# > 0 && $b", ""),
                ("3u", "both($b, # > 0)", ""),
                ("$u % 4", "true", "if # == 0 { break; }"),
            ]),
        };
        self.names += 1;
        let left = format!("left{}", self.names);
        let head = format!("var # = {start}; while {condition} {{ {first} # -= 1;");
        let head = self.fill(&head.replace('#', &left), U, 1);
        self.block(head, place, depth);
        self.line(format!("sum = sum * 31 + {left}; }}"));
    }

    pub(super) fn switch(&mut self, depth: u32) {
        let is_uniform = self.place.is_uniform && self.chance(50);
        let (selector, mut labels) = match is_uniform {
            true => ("(wid.x + scale) % 3", ["case 0", "case 1, 7", "default"]),
            false => self.pick(&[
                ("$u % 4", ["case 0", "case 1, 3", "default"]),
                ("$i % 3", ["case -2, 2", "case 0", "case -1"]),
                (
                    "$u",
                    ["case 0xffffffff, SEVEN", "case 1 << 31, 0", "default"],
                ),
                ("$i", ["case -2147483648i", "case -1, 1, 2", "default"]),
            ]),
        };
        let place = Place {
            is_uniform,
            in_switch: !is_uniform,
            ..self.place
        };
        let selector = self.fill(selector, U, 2);
        self.line(format!("switch {selector} {{"));
        self.rng.shuffle(&mut labels);
        for label in &labels[self.rng.usize(..2)..] {
            self.block(label.to_string(), place, depth);
        }
        self.line("}");
    }
}
