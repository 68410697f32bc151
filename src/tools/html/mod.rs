//! One HTML file that runs a program with plain WebGPU: the shader, the plan as data, and a short
//! script.

use base64::Engine;
use serde_json::{Value, json};

use crate::back::Lowered;
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::middle::optimize::BINDINGS;
use crate::middle::typed::{Hole, Log, Message};
use crate::run::launch::Inputs;
use crate::run::launch::{Command, Cost, Dispatch, Fill, Plan};

/// The most starting data that a page holds.
const DATA_BYTES: u64 = 64 << 20;

pub fn page(lowered: &Lowered, inputs: &Inputs) -> Result<String> {
    // The page may be opened on a driver that ends long loops early. Reporting that takes a
    // binding.
    let module = &lowered.module;
    let loops_long = Cost::of(module, &Plan::new(module, inputs)?)
        .long_loops()
        .next()
        .is_some();
    let can_report = module
        .kernels
        .iter()
        .all(|kernel| kernel.usage.reports() || kernel.usage.bindings(module) < BINDINGS);
    let lowered = if loops_long && can_report {
        lowered.with_loop_watch()
    } else {
        lowered
    };
    let Lowered { module, shader, .. } = lowered;
    if let Some(stage) = module
        .kernels
        .iter()
        .find(|kernel| kernel.interface.is_some())
    {
        let error = Diagnostic::error(
            Code::Unsupported,
            "an exported page runs kernels, and cannot draw a stage",
        );
        return Err(error
            .at(stage.origin.span)
            .hint("share a link to the playground")
            .into());
    }
    let plan = Plan::new(module, inputs)?;
    let layout = &shader.layout;
    let status = shader.layout.status;
    let mut steps = Vec::new();
    let mut passes = 0..;
    let mut data_bytes = 0;
    for command in &plan.commands {
        match command {
            Command::Fill {
                slot,
                fill: Fill::Zero,
                ..
            }
            | Command::Clear(slot) => steps.push(json!({ "clear": slot })),
            Command::Fill {
                slot, length, fill, ..
            } => {
                let element = module.memories[*slot].element;
                let size = u64::from(*length) * element.bytes() as u64;
                data_bytes += size;
                if data_bytes > DATA_BYTES {
                    return Err(Diagnostic::past_limit(
                        "the data in an exported page",
                        format_args!("{} MiB", DATA_BYTES >> 20),
                    )
                    .into());
                }
                let mut bytes = vec![0; size.next_multiple_of(4) as usize];
                fill.write(element, &mut bytes[..size as usize]);
                let base64 = base64::engine::general_purpose::STANDARD.encode(bytes);
                steps.push(json!({ "write": slot, "base64": base64 }));
            }
            Command::Dispatch(dispatch) => {
                steps.push(pass(lowered, dispatch, passes.next().unwrap_or_default()))
            }
        }
    }
    let kernels: Vec<Value> = layout
        .entries
        .iter()
        .map(|entry| {
            let buffers: Vec<Value> = entry
                .buffers
                .iter()
                .map(|binding| json!({ "binding": binding.number, "writable": binding.writable }))
                .collect();
            json!({ "name": entry.name, "buffers": buffers, "reports": entry.reports })
        })
        .collect();
    let outputs: Vec<Value> = plan
        .outputs(module)
        .map(|bound| {
            let memory = &module[bound.memory];
            let length_at = bound.is_shortened.then(|| status.length(bound.slot));
            let scalar = if memory.element.bytes() == 1 {
                "byte"
            } else {
                memory.element.ty().scalar.name()
            };
            let (name, bytes) = (&*memory.name, memory.element.bytes());
            json!({
                "name": name,
                "type": memory.element.to_string(),
                "scalar": scalar,
                "bytes": bytes,
                "slot": bound.slot,
                "length": bound.length,
                "lengthAt": length_at,
            })
        })
        .collect();
    let logs = Log::ALL.map(|log| {
        json!({
            "countAt": status.count(log),
            "recordsAt": status.records(log),
            "capacity": log.capacity(),
            "kept": log.kept(),
        })
    });
    let data = json!({
        "wgsl": shader.code,
        "slots": plan.slots,
        "launchBinding": layout.launch_binding,
        "status": {
            "binding": status.binding,
            "words": status.words(),
            "recordWords": status.record_words,
            "runs": Log::RUNS,
            "logs": logs,
        },
        "messages": module.messages.iter().map(message).collect::<Vec<_>>(),
        "kernels": kernels,
        "steps": steps,
        "outputs": outputs,
    });
    // With no `<` in it, nothing in the data can end its element.
    let (top, rest) = include_str!("page.html")
        .split_once("/* script */")
        .expect("the page has a place for the script");
    Ok([
        top,
        include_str!("page.js"),
        &rest.replace("{/* plan */}", &data.to_string().replace('<', "\\u003c")),
    ]
    .concat())
}

fn pass(Lowered { module, shader, .. }: &Lowered, dispatch: &Dispatch, number: u32) -> Value {
    let layout = &shader.layout;
    let (mut slices, mut first) = (Vec::new(), 0);
    while first < dispatch.workgroups() {
        let (at, size) = dispatch.slice(first, u64::MAX);
        slices.push(json!({ "groups": size, "launch": dispatch.uniform(layout, number, at) }));
        first += size.iter().map(|&count| u64::from(count)).product::<u64>();
    }
    let slots: Vec<_> = layout.entries[dispatch.kernel.index()]
        .buffers
        .iter()
        .filter_map(|binding| Some(dispatch.buffer(binding.memory)?.slot))
        .collect();
    let word = |slot| layout.status.length(slot);
    let set: Vec<_> = dispatch
        .first_shortened(module)
        .map(|bound| (word(bound.slot), bound.length))
        .collect();
    let copied: Vec<_> = dispatch
        .device_lengths(layout)
        .map(|(slot, offset)| (word(slot), offset))
        .collect();
    json!({
        "kernel": dispatch.kernel.0,
        "slots": slots,
        "setLengths": set,
        "copyLengths": copied,
        "slices": slices,
    })
}

fn message(message: &Message) -> Value {
    let (holes, tail) = message.parts();
    let hole = |Hole { lead, ty, radix }: &Hole| {
        json!({
            "text": lead,
            "scalar": ty.scalar.name(),
            "words": ty.words(),
            "radix": radix,
        })
    };
    json!({ "holes": holes.iter().map(hole).collect::<Vec<_>>(), "tail": tail })
}
