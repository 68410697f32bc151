//! The commands and their options.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand, ValueEnum};
use warpline::ir::Type;
use warpline::{Compiled, Compiler, Inputs, Level, Library};

use crate::files;
use crate::report::Script;

/// Checks, compiles and runs GPU compute programs.
///
/// FILE is .warp text, a vyre file, its hex envelope or a share link; `-` is standard input.
#[derive(Parser)]
#[command(name = "warpline", version)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    /// Adds the ops in a folder's .warp files to the library
    #[arg(long, global = true, value_name = "DIR")]
    pub library: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Prints a program's errors
    Check {
        #[arg(required = true, value_name = "FILE")]
        files: Vec<String>,
    },
    /// Prints a program as canonical text
    Fmt { file: String },
    /// Translates a program
    Emit {
        file: String,
        #[arg(long, value_name = "TARGET")]
        to: Emitted,
        #[arg(short, long)]
        output: Option<String>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Runs a program and prints its outputs, or runs case files
    Run {
        #[arg(required = true, value_name = "FILE")]
        files: Vec<String>,
        /// Writes a buffer to a file
        #[arg(long = "out", value_name = "NAME=PATH", value_parser = pair::<String>)]
        outputs: Vec<(String, String)>,
        /// Prints one line of JSON for each program
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        device: Device,
        #[command(flatten)]
        settings: Settings,
    },
    /// Applies a library op to files, like a filter
    Op {
        id: String,
        /// In the order of the op's signature
        #[arg(value_name = "INPUT", id = "files")]
        inputs: Vec<String>,
        #[arg(short, long)]
        output: Option<String>,
        #[command(flatten)]
        device: Device,
        #[command(flatten)]
        settings: Settings,
    },
    /// Lists the library's ops, or describes one
    Ops {
        /// An op, or the start of some ids
        id: Option<String>,
        /// Prints the reference, as Markdown
        #[arg(long)]
        markdown: bool,
    },
    /// Tests the laws of the library, of some ops, or of a file
    Laws {
        #[arg(value_name = "ID|FILE")]
        id: Option<String>,
    },
    /// Prints each statement that one invocation runs, with the values
    Trace {
        file: String,
        /// The invocation's `gid`
        #[arg(long, value_name = "X,Y,Z", value_parser = triple::<0>)]
        at: [u32; 3],
        /// Only this pass, counted from 0
        #[arg(long)]
        pass: Option<u32>,
        /// Prints one line of JSON for each statement
        #[arg(long)]
        json: bool,
        // A trace always runs on the CPU. These are taken so that a `run` command needs no other change.
        #[arg(long, hide = true)]
        on: Option<On>,
        #[arg(long, hide = true)]
        check: bool,
        #[command(flatten)]
        settings: Settings,
    },
    /// Prints a program's share link
    Link {
        file: String,
        /// The address of a playground
        #[arg(long, value_name = "URL")]
        base: Option<String>,
    },
    /// Times each kernel on the GPU
    Bench {
        file: String,
        /// The most runs to take the median of
        #[arg(long, default_value_t = 21)]
        repeats: usize,
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        settings: Settings,
    },
    /// Prints a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Emitted {
    Wgsl,
    Vir0,
    Spirv,
    Msl,
    Hlsl,
    Glsl,
    Html,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum On {
    /// Any adapter, a software one too
    Gpu,
    Cpu,
    /// Both, failing on a mismatch or a data race
    Both,
}

#[derive(clap::Args)]
pub struct Device {
    /// Where to run [default: a hardware GPU, or else the CPU]
    #[arg(long)]
    pub on: Option<On>,
    /// Runs on the CPU and looks for data races, without a GPU
    #[arg(long, conflicts_with = "on")]
    pub check: bool,
}

#[derive(Clone, clap::Args)]
pub struct Settings {
    /// Fills a buffer from a file: raw, .csv, .tsv, .npy or .png
    #[arg(long = "in", value_name = "NAME=PATH", value_parser = pair::<String>)]
    pub inputs: Vec<(String, String)>,
    /// Chooses the column of a buffer's table, by header or by number
    #[arg(long = "column", value_name = "NAME=COLUMN", value_parser = pair::<String>)]
    pub columns: Vec<(String, String)>,
    /// Gives a buffer its size
    #[arg(long = "size", value_name = "NAME=BYTES", value_parser = pair::<u64>)]
    pub sizes: Vec<(String, u64)>,
    /// Sets a param, or a generic type as in T=f32
    #[arg(long = "set", value_name = "PARAM=VALUE", value_parser = pair::<String>)]
    pub params: Vec<(String, String)>,
    /// Workgroups to launch, in place of `over`
    #[arg(long, value_name = "X,Y,Z", value_parser = triple::<1>)]
    pub groups: Option<[u32; 3]>,
    /// 0: line for line. 1: tidied, the default for emit. 2: reshaped for speed, the default for runs
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=2))]
    pub level: Option<u8>,
}

fn pair<T: std::str::FromStr<Err: std::fmt::Display>>(text: &str) -> Result<(String, T), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.parse().map_err(|error: T::Err| error.to_string())?))
}

/// One to three numbers. Those left out are `REST`.
pub fn triple<const REST: u32>(text: &str) -> Result<[u32; 3], String> {
    let numbers = text
        .split(',')
        .map(|number| number.trim().parse())
        .collect::<Result<Vec<u32>, _>>()
        .map_err(|error| error.to_string())?;
    if numbers.len() > 3 {
        Err("expected at most three numbers".into())
    } else {
        Ok(std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(REST)))
    }
}

impl Settings {
    pub fn level(&self, default: Level) -> Level {
        self.level.map_or(default, |level| [Level::O0, Level::O1, Level::O2][usize::from(level)])
    }

    pub fn compile(&self, script: &Script, level: Level, library: &Library) -> Result<Compiled> {
        script.or_report(self.compiler(level, library).compile(&script.text))
    }

    pub fn compiler<'l>(&self, level: Level, library: &'l Library) -> Compiler<'l> {
        let types = self
            .params
            .iter()
            .filter_map(|(name, value)| Some((name.clone(), Type::parse(value, |_| None)?.scalar)))
            .collect();
        Compiler { library, level, types }
    }

    /// Whether anything is set that does not change the code.
    pub fn has_inputs(&self) -> bool {
        let has_param = self.params.iter().any(|(_, value)| Type::parse(value, |_| None).is_none());
        has_param || self.groups.is_some() || self.inputs.len() + self.columns.len() + self.sizes.len() > 0
    }

    pub fn inputs(&self, compiled: &Compiled) -> Result<Inputs> {
        if let Some((name, _)) = self.columns.iter().find(|column| self.inputs.iter().all(|input| input.0 != column.0))
        {
            anyhow::bail!("--column: no file is given for a buffer `{name}`");
        }
        let params = self.params.iter().filter(|(_, value)| Type::parse(value, |_| None).is_none()).cloned().collect();
        let mut inputs =
            Inputs { params, sizes: self.sizes.iter().cloned().collect(), groups: self.groups, ..Inputs::new() };
        for (name, path) in &self.inputs {
            let column = self.columns.iter().find(|column| column.0 == *name).map(|column| &*column.1);
            files::load(&mut inputs, compiled, name, path, column).with_context(|| path.clone())?;
        }
        Ok(inputs)
    }
}
