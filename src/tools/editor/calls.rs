//! Adds a call of a library op to a program, which still compiles afterwards.

use super::edits::{Edit, declare};
use super::elements::{element_of, have_one_shape, is_aggregate, missing_structs};
use crate::base::diagnostic::Result;
use crate::compile::Compiler;
use crate::front::library::{Library, Operation};
use crate::front::spelling::{lengths_text, ones_text};
use crate::front::syntax::{self, name_text};
use crate::ir::*;
use crate::middle::check::analyze;
use crate::run::launch::{Inputs, Plan};

/// Adds a call of an op: at the cursor if it gives a value and one fits there, and otherwise at the
/// end of `run`, with the buffers that it needs.
pub fn insert_call(
    source: &str,
    cursor: u32,
    op: &Operation,
    library: &Library,
) -> Result<Vec<Edit>> {
    match value_call(source, cursor, op, library) {
        Some(edits) => Ok(edits),
        None => {
            let program = syntax::parse_program(source)?;
            let mut call =
                fitting_call(source, &program, op, library, |role| role != Role::Shared)?;
            if call.is_on_sample {
                call.declarations
                    .insert(0, format!("// Sample data for `{}`.", op.id));
            }
            Ok(call.edits(source, &program))
        }
    }
}

/// The call as an expression at the cursor, or else as a statement below the cursor's line.
fn value_call(source: &str, cursor: u32, op: &Operation, library: &Library) -> Option<Vec<Edit>> {
    let (_, function) = op.program().function(|_, function| function.is_value)?;
    let before = syntax::parse(source);
    let is_in_body = |item: &Item| match &item.kind {
        ItemKind::Function(Function { body, .. }) | ItemKind::Kernel(Kernel { body, .. }) => {
            body.span.start < cursor && cursor < body.span.end
        }
        _ => false,
    };
    before.program.items.iter().find(|item| is_in_body(item))?;
    let (texts, types) = possible_calls(&before.program, op, function, library);
    let structs = missing_structs(&before.program, types, library).ok()?;
    let declarations =
        (!structs.is_empty()).then(|| declare(source, &before.program, &structs.join("\n")));
    let start = source[..cursor as usize]
        .rfind('\n')
        .map_or(0, |end| end + 1);
    let line = source[start..].lines().next().unwrap_or_default();
    let indent = &line[..line.len() - line.trim_start().len()];
    let deeper = if line.trim_end().ends_with('{') {
        "    "
    } else {
        ""
    };
    let name = unused_name(&before.program, &[], "value");
    let candidates = texts.into_iter().flat_map(|call| {
        let statement = match function.result {
            Some(_) => format!("let {name} = {call};"),
            None => format!("{call};"),
        };
        [
            Edit::insert(cursor, call),
            Edit::insert(
                (start + line.len()) as u32,
                format!("\n{indent}{deeper}{statement}"),
            ),
            Edit::insert(cursor, statement),
        ]
    });
    let faults =
        |parsed: &syntax::Parsed| parsed.errors.len() + analyze(&parsed.program, library).1.len();
    let calls = |parsed: &syntax::Parsed| {
        parsed
            .program
            .exprs
            .iter()
            .filter(|expr| matches!(expr.kind, ExprKind::Call(_)))
            .count()
    };
    let allowed = faults(&before);
    let declared = |edit: Edit| {
        let mut edits = Vec::from_iter(declarations.clone().into_iter().chain([edit]));
        edits.sort_by_key(|edit| edit.span);
        edits
    };
    let sound = candidates.map(declared).filter_map(|edits| {
        let after = syntax::parse(&Edit::apply(&edits, source));
        let count = faults(&after);
        (calls(&after) > calls(&before) && count <= allowed).then_some((count, edits))
    });
    // A call that fills a gap must not trade that error for another.
    Some(sound.min_by_key(|(count, _)| *count)?.1)
}

/// Calls of a value op on ones, with the arrays and structs among those. Its references get each of
/// the program's buffers in turn.
fn possible_calls(
    program: &Program,
    op: &Operation,
    function: &Function,
    library: &Library,
) -> (Vec<String>, Vec<Type>) {
    let own = op.program();
    let mut aggregates = Vec::new();
    let mut ones = |&(name, ty): &(Ident, TypeName)| {
        if ty.is_reference {
            return None;
        } else if !is_aggregate(own, ty) {
            let known = Type::parse(&own[ty.base.name], |_| None);
            return Some(known.map_or("1".into(), ones_text));
        }
        let mut values = analyze(own, library).0.values.into_iter();
        let (_, ty) = values.find(|value| value.0 == name.span)?;
        aggregates.push(ty);
        Some(ones_text(ty))
    };
    let values: Vec<Option<String>> = function.params.iter().map(&mut ones).collect();
    let call = |buffer: &str| {
        let arguments = values
            .iter()
            .map(|value| value.as_deref().unwrap_or(buffer));
        let arguments = arguments.collect::<Vec<_>>().join(", ");
        format!("{}({arguments})", op.short_name().unwrap_or(&op.id))
    };
    let calls = if values.contains(&None) {
        let buffers = program.default_bindings();
        buffers
            .map(|(item, ..)| call(&name_text(&program[item.name.name])))
            .collect()
    } else {
        vec![call("")]
    };
    (calls, aggregates)
}

/// Calls an op at the end of `run`.
pub(crate) fn run_op(
    source: &str,
    op: &Operation,
    library: &Library,
    feeds: fn(Role) -> bool,
) -> Result<Vec<Edit>> {
    let program = syntax::parse_program(source)?;
    Ok(fitting_call(source, &program, op, library, feeds)?.edits(source, &program))
}

/// The op's first input is one of the program's buffers whose role `feeds`, if one fits and the
/// op's other inputs can follow it. Otherwise all of them are the op's sample data.
fn fitting_call(
    source: &str,
    program: &Program,
    op: &Operation,
    library: &Library,
    feeds: fn(Role) -> bool,
) -> Result<Call> {
    let plans = |source: &str| {
        let Ok(compiled) = Compiler::new(library).compile(source) else {
            return false;
        };
        // The tables of patterns need not be built for this.
        let tables = compiled
            .signature()
            .buffers
            .into_iter()
            .filter(|buffer| buffer.patterns.is_some());
        let inputs = tables.fold(Inputs::new(), |inputs, table| {
            inputs.with(&table.name, &[0u32])
        });
        Plan::new(&compiled.checked, &inputs).is_ok()
    };
    if let Some(feed) = find_feed(program, op, library, feeds) {
        let call = Call::new(program, op, library, Some(feed))?;
        if plans(&Edit::apply(&call.edits(source, program), source)) || !plans(source) {
            return Ok(call);
        }
    }
    Call::new(program, op, library, None)
}

/// A buffer of the program's that is to be an op's first input.
struct Feed {
    name: String,
    element: String,
}

fn inputs(op: &Program) -> impl Iterator<Item = (&Item, &Buffer)> {
    op.default_bindings()
        .filter(|(_, buffer, _)| buffer.role.is_input())
        .map(|(item, buffer, _)| (item, buffer))
}

/// The names in a declaration, each with its place.
fn names_in<'p>(program: &'p Program, item: &Item) -> impl Iterator<Item = (Span, &'p str)> {
    let within = item.span;
    program
        .exprs
        .iter()
        .filter_map(move |expr| match expr.kind {
            ExprKind::Name(name)
                if within.start <= expr.span.start && expr.span.end <= within.end =>
            {
                Some((expr.span, &program[name]))
            }
            _ => None,
        })
}

/// The last result that fits, or else the first input.
fn find_feed(
    program: &Program,
    op: &Operation,
    library: &Library,
    feeds: fn(Role) -> bool,
) -> Option<Feed> {
    let own = op.program();
    let (first_item, first) = inputs(own)
        .next()
        .filter(|(_, buffer)| !buffer.role.is_writable())?;
    let wanted = &own[first.element.base.name];
    // Keys and tables suit any text. Numbers beside numbers, such as a graph's edges, go only with
    // their own sample.
    let follows = |(item, _): (&Item, &Buffer)| {
        names_in(own, item).any(|(_, name)| *name == own[first_item.name.name])
    };
    if wanted != "bytes" && !op.is_value() && !inputs(own).skip(1).all(follows) {
        return None;
    }
    let (generic, choices) = own.generic().unwrap_or_default();
    let fits = |element: &str| {
        element == wanted
            || (wanted == generic && choices.iter().any(|choice| choice.name() == element))
    };
    let has_its_shape = |item: &Item, buffer: &Buffer| {
        if !is_aggregate(own, first.element) && !is_aggregate(program, buffer.element) {
            return true;
        }
        let compiler = Compiler::new(library);
        element_of(own, first_item, &compiler)
            .zip(element_of(program, item, &compiler))
            .is_some_and(|(wanted, found)| have_one_shape(wanted, found))
    };
    let buffers = || {
        program.default_bindings().filter(|(item, buffer, _)| {
            feeds(buffer.role)
                && fits(&program[buffer.element.base.name])
                && has_its_shape(item, buffer)
        })
    };
    let (item, buffer, _) = buffers()
        .filter(|(_, buffer, _)| buffer.role.is_output())
        .last()
        .or_else(|| buffers().next())?;
    Some(Feed {
        name: name_text(&program[item.name.name]).into(),
        element: program[buffer.element.base.name].into(),
    })
}

fn unused_name(program: &Program, taken: &[(&str, String)], stem: &str) -> String {
    let mut names = (1..).map(|number| {
        if number == 1 {
            stem.into()
        } else {
            format!("{stem}{number}")
        }
    });
    let is_free = |name: &String| {
        program.names.find(name).is_none() && taken.iter().all(|(_, given)| given != name)
    };
    names.find(is_free).unwrap_or_default()
}

struct Call {
    declarations: Vec<String>,
    statements: Vec<String>,
    is_on_sample: bool,
}

impl Call {
    fn new(
        program: &Program,
        op: &Operation,
        library: &Library,
        feed: Option<Feed>,
    ) -> Result<Call> {
        let own = op.program();
        let buffers = || {
            own.default_bindings()
                .filter(|(_, buffer, _)| buffer.role.is_public())
        };
        let fed = inputs(own)
            .next()
            .filter(|_| feed.is_some())
            .map(|(item, _)| item.name.name);
        // Each of the op's names, with the program's for it.
        let mut names: Vec<(&str, String)> = Vec::new();
        for (item, ..) in buffers() {
            let given = feed
                .as_ref()
                .filter(|_| fed == Some(item.name.name))
                .map(|feed| feed.name.clone());
            names.push((
                &own[item.name.name],
                given.unwrap_or_else(|| unused_name(program, &names, &own[item.name.name])),
            ));
        }
        let renamed = |name: &str| {
            names
                .iter()
                .find(|(own, _)| *own == name)
                .map(|(_, given)| given.clone())
        };
        let (generic, choices) = own.generic().unwrap_or_default();
        let is_generic = inputs(own)
            .next()
            .is_some_and(|(_, first)| own[first.element.base.name] == *generic);
        let chosen = feed
            .as_ref()
            .filter(|_| is_generic)
            .map(|feed| &*feed.element)
            .or(choices.first().map(|scalar| scalar.name()));

        let mut compiler = Compiler::new(library);
        if let Some(ty) = chosen.and_then(|chosen| Type::parse(chosen, |_| None)) {
            compiler = compiler.with_type(generic, ty.scalar);
        }
        let mut aggregates = Vec::new();

        let is_on_sample = feed.is_none() && inputs(own).next().is_some();
        let mut call = Call {
            declarations: Vec::new(),
            statements: Vec::new(),
            is_on_sample,
        };
        for ((item, buffer, _), (own_name, name)) in buffers()
            .zip(&names)
            .filter(|((item, ..), _)| fed != Some(item.name.name))
        {
            let aggregate = is_aggregate(own, buffer.element)
                .then(|| element_of(own, item, &compiler))
                .flatten();
            aggregates.extend(aggregate);
            // Its inner lengths may be constants that only the op has.
            let lengths = aggregate.map_or(Vec::new(), |ty| ty.dimensions().1);
            let inner = lengths_text(&lengths);
            let element = &own[buffer.element.base.name];
            let element = match chosen {
                _ if own.has_struct(element) => name_text(element).into(),
                Some(chosen) => element.replace(generic, chosen),
                None => element.into(),
            };
            let head = format!("{} {name}: {element}", buffer.role.keyword());
            call.declarations.push(match &feed {
                _ if buffer.role == Role::Out => {
                    // The bytes of a checksum, lowest first, would not read as its number.
                    let view = (buffer.view.filter(|&view| own.operands(view).is_empty()))
                        .map(|view| &op.source[own[view].span.range()])
                        .filter(|&view| view != "hex" || element == "bytes")
                        .map_or(String::new(), |view| format!("@view({view}) "));
                    format!(
                        "{view}{head}{}{inner};",
                        if element == "bytes" { "" } else { "[]" }
                    )
                }
                Some(_) if let Some(data) = op.data_cut_by(own_name).and_then(renamed) => {
                    call.statements
                        .push(format!("string.whole({data}, {name});"));
                    format!("temp {name}: u32[];")
                }
                Some(feed) if op.is_value() => {
                    format!("{head}[len({})]{inner} = random();", feed.name)
                }
                _ => {
                    let rest = Span {
                        start: buffer.element.base.span.end,
                        end: item.span.end,
                    };
                    let shifted = |span: Span| Span {
                        start: span.start - rest.start,
                        end: span.end - rest.start,
                    };
                    let written = own[buffer.element.lengths].iter();
                    let written: Vec<Span> = written.map(|&length| own[length].span).collect();
                    let used = names_in(own, item).filter(|(span, _)| {
                        span.start >= rest.start
                            && !written.iter().any(|length| length.touches(span.start))
                    });
                    let mut edits: Vec<Edit> = used
                        .filter_map(|(span, name)| {
                            Some(Edit {
                                span: shifted(span),
                                text: renamed(name)?,
                            })
                        })
                        .collect();
                    edits.extend(written.iter().zip(lengths).map(|(&span, length)| Edit {
                        span: shifted(span),
                        text: length.to_string(),
                    }));
                    edits.sort_by_key(|edit| edit.span);
                    head + &Edit::apply(&edits, &op.source[rest.range()])
                }
            });
        }
        let arguments: Vec<&str> = names.iter().map(|(_, given)| &**given).collect();
        call.statements
            .push(format!("{}({});", op.id, arguments.join(", ")));
        let structs = missing_structs(program, aggregates, library)?;
        call.declarations.splice(..0, structs);
        Ok(call)
    }

    fn edits(&self, source: &str, program: &Program) -> Vec<Edit> {
        let indented = |statement: &String| format!("    {statement}\n");
        let calls: String = self.statements.iter().map(indented).collect();
        let called = match program.run() {
            Some((run, _)) => {
                let end = run.span.end - 1;
                Edit::insert(
                    end,
                    format!(
                        "{}{calls}",
                        if source[..end as usize].ends_with('\n') {
                            ""
                        } else {
                            "\n"
                        }
                    ),
                )
            }
            None => {
                // Without `run`, each kernel ran once, and it still must.
                let kernels = program.items.iter().filter(|item| {
                    matches!(
                        item.kind,
                        ItemKind::Kernel(Kernel {
                            interface: None,
                            ..
                        })
                    )
                });
                let earlier: String = kernels
                    .map(|kernel| {
                        indented(&format!("{}();", name_text(&program[kernel.name.name])))
                    })
                    .collect();
                let gap = if source.ends_with('\n') || source.is_empty() {
                    ""
                } else {
                    "\n"
                };
                Edit::insert(
                    source.len() as u32,
                    format!("{gap}\nrun {{\n{earlier}{calls}}}\n"),
                )
            }
        };
        let mut edits = vec![called];
        if !self.declarations.is_empty() {
            edits.insert(0, declare(source, program, &self.declarations.join("\n")));
        }
        edits.sort_by_key(|edit| edit.span);
        edits
    }
}
