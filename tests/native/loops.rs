//! Loops that run long, in kernels and in `run`.

use warpline::gpu::block_on;
use warpline::{Code, Diagnostic, Inputs};

use crate::gpu::gpu;

/// The first output or the failure, on the CPU and then on the GPU.
fn on_both(source: &str, inputs: &Inputs) -> [Result<Vec<u32>, Diagnostic>; 2] {
    let compiled = warpline::compile(source).unwrap();
    let outcomes = [
        compiled.run_on_cpu(inputs),
        block_on(gpu().run(&compiled, inputs)),
    ];
    outcomes.map(|outcome| {
        let outcome = outcome.map_err(|mut error| error.0.remove(0))?;
        match outcome.failure {
            Some(failure) => Err(failure.diagnostic),
            None => Ok(outcome.get("y").unwrap()),
        }
    })
}

/// What an error points at, up to any block.
fn place<'s>(source: &'s str, error: &Diagnostic) -> &'s str {
    let text = &source[error.span.unwrap().range()];
    text.split_once(" {").map_or(text, |(heading, _)| heading)
}

/// It ends loops itself, long before the limit. `devices.rs` tests that.
fn is_lavapipe() -> bool {
    gpu().name().contains("llvmpipe")
}

#[test]
fn a_while_makes_a_million_passes_each_time_and_no_more() {
    let source = "param n: u32; out y: u32[1]; @workgroup(1) kernel k over 1 {
        for _ in 0..2 { var i = 0; while i < n { i += 1; } y[0] += i; } }";
    let devices = if is_lavapipe() { 1 } else { 2 };
    for result in &on_both(source, &Inputs::new().set("n", 1_000_000))[..devices] {
        assert_eq!(result.as_ref().unwrap(), &[2_000_000]);
    }
    let results = on_both(source, &Inputs::new().set("n", 1_000_001));
    let errors = results.map(Result::unwrap_err);
    assert!(
        errors[..devices]
            .iter()
            .all(|error| error.code == Code::EndlessLoop)
    );
    assert!(
        errors
            .iter()
            .all(|error| place(source, error) == "while i < n")
    );
}

/// Each would take a million million passes or more, if a loop began afresh after its failure.
#[test]
fn nested_endless_loops_end() {
    for body in [
        "while x[0] == 0 { while x[0] < 2 { while x[0] < 1 { y[0] += 1; } } }",
        "for _ in 0..1000000 { while x[0] < 1 { y[0] += 1; } }",
        "while x[0] == 0 { spin(); }",
        "for _ in 0..1000000 { spin(); barrier(); }",
        "while x[0] == 0 { y[0] += spun(); }",
    ] {
        let source = format!(
            "in x: u32[] = [0]; out y: u32[1];
            fn spin() {{ while x[0] < 1 {{ y[0] += 1; }} }}
            fn spun() -> u32 {{ var n = 0; while x[0] < 1 {{ n += 1; }} return n; }}
            @workgroup(1) kernel k over 1 {{ {body} }}"
        );
        for result in on_both(&source, &Inputs::new()) {
            assert_eq!(
                place(&source, &result.unwrap_err()),
                "while x[0] < 1",
                "{body}"
            );
        }
    }
}

#[test]
fn an_endless_while_in_run_is_named() {
    for (body, limit) in [
        ("while true {}", "steps"),
        ("while true { k(); }", "passes"),
        ("while y[0] == 0 {}", "passes"),
    ] {
        let source = format!("out y: u32[1]; kernel k over 1 {{}} run {{ {body} }}");
        let compiled = warpline::compile(&source).unwrap();
        let error = &compiled.run_on_cpu(&Inputs::new()).unwrap_err().0[0];
        assert_eq!(&source[error.span.unwrap().range()], body);
        assert!(
            error.message.contains(&format!("number of {limit}")),
            "{error}"
        );
    }
}

#[test]
fn a_solver_stops_after_any_number_of_swaps() {
    let source = "param goal: u32; out y: u32[1]; temp next: u32[1];
        @workgroup(1) kernel step over 1 { next[0] = y[0] * 2 + 1; }
        run { while y[0] < goal { step(); swap(y, next); } }";
    for goal in 0..17u32 {
        let expected = vec![(goal + 1).next_power_of_two() - 1];
        for result in on_both(source, &Inputs::new().set("goal", goal)) {
            assert_eq!(result.unwrap(), expected);
        }
    }
}
