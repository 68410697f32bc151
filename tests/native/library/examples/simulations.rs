//! The examples that go step by step.

use super::*;

pub fn heat(example: &Example) {
    const SIZE: usize = 160;
    let after = |steps| example.outputs::<f32>(&Inputs::new().set("steps", steps), "heat");
    for (start, end) in after(0).iter().zip(after(25)) {
        let mut plate = widened(start);
        assert!(plate.contains(&0.0) && plate.contains(&1.0));
        // Heat flows across each wall between two cells, so none is lost.
        for _ in 0..25 {
            let before = plate.clone();
            let across = (0..SIZE * SIZE)
                .filter(|at| at % SIZE != 0)
                .map(|at| (at - 1, at));
            for (a, b) in across.chain((SIZE..SIZE * SIZE).map(|at| (at - SIZE, at))) {
                let flow = 0.2 * (before[a] - before[b]);
                plate[a] -= flow;
                plate[b] += flow;
            }
        }
        assert_near(&end, &plate, 1e-5);
    }
}

pub fn life(example: &Example) {
    let (width, height) = (160, 120);
    let mut cells = random((width * height) as usize, |rng| rng.u32(..2));
    let inputs = Inputs::new().with("cells", &cells).set("generations", 15);
    for _ in 0..15 {
        let cell =
            |x: i32, y: i32| cells[(y.rem_euclid(height) * width + x.rem_euclid(width)) as usize];
        let next = |at: i32| {
            let (x, y) = (at % width, at / width);
            let block: u32 = (0..9).map(|k| cell(x + k % 3 - 1, y + k / 3 - 1)).sum();
            u32::from(matches!((block, cell(x, y)), (3, _) | (4, 1)))
        };
        cells = (0..width * height).map(next).collect();
    }
    example.gives(&inputs, "cells", &cells);
}

pub fn nbody(example: &Example) {
    let after = |steps| example.run(&Inputs::new().set("stars", 101).set("steps", steps));
    for (start, end) in after(1).iter().zip(after(6)) {
        let mut bodies = widened(&start.get("bodies").unwrap())
            .as_chunks::<4>()
            .0
            .to_vec();
        for _ in 1..6 {
            let step = |&[x, y, mut vx, mut vy]: &[f64; 4]| {
                for other in &bodies {
                    let (dx, dy) = (other[0] - x, other[1] - y);
                    let pull = 0.025 / 101.0 / (dx * dx + dy * dy + 0.01).powf(1.5);
                    (vx, vy) = (vx + dx * pull, vy + dy * pull);
                }
                [x + 0.025 * vx, y + 0.025 * vy, vx, vy]
            };
            bodies = bodies.iter().map(step).collect();
        }
        assert_near(
            &end.get::<f32>("bodies").unwrap(),
            bodies.as_flattened(),
            1e-4,
        );
        let picture = end.get::<[u8; 4]>("picture").unwrap();
        for [x, y, ..] in bodies {
            let at = ((y + 1.0) * 160.0) as usize * 320 + ((x + 1.0) * 160.0) as usize;
            assert_ne!(
                picture[at],
                [0, 0, 0, 255],
                "the star at {x}, {y} is not drawn"
            );
        }
    }
}

/// Follows the particles on from their first step, and lets each light the pixels near it.
pub fn particles(example: &Example) {
    const STEPS: u32 = 12;
    let wind = |x: f64, y: f64| {
        let across = (4.0 * y + 0.5).sin() + 0.4 * (9.2 * y + 1.0).cos();
        [across, -(4.0 * x + 2.0).sin() - 0.4 * (9.2 * x).cos()]
    };
    let after = |steps| example.run(&Inputs::new().set("count", 701).set("steps", steps));
    for (start, end) in after(1).iter().zip(after(STEPS)) {
        let mut numbers = widened(&start.get("particles").unwrap());
        let mut light = vec![[0.0; 3]; 320 * 320];
        for [x, y, vx, vy, red, green, blue, drag] in numbers.as_chunks_mut().0 {
            for step in 1..=STEPS {
                if step > 1 {
                    let [wx, wy] = wind(*x, *y);
                    *vx += 0.008 * *drag * (wx - *vx);
                    *vy += 0.008 * *drag * (wy - *vy);
                    *x += 0.008 * *vx;
                    *y += 0.008 * *vy;
                }
                let brightness = f64::from(step) / f64::from(STEPS);
                let colour = [*red, *green, *blue].map(|channel| brightness * channel);
                shine(&mut light, *x, *y, colour);
            }
        }
        assert_near(&end.get::<f32>("particles").unwrap(), &numbers, 2e-3);
        let developed = |light: &[f64; 3]| {
            let [red, green, blue] = light.map(|sum| 255.0 * (1.0 - (-sum).exp()));
            [red, green, blue, 255.0]
        };
        let picture: Vec<_> = light.iter().flat_map(developed).collect();
        assert_near(&end.get::<u8>("picture").unwrap(), &picture, 3.0);
    }
}

/// Light falls off to nothing over one pixel, along each axis.
fn shine(light: &mut [[f64; 3]], x: f64, y: f64, colour: [f64; 3]) {
    let shares = |position: f64| {
        (0..320usize)
            .map(move |pixel| (pixel, 1.0 - (pixel as f64 - 160.0 * (position + 1.0)).abs()))
            .filter(|&(_, share)| share > 0.0)
    };
    for (row, down) in shares(y) {
        for (column, across) in shares(x) {
            for (sum, channel) in light[row * 320 + column].iter_mut().zip(colour) {
                *sum += down * across * channel;
            }
        }
    }
}

/// Against another method: Gauss-Seidel, for far longer than it needs.
pub fn solver(example: &Example) {
    let charges = [
        (9.0, 10.0, 1.0),
        (21.0, 8.0, -0.8),
        (23.0, 22.0, 0.7),
        (11.0, 23.0, -1.0),
    ];
    let density: [f64; 32 * 32] = from_fn(|at| {
        let (x, y) = ((at % 32) as f64, (at / 32) as f64);
        let of_one = |(cx, cy, strength): (f64, f64, f64)| {
            strength * (-(x - cx).hypot(y - cy).powi(2) / 3.0).exp()
        };
        charges.map(of_one).iter().sum()
    });
    // With a border of zeros, for the walls.
    let mut grid = [[0.0; 34]; 34];
    for _ in 0..2000 {
        for (at, charge) in density.iter().enumerate() {
            let (x, y) = (at % 32 + 1, at / 32 + 1);
            let around = grid[y][x - 1] + grid[y][x + 1] + grid[y - 1][x] + grid[y + 1][x];
            grid[y][x] = (charge + around) / 4.0;
        }
    }
    let voltage: [f64; 32 * 32] = from_fn(|at| grid[at / 32 + 1][at % 32 + 1]);
    for (digits, error) in [(3.0, 1e-2), (5.0, 5e-4)] {
        for outcome in example.run(&Inputs::new().set("digits", digits)) {
            assert_near(&outcome.get::<f32>("voltage").unwrap(), &voltage, error);
            // It stops at the first step that is good enough.
            let progress = outcome.get::<f32>("correct_digits").unwrap();
            let steps = progress.len();
            assert_eq!(
                progress.iter().position(|&reached| reached >= digits),
                Some(steps - 1)
            );
            assert_eq!(outcome.log[0].text, format!("stopped after {steps} steps"));
        }
    }
}
