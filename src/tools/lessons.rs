//! The gallery's lessons: programs to mend, which are judged against their solutions.

use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result, quoted};
use crate::compile;
use crate::front::library::EXAMPLES;
use crate::front::syntax;
use crate::ir::Role;
use crate::ir::value::show_element;
use crate::run::launch::Inputs;
use crate::run::launch::{Command, Plan};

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

    /// An attempt must give the solution's outputs with no finding, on the sample data and then on
    /// other data.
    pub fn judge(&self, attempt: &str) -> Result<()> {
        let attempt = compile(attempt)?;
        let solution = compile(self.solution)?;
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
        for (inputs, lead) in [
            (given, ""),
            (reordered, "with the same inputs in another order, "),
        ] {
            let refusal =
                |why: String| Err(Diagnostic::error(Code::Lesson, format!("{lead}{why}")).into());
            let (outcome, findings) = attempt.check_on_cpu(&inputs, 32)?;
            for wanted in solution.run_on_cpu(&inputs)?.buffers {
                let found = outcome.buffer(&wanted.name)?;
                if (found.element, found.length()) != (wanted.element, wanted.length()) {
                    return refusal(format!(
                        "{} must be {}[{}]",
                        quoted(&wanted.name),
                        wanted.element,
                        wanted.length()
                    ));
                }
                let values = |index| {
                    [&found.bytes, &wanted.bytes]
                        .map(|bytes| show_element(wanted.element, bytes, index))
                };
                if let Some((index, [is, should])) = (0..wanted.length())
                    .map(values)
                    .enumerate()
                    .find(|(_, [is, should])| is != should)
                {
                    return refusal(format!(
                        "`{}[{index}]` is {is}, and should be {should}",
                        wanted.name
                    ));
                }
            }
            // An element that is meant to be zero need not be written.
            if let Some(finding) = findings
                .list
                .into_iter()
                .find(|finding| !finding.invocations.is_empty())
            {
                return refusal(finding.diagnostic.message);
            }
        }
        Ok(())
    }
}
