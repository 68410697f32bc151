//! Runs a program where the user asked, and reports how it went.

use std::cell::OnceCell;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use warpline::cpu::{self, Findings};
use warpline::gpu::{Gpu, block_on};
use warpline::launch::Plan;
use warpline::verify::Verdict;
use warpline::{Compiled, Diagnostic, Inputs, Level, Library, Outcome};

use crate::args::{Device, On, Settings};
use crate::report::{self, Reported, Script, outln};
use crate::{cases, files, usage};

/// Opens the GPU when it is first needed, and keeps it for every program.
pub struct Runner<'a> {
    device: &'a Device,
    gpu: OnceCell<warpline::Result<Option<Gpu>>>,
}

pub struct Ran {
    pub outcome: Outcome,
    device: &'static str,
    findings: Option<Findings>,
    verdict: Option<Verdict>,
}

pub fn files(
    paths: &[String],
    outputs: &[(String, String)],
    json: bool,
    device: &Device,
    settings: &Settings,
    library: &Library,
) -> Result<()> {
    let (runner, first) = (Runner::new(device), files::program(&paths[0])?);
    if cases::is_case(&first) {
        if !outputs.is_empty() {
            return Err(usage("a case file is compared with its expected bytes, and takes no `--out`"));
        }
        return cases::run(paths, first, json, &runner, settings, library);
    } else if paths.len() > 1 {
        return Err(usage("`run` takes one program, or any number of case files"));
    }
    let script = Script::of(&paths[0], &first, library)?;
    let compiled = settings.compile(&script, settings.level(Level::O2), library)?;
    let is_output = |name: &str| {
        compiled.checked.buffers().any(|(_, memory, buffer)| &*memory.name == name && buffer.role.is_output())
            || compiled.checked.has_picture(name)
    };
    if let Some((name, _)) = outputs.iter().find(|output| !is_output(&output.0)) {
        return Err(anyhow!("--out: the program has no `out` or `inout` buffer, nor picture, `{name}`"));
    }
    let inputs = settings.inputs(&compiled)?;
    let ran = runner.run(&script, &compiled, &inputs)?;
    if json {
        outln!("{}", ran.json())?;
    } else {
        // What goes to standard output as a file must stand alone there.
        let is_piped = outputs.iter().any(|output| output.1 == "-");
        ran.print_log(is_piped)?;
        let shown = ran
            .outcome
            .buffers
            .iter()
            .filter(|buffer| !is_piped && outputs.iter().all(|output| output.0 != buffer.name));
        shown.into_iter().try_for_each(|buffer| outln!("{}", report::output(buffer)))?;
    }
    for (name, path) in outputs.iter().filter(|_| ran.outcome.failure.is_none()) {
        files::save(ran.outcome.buffer(name)?, Some(path), &inputs)?;
    }
    ran.judge(&script, true)
}

impl<'a> Runner<'a> {
    pub fn new(device: &'a Device) -> Runner<'a> {
        Runner { device, gpu: OnceCell::new() }
    }

    fn gpu(&self) -> warpline::Result<Option<&Gpu>> {
        let open = || match self.device.on {
            _ if self.device.check => Ok(None),
            Some(On::Cpu) => Ok(None),
            Some(On::Gpu | On::Both) => block_on(Gpu::new()).map(Some),
            None => Ok(block_on(Gpu::new()).ok().filter(|gpu| !gpu.is_software()).or_else(|| {
                report::note("no hardware GPU was found, so this runs on the CPU");
                None
            })),
        };
        self.gpu.get_or_init(open).as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    pub fn run(&self, script: &Script, compiled: &Compiled, inputs: &Inputs) -> Result<Ran> {
        script.or_report(self.try_run(compiled, inputs))
    }

    fn try_run(&self, compiled: &Compiled, inputs: &Inputs) -> warpline::Result<Ran> {
        // What the inputs lack is worth knowing before a device is opened.
        Plan::new(&compiled.checked, inputs)?;
        let Some(gpu) = self.gpu()? else {
            let (outcome, findings) =
                on_cpu(compiled, inputs, cpu::Options { checks: self.device.check, ..Default::default() })?;
            return Ok(Ran { outcome, device: "cpu", findings: self.device.check.then_some(findings), verdict: None });
        };
        let mut job = block_on(gpu.prepare(compiled, inputs))?;
        if gpu.name().contains("llvmpipe") && job.cost.invocation.iter().any(|&work| work > 2e5) {
            report::note(
                "this software driver silently ends an invocation's loops after 65,535 passes, which this program may exceed",
            );
        }
        let mut outcome = block_on(job.run(&mut report::progress()))?;
        block_on(job.draw(&mut outcome))?;
        if self.device.on != Some(On::Both) {
            return Ok(Ran { outcome, device: "gpu", findings: None, verdict: None });
        }
        let subgroup_size = if compiled.uses_subgroups() { block_on(gpu.subgroup_size())? } else { 1 };
        let (expected, findings) = on_cpu(compiled, inputs, cpu::Options { checks: true, subgroup_size })?;
        let verdict = Some(Verdict::of(&compiled.checked, &outcome, &expected, &findings));
        Ok(Ran { outcome, device: "gpu", findings: Some(findings), verdict })
    }
}

fn on_cpu(compiled: &Compiled, inputs: &Inputs, options: cpu::Options) -> warpline::Result<(Outcome, Findings)> {
    let module = compiled.module_for_cpu(options);
    let (plan, mut progress) = (Plan::new(module, inputs)?, report::progress());
    let mut run = cpu::Run::new(module, &plan, options);
    while run.advance(200_000_000)?.is_continue() && progress(run.progress()).is_continue() {}
    let (mut outcome, findings) = run.finish()?;
    block_on(warpline::draw::on_cpu(module, &plan, &mut outcome, async |done| progress(done)))?;
    Ok((outcome, findings))
}

impl Ran {
    pub fn json(&self) -> Value {
        let Outcome { buffers, log, log_is_cut, failure } = &self.outcome;
        let buffers: serde_json::Map<_, _> =
            buffers.iter().map(|buffer| (buffer.name.clone(), hex::encode(&buffer.bytes).into())).collect();
        let mut line = json!({ "buffers": buffers, "device": self.device });
        let extras = [
            ("log", (!log.is_empty()).then(|| json!(log.iter().map(|line| &line.text).collect::<Vec<_>>()))),
            ("log_is_cut", log_is_cut.then_some(json!(true))),
            ("error", failure.as_ref().map(|failure| json!(failure.diagnostic.message))),
            ("findings", self.findings.as_ref().map(|findings| json!(findings.list))),
            ("differences", self.verdict.as_ref().map(|verdict| json!(verdict.differences))),
        ];
        extras.into_iter().filter_map(|(key, value)| Some((key, value?))).for_each(|(key, value)| line[key] = value);
        line
    }

    pub fn print_log(&self, to_stderr: bool) -> Result<()> {
        let text: String = self.outcome.log.iter().flat_map(|line| [&line.text, "\n"]).collect();
        if to_stderr {
            eprint!("{text}")
        } else {
            files::write(None, text.as_bytes())?
        }
        if self.outcome.log_is_cut {
            report::note(format!("the log is cut off after {} lines", self.outcome.log.len()));
        }
        Ok(())
    }

    /// Reports what was found, and fails on a failure, a race or a mismatch. Without `verbose`, notes are left out.
    pub fn judge(&self, script: &Script, verbose: bool) -> Result<()> {
        let mut diagnostics: Vec<Diagnostic> = self
            .findings
            .iter()
            .flat_map(|findings| &findings.list)
            .map(|finding| finding.diagnostic.clone())
            .collect();
        for difference in self.verdict.iter().flat_map(|verdict| &verdict.differences) {
            let examples: Vec<String> = difference
                .examples
                .iter()
                .map(|(index, gpu, cpu)| format!("[{index}] is {gpu} on the GPU and {cpu} on the CPU"))
                .collect();
            let diagnostic = if difference.is_wrong() {
                Diagnostic::error(difference.to_string())
            } else {
                Diagnostic::note(difference.to_string())
            };
            diagnostics.push(diagnostic.hint(examples.join("\n")));
        }
        if self.verdict.as_ref().is_some_and(|verdict| verdict.differences.is_empty())
            && !self.findings.as_ref().is_some_and(Findings::has_race)
        {
            diagnostics.push(Diagnostic::note("the GPU matches the CPU"));
        }
        diagnostics.extend(self.outcome.failure.iter().map(|failure| match script.text.is_empty() {
            true => failure.diagnostic.clone(),
            false => {
                failure.diagnostic.clone().hint(format!("in invocation {} of `{}`", failure.by, failure.by.kernel))
            }
        }));
        let is_error = |diagnostic: &Diagnostic| diagnostic.severity == warpline::Severity::Error;
        diagnostics.retain(|diagnostic| verbose || is_error(diagnostic));
        script.report(&diagnostics);
        diagnostics.into_iter().find(is_error).map_or(Ok(()), |error| Err(Reported(error.message).into()))
    }
}
