//! Writes what the kernels turned out to need: declarations above them, and helper functions below.

use super::{ENABLE_SUBGROUPS, Field, Global, Status, Writer};
use crate::base::sorting::Sorting;
use crate::middle::typed::Log;

impl Writer<'_> {
    pub(super) fn helpers(&mut self) {
        // Writing one may ask for another.
        let mut written = 0;
        while let Some((global, name)) = self.globals.get(written).cloned() {
            match global {
                Global::Helper(helper) => self.write_helper(&name, helper),
                Global::Support(stem, ty) => self.write_support(&name, stem, ty),
                Global::Log(log) => self.write_log(&name, log),
                _ => {}
            }
            written += 1;
        }
    }

    fn write_log(&mut self, name: &str, log: Log) {
        let status = self.own("status");
        let pass = self.field(Field::Pass);
        let outer = self.namer.mark();
        let [who, message, values, taken, at, k] =
            ["who", "message", "values", "taken", "at", "k"].map(|name| self.namer.local(name));
        let words = self.layout.status.record_words;
        let capacity = log.capacity();
        let first = log.first_record();
        let (own, header) = (
            format!("{status}.logs[{}]", log as usize),
            Status::RECORD_HEADER,
        );
        let room = words - header;
        self.put(format_args!(
            "
fn {name}({who}: u32, {message}: u32, {values}: array<u32, {room}>) {{
    if {pass} < {own}.end_pass || ({pass} == {own}.end_pass && {who} < {own}.end_invocation) {{
        let {taken} = atomicAdd(&{own}.count, 1u);
        if {taken} < {capacity}u {{
            let {at} = ({first}u + {taken}) * {words}u;
            {status}.records[{at}] = {pass};
            {status}.records[{at} + 1u] = {who};
            {status}.records[{at} + 2u] = {message};
            for (var {k} = 0u; {k} < {room}u; {k}++) {{
                {status}.records[{at} + {header}u + {k}] = {values}[{k}];
            }}
        }}
    }}
}}
"
        ));
        self.namer.restore(outer);
    }

    pub(super) fn header(&mut self) {
        let module = self.module;
        // The declarations decide which structs and extensions there are.
        self.declarations();
        let declarations = std::mem::take(&mut self.out);
        if module
            .kernels
            .iter()
            .any(|kernel| kernel.usage.uses_subgroups())
        {
            self.put(format_args!("{ENABLE_SUBGROUPS}\n\n"));
        }
        if self.uses_f16 {
            self.push("enable f16;\n\n");
        }
        self.write_structs();
        self.out.append(declarations);
    }

    fn declarations(&mut self) {
        let module = self.module;
        let mut declared = std::mem::take(&mut self.globals);
        declared.order_by(|(global, _)| {
            if let Global::View(memory, _) = global {
                1 + memory.0
            } else {
                0
            }
        });
        for (global, name) in declared {
            match global {
                Global::View(memory, mode) => self.write_view(&name, memory, mode),
                Global::Counter(_) => self.put(format_args!("var<private> {name}: u32;\n")),
                Global::Const(var) if let Some(value) = module[var].value => {
                    self.line(module[value].origin);
                    self.put(format_args!("const {name} = "));
                    self.expr(value);
                    self.push(";\n");
                }
                _ => {}
            }
        }
        self.write_textures();
        if self.named.contains_key(&Global::Own("launch")) {
            self.write_launch();
        }
        if self.named.contains_key(&Global::Own("status")) {
            self.status();
        }
    }

    fn status(&mut self) {
        let Status {
            binding,
            slots,
            record_words,
        } = self.layout.status;
        let [name, structure, log] = ["status", "Status", "Log"].map(|name| self.own(name));
        let records = if record_words > 0 {
            "    records: array<u32>,\n"
        } else {
            ""
        };
        self.put(format_args!(
            "
@group(0) @binding({binding}) var<storage, read_write> {name}: {structure};

struct {structure} {{
    logs: array<{log}, 2>,
    lengths: array<atomic<u32>, {slots}>,
{records}}}

struct {log} {{
    count: atomic<u32>,
    end_pass: u32,
    end_invocation: u32,
}}
"
        ));
    }
}
