//! Compares a GPU's result with the CPU's, and says whether each difference is one that a correct
//! program may have.

mod causes;

use serde::{Deserialize, Serialize};

pub use self::causes::Cause;
use self::causes::Causes;
use crate::base::diagnostic::{counted, quoted};

use crate::ir::value::{element_words, show_element};
use crate::middle::typed::Module;
use crate::run::cpu::Findings;
use crate::run::outcome::{Outcome, Output};

/// Two floats match if they differ by at most this share of the larger, plus
/// [`ABSOLUTE_TOLERANCE`].
pub const RELATIVE_TOLERANCE: f32 = 1e-5;
pub const ABSOLUTE_TOLERANCE: f32 = 1e-6;

/// Two pixels of a picture match if no channel differs by more than this, out of 255.
pub const PIXEL_TOLERANCE: u8 = 2;

const EXAMPLES: usize = 5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Verdict {
    pub differences: Vec<Difference>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    /// The buffer, unless it is the log or the failure that differs.
    pub buffer: Option<String>,
    pub summary: String,
    pub count: usize,
    /// The first differing elements: an index, the GPU's value and the CPU's.
    pub examples: Vec<(usize, String, String)>,
    /// Why the two may differ. Without one, something is wrong.
    pub cause: Option<Cause>,
}

impl Verdict {
    /// `module` and `findings` are those of the CPU's run, with checks.
    pub fn of(module: &Module, gpu: &Outcome, cpu: &Outcome, findings: &Findings) -> Verdict {
        let differ = |(gpu, cpu): (&Output, &Output)| {
            if module.has_picture(&cpu.name) {
                compare_pictures(gpu, cpu)
            } else {
                compare(gpu, cpu)
            }
        };
        let mut differences: Vec<Difference> = gpu
            .buffers
            .iter()
            .zip(&cpu.buffers)
            .filter_map(differ)
            .collect();
        let ending = |outcome: &Outcome| {
            outcome
                .failure
                .as_ref()
                .map_or("no failure".into(), |failure| {
                    failure.diagnostic.message.clone()
                })
        };
        let lines = |outcome: &Outcome| {
            outcome
                .log
                .iter()
                .map(|line| line.text.clone())
                .collect::<Vec<_>>()
        };
        differences.extend(compare_lines(
            "how the run ends",
            vec![ending(gpu)],
            vec![ending(cpu)],
        ));
        differences.extend(compare_lines("the log", lines(gpu), lines(cpu)));
        if !differences.is_empty() {
            let causes = Causes::find(module, findings);
            for difference in differences.iter_mut() {
                difference.cause = causes.of(difference.buffer.as_deref());
            }
        }
        Verdict { differences }
    }

    pub fn is_wrong(&self) -> bool {
        self.differences.iter().any(Difference::is_wrong)
    }
}

impl Difference {
    /// Whether it has no innocent cause.
    pub fn is_wrong(&self) -> bool {
        self.cause.is_none_or(|cause| cause == Cause::Race)
    }
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.summary)?;
        f.write_str(match self.cause {
            Some(Cause::Race) => ", because of a data race",
            Some(Cause::AtomicOrder) => ", as the order of atomics allows",
            Some(Cause::Rounding) => ", as float rounding allows",
            None => "",
        })
    }
}

/// How two versions of a buffer differ, if they do.
pub fn compare(gpu: &Output, cpu: &Output) -> Option<Difference> {
    if gpu.bytes == cpu.bytes {
        return None;
    }
    let element = cpu.element;
    let common = gpu.length().min(cpu.length());
    let longest = gpu.length().max(cpu.length());
    let leaves = element.ty().leaves();
    let mut largest = 0f32;
    let mut differs = |&index: &usize| {
        if index >= common {
            return true;
        }
        let [a, b] = [gpu, cpu].map(|output| element_words(element, &output.bytes, index));
        leaves.iter().any(|leaf| {
            let own = leaf.word..leaf.word + leaf.ty.words();
            if !leaf.ty.scalar.is_float() {
                return a[own.clone()] != b[own];
            }
            let (x, y) = (f32::from_bits(a[leaf.word]), f32::from_bits(b[leaf.word]));
            let differs = !floats_match(x, y);
            if differs {
                largest = largest.max((x - y).abs());
            }
            differs
        })
    };
    let mut indices = (0..longest).filter(&mut differs);
    let show = |output: &Output, index| {
        if index < output.length() {
            show_element(element, &output.bytes, index)
        } else {
            "nothing".into()
        }
    };
    let examples: Vec<_> = indices
        .by_ref()
        .take(EXAMPLES)
        .map(|index| (index, show(gpu, index), show(cpu, index)))
        .collect();
    let count = examples.len() + indices.count();
    let by = if largest > 0.0 {
        format!(", by up to {largest:?}")
    } else {
        String::new()
    };
    let summary = format!(
        "{} differs in {count} of {}{by}",
        quoted(&cpu.name),
        counted(longest, "element")
    );
    (count > 0).then(|| Difference {
        buffer: Some(cpu.name.clone()),
        summary,
        count,
        examples,
        cause: None,
    })
}

fn compare_pictures(gpu: &Output, cpu: &Output) -> Option<Difference> {
    let nearer = |(&cpu, &gpu): (&u8, &u8)| {
        if cpu.abs_diff(gpu) <= PIXEL_TOLERANCE {
            gpu
        } else {
            cpu
        }
    };
    let bytes = cpu.bytes.iter().zip(&gpu.bytes).map(nearer).collect();
    let mut difference = compare(
        gpu,
        &Output {
            name: cpu.name.clone(),
            bytes,
            shape: None,
            ..*cpu
        },
    )?;
    let colour = |picture: &Output, index: usize| match picture.bytes.as_chunks().0.get(index) {
        Some([red, green, blue, alpha]) => format!("rgba({red}, {green}, {blue}, {alpha})"),
        None => "nothing".into(),
    };
    for (at, a, b) in &mut difference.examples {
        (*a, *b) = (colour(gpu, *at), colour(cpu, *at));
    }
    Some(difference)
}

pub fn floats_match(a: f32, b: f32) -> bool {
    let is_near = (a - b).is_finite()
        && (a - b).abs() <= RELATIVE_TOLERANCE * a.abs().max(b.abs()) + ABSOLUTE_TOLERANCE;
    a == b || (a.is_nan() && b.is_nan()) || is_near
}

fn compare_lines(what: &str, gpu: Vec<String>, cpu: Vec<String>) -> Option<Difference> {
    let show =
        |lines: &[String], index: usize| lines.get(index).map_or("nothing".into(), String::clone);
    let indices: Vec<usize> = (0..gpu.len().max(cpu.len()))
        .filter(|&index| gpu.get(index) != cpu.get(index))
        .collect();
    let examples = indices
        .iter()
        .take(EXAMPLES)
        .map(|&index| (index, show(&gpu, index), show(&cpu, index)))
        .collect();
    (!indices.is_empty()).then(|| Difference {
        buffer: None,
        summary: format!("{what} differs"),
        count: indices.len(),
        examples,
        cause: None,
    })
}
