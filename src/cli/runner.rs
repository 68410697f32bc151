//! Runs a program where the user asked.

use std::cell::OnceCell;
use std::sync::Arc;

use anyhow::Result;
use warpline::gpu::{Gpu, block_on};
use warpline::{Code, Compiled, Inputs, Output, Session};

use crate::args::{Device, On};
use crate::display::Progress;
use crate::ran::Ran;
use crate::script::{Script, note};

/// Opens the GPU when it is first needed, and keeps it for every program.
pub struct Runner<'a> {
    device: &'a Device,
    gpu: OnceCell<warpline::Result<Option<Gpu>>>,
}

/// What a case file says of some GPU.
#[derive(Default)]
pub struct Recorded {
    /// Outputs as it left them, to be judged in place of a run on a GPU here.
    pub observed: Option<Vec<Output>>,
    pub subgroup_size: Option<u32>,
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
            Some(On::Gpu | On::Both) => {
                if self.device.subgroup_size.is_some() {
                    note(
                        "a GPU and its check take that GPU's subgroup size, so `--subgroup-size` is not used",
                    );
                }
                block_on(Gpu::new()).map(Some)
            }
            None if self.device.subgroup_size.is_some() => Ok(None),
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
        recorded: Recorded,
    ) -> Result<Ran> {
        let Device {
            on,
            check,
            strict,
            subgroup_size,
        } = *self.device;
        let mut session = script.or_report(Session::new(compiled, inputs))?;
        session.checks = check || strict || on == Some(On::Both);
        if let Some(size) = subgroup_size.or(recorded.subgroup_size) {
            session.subgroups = size.into();
        }
        let observed = recorded.observed.as_ref().map(Vec::len);
        let report = if let Some(outputs) = recorded.observed {
            block_on(session.judge(outputs, &mut Progress::new()))
        } else if let Some(gpu) = script.or_report(self.gpu())? {
            block_on(session.run_on_gpu(gpu, &mut Progress::new()))
        } else {
            block_on(session.run_on_cpu(&mut Progress::new()))
        };
        Ok(Ran {
            report: script.or_report(report)?,
            is_strict: strict,
            observed,
            mismatches: None,
        })
    }
}
