//! The debugger: its steps against values worked out by hand, and going back against going forward.

use std::ops::ControlFlow;

use expect_test::expect;
use warpline::debug::*;
use warpline::ir::Span;
use warpline::launch::Plan;
use warpline::lessons::Lesson;
use warpline::{Compiled, Compiler, Inputs};

const RACE: &str = include_str!("../../examples/race.warp");
const CALLS: &str = "param scale: u32 = 3;
in xs: u32[] = [4, 6, 9, 10];
temp middle: u32[4];
out ys: u32[4];
fn twice(x: u32) -> u32 {
    let sum = x + x;
    return sum;
}
@workgroup(4) kernel first over 4 {
    var total = 0;
    for k in 0..gid.x {
        total += twice(xs[k]);
    }
    middle[gid.x] = gcd(total, 12) * scale;
}
@workgroup(4) kernel second(shift: u32) over 4 {
    ys[gid.x] = middle[3 - gid.x] + shift;
}
run { first(); second(100); }";

fn debug<T>(source: &str, session: impl FnOnce(Program, &Compiled) -> T) -> T {
    debug_with(Compiler::default(), source, session)
}

fn debug_with<T>(
    compiler: Compiler,
    source: &str,
    session: impl FnOnce(Program, &Compiled) -> T,
) -> T {
    let (compiled, inputs) = (compiler.compile(source).unwrap(), Inputs::new());
    let plan = Plan::new(&compiled.checked, &inputs).unwrap();
    let plan = plan.settled(&compiled.checked, 32).unwrap();
    session(
        Program {
            source,
            compiler: &compiler,
            module: &compiled.checked,
            plan: &plan,
            subgroup_size: 32,
        },
        &compiled,
    )
}

fn at(x: u32) -> Position {
    Position {
        gid: [x, 0, 0],
        ..Position::default()
    }
}

/// The invocation, the start of its statement, and what that does.
fn told(source: &str, debugger: &mut Debugger) -> String {
    let state = debugger.state(None).unwrap();
    let Some(Step { place, effects, .. }) = state.step else {
        return "ended".into();
    };
    let text = place
        .op
        .unwrap_or_else(|| source[place.span.range()].lines().next().unwrap().into());
    format!(
        "{}: {text} {}",
        state.position.gid[0],
        effects
            .into_iter()
            .map(|effect| effect.text)
            .collect::<Vec<_>>()
            .join(", ")
    )
}

fn line(source: &str, text: &str, condition: &str) -> [Breakpoint; 1] {
    let start = source.find(text).unwrap();
    [Breakpoint {
        span: Span::new(start, start + text.len()),
        condition: condition.into(),
    }]
}

#[test]
fn steps_go_into_over_out_and_back() {
    debug(CALLS, |program, _| {
        use Motion::*;
        let mut debugger = Debugger::new(program, at(2)).unwrap();
        let motions = [
            Over,
            Over,
            Into,
            Into,
            Out,
            Over,
            Back,
            Back,
            Continue,
            Back,
            Into,
            Out,
            Back,
            Origin(0),
            Reverse,
        ];
        let lines = motions.map(|motion| {
            debugger.step(motion, &[]).unwrap();
            format!("{motion:?} {}\n", told(CALLS, &mut debugger))
        });
        expect![[r#"
            Over 2: for k in 0..gid.x { k = 0
            Over 2: total += twice(xs[k]); xs[0] → 4, total = 8
            Into 2: let sum = x + x; sum = 8
            Into 2: return sum; 8
            Out 2: for k in 0..gid.x { k = 1
            Over 2: total += twice(xs[k]); xs[1] → 6, total = 20
            Back 2: for k in 0..gid.x { k = 1
            Back 2: total += twice(xs[k]); xs[0] → 4, total = 8
            Continue ended
            Back 2: middle[gid.x] = gcd(total, 12) * scale; middle[2] ← 12
            Into 2: primitive.math.gcd x = 20
            Out ended
            Back 2: middle[gid.x] = gcd(total, 12) * scale; middle[2] ← 12
            Origin(0) 2: total += twice(xs[k]); xs[1] → 6, total = 20
            Reverse 2: var total = 0; total = 0
        "#]]
        .assert_eq(&lines.concat());
    });
}

#[test]
fn a_condition_sees_locals_params_ids_and_memory() {
    debug(CALLS, |program, _| {
        let stop = |position, text, condition| {
            let mut debugger = Debugger::new(program, position).unwrap();
            debugger
                .step(Motion::Continue, &line(CALLS, text, condition))
                .map(|()| told(CALLS, &mut debugger))
        };
        assert_eq!(
            stop(
                at(3),
                "total +=",
                "xs[k] == scale * gid.x && twice(total) > len(xs)"
            )
            .unwrap(),
            "3: total += twice(xs[k]); xs[2] → 9, total = 38"
        );
        assert_eq!(
            stop(at(3), "return sum", "x == 6").unwrap(),
            "3: return sum; 12"
        );
        assert_eq!(stop(at(1), "total +=", "k > 0").unwrap(), "ended");
        assert!(
            stop(at(1), "total +=", "totl > 0")
                .unwrap_err()
                .to_string()
                .contains("nothing is named `totl`")
        );
    });
}

#[test]
fn a_value_is_followed_across_passes_to_the_input() {
    debug(CALLS, |program, _| {
        let mut debugger =
            Debugger::new(program, program.writer_of_output("ys", 1).unwrap()).unwrap();
        assert_eq!(
            told(CALLS, &mut debugger),
            "1: ys[gid.x] = middle[3 - gid.x] + shift; middle[2] → 12, ys[1] ← 112"
        );
        let follow = |debugger: &mut Debugger| {
            let element = debugger.state(None).unwrap().step.unwrap().effects[0]
                .reads
                .unwrap();
            debugger
                .writer_of(element)
                .and_then(|position| debugger.go_to(position))
        };
        follow(&mut debugger).unwrap();
        assert_eq!(
            told(CALLS, &mut debugger),
            "2: middle[gid.x] = gcd(total, 12) * scale; middle[2] ← 12"
        );
        debugger.step(Motion::Origin(0), &[]).unwrap();
        assert!(
            follow(&mut debugger)
                .unwrap_err()
                .to_string()
                .contains("no kernel writes `xs[1]` before this")
        );
    });
    let swapped =
        "out a: u32[2]; temp b: u32[2]; kernel k(n: u32) over 2 { b[gid.x] = a[gid.x] + n; }
        run { for n in 1..4 { k(n); swap(a, b); } }";
    debug(swapped, |program, _| {
        assert_eq!(
            program.writer_of_output("a", 1).unwrap(),
            Position { pass: 2, ..at(1) }
        )
    });
}

#[test]
fn a_float_fault_leads_to_the_turn_that_makes_it() {
    let cause = |body: &str| {
        let source = format!(
            "out ys: f32[600]; fn same(x: f32) -> f32 {{ return x; }}
            @workgroup(2) kernel k over 600 {{ for turn in 0..5 {{
            let x = f32(gid.x == 555 ? 3 - i32(turn) : 1);\n{body} }} }}"
        );
        debug(&source, |program, compiled| {
            let (_, findings) = compiled.check_on_cpu(&Inputs::new(), 32).unwrap();
            let position = program.causes_of(&findings.list[0]).unwrap()[0];
            let state = Debugger::new(program, position)
                .unwrap()
                .state(None)
                .unwrap();
            let statement = &source[state.step.unwrap().place.span.range()];
            format!("{} {} {statement}", position.gid[0], state.locals[0].value)
        })
    };
    let inverse = "ys[gid.x] += 1.0 / same(x);";
    assert_eq!(cause(inverse), format!("555 3 {inverse}"));
    assert_eq!(
        cause("let y = pow(x + 0.5, 2.0); ys[gid.x] += y;"),
        "555 4 let y = pow(x + 0.5, 2.0);"
    );
}

#[test]
fn inexact_floats_are_shown_with_their_bounds() {
    let source = "in xs: f32[] = [1.0]; out ys: f32[1];
        kernel k over 1 { let v = vec2f(xs[0], sin(xs[0])); ys[0] = v.y; }";
    debug(source, |program, _| {
        let mut debugger = Debugger::new(program, at(0)).unwrap();
        debugger.step(Motion::Over, &[]).unwrap();
        let state = debugger.state(None).unwrap();
        // WGSL allows a sine 2^-11, which is 4.9e-4.
        assert_eq!(state.locals[0].value, "(1.0, 0.84147096)");
        assert_eq!(state.locals[0].bounded, "(1.0, 0.84147096 ± 5e-4)");
        assert_eq!(
            state.step.unwrap().effects[0].text,
            "ys[0] ← 0.84147096 ± 5e-4"
        );
    });
}

#[test]
fn each_finding_leads_to_its_cause() {
    let causes = |source: &str| {
        debug(source, |program, compiled| {
            let (outcome, findings) = compiled.check_on_cpu(&Inputs::new(), 32).unwrap();
            let positions = outcome.failure.map_or_else(
                || program.causes_of(&findings.list[0]),
                |failure| program.cause_of_failure(&failure),
            );
            positions
                .unwrap()
                .into_iter()
                .map(|position| told(source, &mut Debugger::new(program, position).unwrap()))
                .collect::<Vec<_>>()
        })
    };
    // After the first round, element i holds (i + 1) + (i + 129).
    let sum = "partial[i] += partial[i + half];";
    assert_eq!(
        causes(RACE),
        [
            format!("0: {sum} partial[0] → 130, partial[64] → 258, partial[0] ← 388"),
            format!("64: {sum} partial[64] → 65, partial[192] → 193, partial[64] ← 258")
        ]
    );
    let kernel = |body: &str| {
        format!("out ys: u32[600]; @workgroup(2) kernel k over 600 {{ ys[gid.x] = 1;\n{body} }}")
    };
    assert_eq!(
        causes(&kernel(
            "for k in 0..3 {\nlet y = ys[gid.x == 599 ? 598 + k + k / 2 * 9 + u32(k == 0) : \
             gid.x];\nys[gid.x] = y; }"
        ))[0]
            .rsplit("; ")
            .next()
            .unwrap(),
        "ys[609] is out of bounds, y = 0"
    );
    assert_eq!(
        causes(&kernel("let q = 7 / (gid.x - 555); ys[gid.x] = q;")),
        ["555: let q = 7 / (gid.x - 555); divides by zero, q = 0"]
    );
    assert!(
        causes(&kernel("assert(gid.x != 513, \"at {}\", gid.x);"))[0].ends_with("fails: at 513")
    );
    let late = "shared t: u32[1]; @workgroup(2) kernel k over 2 { for n in 0..3 {\n\
        if lid.x == 0 { t[0] = n; }\nif n < 2 { barrier(); }\nlet seen = t[0];\nbarrier(); } }";
    assert_eq!(
        causes(late),
        [
            "1: let seen = t[0]; t[0] → 2, seen = 2",
            "0: t[0] = n; t[0] ← 2"
        ]
    );
}

#[test]
fn the_workgroup_shows_who_runs_waits_and_has_left() {
    let source = "shared tile: u32[4]; @workgroup(4) kernel k over 4 {
        let i = lid.x;
        if i < 2 { let own = i * 5; tile[i] = own + 1; tile[i] += 1; } \
            else if i == 2 { tile[2] = 9; }
        barrier();
        if i > 0 { return; }
        tile[0] = 0;
    }";
    debug(source, |program, _| {
        use Activity::*;
        let mut debugger = Debugger::new(program, at(0)).unwrap();
        let mut state_at = |text| {
            debugger
                .step(Motion::Continue, &line(source, text, ""))
                .unwrap();
            let State { lanes, shared, .. } = debugger.state(None).unwrap();
            (
                lanes.iter().map(|lane| lane.activity).collect::<Vec<_>>(),
                lanes
                    .into_iter()
                    .map(|lane| lane.value.unwrap_or("-".into()))
                    .collect::<String>(),
                shared[0].1.concat(),
            )
        };
        assert_eq!(
            state_at("tile[i] +="),
            (
                vec![Active, Active, Diverged, Diverged],
                "05--".into(),
                "1600".into()
            )
        );
        assert_eq!(state_at("barrier").0, [Waiting; 4]);
        assert_eq!(
            state_at("tile[0] = 0"),
            (
                vec![Active, Finished, Finished, Finished],
                "0---".into(),
                "2790".into()
            )
        );
    });
}

#[test]
fn stepping_back_gives_the_states_of_a_straight_run() {
    let long = "shared t: u32[8]; out ys: u32[8]; @workgroup(8) kernel k over 8 { var x = lid.x;
        for n in 0..700 { t[lid.x] += x; barrier(); x = x * 3 + t[(lid.x + n) % 8]; barrier(); \
            atomic_add(ys[x % 8], 1); } }";
    for (seed, source) in (0..40)
        .map(crate::generator::program)
        .chain([long.into(), RACE.into()])
        .enumerate()
    {
        debug(&source, |program, compiled| {
            let mut rng = fastrand::Rng::with_seed(seed as u64);
            let passes: Vec<_> = program
                .passes()
                .enumerate()
                .filter(|pass| !pass.1.1.contains(&0))
                .collect();
            let Some((pass, (_, grid))) = rng.choice(passes) else {
                return;
            };
            let start = Position {
                pass: pass as u32,
                gid: grid.map(|side| rng.u64(..side) as u32),
                tick: 0,
            };
            let (mut debugger, mut states) =
                (Debugger::new(program, start).unwrap(), Vec::<State>::new());
            while states.last().is_none_or(|last| last.step.is_some()) {
                states.push(debugger.state(None).unwrap());
                debugger.step(Motion::Into, &[]).unwrap();
            }
            for _ in 0..30 {
                let from = rng.usize(..states.len());
                debugger.go_to(states[from].position).unwrap();
                assert_eq!(debugger.state(None).unwrap(), states[from], "{source}");
                let depth = |state: &State| state.step.as_ref().map_or(0, |step| step.depth);
                debugger.step(Motion::Back, &[]).unwrap();
                let before = states[..from]
                    .iter()
                    .rfind(|state| depth(state) <= depth(&states[from]))
                    .unwrap_or(&states[0]);
                assert_eq!(debugger.state(None).unwrap(), *before, "{source}");
            }
            // A run that never goes back takes the same statements.
            let mut traced = Vec::new();
            let _ = Debugger::new(program, start)
                .unwrap()
                .trace(|step| {
                    traced.push(step);
                    ControlFlow::<()>::Continue(())
                })
                .unwrap();
            let mut rest = traced.iter();
            for step in states.iter().flat_map(|state| &state.step) {
                assert!(
                    rest.any(|traced| traced.place == step.place
                        && step.effects.starts_with(&traced.effects)),
                    "{source}"
                );
            }
            // The last store to an element is what a plain run leaves there.
            for output in compiled
                .check_on_cpu(&Inputs::new(), 32)
                .unwrap()
                .0
                .buffers
                .iter()
                .filter(|output| output.length() > 0 && output.element.bytes() > 1)
            {
                let index = rng.usize(..output.length());
                let Ok(position) = program.writer_of_output(&output.name, index as u32) else {
                    continue;
                };
                debugger.go_to(position).unwrap();
                let (effects, store) = (
                    debugger.state(None).unwrap().step.unwrap().effects,
                    format!("{}[{index}] ← ", output.name),
                );
                if let Some(stored) = effects
                    .iter()
                    .rev()
                    .find_map(|effect| effect.text.strip_prefix(&store))
                {
                    assert_eq!(
                        stored,
                        warpline::ir::value::show_element(output.element, &output.bytes, index),
                        "{source}"
                    );
                }
            }
        });
    }
}

#[test]
fn the_profile_counts_runs_idle_lanes_and_sectors() {
    let source = "in xs: u32[4096]; out ys: u32[128]; kernel k over 128 {
        ys[gid.x] = xs[0];
        let far = xs[gid.x * 8];
        if gid.x % 4 == 0 {
            let near = xs[gid.x];
        }
    }";
    let lines: Vec<_> = debug(source, |program, _| program.profile().unwrap())
        .into_iter()
        .map(|line| (line.line, line.runs, line.divergence, line.scatter))
        .collect();
    assert_eq!(
        lines,
        [
            (2, 128, 0.0, Some(1.0)),
            (3, 128, 0.0, Some(8.0)),
            (4, 128, 0.0, None),
            (5, 32, 0.75, Some(4.0))
        ]
    );
}

#[test]
fn each_lesson_fails_as_given_and_its_solution_is_right() {
    type Right = fn(&[i32], usize) -> i32;
    let right: [(&str, &str, Right); 8] = [
        ("xs", "ys", |xs, i| 2 * xs[i] + 1),
        ("xs", "steps", |xs, i| {
            xs.get(i + 1).map_or(0, |next| next - xs[i])
        }),
        ("image", "flipped", |image, i| image[i % 6 * 10 + i / 6]),
        ("xs", "ys", |xs, i| xs[i ^ 7]),
        ("xs", "ys", |xs, i| xs[(i + 3) % 8]),
        ("digits", "counts", |digits, i| {
            digits.iter().filter(|&&digit| digit == i as i32).count() as i32
        }),
        ("xs", "sums", |xs, i| {
            xs.chunks(16).nth(i).unwrap().iter().sum()
        }),
        ("xs", "totals", |xs, i| xs[..=i].iter().sum()),
    ];
    assert_eq!(Lesson::all().count(), right.len());
    for ((lesson, (input, output, right)), length) in
        Lesson::all().zip(right).zip([8, 10, 60, 24, 8, 18, 40, 16])
    {
        assert!(
            Lesson::of(lesson.solution).unwrap().name == lesson.name && !lesson.goal().is_empty()
        );
        assert!(
            lesson.judge(lesson.source).is_err() && lesson.judge(lesson.solution).is_ok(),
            "{}",
            lesson.name
        );
        let data: Vec<i32> = (0..length).map(|at| at * at % 7 % 4).collect();
        let found = warpline::compile(lesson.solution)
            .unwrap()
            .run_on_cpu(&Inputs::new().with(input, &data))
            .unwrap()
            .get::<i32>(output)
            .unwrap();
        assert!(
            !found.is_empty() && (0..found.len()).all(|i| found[i] == right(&data, i)),
            "{}",
            lesson.name
        );
    }
    // An answer that is only written out meets the sample data, and no other.
    let map = Lesson::all().next().unwrap();
    let answers = warpline::compile(map.solution)
        .unwrap()
        .run_on_cpu(&Inputs::new())
        .unwrap()
        .get::<u32>("ys")
        .unwrap();
    assert!(
        map.judge(&format!("in xs: u32[]; out ys: u32[] = {answers:?};"))
            .unwrap_err()
            .to_string()
            .contains("another order")
    );
}

#[test]
fn a_trace_has_the_statements_and_conditions_as_written() {
    let source = "out ys: u32[4]; kernel k over 1 {
        assert(gid.x == 0);
        if !(gid.x == 0) {}
        ys[gid.x + 1] = atomic_add(ys[0], 2) + 5;
        assert(gid.x == 1, \"no\");
    }";
    let mut lines = String::new();
    let _ = debug(source, |program, _| {
        Debugger::new(program, at(0)).unwrap().trace(|step| {
            let effects: Vec<_> = step.effects.iter().map(|effect| &*effect.text).collect();
            lines += &format!(
                "{} | {}\n",
                &source[step.place.span.range()],
                effects.join(", ")
            );
            ControlFlow::<()>::Continue(())
        })
    });
    expect![[r#"
        assert(gid.x == 0) | true
        if !(gid.x == 0) {} | false
        ys[gid.x + 1] = atomic_add(ys[0], 2) + 5; | ys[0] was 0, ys[1] ← 5
        assert(gid.x == 1, "no") | false
        assert(gid.x == 1, "no") | fails: no
    "#]]
    .assert_eq(&lines);
}

#[test]
fn places_loops_and_questions_read_as_they_are_written() {
    let source = "struct P { at: vec2f, hits: u32[2] }
out ps: P[1];
fn hit(all: &P[], k: u32) {
    all[0].hits[k] += 1;
}
@workgroup(1) kernel k over 1 {
    var n = 2;
    while n > 0 {
        switch n {
            case 1 { ps[0].at.y = 0.5; }
            default { hit(ps, n); }
        }
        n -= 1;
    }
    for k in 4..0 by -2 {
        atomic_add(ps[0].hits[1], k);
    }
}
run { while ps[0].hits[1] < 5 { k(); } }";
    debug(source, |program, _| {
        let passes: Vec<&str> = program.passes().map(|pass| pass.0).collect();
        assert_eq!(passes, ["condition", "k", "condition"]);
        let mut debugger = Debugger::new(program, at(0)).unwrap();
        let mut steps = String::new();
        for pass in 0..3 {
            debugger.go_to(Position { pass, ..at(0) }).unwrap();
            while let step = told(source, &mut debugger)
                && step != "ended"
            {
                steps += &format!("{}\n", step.trim_end());
                debugger.step(Motion::Into, &[]).unwrap();
            }
        }
        expect![[r#"
            0: ps[0].hits[1] < 5 ps[0].hits[1] → 0, answer[0] ← true
            0: var n = 2; n = 2
            0: while n > 0 true
            0: switch n { 2
            0: hit(ps, n)
            0: all[0].hits[k] += 1; an index is out of bounds, an index is out of bounds
            0: n -= 1; n = 1
            0: while n > 0 true
            0: switch n { 1
            0: ps[0].at.y = 0.5; ps[0].at.y ← 0.5
            0: n -= 1; n = 0
            0: while n > 0 false
            0: for k in 4..0 by -2 {
            0: for k in 4..0 by -2 { k = 4
            0: atomic_add(ps[0].hits[1], k); ps[0].hits[1] was 0
            0: for k in 4..0 by -2 { k = 2
            0: atomic_add(ps[0].hits[1], k); ps[0].hits[1] was 4
            0: ps[0].hits[1] < 5 ps[0].hits[1] → 6, answer[0] ← false
        "#]]
        .assert_eq(&steps);
        // The last condition reads what the atomic left, and not the store to another field.
        debugger.go_to(Position { pass: 2, ..at(0) }).unwrap();
        let read = debugger.state(None).unwrap().step.unwrap().effects[0].reads;
        let writer = debugger.writer_of(read.unwrap()).unwrap();
        debugger.go_to(writer).unwrap();
        assert!(told(source, &mut debugger).ends_with("ps[0].hits[1] was 4"));
    });
}

#[test]
fn a_condition_sees_structs_arrays_and_references() {
    let mut library = warpline::Library::standard().clone();
    let op = "op my.split; struct Half { n: u32 } struct Parts { low: Half, high: u32 }
        @value fn of(x: u32) -> Parts { return Parts(Half(x % 2), x / 2); }";
    library.add(op).unwrap();
    let body = "struct Own { grid: f32[2][3] }
        in xs: u32[] = [1, 2, 3, 4]; in ys: u32[] = [5, 6, 7, 8]; out sum: u32[1];
        fn corner(own: Own) -> f32 { return own.grid[1][2]; }
        fn at(data: &u32[], k: u32) -> u32 { return data[k]; }
        fn relay(xs: &u32[], k: u32) -> u32 { return at(xs, k); }
        @workgroup(1) kernel k over 1 {
            for k in 0..4 {
                var grid: f32[2][3];
                grid[1][2] = f32(k);
                let own = Own(grid);
                let parts = my.split(k);
                sum[0] += at(xs, k) + relay(ys, k);
            }
        }";
    // The second has a struct of its own under the name of the op's.
    for source in [
        body.to_string(),
        format!("struct Half {{ other: f32 }} {body}"),
    ] {
        debug_with(Compiler::new(&library), &source, |program, _| {
            for (statement, condition, expected) in [
                ("sum[0] +=", "grid[1][2] == 2.0", "2"),
                ("sum[0] +=", "corner(own) == 1.0", "1"),
                ("sum[0] +=", "parts.low.n == 1 && parts.high == 1", "3"),
                ("return data", "data[k] == 2", "1"),
                ("return data", "data[k] == 7 && len(data) == 4", "2"),
                ("return at", "xs[k] > 7", "3"),
            ] {
                let mut debugger = Debugger::new(program, at(0)).unwrap();
                let breakpoints = line(&source, statement, condition);
                debugger.step(Motion::Continue, &breakpoints).unwrap();
                let locals = debugger.state(None).unwrap().locals;
                let k = locals.iter().find(|local| local.name == "k");
                assert_eq!(k.map(|k| &*k.value), Some(expected), "{condition}");
            }
        });
    }
}

#[test]
fn scatter_counts_the_bytes_of_a_field() {
    let source = "struct P { a: vec4f, b: vec3f, n: u32 } struct Wide { xs: u32[32] }
out ps: P[32]; out wide: Wide[1]; out hs: f16[32];
@workgroup(32) kernel k over 32 {
    ps[gid.x] = P();
    ps[gid.x].a = vec4f();
    ps[gid.x].n = 1;
    wide[0].xs[gid.x] = 1;
    wide[0].xs[gid.x * 8] = 1;
    hs[gid.x] = 1.0;
}";
    let profile = debug(source, |program, _| program.profile().unwrap());
    let scatter: Vec<_> = profile.iter().filter_map(|line| line.scatter).collect();
    assert_eq!(scatter, [1.0, 2.0, 8.0, 1.0, 4.0, 1.0]);
}
