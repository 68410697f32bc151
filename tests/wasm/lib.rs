//! The native harness's cases, as wasm in a worker of headless Chromium, whose compiler refuses
//! some of what naga takes.
#![cfg(test)]

#[path = "../common/agree.rs"]
mod agree;
#[path = "../common/generator/mod.rs"]
mod generator;

use warpline::gpu::Gpu;
use warpline::{Inputs, Library};
use wasm_bindgen_test::{wasm_bindgen_test, wasm_bindgen_test_configure};

wasm_bindgen_test_configure!(run_in_dedicated_worker);

async fn gpu() -> Gpu {
    Gpu::new().await.expect("the tests need WebGPU")
}

#[wasm_bindgen_test]
async fn written_cases_give_their_results() {
    agree::written_cases(&gpu().await).await;
}

#[wasm_bindgen_test]
async fn limits_hold_on_both_sides() {
    agree::limits(&gpu().await).await;
}

#[wasm_bindgen_test]
async fn random_programs_agree() {
    agree::random_programs(
        &gpu().await,
        generator::seeds(option_env!("WARPLINE_SEEDS").unwrap_or("1000..1080")),
    )
    .await;
}

#[wasm_bindgen_test]
async fn every_op_runs_as_it_stands() {
    let gpu = gpu().await;
    for op in Library::standard().ops() {
        let (compiled, mut inputs) = (warpline::compile(&op.source).unwrap(), Inputs::new());
        // In wasm, a table of patterns is the host's to build.
        if &*op.id == "match.dfa_scan" {
            inputs = inputs.with(
                "table",
                &warpline::launch::pattern_table(&["[a-z]+".into()], false).unwrap(),
            );
        }
        let found = gpu
            .run(&compiled, &inputs)
            .await
            .unwrap_or_else(|error| panic!("{}: {error}", op.id));
        let (expected, _) = compiled
            .check_on_cpu(&inputs, gpu.subgroup_size().await.unwrap())
            .unwrap();
        agree::nearly_equal(&found, &expected)
            .unwrap_or_else(|difference| panic!("{}: {difference}", op.id));
    }
}
