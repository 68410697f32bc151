//! The operations that a program can call by id. Each is an ordinary program.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use rustc_hash::FxHashMap;

use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::front::spelling::{written_buffer, written_type};
use crate::front::syntax;
use crate::ir::{Extension, Item, ItemKind, Program, Role, Span};

/// The gallery, as names and sources.
pub const EXAMPLES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

const STANDARD: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/library.rs"));

/// A set of ops. Clone the standard one to add your own.
///
/// ```
/// use warpline::{Compiler, Inputs, Library};
///
/// let mut library = Library::standard().clone();
/// library.add("op my.triple as triple; @value fn of(x: u32) -> u32 { return 3 * x; }")?;
/// let compiled = Compiler::new(&library).compile("out y: u32[1]; kernel k over 1 { y[gid.x] = triple(14); }")?;
/// assert_eq!(compiled.run_on_cpu(&Inputs::new())?.get::<u32>("y")?, [42]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Library {
    ops: BTreeMap<Cow<'static, str>, Arc<Operation>>,
    /// By short name, once one has been looked up.
    short_names: OnceLock<FxHashMap<String, Arc<Operation>>>,
    extensions: Vec<Arc<dyn Extension>>,
}

#[derive(Debug)]
pub struct Operation {
    pub id: Cow<'static, str>,
    pub source: Cow<'static, str>,
    program: OnceLock<Program>,
}

impl Library {
    pub fn standard() -> &'static Library {
        static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
            let mut library = Library::default();
            for &(id, source) in STANDARD.iter() {
                library.insert(id.into(), source.into(), OnceLock::new());
            }
            library
        });
        &LIBRARY
    }

    /// Adds an op under the id that it declares, in place of any that has the same.
    pub fn add(&mut self, source: &str) -> Result<()> {
        self.add_with_source(syntax::parse(source).into_result()?, source.into())
    }

    /// Adds an op that was built, or read from a wire file.
    pub fn add_program(&mut self, program: Program) -> Result<()> {
        self.add_with_source(program, String::new())
    }

    pub(crate) fn add_as(&mut self, id: &'static str, source: String) {
        self.insert(id.into(), source.into(), OnceLock::new());
    }

    /// Lets text call an opaque node by its name.
    pub fn add_extension(&mut self, extension: Arc<dyn Extension>) {
        self.extensions.push(extension);
    }

    pub fn extension(&self, name: &str) -> Option<&Arc<dyn Extension>> {
        self.extensions
            .iter()
            .rfind(|extension| extension.name() == name)
    }

    /// Finds an op by its id, or by its short name.
    pub fn get(&self, name: &str) -> Option<&Operation> {
        let by_short_name = || {
            self.short_names
                .get_or_init(|| self.index_short_names())
                .get(name)
        };
        self.ops.get(name).or_else(by_short_name).map(Arc::as_ref)
    }

    /// Of two ops with one short name, the one with the earlier id keeps it.
    fn index_short_names(&self) -> FxHashMap<String, Arc<Operation>> {
        self.ops
            .values()
            .rev()
            .filter_map(|op| Some((op.read_short_name()?, op.clone())))
            .collect()
    }

    /// In the order of their ids.
    pub fn ops(&self) -> impl Iterator<Item = &Operation> {
        self.ops.values().map(Arc::as_ref)
    }

    fn add_with_source(&mut self, program: Program, source: String) -> Result<()> {
        let missing = || {
            Diagnostic::error(Code::InvalidDeclaration, "an op needs an id")
                .hint("begin it with `op my.name;`")
        };
        let id = program.op_id().ok_or_else(missing)?.to_string();
        self.insert(id.into(), source.into(), program.into());
        Ok(())
    }

    fn insert(
        &mut self,
        id: Cow<'static, str>,
        source: Cow<'static, str>,
        program: OnceLock<Program>,
    ) {
        self.short_names.take();
        self.ops.insert(
            id.clone(),
            Arc::new(Operation {
                id,
                source,
                program,
            }),
        );
    }
}

impl Operation {
    pub fn program(&self) -> &Program {
        self.program
            .get_or_init(|| syntax::parse(&self.source).program)
    }

    /// The comment at the top of its file.
    pub fn description(&self) -> String {
        syntax::description(&self.source)
    }

    /// The first sentence of that.
    pub fn summary(&self) -> String {
        let description = self.description();
        let paragraph = description.lines().next().unwrap_or_default();
        paragraph
            .split_inclusive(". ")
            .next()
            .unwrap_or_default()
            .trim_end()
            .into()
    }

    /// `T is u32, i32 or f32`, for a generic op.
    pub fn generic(&self) -> Option<String> {
        let (name, choices) = self.program().generic()?;
        let (last, others) = choices.split_last()?;
        Some(format!(
            "{name} is {} or {}",
            others
                .iter()
                .map(|scalar| scalar.name())
                .collect::<Vec<_>>()
                .join(", "),
            last.name()
        ))
    }

    /// How a call names it and its arguments: `gcd(a: u32, b: u32) -> u32`, or
    /// `scan.inclusive(in xs: T[], out totals: T[len(xs)])`.
    pub fn signature(&self) -> String {
        let (program, text) = (self.program(), |span: Span| {
            self.source.get(span.range()).unwrap_or_default()
        });
        if let Some((item, function)) = program.function(|_, function| function.is_value) {
            let header = Span {
                start: program.items[item].name.span.end,
                end: function.body.span.start,
            };
            return format!(
                "{}{}",
                self.short_name().unwrap_or(&self.id),
                text(header).trim_end()
            );
        }
        let part = |item: &Item| match &item.kind {
            ItemKind::Buffer(buffer) if buffer.role.is_public() => {
                let length = buffer
                    .length
                    .filter(|_| buffer.role == Role::Out)
                    .map_or("", |length| text(program[length].span));
                Some(format!(
                    "{} {}: {}",
                    buffer.role.keyword(),
                    &program[item.name.name],
                    written_buffer(program, &self.source, buffer, length)
                ))
            }
            ItemKind::Param { ty, default, .. } => {
                let default = default.map_or(String::new(), |default| {
                    format!(" = {}", text(program[default].span))
                });
                Some(format!(
                    "{}: {}{default}",
                    &program[item.name.name],
                    written_type(program, &self.source, *ty)
                ))
            }
            _ => None,
        };
        let parts: Vec<String> = program.items.iter().filter_map(part).collect();
        format!("{}({})", self.id, parts.join(", "))
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Its laws, as they are written.
    pub fn laws(&self) -> Vec<&str> {
        let program = self.program();
        program
            .items
            .iter()
            .filter_map(|item| {
                if let ItemKind::Law(law) = item.kind {
                    self.source.get(program[law].span.range())
                } else {
                    None
                }
            })
            .collect()
    }

    /// Whether an expression can call it.
    pub fn is_value(&self) -> bool {
        self.program()
            .function(|_, function| function.is_value)
            .is_some()
    }

    /// The input that some offsets cut into records: `data` for `offsets`, and `a` for `a_offsets`.
    pub fn data_cut_by<'n>(&self, offsets: &'n str) -> Option<&'n str> {
        let data = if offsets == "offsets" {
            "data"
        } else {
            offsets.strip_suffix("_offsets")?
        };
        let program = self.program();
        let is_input = |name: &str| {
            program
                .default_bindings()
                .any(|(item, buffer, _)| program[item.name.name] == *name && buffer.role.is_input())
        };
        (is_input(data) && is_input(offsets)).then_some(data)
    }

    pub fn short_name(&self) -> Option<&str> {
        self.program().short_name()
    }

    /// Without parsing more of the file than its first declaration, where that is the `op`.
    fn read_short_name(&self) -> Option<String> {
        let head = self
            .program
            .get()
            .is_none()
            .then(|| syntax::parse(syntax::first_declaration(&self.source)).program);
        head.as_ref()
            .filter(|head| head.op_id().is_some())
            .unwrap_or_else(|| self.program())
            .short_name()
            .map(String::from)
    }
}

/// The reference page for some ops, as Markdown.
pub fn reference(ops: &[&Operation]) -> String {
    let mut page = String::from(
        "# Operations\n\nGenerated from `library/` by `warpline ops --markdown`. [The \
         language](language.md) says how to call an op.\n",
    );
    let family = |op: &Operation| {
        op.id
            .rsplit_once('.')
            .map_or("", |parts| parts.0)
            .to_string()
    };
    for group in ops.chunk_by(|a, b| family(a) == family(b)) {
        page += &format!("\n## {}\n", family(group[0]));
        for op in group {
            page += &format!(
                "\n### {}\n\n```text\n{}\n```\n\n{}\n",
                op.id,
                op.signature(),
                op.description()
            );
            page.extend(op.generic().map(|generic| format!("\n{generic}.\n")));
            page.extend(
                Some(op.laws())
                    .filter(|laws| !laws.is_empty())
                    .map(|laws| format!("\nLaws: `{}`.\n", laws.join("`, `"))),
            );
        }
    }
    page
}
