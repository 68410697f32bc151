//! Prints each statement that one invocation runs, with its values.

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::ControlFlow;

use anyhow::Result;
use serde_json::json;
use warpline::debug::{Debugger, Position, Program, Step};
use warpline::editor::Positions;
use warpline::launch::Plan;
use warpline::{Level, Library};

use crate::args::Settings;
use crate::files::outln;
use crate::script::Script;

/// The column at which the values begin.
const VALUES: usize = 52;

/// Without a pass, it follows the invocation through every pass whose grid has it.
pub fn trace(
    script: &Script,
    gid: [u32; 3],
    pass: Option<u32>,
    json: bool,
    subgroup_size: u32,
    settings: &Settings,
    library: &Library,
) -> Result<()> {
    let compiler = settings.compiler(script, Level::O0, library);
    let compiled = script.or_report(compiler.compile(&script.text))?;
    let inputs = settings.inputs(&compiled)?;
    let plan = Plan::new(&compiled.checked, &inputs);
    let plan =
        script.or_report(plan.and_then(|plan| plan.settled(&compiled.checked, subgroup_size)))?;
    let program = Program {
        source: &script.text,
        compiler: &compiler,
        module: &compiled.checked,
        plan: &plan,
        subgroup_size,
    };
    let has_it = |grid: [u64; 3]| (0..3).all(|axis| u64::from(gid[axis]) < grid[axis]);
    let mut passes: Vec<_> = (0..)
        .zip(program.passes())
        .filter(|(number, (_, grid))| pass.map_or(has_it(*grid), |pass| pass == *number))
        .map(|(number, (kernel, _))| (number, kernel))
        .collect();
    // The debugger says why there is none.
    passes.extend(passes.is_empty().then_some((pass.unwrap_or(0), "")));
    let mut debugger = script.or_report(Debugger::new(
        program,
        Position {
            pass: passes[0].0,
            gid,
            tick: 0,
        },
    ))?;
    let mut files = HashMap::new();
    for (pass, kernel) in passes {
        script.or_report(debugger.go_to(Position { pass, gid, tick: 0 }))?;
        if !json {
            outln!(
                "pass {pass}: {} at ({}, {}, {})",
                kernel.escape_debug(),
                gid[0],
                gid[1],
                gid[2]
            )?;
        }
        let mut out = io::BufWriter::new(io::stdout().lock());
        let print = |Step {
                         place,
                         depth,
                         effects,
                     }| {
            let source = place
                .op
                .as_deref()
                .and_then(|op| library.get(op))
                .map_or(&*script.text, |op| &op.source);
            let line = files
                .entry(place.op.clone())
                .or_insert_with(|| Positions::new(source))
                .line(place.span.start);
            let text = source
                .get(place.span.range())
                .and_then(|text| text.lines().next())
                .unwrap_or_default();
            let values: Vec<String> = effects.into_iter().map(|effect| effect.text).collect();
            let row = if json {
                json!({
                    "pass": pass,
                    "kernel": kernel,
                    "op": place.op,
                    "line": line,
                    "depth": depth,
                    "statement": text,
                    "values": values,
                })
                .to_string()
            } else {
                let lead = format!(
                    "{:>5}  {}{}{text}",
                    line,
                    "  ".repeat(depth),
                    place.op.map_or(String::new(), |op| format!("[{op}] "))
                );
                format!("{lead:VALUES$}  {}", values.join(", "))
                    .trim_end()
                    .replace(char::is_control, " ")
            };
            writeln!(out, "{row}").map_or_else(ControlFlow::Break, ControlFlow::Continue)
        };
        let printed = script
            .or_report(debugger.trace(print))?
            .break_value()
            .map_or_else(|| out.flush(), Err);
        match printed {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            printed => printed?,
        }
    }
    Ok(())
}
