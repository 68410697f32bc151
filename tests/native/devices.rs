//! Devices that do less than they were asked.

#![cfg(target_os = "linux")]

use crate::shell::{Shell, finish};

fn lavapipe() -> String {
    std::env::var("LAVAPIPE").expect("LAVAPIPE names the driver's manifest; `./dev test` sets it")
}

/// lavapipe leaves every loop once a shader has gone round 65,535 times, and says nothing.
#[test]
fn a_run_that_the_device_cuts_short_fails() {
    let source = "param n: u32; out y: u32[1];
        @workgroup(1) kernel k over 1 { var x = 1; for i in 0..n { x = x * 3 + i; } y[0] = x; }";
    let shell = Shell::with(&[]);
    let run = |n: u32| {
        finish(
            shell
                .command(&format!("run - --on gpu --set n={n}"))
                .env("VK_ICD_FILENAMES", lavapipe()),
            source,
        )
    };
    let right = |n: u32| (0..n).fold(1u32, |x, i| x.wrapping_mul(3).wrapping_add(i));
    assert_eq!(run(1000).out, format!("y: u32[1] = [{}]\n", right(1000)));
    let long = run(200_000);
    // A later lavapipe may finish the loop.
    let is_right = long.out == format!("y: u32[1] = [{}]\n", right(200_000));
    assert!(
        is_right || (long.status == 1 && long.out.is_empty() && long.err.contains("loop")),
        "{}{}",
        long.out,
        long.err
    );
}

#[test]
fn a_while_that_the_device_cuts_short_is_named() {
    let source = "param n: u32 = 200000; out y: u32[1]; @workgroup(1) kernel k over 1 {
        while y[0] < n { y[0] += 1; } }";
    let shell = Shell::with(&[]);
    let ran = finish(
        shell
            .command("run - --on gpu")
            .env("VK_ICD_FILENAMES", lavapipe()),
        source,
    );
    let is_right = ran.out == "y: u32[1] = [200000]\n";
    let is_named = ran.status == 1 && ran.err.contains("<stdin>:2:9");
    assert!(is_right || is_named, "{}{}", ran.out, ran.err);
}
