//! Programs whose `run` decides what to do from what its kernels have written.

use super::*;

const QUESTIONS: [&str; 8] = [
    "now[0] & 1",
    "next[turns % 7] % 3 == 0",
    "gauge[0].total % 4 != 0",
    "gauge[0].peak.y < f32(turns * 8)",
    "turns % 2 == 0 && now[1] > next[1]",
    "turns > 3 || is_odd(next, turns)",
    "now[2] > next[2] && turns != 1",
    "!is_odd(now, 0)",
];

impl Generator {
    pub(super) fn solver(&mut self) {
        self.preamble();
        self.place = Place::default();
        self.vars = ["left", "turn"].map(|name| (name.into(), U, false)).into();
        let (count, value) = (self.pick(&[3, 64, 300]), self.expr(U, 3));
        let role = self.pick(&["out", "temp"]);
        self.line(format!(
            "struct Gauge {{ total: u32, peak: vec2f }}
            inout now: u32[{count}] = random(); {role} next: u32[{count}]; out gauge: Gauge[1];
            out trail: u32[1];
            fn is_odd(xs: &u32[], at: u32) -> bool {{ return xs[at % len(xs)] % 2 == 1; }}
            kernel relax(turn: u32) over {count} {{ if gid.x >= {count} {{ return; }}
                let left = now[(gid.x + 1) % {count}];
                next[gid.x] = (left >> 3) + left * 5 + turn + {value};
                atomic_add(gauge[0].total, left >> 7);
                atomic_max(gauge[0].peak.y, f32(left & 63)); }}
            kernel note(mark: u32) over 1 {{ if gid.x == 0 {{ trail[0] = trail[0] * 31 + mark; }} }}
            run {{ var turns = 0;"
        ));
        self.host_block(2, false);
        self.line("note(turns); }");
    }

    fn host_block(&mut self, depth: u32, in_loop: bool) {
        self.line("{ relax(turns); turns += 1;");
        for _ in 0..self.rng.u32(2..=3) {
            self.host_stmt(depth, in_loop);
        }
        self.line("}");
    }

    fn host_stmt(&mut self, depth: u32, in_loop: bool) {
        let question = self.pick(&QUESTIONS);
        match self.rng.u32(..10) {
            0..2 if depth > 0 => {
                let range = self.pick(&["0..3", "5..0 by -2"]);
                self.line(format!("for _ in {range}"));
                self.host_block(depth - 1, true);
            }
            2..4 if depth > 0 => {
                self.line(format!("while turns < 9 && ({question})"));
                self.host_block(depth - 1, true);
            }
            4 if depth > 0 => {
                for head in [format!("if {question}"), "else".into()] {
                    self.line(head);
                    self.host_block(depth - 1, in_loop);
                }
            }
            5 if depth > 0 => {
                self.line("switch turns % 3 { case 1, 2");
                self.host_block(depth - 1, in_loop);
                self.line("}");
            }
            0..6 if in_loop => {
                let exit = self.pick(&["break", "continue"]);
                self.line(format!("if {question} {{ {exit}; }}"));
            }
            0..7 => self.line(format!("if {question} {{ note(turns); swap(now, next); }}")),
            _ => self.line("swap(now, next);"),
        }
    }
}
