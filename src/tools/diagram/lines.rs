//! Adds, removes and moves whole statements in text, and keeps the comments around them.

use crate::ir::Span;
use crate::tools::editor::Edit;

fn line_start(source: &str, at: u32) -> usize {
    source[..at as usize].rfind('\n').map_or(0, |end| end + 1)
}

/// The white space that begins the line of an offset.
pub(super) fn indentation(source: &str, at: u32) -> &str {
    let line = &source[line_start(source, at)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// An operand with the parentheses that stand directly around it.
pub(super) fn with_parentheses(source: &str, span: Span) -> Span {
    let is_enclosed = source[..span.start as usize].ends_with('(')
        && source[span.end as usize..].starts_with(')');
    if is_enclosed {
        Span {
            start: span.start - 1,
            end: span.end + 1,
        }
    } else {
        span
    }
}

/// The whole lines of a statement that has them to itself.
fn own_lines(source: &str, span: Span) -> Option<Span> {
    let (start, rest) = (line_start(source, span.start), &source[span.end as usize..]);
    let after = rest.split_inclusive('\n').next().unwrap_or_default();
    let is_alone = source[start..span.start as usize].trim().is_empty()
        && (after.trim().is_empty() || after.trim().starts_with("//"));
    is_alone.then(|| Span::new(start, span.end as usize + after.len()))
}

/// Those lines, and the lines of comment directly above them.
fn with_comments(source: &str, span: Span) -> Option<Span> {
    let lines = own_lines(source, span)?;
    let above = source[..lines.start as usize]
        .split_inclusive('\n')
        .rev()
        .take_while(|line| line.trim().starts_with("//"));
    Some(Span {
        start: lines.start - above.map(str::len).sum::<usize>() as u32,
        ..lines
    })
}

/// Puts a statement before another, and above that one's comments.
pub(super) fn insert_before(source: &str, next: Span, stmt: &str) -> Edit {
    let indent = indentation(source, next.start);
    match with_comments(source, next) {
        Some(lines) => Edit::insert(
            lines.start,
            stmt.lines()
                .map(|line| format!("{indent}{line}\n"))
                .collect(),
        ),
        None => Edit::insert(next.start, format!("{stmt}\n{indent}")),
    }
}

/// Puts a statement before the closing brace of a block.
pub(super) fn append(source: &str, block: Span, stmt: &str) -> Edit {
    let (inside, indent) = (
        source[..block.end as usize - 1].trim_end(),
        indentation(source, block.end - 1),
    );
    let lines: String = stmt
        .lines()
        .map(|line| format!("\n{indent}    {line}"))
        .collect();
    Edit {
        span: Span::new(inside.len(), block.end as usize - 1),
        text: format!("{lines}\n{indent}"),
    }
}

/// Takes a statement out, with its line unless that has a comment.
pub(super) fn remove(source: &str, span: Span) -> Edit {
    let lines = own_lines(source, span).filter(|lines| {
        source[span.end as usize..lines.end as usize]
            .trim()
            .is_empty()
    });
    let gap = source[span.end as usize..].len()
        - source[span.end as usize..].trim_start_matches(' ').len();
    Edit {
        span: lines.unwrap_or(Span {
            end: span.end + gap as u32,
            ..span
        }),
        text: String::new(),
    }
}

/// Moves later statements, with their comments, to before another.
pub(super) fn move_before(source: &str, next: Span, moved: &[Span]) -> Vec<Edit> {
    let taken: Vec<Span> = moved
        .iter()
        .map(|&span| with_comments(source, span).unwrap_or(span))
        .collect();
    let dedented = |span: &Span| {
        let indent = indentation(source, span.start);
        source[span.range()]
            .lines()
            .map(|line| line.strip_prefix(indent).unwrap_or(line))
            .collect::<Vec<_>>()
            .join("\n")
    };
    let inserted = insert_before(
        source,
        next,
        &taken.iter().map(dedented).collect::<Vec<_>>().join("\n"),
    );
    [inserted]
        .into_iter()
        .chain(taken.into_iter().map(|span| Edit {
            span,
            text: String::new(),
        }))
        .collect()
}
