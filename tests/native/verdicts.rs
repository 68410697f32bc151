//! A verdict calls no right result wrong, and no wrong result right.

use std::collections::BTreeMap;

use warpline::gpu::block_on;
use warpline::session::Check;
use warpline::verify::{Cause, Judgement, Verdict};
use warpline::{Compiled, Compiler, Findings, Inputs, Outcome, Session};

use crate::agree::LEVELS;
use crate::exactness::seeds;
use crate::gpu::gpu;
use crate::inexact;

/// A program, with its result on the GPU and its check on the CPU.
pub struct Trial {
    compiled: Compiled,
    pub gpu: Outcome,
    pub cpu: Outcome,
    pub findings: Findings,
}

fn on_gpu(source: &str) -> Outcome {
    let mut session = Session::new(compile(source), Inputs::new()).unwrap();
    session.checks = false;
    (*block_on(session.run_on_gpu(gpu(), &mut ()))
        .unwrap()
        .outcome)
        .clone()
}

fn compile(source: &str) -> Compiled {
    warpline::compile(source).unwrap_or_else(|error| panic!("{error}\n{source}"))
}

impl Trial {
    pub fn of(source: &str) -> Trial {
        let compiled = compile(source);
        let size = block_on(gpu().subgroup_size()).unwrap();
        let (cpu, findings) = compiled.check_on_cpu(&Inputs::new(), size).unwrap();
        Trial {
            gpu: on_gpu(source),
            compiled,
            cpu,
            findings,
        }
    }

    pub fn judge(&self, found: &Outcome) -> Verdict {
        Verdict::of(&self.compiled.checked, found, &self.cpu, &self.findings)
    }

    /// The gravest judgement and its cause, had the GPU changed the CPU's words of some output.
    fn judge_changed(
        &self,
        name: &str,
        change: impl FnOnce(&mut Vec<u32>),
    ) -> (Judgement, Option<Cause>) {
        let mut found = self.cpu.clone();
        let mut words = found.get::<u32>(name).unwrap();
        change(&mut words);
        let output = found
            .buffers
            .iter_mut()
            .find(|output| output.name == name)
            .unwrap();
        output.bytes = bytemuck::cast_slice(&words).to_vec();
        let verdict = self.judge(&found);
        (
            verdict.judgement,
            verdict
                .differences
                .first()
                .and_then(|difference| difference.cause),
        )
    }

    fn judge_float(&self, name: &str, index: usize, value: f32) -> (Judgement, Option<Cause>) {
        self.judge_changed(name, |words| words[index] = value.to_bits())
    }
}

const RIGHT: (Judgement, Option<Cause>) = (Judgement::Right, None);
const WRONG: (Judgement, Option<Cause>) = (Judgement::Wrong, None);

/// Its judgement, or else what is wrongly said of it.
fn judge_inexact(seed: u64) -> Result<Judgement, String> {
    let compiler = Compiler::default().level(LEVELS[seed as usize % LEVELS.len()]);
    let compiled = compiler
        .compile(&inexact::program(seed))
        .map_err(|error| error.to_string())?;
    let report = block_on(
        Session::new(compiled, Inputs::new())
            .unwrap()
            .run_on_gpu(gpu(), &mut ()),
    );
    let Check::Done {
        verdict: Some(verdict),
        ..
    } = report.map_err(|error| error.to_string())?.check
    else {
        return Err("no verdict".into());
    };
    match verdict
        .differences
        .iter()
        .find(|difference| difference.is_wrong() && difference.cause != Some(Cause::NotFinite))
    {
        Some(difference) => Err(format!("{difference}: {:?}", difference.examples)),
        None => Ok(verdict.judgement),
    }
}

#[test]
fn random_programs_of_inexact_floats_are_never_called_wrong() {
    let threads = std::thread::available_parallelism().unwrap().get();
    let share = |thread: usize| {
        let own = seeds().skip(thread).step_by(threads);
        own.map(|seed| (seed, judge_inexact(seed)))
            .collect::<Vec<_>>()
    };
    let results: Vec<_> = std::thread::scope(|scope| {
        let running: Vec<_> = (0..threads)
            .map(|thread| scope.spawn(move || share(thread)))
            .collect();
        running
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    });
    let (mut counts, mut faults) = (BTreeMap::new(), Vec::new());
    for (seed, result) in &results {
        match result {
            Ok(judgement) => *counts.entry(*judgement).or_insert(0) += 1,
            Err(fault) => faults.push(format!("seed {seed}: {fault}")),
        }
    }
    if let [(seed, _)] = results[..] {
        println!("{}", inexact::program(seed));
    }
    println!("on {}:  {counts:?}", gpu().name());
    assert!(
        faults.is_empty(),
        "{} are called wrong:\n{}",
        faults.len(),
        faults[..faults.len().min(20)].join("\n")
    );
    assert!(counts[&Judgement::Right] * 3 > results.len(), "{counts:?}");
}

/// Each has one output, `y`.
const WELL_CONDITIONED: &str = include_str!("../cases/conditioned.warp");

#[test]
fn a_well_conditioned_kernel_is_decided_to_one_percent() {
    for source in WELL_CONDITIONED.split("\n----\n") {
        let (trial, title) = (Trial::of(source), source.trim().lines().next().unwrap());
        let verdict = trial.judge(&trial.gpu);
        assert_eq!(verdict.judgement, Judgement::Right, "{title}: {verdict:?}");
        let Findings {
            list, precision, ..
        } = &trial.findings;
        assert!(
            list.is_empty() && precision.is_empty(),
            "{title}: {list:?} {precision:?}"
        );

        let values = trial.gpu.get::<f32>("y").unwrap();
        let step = values
            .iter()
            .fold(0f32, |most, value| most.max(value.abs()))
            / 100.0;
        for step in [step, -step] {
            let mut moved = trial.gpu.clone();
            let output = moved.buffers.last_mut().unwrap();
            output.bytes = values
                .iter()
                .flat_map(|value| (value + step).to_le_bytes())
                .collect();
            let length = output.length();
            let differences = trial.judge(&moved).differences;
            assert_eq!(
                (differences[0].judgement, differences[0].count),
                (Judgement::Wrong, length),
                "{title}"
            );
        }
    }
}

#[test]
fn a_gpu_that_does_another_operation_is_wrong() {
    let mistakes = [
        ("round(x * 0.5)", "floor(x * 0.5 + 0.5)"),
        ("x % 3.0", "x - 3.0 * floor(x / 3.0)"),
        ("fract(x * 0.3)", "x * 0.3 - trunc(x * 0.3)"),
        ("mix(x, 2.0, 0.49)", "mix(2.0, x, 0.49)"),
        ("x / 7.0", "x * 0.14286"),
        ("exp(x * 0.1)", "exp2(x * 0.1 * 1.4427 + 0.0001)"),
        ("sqrt(abs(x))", "quantize_to_f16(sqrt(abs(x)))"),
        ("atan2(x, -3.0)", "atan(x / -3.0)"),
    ];
    let source = |value: &str| {
        format!(
            "out y: f32[64]; kernel k over 64 {{ let x = f32(gid.x) - 31.0; y[gid.x] = {value} + 0.0 * x; }}"
        )
    };
    for (meant, done) in mistakes {
        let trial = Trial::of(&source(meant));
        assert!(!trial.judge(&trial.gpu).is_wrong(), "{meant}");
        assert_eq!(
            trial.judge(&on_gpu(&source(done))).judgement,
            Judgement::Wrong,
            "{done}"
        );
    }
}

#[test]
fn only_what_rests_on_a_close_call_is_undecided() {
    let trial = Trial::of(
        "in x: f32[] = [0.1, 0.5, 0.9]; out steps: u32[3]; out bins: u32[8]; out roots: f32[3];
        kernel k over 3 {
            if gid.x >= 3 { return; }
            if sqrt(x[gid.x] * x[gid.x]) > 0.5 { steps[gid.x] = 1; }
            atomic_add(bins[u32(sqrt(x[gid.x] * x[gid.x]) * 8.0)], 1);
            roots[gid.x] = sqrt(x[gid.x]);
        }",
    );
    let undecided = (Judgement::Undecided, Some(Cause::Rounding));
    assert_eq!(
        trial.judge_changed("steps", |steps| steps[1] ^= 1),
        undecided
    );
    assert_eq!(trial.judge_changed("steps", |steps| steps[1] = 7), WRONG);
    assert_eq!(trial.judge_changed("steps", |steps| steps[0] ^= 1), WRONG);
    assert_eq!(
        trial.judge_changed("bins", |bins| bins.swap(3, 4)),
        undecided
    );
    assert_eq!(trial.judge_changed("bins", |bins| bins[7] = 2), WRONG);
    assert_eq!(trial.judge_changed("roots", |roots| roots[0] += 3), RIGHT);
    assert_eq!(trial.judge_changed("roots", |roots| roots[0] += 30), WRONG);
    assert_eq!(trial.judge_float("roots", 2, f32::NAN), WRONG);
}

#[test]
fn a_list_may_change_its_order_but_not_its_elements() {
    let trial = Trial::of(
        "out n: u32[1]; out list: u32[64]; out owner: u32[2]; out own: u32[64];
        kernel k over 64 {
            list[atomic_add(n[0], 1)] = gid.x / 2;
            atomic_store(owner[gid.x == 9 ? 1 : 0], gid.x);
            atomic_add(own[gid.x], gid.x);
        }",
    );
    let order = Some(Cause::AtomicOrder);
    assert!(!trial.judge(&trial.gpu).is_wrong());
    assert_eq!(
        trial.judge_changed("list", |list| list.rotate_left(5)),
        (Judgement::Right, order)
    );
    assert_eq!(trial.judge_changed("list", |list| list[0] = 1), WRONG);
    assert_eq!(
        trial.judge_changed("owner", |owner| owner[0] = 17),
        (Judgement::Undecided, order)
    );
    assert_eq!(trial.judge_changed("owner", |owner| owner[1] = 17), WRONG);
    assert_eq!(trial.judge_changed("n", |n| n[0] = 63), WRONG);
    assert_eq!(trial.judge_changed("own", |own| own.swap(1, 2)), WRONG);
}

#[test]
fn integers_stay_exact_through_ops_that_use_atomics_and_subgroups() {
    let trial = Trial::of(
        "in keys: u32[5000] = random(max: 1000); temp sorted: u32[]; out sums: u32[];
        run { sort.radix(keys, sorted); scan.inclusive(sorted, sums); }",
    );
    assert!(trial.findings.list.is_empty());
    assert_eq!(trial.judge_changed("sums", |sums| sums[4999] += 1), WRONG);
    assert_eq!(
        trial.judge_changed("sums", |sums| sums.swap(0, 4999)),
        WRONG
    );
}

#[test]
fn what_is_not_defined_is_wrong_where_it_differs() {
    let trial = Trial::of(
        "in x: f32[] = [-2.0, 200.0]; out y: f32[2];
        @workgroup(1) kernel k over 1 { y[0] = pow(x[0], 3.0); y[1] = exp(x[1]); }",
    );
    assert_eq!(
        trial.judge_float("y", 0, f32::NAN),
        (Judgement::Wrong, Some(Cause::UndefinedValue))
    );
    assert_eq!(
        trial.judge_float("y", 1, f32::MAX),
        (Judgement::Wrong, Some(Cause::NotFinite))
    );
}

#[test]
fn the_log_and_the_ending_are_judged_by_their_bounds() {
    let judge = |body: &str, change: &dyn Fn(&mut Outcome)| {
        let trial = Trial::of(&format!(
            "in x: f32[] = [2.0]; @workgroup(1) kernel k over 1 {{ let r = sqrt(x[0]); {body} }}"
        ));
        let mut found = trial.cpu.clone();
        change(&mut found);
        trial.judge(&found).judgement
    };
    let prints = |text: &'static str| move |found: &mut Outcome| found.log[0].text = text.into();
    assert_eq!(judge("print(r);", &prints("1.4142137")), Judgement::Right);
    assert_eq!(judge("print(r);", &prints("1.4143")), Judgement::Wrong);
    let passes = |found: &mut Outcome| found.failure = None;
    assert_eq!(judge("assert(r * r > 2.0);", &passes), Judgement::Undecided);
    assert_eq!(judge("assert(r * r > 2.1);", &passes), Judgement::Wrong);
}

#[test]
fn a_wide_bound_names_the_line_that_cancels() {
    let source = "in x: f32[] = [1000.1, 1000.2, 1000.4]; out spread: f32[1];
        @workgroup(1) kernel k over 1 {
            let mean = (x[0] + x[1] + x[2]) / 3.0;
            let square = (x[0] * x[0] + x[1] * x[1] + x[2] * x[2]) / 3.0;
            spread[0] = 2.0 * (square - mean * mean);
        }";
    let trial = Trial::of(source);
    let place = trial.findings.precision[0].diagnostic.span.unwrap().range();
    assert!(source[place].contains("square - mean * mean"));
    assert_eq!(
        trial.judge_float("spread", 0, 0.3),
        (Judgement::Undecided, Some(Cause::Rounding))
    );
    assert_eq!(trial.judge_float("spread", 0, 30.0), WRONG);
}

#[test]
fn a_loop_that_a_device_may_not_have_left_opens_what_it_stores() {
    let trial = Trial::of(
        "in x: f32[] = [2.0]; out turns: u32[2];
        @workgroup(1) kernel k over 1 {
            var z = sqrt(x[0]) * sqrt(x[0]);
            while z > 2.0 { z *= 0.9999999; turns[0] += 1; }
            turns[1] = 1;
        }",
    );
    let (judgement, _) = trial.judge_changed("turns", |turns| turns[0] = 9);
    assert_eq!(judgement, Judgement::Undecided);
    assert_eq!(trial.judge_changed("turns", |turns| turns[1] = 9), WRONG);
}
