//! Runs a program where the user asked, and reports how it went.

use std::cell::OnceCell;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};
use warpline::gpu::{Gpu, block_on};
use warpline::session::{Check, Report};
use warpline::verify::Difference;
use warpline::{Code, Compiled, Diagnostic, Inputs, Outcome, Session, Severity};

use crate::args::{Device, On};
use crate::display::Progress;
use crate::files;
use crate::script::{Reported, Script, note};

/// Opens the GPU when it is first needed, and keeps it for every program.
pub struct Runner<'a> {
    device: &'a Device,
    gpu: OnceCell<warpline::Result<Option<Gpu>>>,
}

pub struct Ran {
    pub report: Report,
}

impl<'a> Runner<'a> {
    pub fn new(device: &'a Device) -> Runner<'a> {
        Runner {
            device,
            gpu: OnceCell::new(),
        }
    }

    fn gpu(&self) -> warpline::Result<Option<&Gpu>> {
        let open = || match self.device.on {
            _ if self.device.check => Ok(None),
            Some(On::Cpu) => Ok(None),
            Some(On::Gpu | On::Both) => block_on(Gpu::new()).map(Some),
            None => {
                match block_on(Gpu::new()) {
                    Ok(gpu) if !gpu.is_software() => return Ok(Some(gpu)),
                    Err(error) if !error.has(Code::NoAdapter) => {
                        note(format!("{error}, so this runs on the CPU"))
                    }
                    _ => note("no hardware GPU was found, so this runs on the CPU"),
                }
                Ok(None)
            }
        };
        self.gpu
            .get_or_init(open)
            .as_ref()
            .map(Option::as_ref)
            .map_err(Clone::clone)
    }

    pub fn run(
        &self,
        script: &Script,
        compiled: impl Into<Arc<Compiled>>,
        inputs: impl Into<Arc<Inputs>>,
    ) -> Result<Ran> {
        let mut session = script.or_report(Session::new(compiled, inputs))?;
        session.checks = self.device.check || self.device.on == Some(On::Both);
        let gpu = script.or_report(self.gpu())?;
        let report = match gpu {
            Some(gpu) => block_on(session.run_on_gpu(gpu, &mut Progress::new())),
            None => block_on(session.run_on_cpu(&mut Progress::new())),
        };
        Ok(Ran {
            report: script.or_report(report)?,
        })
    }
}

impl Ran {
    pub fn outcome(&self) -> &Outcome {
        &self.report.outcome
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
        match &self.report.check {
            Check::Done { findings, verdict } => {
                line["findings"] = json!(findings.list);
                if let Some(verdict) = verdict {
                    line["verdict"] = json!(verdict.judgement);
                    line["differences"] = json!(verdict.differences);
                }
            }
            Check::Failed(error) => line["error"] = error.to_string().into(),
            Check::Off | Check::Stopped => {}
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

    /// Whether it has no failure, race or mismatch.
    pub fn is_good(&self) -> bool {
        !self.diagnostics().iter().any(is_error)
    }

    /// Reports what was found, and fails unless the result is good. Without `verbose`, notes are
    /// left out.
    pub fn judge(&self, script: &Script, verbose: bool) -> Result<()> {
        let mut diagnostics = self.diagnostics();
        diagnostics.retain(|diagnostic| {
            verbose || is_error(diagnostic) || diagnostic.code == Code::Guessed
        });
        // Without the text, an invocation would tell the user nothing.
        for diagnostic in diagnostics
            .iter_mut()
            .filter(|diagnostic| diagnostic.code == Code::Failed && script.text.is_empty())
        {
            diagnostic.hint = None;
        }
        script.report(&diagnostics);
        diagnostics
            .into_iter()
            .find(is_error)
            .map_or(Ok(()), |error| Err(Reported(error.message).into()))
    }

    fn diagnostics(&self) -> Vec<Diagnostic> {
        let mut diagnostics = self.report.guesses.clone();
        match &self.report.check {
            Check::Done { findings, verdict } => {
                diagnostics.extend(
                    findings
                        .list
                        .iter()
                        .chain(&findings.precision)
                        .map(|finding| finding.diagnostic.clone()),
                );
                if let Some(verdict) = verdict {
                    diagnostics.extend(verdict.differences.iter().map(Difference::diagnostic));
                    if verdict.differences.is_empty() && !findings.has_race() {
                        let but = if self.report.guesses.is_empty() {
                            ""
                        } else {
                            ", on sizes that are guessed"
                        };
                        diagnostics.push(Diagnostic::note(
                            Code::Summary,
                            format!("the GPU matches the CPU{but}"),
                        ));
                    }
                }
            }
            Check::Failed(error) => diagnostics.extend_from_slice(&error.0),
            Check::Off | Check::Stopped => {}
        }
        diagnostics.extend(
            self.outcome()
                .failure
                .iter()
                .map(|failure| failure.with_invocation()),
        );
        diagnostics
    }
}

fn is_error(diagnostic: &Diagnostic) -> bool {
    diagnostic.severity == Severity::Error
}
