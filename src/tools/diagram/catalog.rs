//! What can be added to a diagram. Operators come from the operator table, and ops from the
//! library.

use super::*;
use crate::base::diagnostic::Code;
use crate::base::diagnostic::quoted;
use crate::front::spelling::written_lengths;
use crate::tools::editor::{self, Edit};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub label: String,
    pub help: String,
    /// The text that it adds. `$name` is a new name, `$buffer` one of the program's buffers, and
    /// `$element` and `$lengths` its element.
    #[serde(skip)]
    text: String,
}

const DECLARATIONS: [(&str, &str, &str); 8] = [
    (
        "input",
        "A buffer of data.",
        "in $xs: u32[] = [3, 1, 4, 1, 5, 9, 2, 6];",
    ),
    ("output", "A buffer of results.", "out $ys: u32[8];"),
    (
        "param",
        "A number with a slider.",
        "param $amount: f32 = 0.5 in 0.0..=1.0;",
    ),
    (
        "struct",
        "A type with named fields.",
        "struct $Item { position: vec3f, count: u32 }",
    ),
    (
        "kernel",
        "Works on each element of the last buffer.",
        "out $mapped: $element[len($buffer)]$lengths;

kernel $map over len($buffer) {
    let i = gid.x;
    if i >= len($buffer) {
        return;
    }
    $mapped[i] = $buffer[i];
}",
    ),
    (
        "function",
        "A function of one number.",
        "\nfn $helper(x: f32) -> f32 {\n    return x;\n}",
    ),
    (
        "fragment",
        "Gives the colour of each pixel of a picture.",
        "
fragment $picture(uv: vec2f) -> (colour: vec4f) {
    colour = vec4f(0.5, 0.5, 0.5, 1.0);
}",
    ),
    (
        "vertex",
        "Places the corners of a mesh, for the fragment stages after it.",
        "
vertex $place(position: vec3f, normal: vec3f, uv: vec2f)
    -> (@builtin(position) clip: vec4f, at: vec2f) {
    clip = vec4f(position.xy, 0.5 - position.z, 1.0);
    at = uv;
}",
    ),
];

const STATEMENTS: [(&str, &str, &str); 22] = [
    ("constant", "A number.", "let $number = 1.0;"),
    (
        "vec2f",
        "A vector of two numbers.",
        "let $vector = vec2f(0.0, 0.0);",
    ),
    (
        "vec3f",
        "A vector of three numbers.",
        "let $vector = vec3f(0.0, 0.0, 0.0);",
    ),
    (
        "vec4f",
        "A vector of four numbers, such as a colour.",
        "let $vector = vec4f(0.0, 0.0, 0.0, 1.0);",
    ),
    (
        "vec4f of vec3f",
        "Three components, and a fourth.",
        "let $vector = vec4f(vec3f(), 1.0);",
    ),
    (
        "f16 constant",
        "A number of half precision.",
        "let $number = 1.0h;",
    ),
    (
        "vec2h",
        "A vector of two `f16`.",
        "let $vector = vec2h(0.0, 0.0);",
    ),
    (
        "vec3h",
        "A vector of three `f16`.",
        "let $vector = vec3h(0.0, 0.0, 0.0);",
    ),
    (
        "vec4h",
        "A vector of four `f16`.",
        "let $vector = vec4h(0.0, 0.0, 0.0, 0.0);",
    ),
    (
        "array",
        "An array of four numbers.",
        "let $numbers = [0, 0, 0, 0];",
    ),
    ("f16", "Converts a number.", "let $half = f16(0);"),
    ("f32", "Converts a number.", "let $float = f32(0);"),
    ("u32", "Converts a number.", "let $whole = u32(0);"),
    ("i32", "Converts a number.", "let $signed = i32(0);"),
    (
        "load",
        "An element of a buffer.",
        "let $element = $buffer[0];",
    ),
    ("store", "Writes an element of a buffer.", "$buffer[0] = 0;"),
    (
        "loop",
        "Repeats a block a bounded number of times.",
        "var $total = 0;\nfor step in 0..4 {\n    $total = $total + step;\n}",
    ),
    (
        "loop by steps",
        "Repeats a block, counting in steps.",
        "var $total = 0;\nfor step in 0..8 by 2 {\n    $total = $total + step;\n}",
    ),
    (
        "while",
        "Repeats a block while a condition holds.",
        "var $count = 0;\nwhile $count < 4 {\n    $count = $count + 1;\n}",
    ),
    (
        "switch",
        "Runs the block that a number chooses.",
        "switch 0 {\n    case 0 {\n    }\n    default {\n    }\n}",
    ),
    ("if", "Runs a block under a condition.", "if true {\n}"),
    ("return", "Gives a function's value.", "return 0;"),
];

pub fn catalog(source: &str, scope: &Scope, library: &Library) -> Vec<Entry> {
    entries(&Read::new(source, library), scope)
}

fn entries(read: &Read, scope: &Scope) -> Vec<Entry> {
    let entry = |label: &str, help: &str, text: String| Entry {
        label: label.into(),
        help: help.into(),
        text,
    };
    let fixed = |&(label, help, text): &(&str, &str, &str)| entry(label, help, text.into());
    let value_of = |op| {
        Program::function(
            crate::front::library::Operation::program(op),
            |_, function| function.is_value,
        )
    };
    let Some((item, _)) = read.find(scope).1 else {
        let ops = read
            .library
            .ops()
            .filter(|op| value_of(op).is_none())
            .map(|op| entry(&op.id, &op.summary(), String::new()));
        return DECLARATIONS.iter().map(fixed).chain(ops).collect();
    };
    let mut entries: Vec<Entry> = STATEMENTS.iter().map(fixed).collect();
    entries.extend(["x", "y", "z", "w", "xy", "xyz"].map(|letters| {
        entry(
            &format!(".{letters}"),
            "Takes components of a vector.",
            format!("let ${letters} = vec4f().{letters};"),
        )
    }));
    entries.extend(struct_entries(read));
    match &item.kind {
        ItemKind::Kernel(Kernel {
            interface: Some(interface),
            params,
            ..
        }) => {
            for (name, ty) in params[interface.inputs..]
                .iter()
                .map(|(name, ty)| (read.text(name.span), read.written(*ty)))
            {
                entries.push(entry(
                    &format!("{name} ="),
                    "Gives an output its value.",
                    format!("{name} = {};", zero(&read.program, &ty).unwrap_or_default()),
                ));
            }
        }
        _ => entries.extend(
            Builtin::ALL.map(|id| entry(id.name(), id.help(), format!("let $id = {};", id.name()))),
        ),
    }
    entries.extend(
        Op::ALL
            .iter()
            .filter(|op| op.rule() != Rule::Command || op.arity() == 0)
            .map(|&op| {
                let word = format!("{op:?}").to_lowercase();
                let label = if let Form::Call(_) = op.form() {
                    op.spelling().into()
                } else {
                    format!("{} {word}", op.spelling())
                };
                entry(
                    &label,
                    op.help(),
                    format!(
                        "{}{};",
                        if op.gives_value() {
                            format!("let ${word} = ")
                        } else {
                            String::new()
                        },
                        operation(op)
                    ),
                )
            }),
    );
    let call = |name: &str, help: &str, program: &Program, function: &Function| {
        let args: Vec<String> = function
            .params
            .iter()
            .map(|&(_, ty)| argument(read, program, ty))
            .collect();
        entry(
            name,
            help,
            format!(
                "{}{name}({});",
                if function.result.is_some() {
                    "let $result = "
                } else {
                    ""
                },
                args.join(", ")
            ),
        )
    };
    for other in read
        .program
        .items
        .iter()
        .filter(|other| other.span != item.span)
    {
        if let ItemKind::Function(function) = &other.kind {
            entries.push(call(
                read.text(other.name.span),
                "Calls this function.",
                &read.program,
                function,
            ));
        }
    }
    entries.extend(read.library.ops().filter_map(|op| {
        Some(call(
            op.short_name().unwrap_or(&op.id),
            &op.summary(),
            op.program(),
            value_of(op)?.1,
        ))
    }));
    entries
}

/// For each of the program's structs, its constructor and its fields.
fn struct_entries(read: &Read) -> Vec<Entry> {
    let mut entries = Vec::new();
    for item in &read.program.items {
        let ItemKind::Struct { fields } = &item.kind else {
            continue;
        };
        let name = read.text(item.name.span);
        let zeros: Option<Vec<String>> = fields
            .iter()
            .map(|field| zero(&read.program, &read.written(field.1)))
            .collect();
        entries.push(Entry {
            label: name.into(),
            help: "Makes a struct from its fields.".into(),
            text: format!(
                "let $made = {name}({});",
                zeros.unwrap_or_default().join(", ")
            ),
        });
        entries.extend(fields.iter().map(|(field, _)| Entry {
            label: format!("{name}.{}", read.text(field.span)),
            help: "Takes a field of a struct.".into(),
            text: format!("let $field = {name}().{};", read.text(field.span)),
        }));
    }
    entries
}

/// What a new call passes for a parameter that `home` declares.
fn argument(read: &Read, home: &Program, ty: TypeName) -> String {
    if ty.is_reference {
        return "$buffer".into();
    }
    zero(&read.program, &written_type(home, "", ty)).unwrap_or("0".into())
}

/// An operator with a constant, or a buffer, at each port.
fn operation(op: Op) -> String {
    let vector = match op.rule() {
        Rule::Exact(ty, _) if ty.is_vector() => Some(format!("{ty}()")),
        _ => None,
    };
    let operand = |port: &str| match (port, op.rule()) {
        ("buffer" | "bytes" | "shared" | "texture", _) => "$buffer",
        ("m", _) => "mat3x3f(1, 0, 0, 0, 1, 0, 0, 0, 1)",
        ("uv", _) => "vec2f()",
        (_, Rule::Same(Domain::Signed)) => "1.0",
        ("ratio" | "high", _) => "1",
        ("condition", _) | (_, Rule::Logic) => "true",
        (_, Rule::Exact(..)) if let Some(vector) = &vector => vector,
        (_, Rule::Special) => "vec3f(0, 0, 1)",
        ("v", Rule::Memory) => "vec4u()",
        _ if matches!(op, Op::Mul | Op::Div | Op::Rem | Op::Pow) => "1",
        _ => "0",
    };
    // A number without a point takes the type of whatever is connected beside it.
    let operands: Vec<&str> = op.ports().into_iter().map(operand).collect();
    match (op.form(), &operands[..]) {
        (Form::Prefix, [x]) => format!("{}({x})", op.spelling()),
        (Form::Infix(_), [a, b]) => format!("{a} {} {b}", op.spelling()),
        (Form::Ternary, [condition, a, b]) => format!("{condition} ? {a} : {b}"),
        (_, [buffer, index, rest @ ..]) if op.takes_element() => {
            format!(
                "{}({})",
                op.spelling(),
                [&[&*format!("{buffer}[{index}]")], rest]
                    .concat()
                    .join(", ")
            )
        }
        _ => format!("{}({})", op.spelling(), operands.join(", ")),
    }
}

/// The zero of a type, if that is the type of a value that the program can spell in a line.
pub(super) fn zero(program: &Program, ty: &str) -> Option<String> {
    const LONGEST: usize = 200;
    if let Some((base, rest)) = ty.split_once('[') {
        let (length, inner) = rest.split_once(']')?;
        let element = zero(program, &format!("{base}{inner}"))?;
        let length = length.parse::<u8>().ok()?;
        let list = format!("[{}]", vec![element; length.into()].join(", "));
        return (list.len() <= LONGEST).then_some(list);
    }
    Some(match Type::parse(ty, |_| None) {
        Some(Type::U32) => "0".into(),
        Some(Type::F32) => "0.0".into(),
        Some(Type::BOOL) => "false".into(),
        Some(ty) => format!("{ty}()"),
        None if ty.is_empty() => "0".into(),
        None if program.has_struct(ty) => format!("{}()", syntax::name_text(ty)),
        None => return None,
    })
}

pub(super) fn add(read: &Read, scope: &Scope, label: &str) -> Result<String> {
    let (source, program) = (read.source, &read.program);
    let entry = entries(read, scope)
        .into_iter()
        .find(|entry| entry.label == label);
    let entry = entry.ok_or_else(|| {
        Diagnostic::error(
            Code::RefusedEdit,
            format!("{} cannot be added here", quoted(label)),
        )
    })?;
    if let Some(op) = read.library.get(label).filter(|_| entry.text.is_empty()) {
        return Ok(Edit::apply(
            &editor::run_op(source, op, read.library, Role::is_output)?,
            source,
        ));
    }
    let with = |buffer: Option<(&Item, &Buffer)>| {
        let text = spell(read, &entry.text, buffer)?;
        let edits = match read.find(scope).1 {
            Some((_, block)) => match program[block].last().map(|&last| program[last]) {
                Some(Stmt {
                    kind: StmtKind::Return(_),
                    span,
                }) => vec![lines::insert_before(source, span, &text)],
                _ => vec![lines::append(source, block.span, &text)],
            },
            None => declare(read, &text),
        };
        Some(Edit::apply(&edits, source))
    };
    // The last buffer that fits, or else the last.
    let buffers: Vec<_> = program
        .default_bindings()
        .map(|found| Some((found.0, found.1)))
        .filter(|_| entry.text.contains("$buffer"))
        .collect();
    let mut choices = buffers.into_iter().rev().chain([None]).filter_map(with);
    let fits = |text: &String| Read::new(text, read.library).errors.len() <= read.errors.len();
    let chosen = choices.clone().find(fits).or_else(|| choices.next());
    Ok(chosen.ok_or_else(|| {
        Diagnostic::error(
            Code::RefusedEdit,
            format!(
                "{} needs a buffer, so add one to the pipeline first",
                quoted(label)
            ),
        )
    })?)
}

/// Fills in an entry's text. Gives nothing if it needs a buffer, and there is none.
fn spell(read: &Read, text: &str, buffer: Option<(&Item, &Buffer)>) -> Option<String> {
    let mut pieces = text.split('$');
    let first = pieces.next()?.to_string();
    pieces.try_fold(first, |spelled, piece| {
        let (word, rest) = piece.split_at(
            piece
                .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .unwrap_or(piece.len()),
        );
        let name = match word {
            "buffer" => read.text(buffer?.0.name.span).into(),
            "element" if rest.starts_with('[') => read.text(buffer?.1.element.base.span).into(),
            "lengths" => written_lengths(&read.program, read.source, buffer?.1.element),
            stem => read.fresh(stem),
        };
        Some(spelled + &name + rest)
    })
}

/// Puts what comes before an empty line with the other declarations, and the rest at the end. `run`
/// calls a new kernel.
fn declare(read: &Read, text: &str) -> Vec<Edit> {
    let (source, program) = (read.source, &read.program);
    let (declaration, rest) = text
        .strip_prefix('\n')
        .map(|rest| ("", rest))
        .or(text.split_once("\n\n"))
        .unwrap_or((text, ""));
    let mut edits = Vec::from_iter(
        (!declaration.is_empty()).then(|| editor::declare(source, program, declaration)),
    );
    let kernel = rest
        .strip_prefix("kernel ")
        .and_then(|rest| rest.split(' ').next());
    if let (Some(kernel), Some((run, _))) = (kernel, program.run()) {
        edits.push(lines::append(source, run.span, &format!("{kernel}();")));
    }
    let gap = if source.is_empty() && edits.is_empty() {
        ""
    } else if source.ends_with('\n') || source.is_empty() {
        "\n"
    } else {
        "\n\n"
    };
    edits.extend(
        (!rest.is_empty()).then(|| Edit::insert(source.len() as u32, format!("{gap}{rest}\n"))),
    );
    edits.sort_by_key(|edit| edit.span);
    edits
}
