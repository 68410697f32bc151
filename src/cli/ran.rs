//! Reports how a run went, and decides whether it fails the command.

use anyhow::Result;
use serde_json::{Value, json};
use warpline::session::{Check, Report};
use warpline::verify::{Difference, Judgement, Verdict};
use warpline::{Code, Diagnostic, Findings, Outcome, Severity};

use crate::display::counted;
use crate::expect::Mismatch;
use crate::files;
use crate::script::{Reported, Script, note};

pub struct Ran {
    pub report: Report,
    pub is_strict: bool,
    /// How many outputs a case file gave to be judged, if it has the key for them.
    pub observed: Option<usize>,
    /// Where outputs were compared with the user's own.
    pub mismatches: Option<Vec<Mismatch>>,
}

impl Ran {
    pub fn outcome(&self) -> &Outcome {
        &self.report.outcome
    }

    fn findings(&self) -> Option<&Findings> {
        match &self.report.check {
            Check::Done { findings, .. } => Some(findings),
            _ => None,
        }
    }

    /// There is none unless something was compared. A failed run has no outputs to judge observed
    /// ones by.
    fn verdict(&self) -> Option<&Verdict> {
        let Check::Done { verdict, .. } = &self.report.check else {
            return None;
        };
        let is_judged = |count| count > 0 && self.outcome().failure.is_none();
        verdict
            .as_ref()
            .filter(|_| self.observed.is_none_or(is_judged))
    }

    pub fn judgement(&self) -> Option<Judgement> {
        if self.findings()?.has_race() {
            Some(Judgement::Race)
        } else {
            Some(self.verdict()?.judgement)
        }
    }

    pub fn json(&self) -> Value {
        let Outcome {
            buffers,
            log,
            log_is_cut,
            failure,
        } = self.outcome();
        let buffers: serde_json::Map<_, _> = buffers
            .iter()
            .map(|buffer| (buffer.name.clone(), hex::encode(&buffer.bytes).into()))
            .collect();
        let mut line = json!({ "buffers": buffers, "device": if self.report.is_from_gpu { "gpu" } else { "cpu" } });
        if !log.is_empty() {
            line["log"] = log.iter().map(|line| &*line.text).collect();
        }
        if *log_is_cut {
            line["log_is_cut"] = true.into();
        }
        if let Some(failure) = failure {
            line["error"] = json!(failure.diagnostic.message);
        }
        if !self.report.guesses.is_empty() {
            line["guesses"] = json!(self.report.guesses);
        }
        if let Check::Failed(error) = &self.report.check {
            line["error"] = error.to_string().into();
        }
        if let Some(findings) = self.findings() {
            line["findings"] = json!(findings.list);
            line["precision"] = json!(findings.precision);
        }
        if let Some(judgement) = self.judgement() {
            line["verdict"] = json!(judgement);
        }
        if let Some(verdict) = self.verdict() {
            line["differences"] = json!(verdict.differences);
            line["rounded"] = verdict.rounded.into();
        }
        if let Some(mismatches) = &self.mismatches {
            line["mismatches"] = json!(mismatches);
        }
        line
    }

    pub fn print_log(&self, to_stderr: bool) -> Result<()> {
        let log = &self.outcome().log;
        let text: String = log.iter().flat_map(|line| [&line.text, "\n"]).collect();
        if to_stderr {
            files::print_to_stderr(&text);
        } else {
            files::print(text.as_bytes())?;
        }
        if self.outcome().log_is_cut {
            note(format!("the log is cut off after {} lines", log.len()));
        }
        Ok(())
    }

    /// Whether nothing in it fails the command.
    pub fn is_good(&self) -> bool {
        !self.diagnostics().iter().any(is_error)
    }

    /// Reports what was found, and fails unless the result is good.
    pub fn judge(&self, script: &Script, with_summary: bool) -> Result<()> {
        let mut diagnostics = self.diagnostics();
        // Without the text, an invocation would tell the user nothing.
        for diagnostic in diagnostics
            .iter_mut()
            .filter(|diagnostic| diagnostic.code == Code::Failed && script.text.is_empty())
        {
            diagnostic.hint = None;
        }
        script.report(&diagnostics);
        if let Some(error) = diagnostics.into_iter().find(is_error) {
            return Err(Reported(error.message).into());
        }
        if let Some(summary) = self.summary().filter(|_| with_summary) {
            script.report(&[Diagnostic::note(Code::Summary, summary)]);
        }
        Ok(())
    }

    fn diagnostics(&self) -> Vec<Diagnostic> {
        let mut diagnostics = self.report.guesses.clone();
        if let Check::Failed(error) = &self.report.check {
            diagnostics.extend_from_slice(&error.0);
        }
        if let Some(Findings {
            list, precision, ..
        }) = self.findings()
        {
            diagnostics.extend(
                list.iter()
                    .chain(precision)
                    .map(|finding| finding.diagnostic.clone()),
            );
        }
        diagnostics.extend(self.differences().map(Difference::diagnostic));
        diagnostics.extend(
            self.outcome()
                .failure
                .iter()
                .map(|failure| failure.with_invocation()),
        );
        diagnostics.extend(self.mismatches.iter().flatten().map(Mismatch::diagnostic));
        if self.is_strict && !diagnostics.iter().any(is_error) {
            diagnostics.extend(self.strict_refusal());
        }
        diagnostics
    }

    fn differences(&self) -> impl Iterator<Item = &Difference> {
        self.verdict()
            .into_iter()
            .flat_map(|verdict| &verdict.differences)
    }

    /// Of a run without a race. Advice on precision is not among them.
    fn notes(&self) -> Option<String> {
        let list = self.findings()?.list.iter();
        let count = list.map(|note| match note.diagnostic.code {
            Code::Summary => note.count as usize,
            _ => 1,
        });
        Some(count.sum())
            .filter(|&count| count > 0)
            .map(|count| counted(count, "note"))
    }

    fn strict_refusal(&self) -> Option<Diagnostic> {
        let cause = match self.judgement() {
            Some(Judgement::Undecided) => "is undecided".into(),
            _ => format!("has {}", self.notes()?),
        };
        let message = format!("`--strict` fails this run, which {cause}");
        Some(Diagnostic::error(Code::Summary, message))
    }

    /// All that is known of a good run, and no more.
    fn summary(&self) -> Option<String> {
        let mut clauses = Vec::new();
        if self.findings().is_some() {
            clauses.push(self.comparison());
        }
        if let Some(Verdict {
            rounded: count @ 1..,
            ..
        }) = self.verdict()
        {
            let verb = if *count == 1 { "differs" } else { "differ" };
            clauses.push(format!(
                "{} {verb} within rounding",
                counted(*count, "element")
            ));
        }
        if let Some(notes) = self.notes() {
            clauses.push(format!(
                "the program may still be at fault, so see {notes} above"
            ));
        }
        if self.mismatches.is_some() {
            clauses.push("each output with `--expect` is as expected".into());
        }
        (!clauses.is_empty()).then(|| clauses.join("; "))
    }

    fn comparison(&self) -> String {
        let count_of = |judgement| -> usize {
            let alike = self
                .differences()
                .filter(|difference| difference.judgement == judgement);
            alike.map(|difference| difference.count).sum()
        };
        let outputs = self.outcome().buffers.len();
        let judged = match self.observed {
            None => "the GPU".into(),
            Some(count) if count == outputs => "what was observed".into(),
            Some(count) => format!("what was observed, {count} of {outputs} outputs,"),
        };
        let mut text = match self.judgement() {
            None => "the CPU found no data race, and no GPU's result was judged".into(),
            Some(Judgement::Undecided) => format!(
                "undecided: {judged} differs from the CPU in {} that the check cannot judge, and the rest is right",
                counted(count_of(Judgement::Undecided), "element")
            ),
            Some(_) if count_of(Judgement::Right) > 0 => {
                format!("{judged} matches the CPU but for the order of a list, with no data race")
            }
            Some(_) => format!("{judged} matches the CPU, with no data race"),
        };
        if !self.report.guesses.is_empty() {
            text += ", on sizes that are guessed";
        }
        text
    }
}

fn is_error(diagnostic: &Diagnostic) -> bool {
    diagnostic.severity == Severity::Error
}
