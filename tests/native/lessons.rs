//! Attempts that give the right numbers on the CPU, and must not pass.

use warpline::lessons::Lesson;

/// What is said of a lesson's solution, once a part of it is replaced.
fn fault(name: &str, part: &str, replacement: &str) -> Option<String> {
    let lesson = Lesson::all().find(|lesson| lesson.name == name).unwrap();
    assert!(lesson.solution.contains(part) && lesson.judge(lesson.solution).is_ok());
    let judged = lesson.judge(&lesson.solution.replace(part, replacement));
    judged.err().map(|error| error.to_string())
}

#[test]
fn a_result_that_another_device_would_not_give_fails() {
    let sum = "if i == 0 {\n        sums[wid.x] = tile[0];";
    let by_subgroup = "let total = subgroup_add(gid.x < len(xs) ? xs[gid.x] : 0);
        if i == 0 { sums[wid.x] = total;";
    for (name, part, replacement, why) in [
        (
            "6_atomics",
            "atomic_max(",
            "atomic_store(",
            "depends on order: `last[",
        ),
        (
            "7_reduction",
            sum,
            by_subgroup,
            "depends on subgroups: `sums[",
        ),
        (
            "5_barrier",
            "overwrites.\n        workgroup_barrier();",
            "",
            "data race",
        ),
        (
            "4_workgroup_memory",
            "tile[7 - lid.x]",
            "tile[7 - lid.x] + subgroup_shuffle(0u, 100 + lid.x)",
            "undefined value",
        ),
    ] {
        let fault = fault(name, part, replacement);
        assert!(
            fault.as_ref().is_some_and(|fault| fault.contains(why)),
            "{name}: {fault:?}"
        );
    }
}

#[test]
fn a_lesson_about_workgroup_memory_needs_it() {
    for (name, part, replacement) in [
        ("4_workgroup_memory", "tile[7 - lid.x]", "xs[gid.x ^ 7]"),
        (
            "4_workgroup_memory",
            "tile[7 - lid.x]",
            "xs[gid.x ^ 7] + 0 * tile[0]",
        ),
        ("5_barrier", "ys[i] = held", "ys[i] = xs[(i + 3) % 8]"),
        (
            "8_scan",
            "totals[i] = tile[i];",
            "for k in 0..i + 1 { totals[i] += xs[k]; }",
        ),
    ] {
        let fault = fault(name, part, replacement);
        assert!(
            fault
                .as_ref()
                .is_some_and(|fault| fault.contains("workgroup memory")),
            "{name}: {fault:?}"
        );
    }
}

#[test]
fn a_log_may_depend_on_the_order() {
    let count = "atomic_add(counts[d], 1)";
    assert_eq!(fault("6_atomics", count, &format!("print({count})")), None);
}
