//! One HTML file that runs a program with plain WebGPU: the shader, the plan as data, and a short
//! script.

mod legs;

use serde_json::{Value, json};

use self::legs::Legs;
use crate::back::Lowered;
use crate::back::wgsl::Field;
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::limits;
use crate::ir::{Part, Type};
use crate::middle::optimize::BINDINGS;
use crate::middle::typed::{Hole, Log, Message};
use crate::run::launch::{Cost, Inputs, Plan};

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
    let legs = Legs::of(lowered, Plan::new(module, inputs)?)?;
    let layout = &shader.layout;
    let status = shader.layout.status;
    let pass_number = layout
        .fields
        .iter()
        .find(|member| member.field == Field::Pass);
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
        "slots": legs.slots,
        "passAt": pass_number.map(|member| member.offset),
        "mostPasses": limits::PASSES,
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
        "steps": legs.steps,
        "legs": legs.legs,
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

/// How to print a value: each scalar with its offset and the text before it, and the text after the
/// last.
fn form(ty: Type, offset: impl Fn(&Part) -> usize) -> Value {
    fn punctuate(ty: Type, leads: &mut Vec<String>, text: &mut String) {
        let (open, close, fields) = match ty.as_struct() {
            _ if ty.is_scalar() => return leads.push(std::mem::take(text)),
            Some((name, fields)) => (format!("{name}("), ')', fields),
            None if ty.is_array() => ("[".into(), ']', &[][..]),
            None => ("(".into(), ')', &[][..]),
        };
        *text += &open;
        for (index, part) in ty.each_part().enumerate() {
            *text += if index > 0 { ", " } else { "" };
            text.extend(fields.get(index).map(|(name, _)| format!("{name}: ")));
            punctuate(part.ty, leads, text);
        }
        text.push(close);
    }
    let (mut leads, mut tail) = (Vec::new(), String::new());
    punctuate(ty, &mut leads, &mut tail);
    let numbers: Vec<_> = (leads.into_iter().zip(ty.leaves()))
        .map(|(lead, leaf)| (lead, leaf.ty.scalar.name(), offset(&leaf)))
        .collect();
    json!({ "numbers": numbers, "tail": tail })
}

fn message(message: &Message) -> Value {
    let (holes, tail) = message.parts();
    let hole = |Hole { lead, ty, radix }: &Hole| {
        json!({
            "text": lead,
            "form": form(*ty, |leaf| 4 * leaf.word),
            "words": ty.words(),
            "radix": radix,
        })
    };
    json!({ "holes": holes.iter().map(hole).collect::<Vec<_>>(), "tail": tail })
}
