//! The gallery's lessons: programs to mend, which are judged against their solutions.

use crate::base::diagnostic::{Code, Diagnostic, Result, quoted};
use crate::compile;
use crate::compile::Compiled;
use crate::front::library::EXAMPLES;
use crate::front::syntax;
use crate::ir::Role;
use crate::ir::value::{Words, show_element};
use crate::middle::typed::{Access, Id, Kind, Module, Space};
use crate::run::check::Change;
use crate::run::cpu::{Finding, Findings, Subgroups};
use crate::run::launch::{Command, Inputs, Plan};
use crate::run::outcome::Outcome;

#[derive(Clone, Copy, Debug)]
pub struct Lesson {
    /// Such as `1_map`.
    pub name: &'static str,
    pub source: &'static str,
    pub solution: &'static str,
}

impl Lesson {
    /// In order.
    pub fn all() -> impl Iterator<Item = Lesson> {
        let named = |folder: &'static str| {
            EXAMPLES
                .iter()
                .filter_map(move |(name, source)| Some((name.strip_prefix(folder)?, *source)))
        };
        named("lessons.")
            .zip(named("solutions."))
            .map(|((name, source), (_, solution))| Lesson {
                name,
                source,
                solution,
            })
    }

    /// The lesson that some text is an attempt at, by its first line.
    pub fn of(source: &str) -> Option<Lesson> {
        Lesson::all().find(|lesson| lesson.source.lines().next() == source.lines().next())
    }

    pub fn goal(&self) -> String {
        syntax::description(self.source)
            .split_once("Goal: ")
            .map_or(String::new(), |parts| parts.1.into())
    }

    /// An attempt must give the solution's outputs on the sample data and then on other data, in any
    /// order of invocations and with any subgroups, and with no race or fault. Where the solution
    /// uses workgroup memory, so must it.
    pub fn judge(&self, attempt: &str) -> Result<()> {
        let (attempt, solution) = (compile(attempt)?, compile(self.solution)?);
        let refusal = |why: String| Err(Diagnostic::error(Code::Lesson, why).into());
        let [given, reordered] = trials(&solution)?;
        for (inputs, lead) in [
            (&given, ""),
            (&reordered, "with the same inputs in another order, "),
        ] {
            let wanted = solution.run_on_cpu(inputs)?;
            let (outcome, findings) = attempt.check_on_cpu(inputs, Subgroups::default())?;
            let fault = || {
                Some(
                    fault(&outcome, &findings, &wanted)?
                        .diagnostic
                        .message
                        .clone(),
                )
            };
            if let Some(why) = mismatch(&outcome, &wanted)?.or_else(fault) {
                return refusal(format!("{lead}{why}"));
            }
        }
        let wanted = solution.run_on_cpu(&given)?;
        if !shared_reads(&solution.checked).is_empty() && !needs_shared(attempt, &given, &wanted) {
            return refusal(
                "the results are right, but this lesson is about workgroup memory, and they do not pass through it".into(),
            );
        }
        Ok(())
    }
}

/// The sample data, as it is and in another order.
fn trials(solution: &Compiled) -> Result<[Inputs; 2]> {
    let sample = Inputs::new();
    let (mut given, mut reordered) = (Inputs::new(), Inputs::new());
    for command in Plan::new(&solution.checked, &sample)?.commands {
        if let Command::Fill {
            slot, length, fill, ..
        } = command
            && let memory = &solution.checked.memories[slot]
            && memory
                .buffer()
                .is_some_and(|buffer| buffer.role == Role::In)
        {
            let mut bytes = vec![0; length as usize * memory.element.bytes()];
            fill.write(memory.element, &mut bytes);
            given.data.insert(memory.name.to_string(), bytes.clone());
            bytes.rotate_left(length as usize / 3 * memory.element.bytes());
            reordered.data.insert(memory.name.to_string(), bytes);
        }
    }
    Ok([given, reordered])
}

/// The first way in which the outputs are not those wanted.
fn mismatch(outcome: &Outcome, wanted: &Outcome) -> Result<Option<String>> {
    for wanted in &wanted.buffers {
        let found = outcome.buffer(&wanted.name)?;
        let (name, element, length) = (&wanted.name, wanted.element, wanted.length());
        if (found.element, found.length()) != (element, length) {
            return Ok(Some(format!(
                "{} must be {element}[{length}]",
                quoted(name)
            )));
        }
        for index in 0..length {
            let [is, should] =
                [found, wanted].map(|output| show_element(element, &output.bytes, index));
            if is != should {
                return Ok(Some(format!(
                    "`{name}[{index}]` is {is}, and should be {should}"
                )));
            }
        }
    }
    Ok(None)
}

/// The first finding that spoils outputs which came out right.
fn fault<'f>(outcome: &Outcome, findings: &'f Findings, wanted: &Outcome) -> Option<&'f Finding> {
    // A log or an output of the learner's own may vary as it likes.
    let varies = |position| {
        let mut variations = findings.variations.iter();
        variations.any(|variation| variation.change(position) != Change::Nothing)
    };
    let mut outputs = outcome.buffers.iter().enumerate();
    let is_unsteady =
        outputs.any(|(position, output)| wanted.buffer(&output.name).is_ok() && varies(position));
    findings
        .list
        .iter()
        .find(|finding| match finding.diagnostic.code {
            Code::DependsOnOrder | Code::DependsOnSubgroups => is_unsteady,
            // An element that is meant to be zero need not be written.
            Code::NeverWritten | Code::Summary => false,
            _ => true,
        })
}

/// The nodes that give a value from workgroup memory.
fn shared_reads(module: &Module) -> Vec<Id> {
    let is_read = |&id: &Id| {
        module.access(id).is_some_and(|(memory, access)| {
            matches!(module[memory].space, Space::Shared { .. })
                && access.any(Access::LOAD | Access::ATOMIC)
        })
    };
    (0..module.nodes.len() as u32)
        .map(Id)
        .filter(is_read)
        .collect()
}

/// Whether an attempt goes wrong once each load from workgroup memory gives zero.
fn needs_shared(mut attempt: Compiled, inputs: &Inputs, wanted: &Outcome) -> bool {
    let module = &mut attempt.checked;
    for id in shared_reads(module) {
        let node = module[id];
        // One with an effect cannot be taken out, so it counts as a use.
        if !matches!(node.kind, Kind::Load(_)) {
            return true;
        }
        let zero = module.add_const(node.ty, &Words::from_elem(0, node.ty.words()), node.origin);
        module[id] = module[zero];
    }
    let ran = attempt.check_on_cpu(inputs, Subgroups::default());
    !matches!(
        ran.and_then(|(outcome, _)| mismatch(&outcome, wanted)),
        Ok(None)
    )
}
