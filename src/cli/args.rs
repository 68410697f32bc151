//! The commands and their options.

use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand, ValueEnum};
use warpline::data::Choice;
use warpline::verify::{ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE};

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
        references: References,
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
        /// The CPU's subgroup size
        #[arg(long, value_name = "N", default_value_t = 32, value_parser = subgroup_size)]
        subgroup_size: u32,
        // A trace always runs on the CPU. These are taken so that a `run` command needs no other
        // change.
        #[arg(long, hide = true)]
        on: Option<On>,
        #[arg(long, hide = true)]
        check: bool,
        #[arg(long, hide = true)]
        strict: bool,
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
    /// Both, failing on a wrong result or a data race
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
    /// Checks the run, and fails it on a note or an undecided result too
    #[arg(long)]
    pub strict: bool,
    /// Runs on the CPU, with subgroups of this size
    #[arg(long, value_name = "N", value_parser = subgroup_size)]
    pub subgroup_size: Option<u32>,
}

#[derive(clap::Args)]
pub struct References {
    /// Compares an output with a file, in any format that `--in` takes
    #[arg(long = "expect", value_name = "NAME=PATH", value_parser = pair::<String>)]
    pub expected: Vec<(String, String)>,
    /// The share of its size by which a float may differ from the one expected
    #[arg(long, value_name = "SHARE", default_value_t = RELATIVE_TOLERANCE, value_parser = tolerance, requires = "expected")]
    pub rtol: f32,
    /// The amount by which it may differ besides
    #[arg(long, value_name = "AMOUNT", default_value_t = ABSOLUTE_TOLERANCE, value_parser = tolerance, requires = "expected")]
    pub atol: f32,
}

#[derive(Clone, clap::Args)]
pub struct Settings {
    /// Fills a buffer from a file: a table, JSON, .npy, .npz, an image or raw bytes
    #[arg(long = "in", value_name = "NAME=PATH", value_parser = pair::<String>)]
    pub inputs: Vec<(String, String)>,
    /// Chooses a table's columns (by header or number, or `all`), an .npz file's array, or a JSON
    /// key
    #[arg(long = "column", value_name = "NAME=COLUMN", value_parser = choice("column"))]
    pub columns: Vec<(String, Choice)>,
    /// Says whether a table's first row is a header
    #[arg(long = "header", value_name = "NAME=yes|no", value_parser = choice("header"))]
    pub headers: Vec<(String, Choice)>,
    /// Says what parts a table's cells: comma, semicolon, tab, bar, space or none
    #[arg(long = "separator", value_name = "NAME=SEPARATOR", value_parser = choice("separator"))]
    pub separators: Vec<(String, Choice)>,
    /// Says which mark is the decimal one in a table
    #[arg(long = "decimal", value_name = "NAME=point|comma", value_parser = choice("decimal"))]
    pub decimals: Vec<(String, Choice)>,
    /// Says how to read a buffer's file, whatever its name: raw, csv, json, npy, npz or png
    #[arg(long = "format", value_name = "NAME=FORMAT", value_parser = choice("format"))]
    pub formats: Vec<(String, Choice)>,
    /// Gives a buffer its size
    #[arg(long = "size", value_name = "NAME=BYTES", value_parser = pair::<u64>)]
    pub sizes: Vec<(String, u64)>,
    /// Sets a param, or a generic type as in T=f32
    #[arg(long = "set", value_name = "PARAM=VALUE", value_parser = pair::<String>)]
    pub params: Vec<(String, String)>,
    /// Workgroups to launch, in place of `over`
    #[arg(long, value_name = "X,Y,Z", value_parser = triple::<1>)]
    pub groups: Option<[u32; 3]>,
    /// 0: line for line. 1: tidied, the default for emit. 2: reshaped for speed, the default for
    /// runs
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=2))]
    pub level: Option<u8>,
}

fn pair<T: std::str::FromStr<Err: std::fmt::Display>>(text: &str) -> Result<(String, T), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((
        name.into(),
        value.parse().map_err(|error: T::Err| error.to_string())?,
    ))
}

pub fn subgroup_size(text: &str) -> Result<u32, &'static str> {
    let size = text
        .parse()
        .ok()
        .filter(|&size: &u32| size.is_power_of_two() && size <= 128);
    size.ok_or("expected a power of two up to 128")
}

fn tolerance(text: &str) -> Result<f32, &'static str> {
    let amount = text
        .parse()
        .ok()
        .filter(|amount| (0.0..f32::INFINITY).contains(amount));
    amount.ok_or("expected a finite number that is not negative")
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
        Ok(std::array::from_fn(|axis| {
            numbers.get(axis).copied().unwrap_or(REST)
        }))
    }
}

fn choice(option: &'static str) -> impl Fn(&str) -> Result<(String, Choice), String> + Clone {
    move |text| {
        let (buffer, value) = pair::<String>(text)?;
        Ok((buffer, Choice::parse(option, &value)?))
    }
}

/// An error that ends the command with status 2.
pub fn usage(message: impl std::fmt::Display) -> anyhow::Error {
    Args::command()
        .error(clap::error::ErrorKind::InvalidValue, message)
        .into()
}
