//! The one lowering: a module becomes WGSL text, with a source map and the layout that a host must
//! follow.

mod control;
mod exprs;
mod extensions;
mod guards;
mod header;
mod launch;
mod layout;
mod literals;
mod memory;
mod namer;
mod parts;
mod spill;
mod stages;
mod stmts;
mod support;
mod types;
mod views;
mod wide;
mod words;

use std::fmt::Write;
use std::sync::Arc;

#[cfg(feature = "gpu")]
pub use layout::Entry;
pub use layout::{Field, Layout, Member, Status, Textures};
use rustc_hash::FxHashMap;

use self::memory::Helper;
use self::namer::Namer;
use self::spill::Spills;
use self::views::Mode;
use crate::base::sorting::Sorting;
use crate::ir::{Builtin, Type};
use crate::middle::typed::*;

/// Browsers need this line, and naga refuses it.
const ENABLE_SUBGROUPS: &str = "enable subgroups;";

#[derive(Clone, Debug)]
pub struct Shader {
    /// WGSL, as browsers take it.
    pub code: String,
    /// The offset of each line that comes from the source, in order, and where it comes from.
    pub map: Vec<(u32, Origin)>,
    pub layout: Layout,
    /// Whether it is for a device that has `f16`.
    pub has_f16: bool,
}

impl Shader {
    /// The code as naga takes it, with every offset unchanged.
    pub fn code_for_naga(&self) -> String {
        self.code.strip_prefix(ENABLE_SUBGROUPS).map_or_else(
            || self.code.clone(),
            |rest| " ".repeat(ENABLE_SUBGROUPS.len()) + rest,
        )
    }

    /// Where the line that holds an offset comes from.
    pub fn origin_at(&self, offset: usize) -> Option<Origin> {
        let &(start, origin) =
            self.map[..self.map.partition_point(|mark| mark.0 as usize <= offset)].last()?;
        (!self.code.get(start as usize..offset)?.contains('\n')).then_some(origin)
    }
}

/// Lowers a module that [`optimize`](crate::middle::optimize::optimize) has folded.
pub fn lower(module: &Module, has_f16: bool) -> Shader {
    let mut writer = Writer::new(module, has_f16);
    let mut kernels = Text {
        code: String::with_capacity(8 * module.nodes.len()),
        marks: Vec::new(),
    };
    writer.namer.reserve(module.vars.len());
    writer.name_views();
    for kernel in &module.kernels {
        writer.out = kernels;
        writer.kernel(kernel);
        kernels = std::mem::take(&mut writer.out);
    }
    let mut functions = Vec::new();
    while let Some((function, caller, name)) = writer.pending.pop() {
        writer.kernel = caller;
        writer.has_private_counters = control::may_count_privately(module, &module[function]);
        writer.function(&module[function], &name);
        functions.push((function, std::mem::take(&mut writer.out)));
    }
    functions.order_by(|function| function.0);
    writer.helpers();
    let helpers = std::mem::take(&mut writer.out);
    writer.header();
    for part in functions
        .into_iter()
        .map(|function| function.1)
        .chain([kernels, helpers])
    {
        writer.out.append(part);
    }
    Shader {
        code: writer.out.code,
        map: writer.out.marks,
        layout: writer.layout,
        has_f16,
    }
}

type Name = Arc<str>;

#[derive(Default)]
struct Text {
    code: String,
    marks: Vec<(u32, Origin)>,
}

impl Text {
    fn append(&mut self, other: Text) {
        let skipped = usize::from(self.code.is_empty() && other.code.starts_with('\n'));
        let base = self.code.len() as u32;
        self.marks.extend(
            other
                .marks
                .into_iter()
                .map(|(offset, origin)| (base + offset - skipped as u32, origin)),
        );
        self.code.push_str(&other.code[skipped..]);
    }
}

struct Writer<'m> {
    module: &'m Module,
    out: Text,
    indent: usize,
    namer: Namer,
    layout: Layout,
    spills: Spills,
    has_f16: bool,
    uses_f16: bool,
    structs: Vec<types::Declared>,
    inner_counters: control::InnerCounters,
    /// Whether the `while` loops being written count their passes in private variables.
    has_private_counters: bool,
    /// The one being written. What it does to each buffer decides how that is declared there.
    kernel: Option<&'m Kernel>,
    vars: Vec<Option<Name>>,
    /// The struct that the stage being written returns, if it has several outputs.
    outputs: Option<Name>,
    /// The names of what is declared once for the module, in the order in which it was first
    /// needed.
    globals: Vec<(Global, Name)>,
    named: FxHashMap<Global, Name>,
    /// Functions that are called and not yet written, each with a kernel that calls it.
    pending: Vec<(FunctionId, Option<&'m Kernel>, Name)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Global {
    /// Something of our own that has one name in every shader, such as `launch`.
    Own(&'static str),
    Const(VarId),
    View(MemoryId, Mode),
    Texture(MemoryId),
    Field(Field),
    Column(Field, u32),
    /// A function is written once for each way in which its buffers are declared.
    Function(FunctionId, Vec<Mode>),
    Helper(Helper),
    Support(&'static str, Type),
    Log(Log),
    /// The passes of the `while` that has this message.
    Counter(MessageId),
}

impl<'m> Writer<'m> {
    fn new(module: &'m Module, has_f16: bool) -> Writer<'m> {
        Writer {
            module,
            has_f16,
            uses_f16: false,
            structs: Vec::new(),
            inner_counters: None,
            has_private_counters: false,
            out: Text::default(),
            indent: 0,
            namer: Namer::default(),
            layout: Layout::new(module),
            spills: Spills::new(module),
            kernel: None,
            vars: vec![None; module.vars.len()],
            outputs: None,
            globals: Vec::new(),
            named: FxHashMap::default(),
            pending: Vec::new(),
        }
    }

    /// The name of a global, which is declared if this is its first use.
    fn global<N: AsRef<str>>(
        &mut self,
        global: Global,
        wanted: impl FnOnce(&mut Self) -> N,
    ) -> Name {
        if let Some(name) = self.named.get(&global) {
            return name.clone();
        }
        let wanted = wanted(self);
        let name = if let Global::Support(..) = global {
            wanted.as_ref().into()
        } else {
            self.namer.global(wanted.as_ref())
        };
        self.globals.push((global.clone(), name.clone()));
        self.named.insert(global, name.clone());
        name
    }

    fn own(&mut self, name: &'static str) -> Name {
        self.global(Global::Own(name), |_| name)
    }

    fn push(&mut self, text: &str) {
        self.out.code.push_str(text);
    }

    fn put(&mut self, text: std::fmt::Arguments) {
        // Writing to a string cannot fail.
        let _ = self.out.code.write_fmt(text);
    }

    /// Starts a line that comes from `origin`.
    fn line(&mut self, origin: Origin) {
        self.out.marks.push((self.out.code.len() as u32, origin));
        self.indentation();
    }

    fn indentation(&mut self) {
        self.out
            .code
            .extend(std::iter::repeat_n("    ", self.indent));
    }

    fn kernel(&mut self, kernel: &'m Kernel) {
        self.kernel = Some(kernel);
        let name = self.namer.global(&kernel.name);
        self.push("\n");
        if let Some(interface) = &kernel.interface {
            self.stage(kernel, interface, &name);
        } else {
            let size = &kernel.workgroup[..kernel
                .workgroup
                .iter()
                .rposition(|&size| size != 1)
                .unwrap_or(0)
                + 1];
            let (parameters, prologue) = self.entry_parameters(kernel);
            self.entry_point(
                kernel,
                &format!("compute @workgroup_size({})", literals::listed(size)),
                &name,
                &parameters,
            );
            self.out.code.extend([" {\n", &prologue]);
            self.body(&kernel.body);
        }
        let stored = |memory| self.stored_element(memory, self.mode(memory));
        let shared_bytes = self.module.shared_bytes(kernel, stored);
        self.layout
            .add_entry(self.module, kernel, name.to_string(), shared_bytes);
    }

    fn entry_point(&mut self, kernel: &Kernel, attribute: &str, name: &str, parameters: &[String]) {
        self.line(kernel.origin);
        self.put(format_args!("@{attribute}\n"));
        self.line(kernel.origin);
        match parameters {
            [] | [_] => self.put(format_args!("fn {name}({})", parameters.concat())),
            _ => self.put(format_args!(
                "fn {name}(\n    {},\n)",
                parameters.join(",\n    ")
            )),
        }
    }

    /// A kernel's parameters, and the lines that turn them into ids within the whole grid: the host
    /// may run a grid in several dispatches.
    fn entry_parameters(&mut self, kernel: &Kernel) -> (Vec<String>, String) {
        let uses = |builtin| kernel.usage.uses(builtin);
        let (mut parameters, mut prologue) = (Vec::new(), String::new());
        let mut parameter = |writer: &mut Self, builtin, name, ty| {
            let name = writer.own(name);
            parameters.push(format!("@builtin({builtin}) {name}: {ty}"));
            name
        };
        if uses(Builtin::Gid) {
            let id = parameter(self, "global_invocation_id", "slice_gid", "vec3u");
            let gid = self.own("gid");
            let first = self.field(Field::FirstGroup);
            prologue += &format!(
                "    let {gid} = {id} + {first} * vec3u({});\n",
                literals::listed(&kernel.workgroup)
            );
        }
        if uses(Builtin::Wid) || uses(Builtin::Invocation) {
            let id = parameter(self, "workgroup_id", "slice_wid", "vec3u");
            let wid = self.own("wid");
            let first = self.field(Field::FirstGroup);
            prologue += &format!("    let {wid} = {id} + {first};\n");
        }
        if uses(Builtin::GroupSize) {
            // A `var`, since naga would work out what follows from a `let` by WGSL's rules.
            let name = self.own(Builtin::GroupSize.name());
            prologue += &format!(
                "    var {name} = vec3u({});\n",
                literals::listed(&kernel.workgroup)
            );
        }
        if uses(Builtin::Invocation) || uses(Builtin::LocalIndex) {
            parameter(
                self,
                "local_invocation_index",
                Builtin::LocalIndex.name(),
                "u32",
            );
        }
        if uses(Builtin::Invocation) {
            let index = self.own(Builtin::LocalIndex.name());
            let wid = self.own("wid");
            let groups = self.field(Field::Groups);
            let (invocation, size) = (self.own("invocation"), kernel.invocations());
            prologue += &format!(
                "    let {invocation} = (({wid}.z * {groups}.y + {wid}.y) * {groups}.x + {wid}.x) \
                 * {size}u + {index};\n"
            );
        }
        let direct = [
            (Builtin::Lid, "local_invocation_id", "vec3u"),
            (Builtin::Lane, "subgroup_invocation_id", "u32"),
            (Builtin::SubgroupSize, "subgroup_size", "u32"),
        ];
        for (builtin, spelling, ty) in direct.into_iter().filter(|direct| uses(direct.0)) {
            parameter(self, spelling, builtin.name(), ty);
        }
        (parameters, prologue)
    }

    /// The ids that a function needs. They are parameters, since Chrome takes any private variable
    /// to be non-uniform.
    fn passed_builtins(function: &Function) -> impl Iterator<Item = Builtin> {
        Builtin::ALL
            .into_iter()
            .filter(|&builtin| builtin != Builtin::Groups && function.usage.uses(builtin))
    }

    fn function_name(&mut self, id: FunctionId) -> Name {
        let function = &self.module[id];
        let modes = function
            .usage
            .memories
            .iter()
            .map(|&(memory, _)| self.mode(memory))
            .collect();
        let known = self.globals.len();
        let name = self.global(Global::Function(id, modes), |_| &function.name);
        if self.globals.len() > known {
            self.pending.push((id, self.kernel, name.clone()));
        }
        name
    }

    fn function(&mut self, function: &Function, name: &str) {
        let outer = self.namer.mark();
        let mut parameters: Vec<(Name, Type)> = Self::passed_builtins(function)
            .map(|builtin| (self.own(builtin.name()), builtin.ty()))
            .collect();
        let passed = parameters.len();
        parameters.extend(
            function
                .params
                .iter()
                .map(|&param| (self.declare(param), self.module[param].ty)),
        );
        parameters.rotate_left(passed);
        self.push("\n");
        self.line(function.origin);
        self.signature(name, &parameters, function.result);
        self.body(&function.body);
        self.namer.restore(outer);
    }

    fn signature(&mut self, name: &str, parameters: &[(Name, Type)], result: Type) {
        let parameters: Vec<String> = parameters
            .iter()
            .map(|(name, ty)| format!("{name}: {}", self.spelled(*ty)))
            .collect();
        self.put(format_args!("fn {name}({})", parameters.join(", ")));
        if result != Type::NONE {
            let spelled = self.spelled(result);
            self.put(format_args!(" -> {spelled}"));
        }
        self.push(" {\n");
    }

    fn body(&mut self, body: &[Stmt]) {
        self.block(body);
        self.push("}\n");
    }

    fn declare(&mut self, var: VarId) -> Name {
        let name = self.namer.local(&self.module[var].name);
        self.vars[var.index()] = Some(name.clone());
        name
    }
}
