//! The verdict on the command line: its JSON, `--strict`, `--expect`, and what a case has observed.

use serde_json::{Value, json};

use crate::shell::{Ran, Shell};

const THIRDS: &str = "in xs: f32[] = [3, 6, 1]; out ys: f32[3]; out n: u32[1];
    @workgroup(1) kernel k over 3 { ys[gid.x] = xs[gid.x] / 3; atomic_add(n[0], 1); }";
const RACY: &str = "out y: u32[1]; kernel k over 64 { y[0] += gid.x; }";
const NOTED: &str = "out y: u32[2]; @workgroup(1) kernel k over 2 { y[gid.x] = 8 / gid.x; }";
/// A device may round the quotient to either side of 1.
const NEAR: &str = "in xs: f32[] = [3]; out y: u32[1];
    @workgroup(1) kernel k over 1 { y[0] = xs[0] / 3 * 0.1 < 0.1 ? 5 : 6; }";
const LANES: &str = "out y: u32[1]; @workgroup(64) kernel k over 64 {
    let count = subgroup_add(1u); if lid.x == 0 { y[0] = count; } }";

fn hex<T: bytemuck::NoUninit>(values: &[T]) -> String {
    hex::encode(bytemuck::cast_slice::<T, u8>(values))
}

fn line(ran: &Ran) -> Value {
    serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{}", ran.err))
}

fn run_case(program: &str, mut case: Value, options: &str) -> Ran {
    case["program"] = "p.warp".into();
    let case = case.to_string();
    let shell = Shell::with(&[("p.warp", program.as_bytes()), ("c.json", case.as_bytes())]);
    shell.run(format!("run c.json {options}").trim_end(), "")
}

#[track_caller]
fn says(ran: &Ran, status: i32, part: &str) {
    assert!(
        ran.status == status && ran.err.contains(part),
        "{}: {}",
        ran.status,
        ran.err
    );
}

#[test]
fn there_is_a_verdict_only_for_a_comparison_or_a_race() {
    let shell = Shell::with(&[]);
    for (program, device, status, verdict) in [
        (THIRDS, "--on both", 0, json!("right")),
        (THIRDS, "--check", 0, Value::Null),
        (RACY, "--check", 1, json!("race")),
        (RACY, "--on both", 1, json!("race")),
    ] {
        let ran = shell.run(&format!("run - --json {device}"), program);
        let line = line(&ran);
        assert_eq!((ran.status, &line["verdict"]), (status, &verdict));
        assert!(line["findings"].is_array() && line["precision"].is_array());
    }
}

#[test]
fn strict_fails_on_a_note_but_not_on_advice() {
    let shell = Shell::with(&[]);
    says(&shell.run("run - --on both", NOTED), 0, "see 1 note above");
    says(
        &shell.run("run - --on cpu --strict", NOTED),
        1,
        "division by zero",
    );
    says(
        &shell.run("run - --on gpu --strict", THIRDS),
        0,
        "the GPU matches the CPU",
    );
    let cancels = "in xs: f32[] = [10000]; out y: f32[1];
        @workgroup(1) kernel k over 1 { y[0] = sqrt(xs[0] * xs[0] + 100) - xs[0]; }";
    says(
        &shell.run("run - --check --strict", cancels),
        0,
        "wide bound",
    );
}

#[test]
fn the_subgroup_size_is_the_users_choice() {
    let shell = Shell::with(&[]);
    assert_eq!(
        shell.run("run - --subgroup-size 8", LANES).out,
        "y: u32[1] = [8]\n"
    );
    says(
        &shell.run("run - --subgroup-size 12", LANES),
        2,
        "power of two",
    );
    let case = json!({ "subgroup_size": 16, "observed": { "y": hex(&[16u32]) } });
    let ran = run_case(LANES, case.clone(), "--json");
    assert_eq!(line(&ran)["verdict"], "right");
    assert_eq!(
        line(&ran)["findings"][0]["diagnostic"]["code"],
        "depends-on-subgroups"
    );
    says(
        &run_case(LANES, case, "--strict"),
        1,
        "depends on subgroups",
    );
}

#[test]
fn what_was_observed_is_judged() {
    let third = 1f32 / 3.0;
    for (program, observed, status, verdict) in [
        (
            THIRDS,
            json!({ "ys": hex(&[1.0, 2.0, third]) }),
            0,
            json!("right"),
        ),
        (
            THIRDS,
            json!({ "ys": hex(&[1.0, 2.0, 0.334f32]) }),
            1,
            json!("wrong"),
        ),
        (
            THIRDS,
            json!({ "ys": hex(&[1.0f32, 2.0]) }),
            1,
            json!("wrong"),
        ),
        (THIRDS, json!({ "n": hex(&[4u32]) }), 1, json!("wrong")),
        (THIRDS, json!({}), 0, Value::Null),
        (NEAR, json!({ "y": hex(&[5u32]) }), 0, json!("undecided")),
        (RACY, json!({ "y": hex(&[0u32]) }), 1, json!("race")),
        (
            "out y: u32[1]; kernel k over 1 { fail(\"no\"); }",
            json!({ "y": hex(&[0u32]) }),
            1,
            Value::Null,
        ),
    ] {
        let ran = run_case(program, json!({ "observed": observed }), "--json --on gpu");
        let line = line(&ran);
        assert_eq!(
            (ran.status, &line["verdict"]),
            (status, &verdict),
            "{observed}"
        );
        assert_eq!(line["device"], "cpu");
    }
    let rounded = json!({ "observed": { "ys": hex(&[1.0, 2.0, third.next_up()]) } });
    let ran = run_case(THIRDS, rounded, "--strict");
    says(
        &ran,
        0,
        "1 of 2 outputs, matches the CPU, with no data race; 1 element differs within rounding",
    );
    let near = json!({ "observed": { "y": hex(&[5u32]) } });
    assert!(
        run_case(NEAR, near.clone(), "")
            .out
            .ends_with("0 passed, 0 failed, 1 undecided\n")
    );
    says(&run_case(NEAR, near, "--strict"), 1, "which is undecided");
}

#[test]
fn a_faulty_case_names_the_cause() {
    for (case, cause) in [
        (json!({ "observed": { "ys": "0g" } }), "`ys` is not hex"),
        (json!({ "observed": { "yz": "" } }), "did you mean `ys`?"),
        (
            json!({ "observed": { "ys": "000000" } }),
            "3 bytes, but each f32 takes 4",
        ),
        (
            json!({ "observe": { "ys": "" } }),
            "did you mean `observed`?",
        ),
        (
            json!({ "observed": {}, "subgroupSize": 4 }),
            "did you mean `subgroup_size`?",
        ),
        (json!({ "subgroup_size": 3 }), "power of two"),
        (json!({ "set": { "k": null } }), "not a number"),
        (json!({ "set": { "k": 1 } }), "no param `k`"),
    ] {
        says(&run_case(THIRDS, case, "--on cpu"), 1, cause);
    }
}

#[test]
fn a_case_sets_params_and_constants_beneath_the_options() {
    let program = "param k: f32 = 1; const N = 1; out y: f32[N]; @workgroup(1) kernel fill over N { y[gid.x] = k; }";
    let case = json!({ "set": { "k": 0.5, "N": 2.0 }, "settings": { "own": 1 } });
    for (options, expected) in [("", [0.5f32; 2]), (" --set k=3", [3.0; 2])] {
        let ran = run_case(program, case.clone(), &format!("--on cpu --json{options}"));
        assert_eq!(line(&ran)["buffers"]["y"], hex(&expected));
    }
}

#[test]
fn many_cases_show_their_notes() {
    let shell = Shell::with(&[
        ("p.warp", NOTED.as_bytes()),
        ("c.json", br#"{"program": "p.warp"}"#),
    ]);
    says(
        &shell.run("run c.json c.json --check", ""),
        0,
        "division by zero",
    );
}

#[test]
fn outputs_are_compared_with_the_users_files() {
    let shell = Shell::with(&[
        ("near.csv", b"a,b\n9,1\n9,2\n9,0.333\n"),
        ("short.json", b"[1, 2]"),
        ("n.json", b"[3]"),
        ("half.json", b"[2.5]"),
    ]);
    let run = |options: &str| shell.run(&format!("run - --on cpu {options}"), THIRDS);
    let near = "--expect ys=near.csv --column ys=b --expect n=n.json";
    says(&run(near), 1, "[2]: found 0.33333334, expected 0.333");
    says(&run(&format!("{near} --rtol 0.01")), 0, "as expected");
    says(&run(&format!("{near} --atol 0.001")), 0, "as expected");
    assert_eq!(
        line(&run(&format!("{near} --json")))["mismatches"][0]["examples"],
        json!([{ "index": 2, "found": "0.33333334", "expected": "0.333" }])
    );
    says(
        &run("--expect ys=short.json"),
        1,
        "has 3 elements, but short.json has 2",
    );
    says(&run("--expect n=half.json"), 1, "2.5");
    says(&run("--expect xs=n.json"), 1, "no `out` or `inout` buffer");
    says(&run("--expect n=n.json --rtol=-1"), 2, "not negative");
    says(&run("--atol 1"), 2, "--expect");
    run("--expect ys=short.json --out n=half.json");
    assert_eq!(shell.read("half.json"), b"[2.5]");
}

#[test]
fn a_picture_is_compared_by_its_channels() {
    let shell = Shell::with(&[]);
    let program = "param red: f32 = 0.4;
        fragment picture() -> (colour: vec4f) over 4, 2 { colour = vec4f(red, 0, 0, 1); }";
    shell.run("run - --on cpu --out picture=p.png", program);
    let run = |options: &str| {
        shell.run(
            &format!("run - --on cpu --expect picture=p.png {options}"),
            program,
        )
    };
    says(&run("--set red=0.4"), 0, "as expected");
    says(&run("--set red=0.404"), 1, "differs in 8 of 8");
    says(&run("--set red=0.404 --atol 0.005"), 0, "as expected");
}
