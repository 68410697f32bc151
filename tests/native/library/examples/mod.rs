//! The gallery, on the GPU and on the CPU with the race finder, against plain Rust.

mod simulations;

use std::array::from_fn;
use std::f64::consts::{PI, TAU};

use data_encoding::BASE64;
use fastrand::Rng;
use warpline::Session;
use warpline::gpu::block_on;
use warpline::session::Check;
use warpline::{Compiled, Inputs, Outcome};

use self::simulations::{heat, life, nbody, particles, solver};
use super::harness::failure;
use crate::gpu::gpu;

/// Each example has a test of the same name, so one without a test does not compile.
macro_rules! gallery {
    ($($name:ident),*) => {
        const GALLERY: &[(&str, &str)] =
            &[$((stringify!($name), include_str!(concat!("../../../../examples/", stringify!($name), ".warp")))),*];
        mod matches_rust {
            $(#[test] fn $name() { super::$name(&super::Example::named(stringify!($name))) })*
        }
    };
}

gallery!(
    base64, blur, diffuse, function, gradient, heat, hello, histogram, life, log_scan, mandelbrot,
    matmul, nbody, newton, particles, pi, prefix_sum, primes, race, raymarch, ripples, solver,
    sort, spectrum, tokenizer, torus, voronoi
);

pub struct Example {
    source: &'static str,
    compiled: Compiled,
}

impl Example {
    fn named(name: &str) -> Example {
        let source = GALLERY.iter().find(|example| example.0 == name).unwrap().1;
        Example {
            source,
            compiled: warpline::compile(source).unwrap_or_else(|error| panic!("{name}: {error}")),
        }
    }

    /// The GPU's outcome and the CPU's, which must be free of races.
    fn run(&self, inputs: &Inputs) -> [Outcome; 2] {
        let (on_cpu, findings) = self.compiled.check_on_cpu(inputs, 32).unwrap();
        assert!(!findings.has_race(), "{}", findings.list[0].diagnostic);
        [block_on(gpu().run(&self.compiled, inputs)).unwrap(), on_cpu]
    }

    fn outputs<T: bytemuck::Pod>(&self, inputs: &Inputs, name: &str) -> [Vec<T>; 2] {
        self.run(inputs).map(|outcome| outcome.get(name).unwrap())
    }

    #[track_caller]
    fn gives<T: bytemuck::Pod + PartialEq + std::fmt::Debug>(
        &self,
        inputs: &Inputs,
        name: &str,
        expected: &[T],
    ) {
        assert_eq!(self.outputs::<T>(inputs, name), [expected; 2]);
    }
}

#[track_caller]
fn assert_near(actual: &[impl Copy + Into<f64>], expected: &[f64], error: f64) {
    assert_eq!(actual.len(), expected.len());
    for (at, (&actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!(
            (actual.into() - expected).abs() <= error,
            "{} at {at} should be {expected}",
            actual.into()
        );
    }
}

/// Rounding may move an outline, so one pixel in 200 may fall on its other side.
#[track_caller]
fn assert_shape(
    picture: &[[u8; 4]],
    width: usize,
    shows: impl Fn([u8; 4]) -> bool,
    is_inside: impl Fn(f64, f64) -> bool,
) {
    let is_wrong =
        |&at: &usize| shows(picture[at]) != is_inside((at % width) as f64, (at / width) as f64);
    let wrong = (0..picture.len()).filter(is_wrong).count();
    assert!(wrong < picture.len() / 200, "{wrong} pixels are wrong");
}

fn random<T>(length: usize, draw: impl Fn(&mut Rng) -> T) -> Vec<T> {
    let mut rng = Rng::with_seed(length as u64);
    (0..length).map(|_| draw(&mut rng)).collect()
}

fn widened(floats: &[f32]) -> Vec<f64> {
    floats.iter().map(|&float| float.into()).collect()
}

#[test]
fn no_example_is_missing() {
    // The lessons, in their folders, are tested with the debugger.
    for (name, _) in warpline::library::EXAMPLES
        .iter()
        .filter(|example| !example.0.contains('.'))
    {
        assert!(
            GALLERY.iter().any(|example| example.0 == *name),
            "{name} has no test"
        );
    }
}

#[test]
fn only_the_race_opens_with_a_finding() {
    for (name, _) in GALLERY {
        let session = Session::new(Example::named(name).compiled, Inputs::new()).unwrap();
        let Check::Done { findings, .. } = block_on(session.run_on_cpu(&mut ())).unwrap().check
        else {
            panic!("{name} was not checked");
        };
        assert_eq!(
            findings.list.is_empty(),
            *name != "race",
            "{name}: {:?}",
            findings.list
        );
    }
}

#[test]
fn each_is_small_enough_to_run_unasked() {
    for (name, _) in GALLERY {
        let (example, inputs) = (Example::named(name), Inputs::new());
        let mut session = Session::new(Example::named(name).compiled, inputs.clone()).unwrap();
        let cost = session.cost();
        assert!(
            cost.may_be_small() && cost.total < 1e9 && cost.passes <= 300,
            "{name}: {cost:?}"
        );
        // Only a trial shows how far a `run` that reads a buffer goes.
        if !cost.is_small() {
            session.is_unasked = true;
            block_on(session.run_on_cpu(&mut ())).unwrap_or_else(|error| panic!("{name}: {error}"));
        }
        assert_eq!(
            block_on(gpu().run(&example.compiled, &inputs))
                .unwrap()
                .failure,
            None,
            "{name}"
        );
    }
}

fn base64(example: &Example) {
    let text = |text: &str| Inputs::new().with("encoded", text.as_bytes());
    for length in [0, 1, 2, 3, 191, 192, 193, 1000] {
        let bytes = random(length, |rng| rng.u8(..));
        example.gives(&text(&BASE64.encode(&bytes)), "decoded", &bytes);
    }
    for (bad, message) in [
        ("QUJDR!==", "`!` at 5"),
        ("QQ=A", "`=` at 2"),
        ("Q===", "`=` at 1"),
    ] {
        for outcome in example.run(&text(bad)) {
            assert!(
                failure(&outcome).starts_with(message),
                "{bad}: {}",
                failure(&outcome)
            );
        }
    }
    assert!(
        example
            .compiled
            .run_on_cpu(&text("QUJ"))
            .unwrap_err()
            .to_string()
            .starts_with("3 characters")
    );
}

/// One pass over the whole square.
fn blur(example: &Example) {
    let (width, height, radius) = (37, 23, 5);
    let photo = random((width * height * 4) as usize, |rng| rng.u8(..));
    let channel = |at: i32| {
        let (mut sum, mut total) = (0.0, 0.0);
        for (dx, dy) in (-radius..=radius).flat_map(|dx| (-radius..=radius).map(move |dy| (dx, dy)))
        {
            let (x, y) = (
                (at / 4 % width + dx).clamp(0, width - 1),
                (at / 4 / width + dy).clamp(0, height - 1),
            );
            let weight = (-2.0 * f64::from(dx * dx + dy * dy) / f64::from(radius * radius)).exp();
            sum += weight * f64::from(photo[((y * width + x) * 4 + at % 4) as usize]);
            total += weight;
        }
        sum / total
    };
    let expected: Vec<_> = (0..width * height * 4).map(channel).collect();
    let inputs = Inputs::new()
        .with("photo", &photo)
        .set("width", width)
        .set("height", height);
    for picture in example.outputs::<u8>(&inputs.clone().set("radius", radius), "picture") {
        assert_near(&picture, &expected, 1.01);
    }
    example.gives(&inputs.set("radius", 0), "picture", &photo);
}

fn hello(example: &Example) {
    for outcome in example.run(&Inputs::new()) {
        assert_eq!(
            outcome.get::<u32>("squares").unwrap(),
            (1..=8).map(|n| n * n).collect::<Vec<_>>()
        );
        assert_eq!(outcome.log.len(), 8);
        assert_eq!(
            outcome.log[2].text,
            "Hello from invocation 2: 3 squared is 9"
        );
    }
}

fn histogram(example: &Example) {
    let text = random(5000, |rng| rng.u8(..128));
    let mut counts = [0u32; 128];
    text.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    example.gives(&Inputs::new().with("text", &text), "counts", &counts);
}

fn log_scan(example: &Example) {
    let finds = [
        ("url", "http://example.com/a?b=ada@example.com"),
        ("email", "ada.l+logs@mail.example.com"),
        ("ip", "198.51.100.255"),
        ("uuid", "3F2B8C1E-7a4d-4e9b-b6f0-52c9d81a07e3"),
        ("jwt", "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0."),
    ];
    let misses = "http:/ ada@host 192.0.2.256 1.2.3 3f2b8c1e-7a4d-4e9b-b6f0-52c9d81a07e keyJa.b.c";
    for lines in [0, 1, 60] {
        let chosen = random(lines, |rng| finds[rng.usize(..5)]);
        let log: String = chosen
            .iter()
            .map(|(_, text)| format!("{misses} \"{text}\"\n"))
            .collect();
        let report: String = chosen
            .iter()
            .map(|(label, text)| format!("{label:6}{text}\n"))
            .collect();
        example.gives(
            &Inputs::new().with("log", log.as_bytes()),
            "report",
            report.as_bytes(),
        );
    }
    let shortest = Inputs::new().with("log", "a@b.c ".repeat(200).as_bytes());
    example.gives(&shortest, "report", "email a@b.c\n".repeat(200).as_bytes());
}

fn mandelbrot(example: &Example) {
    let inputs = Inputs::new()
        .set("zoom", 1)
        .set("centre_x", -0.5)
        .set("centre_y", 0.25)
        .set("steps", 50);
    let stays = |x: f64, y: f64| {
        let c = (-0.5 + (x - 240.0) / 256.0, 0.25 - (y - 180.0) / 256.0);
        let z = (0..50).fold((0.0, 0.0), |(re, im): (f64, f64), _| {
            (re * re - im * im + c.0, 2.0 * re * im + c.1)
        });
        z.0.hypot(z.1) <= 16.0
    };
    for picture in example.outputs(&inputs, "picture") {
        assert_shape(&picture, 480, |pixel| pixel == [0, 0, 0, 255], stays);
    }
}

fn matmul(example: &Example) {
    for n in [1, 16, 37] {
        let both = random(2 * n * n, |rng| rng.i32(-9..=9) as f32);
        let (a, b) = both.split_at(n * n);
        let product: Vec<f32> = (0..n * n)
            .map(|at| (0..n).map(|k| a[at / n * n + k] * b[k * n + at % n]).sum())
            .collect();
        example.gives(
            &Inputs::new().set("n", n).with("a", a).with("b", b),
            "product",
            &product,
        );
    }
}

fn pi(example: &Example) {
    // On this grid the arithmetic is exact.
    let both = random(2002, |rng| rng.i32(-256..256) as f32 / 256.0);
    let (xs, ys) = both.split_at(1001);
    let hits = xs
        .iter()
        .zip(ys)
        .filter(|(x, y)| x.hypot(**y) < 1.0)
        .count();
    for pi in example.outputs::<f32>(
        &Inputs::new()
            .set("darts", 1001)
            .with("xs", xs)
            .with("ys", ys),
        "pi",
    ) {
        assert_near(&pi, &[4.0 * hits as f64 / 1001.0], 1e-5);
    }
    for pi in example.outputs::<f32>(&Inputs::new(), "pi") {
        assert_near(&pi, &[PI], 0.04);
    }
}

fn prefix_sum(example: &Example) {
    let values = random(10_001, |rng| rng.i32(-99..=99) as f32 / 4.0);
    let mut totals = values.clone();
    (1..totals.len()).for_each(|at| totals[at] += totals[at - 1]);
    example.gives(&Inputs::new().with("values", &values), "totals", &totals);
}

fn primes(example: &Example) {
    for limit in [2, 3, 5000] {
        let mut is_prime = vec![true; limit];
        (2..limit).for_each(|n| {
            (2 * n..limit)
                .step_by(n)
                .for_each(|multiple| is_prime[multiple] = false)
        });
        let primes: Vec<_> = (2..limit as u32)
            .filter(|&n| is_prime[n as usize])
            .collect();
        let gaps: Vec<_> = primes.windows(2).map(|pair| pair[1] - pair[0]).collect();
        example.gives(&Inputs::new().set("limit", limit), "primes", &primes);
        example.gives(&Inputs::new().set("limit", limit), "gaps", &gaps);
    }
}

fn race(example: &Example) {
    assert!(
        example
            .compiled
            .check_on_cpu(&Inputs::new(), 32)
            .unwrap()
            .1
            .has_race()
    );
    let mended = example
        .source
        .replace("if i < half", "workgroup_barrier(); if i < half");
    let mended = Example {
        compiled: warpline::compile(&mended).unwrap(),
        ..*example
    };
    mended.gives(&Inputs::new(), "total", &[(1..=256).sum::<u32>()]);
}

/// Only the ball and the ring are warm in colour. Here small, even steps find their outline.
fn raymarch(example: &Example) {
    let inputs = Inputs::new()
        .set("turn", 0)
        .set("lift", 1.5)
        .set("melt", 0.01);
    let (down, forward) = 1.35f64.atan2(4.0).sin_cos();
    let hits = |x: f64, y: f64| {
        let (right, below) = ((x - 179.5) / 240.0, (y - 119.5) / 240.0);
        let ray = [
            right,
            -1.4 * down - below * forward,
            1.4 * forward - below * down,
        ];
        (180..400).any(|step| {
            let [x, y, z] =
                from_fn(|axis| [0.0, 2.2, -4.0][axis] + ray[axis] * f64::from(step) / 100.0);
            let out = (x * x + z * z).sqrt();
            out * out + (y - 1.5).powi(2) < 0.36
                || (out - 0.95).powi(2) + (y - 0.6).powi(2) < 0.0625
        })
    };
    for picture in example.outputs(&inputs, "picture") {
        assert_shape(&picture, 360, |[red, _, blue, _]| red > blue, hits);
    }
}

fn sort(example: &Example) {
    for length in [0, 1, 2, 3, 64, 65, 1000] {
        let mut keys = random(length, |rng| rng.u32(..));
        let inputs = Inputs::new().with("keys", &keys);
        keys.chunks_mut(8).for_each(<[u32]>::sort_unstable);
        example.gives(&inputs.clone().set("rounds", 3), "keys", &keys);
        keys.sort_unstable();
        example.gives(&inputs, "keys", &keys);
    }
}

fn spectrum(example: &Example) {
    let tone = |frequency: f64, time| (TAU * frequency * f64::from(time) / 512.0).sin();
    let signal: Vec<_> = (0..512)
        .map(|time| tone(12.0, time) + 0.6 * tone(90.0, time))
        .collect();
    let mut amplitudes = [0.0; 256];
    (amplitudes[12], amplitudes[90]) = (1.0, 0.6);
    for outcome in example.run(&Inputs::new().set("noise", 0)) {
        assert_near(&outcome.get::<f32>("signal").unwrap(), &signal, 2e-3);
        assert_near(
            &outcome.get::<f32>("amplitudes").unwrap(),
            &amplitudes,
            2e-3,
        );
    }
}

fn tokenizer(example: &Example) {
    let source: Vec<u8> = (0..=255).collect();
    let class = |&byte: &u8| match byte {
        b'"' | b'\'' | b'`' => 0u32,
        b'_' | b'a'..=b'z' | b'A'..=b'Z' => 1,
        b'0'..=b'9' => 2,
        b' ' | b'\t' | b'\n' | b'\r' => 6,
        _ if byte.is_ascii_punctuation() && !b"#$@\\".contains(&byte) => 5,
        _ => 7,
    };
    example.gives(
        &Inputs::new().with("source", &source),
        "classes",
        &source.iter().map(class).collect::<Vec<_>>(),
    );
}

/// Away from the lead, which channel is brighter tells whose glass a pixel is.
fn voronoi(example: &Example) {
    let sites = random(12, |rng| [rng.f32() * 360.0, rng.f32() * 360.0]);
    for picture in example.outputs::<[u8; 4]>(&Inputs::new().with("sites", &sites), "picture") {
        for (at, [red, _, blue, _]) in picture.into_iter().enumerate() {
            let away =
                |site: &[f32; 2]| (site[0] - (at % 360) as f32).hypot(site[1] - (at / 360) as f32);
            let mut ranked: Vec<_> = sites.iter().map(away).zip(0u8..).collect();
            ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (margin, hue) = (ranked[1].0 - ranked[0].0, f32::from(ranked[0].1));
            if margin > 6.0 {
                assert_eq!(red > blue, hue.cos() > (hue + 3.4).cos(), "pixel {at}");
            } else if margin < 0.01 {
                assert_eq!((red, blue), (0, 0), "pixel {at}");
            }
        }
    }
}

fn function(example: &Example) {
    let gcd = |x: u32| {
        (1..=60)
            .rfind(|d| 60 % d == 0 && x.is_multiple_of(*d))
            .unwrap()
    };
    example.gives(
        &Inputs::new(),
        "ys",
        &from_fn::<u32, 16, _>(|x| (x * x + x) as u32 + gcd((x * x) as u32)),
    );
}

fn newton(example: &Example) {
    let roots: Vec<f64> = (1..257).map(|x| f64::from(x).sqrt()).collect();
    example
        .outputs::<f32>(&Inputs::new().set("steps", 12), "ys")
        .iter()
        .for_each(|found| assert_near(found, &roots, 1e-4));
}

fn gradient(example: &Example) {
    let red = |at: u32| {
        let (u, v) = (
            (f64::from(at % 480) + 0.5) / 480.0,
            (f64::from(at / 480) + 0.5) / 320.0,
        );
        255.0 * (0.55 + 0.45 * (3.0 * (2.0 * (u - 0.5).hypot(v - 0.5) + u - 1.5)).cos())
    };
    for picture in example.outputs::<[u8; 4]>(&Inputs::new().set("time", 1.5), "picture") {
        assert_near(
            &picture.iter().map(|pixel| pixel[0]).collect::<Vec<_>>(),
            &(0..480 * 320).map(red).collect::<Vec<_>>(),
            1.0,
        );
    }
}

fn ripples(example: &Example) {
    // Two sources, 60 above the middle and 60 below it.
    let red = |at: u32| {
        let (x, y) = (f64::from(at % 320) - 160.0, f64::from(at / 320) - 120.0);
        let wave = |source: f64| (std::f64::consts::TAU * x.hypot(y - source) / 20.0).cos();
        255.0 * (0.5 + 0.48 * (1.1 * (wave(-60.0) + wave(60.0)) - 2.6).cos())
    };
    for picture in example.outputs::<[u8; 4]>(&Inputs::new().set("sources", 2), "picture") {
        assert_near(
            &picture.iter().map(|pixel| pixel[0]).collect::<Vec<_>>(),
            &(0..320 * 240).map(red).collect::<Vec<_>>(),
            3.0,
        );
    }
}

/// Whether a pixel shows the mesh, seen along its axis from 2.6 away with a focal length of 2.
fn is_on_torus(x: f64, y: f64) -> bool {
    let angle = ((x - 255.5).hypot(y - 255.5) / 512.0).atan();
    (angle - 0.7f64.atan2(2.6)).abs() < (0.3 / 0.7f64.hypot(2.6)).asin()
}

fn torus(example: &Example) {
    for picture in example.outputs::<[u8; 4]>(&Inputs::new().set("time", 0), "picture") {
        assert_shape(
            &picture,
            512,
            |pixel| pixel[3] == 255 && pixel[2] > 60,
            is_on_torus,
        );
    }
}

/// The top of the tube faces the light, and takes the whole colour of a plain photo.
fn diffuse(example: &Example) {
    let inputs = Inputs::new()
        .with("photo", &[0xff2040c8u32])
        .set("width", 1)
        .set("height", 1)
        .set("time", 0)
        .set("light", "0 0 2");
    for picture in example.outputs::<[u8; 4]>(&inputs, "picture") {
        assert_shape(&picture, 512, |pixel| pixel[3] == 255, is_on_torus);
        assert_near(
            &picture[256 * 512 + 256 + (512.0 * 0.7 / 2.3) as usize],
            &[200.0, 64.0, 32.0, 255.0],
            2.0,
        );
    }
}
