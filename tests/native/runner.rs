//! Planning, and the two engines' behaviour beyond their results.

use std::ops::ControlFlow;

use expect_test::expect;
use warpline::gpu::{Gpu, block_on};
use warpline::launch::Cost;
use warpline::session::{Observer, Step};
use warpline::{Code, Inputs, Session};

use crate::agree::everywhere;
use crate::gpu::gpu;

fn cost(source: &str) -> Cost {
    session(source).cost().clone()
}

fn session(source: &str) -> Session {
    Session::new(warpline::compile(source).unwrap(), Inputs::new()).unwrap()
}

/// Notes each step, and stops the run at one of them.
struct StopAt(Step, Vec<Step>);

impl Observer for StopAt {
    fn progress(&mut self, step: Step, _: f32) -> ControlFlow<()> {
        self.1.push(step);
        if step == self.0 {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

#[test]
fn what_a_run_lacks_is_named() {
    let refusal = |source: &str, inputs: Inputs| {
        format!(
            "{}\n",
            warpline::compile(source)
                .unwrap()
                .run_on_cpu(&inputs)
                .unwrap_err()
        )
    };
    let (copy, given) = (
        "param n: u32 = 1 in 1..=9; in xs: u32[]; out ys: u32[]; kernel k { ys[0] = xs[0]; }",
        || Inputs::new().with("xs", &[1u32]),
    );
    let refusals = [
        refusal(copy, Inputs::new()),
        refusal(copy, given()),
        refusal(copy, given().sized("ys", 4)),
        refusal(copy, given().sized("ys", 5)),
        refusal(copy, given().with("xz", &[1u8]).set("n", "1.5")),
        refusal(copy, given().set("n", 10)),
        refusal("out y: u32[2000000000];", Inputs::new()),
        refusal(
            "param n: u32 = 0x40000001; out y: bytes[4 * n];",
            Inputs::new(),
        ),
        refusal("in xs: u32[2] = [1, 2, 3];", Inputs::new()),
        refusal(
            "in xs: u32[] = 0..9; out ys: u32[4]; run { scan.inclusive(xs, ys); }",
            Inputs::new(),
        ),
        refusal(
            "kernel k over 1 {} run { for i in 0..4000000000 { k(); } }",
            Inputs::new(),
        ),
        refusal("run { for i in 0..4000000000 {} }", Inputs::new()),
        refusal(
            "out y: u32[4]; kernel a over 1 { truncate(y, 1); } kernel b(n: u32) over 1 {} \
             run { a(); b(len(y)); }",
            Inputs::new(),
        ),
    ];
    expect![[r#"
        `xs` has no data (give it sample data, or use `--in xs=PATH`)
        `ys` has no length (give it one, or use `--size ys=BYTES` or `--in ys=PATH`)
        the kernel `k` has no grid (add `over` with the invocations wanted, or use `--groups X,Y,Z`)
        `ys` is given 5 bytes, but each u32 takes 4
        the program has no buffer `xz` (did you mean `xs`?)
        `1.5` is not the u32 that the param `n` needs
        the param `n` is 10, outside its range of 1..=9
        the size of `y`, 8000000000 bytes, is past the limit of 4 GiB
        4 * 1073741825 is past the limit of 4294967295 for a length or a grid
        `xs` has room for 2 elements, but is given 3
        in `scan.inclusive`: `ys` needs room for 9 elements, but has 4 (leave its length out, and the op sets it)
        the number of passes is past the limit of 100000
        the number of steps in `run` is past the limit of 2000000
        this needs a length that a kernel has shortened, which only the device knows (call `len` inside the kernel, or in the condition of an `if`, a `while` or an `assert`)
    "#]]
    .assert_eq(&refusals.concat());
}

/// Stored programs rely on these. They are the first outputs of the reference SplitMix64 from seed
/// 0.
#[test]
fn random_data_never_changes() {
    let outcome = warpline::compile("inout y: u64[2] = random(seed: 0);")
        .unwrap()
        .run_on_cpu(&Inputs::new())
        .unwrap();
    assert_eq!(
        outcome.get::<u64>("y").unwrap(),
        [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4]
    );
}

#[test]
fn only_work_known_to_be_small_runs_unasked() {
    let kernel = |body: &str| {
        format!(
            "in xs: u32[100] = random(); in text: bytes = \"a\"; out y: u32[1]; \
             kernel k over 100 {{ {body} }}"
        )
    };
    for body in [
        "for i in 0..len(xs) { y[0] = i; }",
        "for i in 0..text[0] {}",
        "let a = xs[0]; for i in a..a + 16 {}",
        "for i in -2i..3i {}",
        "for i in 0..min(xs[0], 50) {}",
    ] {
        assert!(cost(&kernel(body)).is_small(), "{body}");
    }
    for body in [
        "for i in 0..xs[0] {}",
        "for i in 0..4000000000 { for j in 0..4000000000 {} }",
        "var n = 1; n = xs[0]; for i in 0..n {}",
        "for i in 0..gid.x - 1 {}",
    ] {
        assert!(!cost(&kernel(body)).is_stoppable(), "{body}");
    }
    let layers = "vertex v(@builtin(vertex_index) k: u32) -> (@builtin(position) clip: vec4f) { \
        clip.x = f32(k); }";
    assert!(
        !cost(&format!(
            "{layers} fragment f() -> (c: vec4f) over 1024, 1024 {{}}"
        ))
        .is_small()
    );
    assert!(!cost("out y: u32[100000000];").is_small());
    assert!(!cost("kernel k over 4000000000 {}").is_small());
    assert!(
        cost(r#"in text: bytes = "aGk="; out data: bytes; run { decode.base64(text, data); }"#)
            .is_small()
    );
    assert!(
        cost("in xs: u32[4096] = random(); out ys: u32[]; run { scan.inclusive(xs, ys); }")
            .is_small()
    );
}

#[test]
fn an_endless_kernel_is_tried_on_the_cpu_first_and_can_be_left() {
    let endless = session(
        "out y: u32[1]; kernel k over 1 { for i in 0..4000000000 { for j in 0..4000000000 { y[0] \
         += 1; } } }",
    );
    let mut observer = StopAt(Step::Cpu, Vec::new());
    assert!(
        block_on(endless.run_on_gpu(gpu(), &mut observer))
            .is_err_and(|error| error.has(Code::Stopped))
    );
    assert_eq!(observer.1, [Step::Cpu]);
}

#[test]
fn stopping_a_check_keeps_the_result() {
    let long =
        session("out y: u32[4096]; kernel k over 4096 { for i in 0..1000 { y[gid.x] += 2; } }");
    let report = block_on(long.run_on_gpu(gpu(), &mut StopAt(Step::Check, Vec::new()))).unwrap();
    assert!(matches!(report.check, warpline::session::Check::Stopped));
    assert_eq!(report.outcome.get::<u32>("y").unwrap(), [2000; 4096]);
}

#[test]
fn long_work_goes_in_submissions_that_can_be_stopped() {
    let compiled = warpline::compile(
        "out y: u32[1]; kernel k over 4000000000 { for i in 0..1000 { atomic_add(y[0], i); } }",
    )
    .unwrap();
    let (inputs, mut reports) = (Inputs::new(), 0);
    let stop_at_third = &mut |_| {
        reports += 1;
        if reports == 3 {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let error = block_on(
        block_on(gpu().prepare(&compiled, &inputs))
            .unwrap()
            .run(stop_at_third),
    )
    .unwrap_err();
    assert_eq!(error.to_string(), "the run was stopped");
}

#[test]
fn a_log_that_overflows_keeps_its_first_lines() {
    let source = "kernel k over 200000 { print(gid.x); print(\"again\"); \
        if gid.x > 50000 { fail(\"at {}\", gid.x); } }";
    let outcome = block_on(everywhere(gpu(), source, &Inputs::new())).unwrap();
    assert_eq!(
        (
            outcome.log.len(),
            outcome.log_is_cut,
            &*outcome.log[4094].text
        ),
        (4096, true, "2047")
    );
    assert_eq!(outcome.failure.unwrap().diagnostic.message, "at 50001");
}

#[test]
fn a_job_keeps_its_inputs_and_starts_its_outputs_afresh() {
    let compiled = warpline::compile(
        "in x: u32[]; inout y: u32[] = [1]; kernel k over 1 { atomic_add(y[0], x[gid.x]); }",
    )
    .unwrap();
    let (inputs, go_on) = (Inputs::new().with("x", &[5u32]), &mut |_| {
        ControlFlow::Continue(())
    });
    let mut job = block_on(gpu().prepare(&compiled, &inputs)).unwrap();
    let timing = block_on(job.time(3, std::time::Duration::ZERO, go_on)).unwrap();
    assert_eq!(
        (
            timing.repeats,
            &*timing.kernels[0].name,
            timing.kernels[0].bytes
        ),
        (3, "k", 8)
    );
    assert_eq!(
        block_on(job.run(go_on)).unwrap().get::<u32>("y").unwrap(),
        [6]
    );
}

#[test]
fn a_device_says_what_it_cannot_do() {
    let refusal = |gpu: &Gpu, source: &str| {
        block_on(gpu.run(&warpline::compile(source).unwrap(), &Inputs::new()))
            .unwrap_err()
            .to_string()
    };
    assert!(
        refusal(
            gpu(),
            "shared s: u32[16384]; out y: u32[1]; kernel k over 1 { y[0] = s[0]; }"
        )
        .contains("65536 bytes of workgroup memory")
    );
    assert!(refusal(gpu(), "out y: u32[1000000000];").contains("4000000000 bytes"));
    let lost = block_on(Gpu::new()).unwrap();
    lost.destroy();
    assert!(refusal(&lost, crate::findings::COUNT).contains("device was lost"));
}

/// Sizes around the 16 MiB in which large transfers go.
#[test]
fn large_buffers_arrive_whole() {
    let compiled =
        warpline::compile("inout data: bytes; kernel mark over 1 { data[len(data) - 1] = 7; }")
            .unwrap();
    for size in [(16 << 20) - 1, 16 << 20, (16 << 20) + 1, (35 << 20) + 3] {
        let mut data = vec![0; size];
        fastrand::Rng::with_seed(size as u64).fill(&mut data);
        let outcome = block_on(gpu().run(&compiled, &Inputs::new().with("data", &data))).unwrap();
        data[size - 1] = 7;
        assert!(outcome.buffers[0].bytes == data, "{size} bytes");
    }
}
