use crate::base::diagnostic::Diagnostic;
use crate::ir::Span;

/// Converts byte offsets in a text to lines, and to and from the UTF-16 units in which browsers
/// count.
pub struct Positions {
    line_starts: Vec<u32>,
    /// The offset after each character that is not ASCII, in bytes and in units.
    wide: Vec<(u32, u32)>,
}

impl Positions {
    pub fn new(text: &str) -> Positions {
        let line_starts = text
            .match_indices('\n')
            .map(|(at, _)| at as u32 + 1)
            .collect();
        let (mut wide, mut excess) = (Vec::new(), 0);
        for (at, character) in if text.is_ascii() { "" } else { text }
            .char_indices()
            .filter(|(_, c)| !c.is_ascii())
        {
            excess += character.len_utf8() - character.len_utf16();
            wide.push((
                (at + character.len_utf8()) as u32,
                (at + character.len_utf8() - excess) as u32,
            ));
        }
        Positions { line_starts, wide }
    }

    /// Counted from 1.
    pub fn line(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32 + 1
    }

    pub fn units(&self, offset: u32) -> u32 {
        self.wide[..self.wide.partition_point(|wide| wide.0 <= offset)]
            .last()
            .map_or(offset, |(bytes, units)| units + (offset - bytes))
    }

    pub fn offset(&self, units: u32) -> u32 {
        self.wide[..self.wide.partition_point(|wide| wide.1 <= units)]
            .last()
            .map_or(units, |(bytes, before)| bytes + (units - before))
    }

    pub fn span(&self, span: Span) -> Span {
        Span {
            start: self.units(span.start),
            end: self.units(span.end),
        }
    }

    pub fn diagnostic(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        for span in diagnostic
            .span
            .iter_mut()
            .chain(diagnostic.related.iter_mut().map(|related| &mut related.0))
        {
            *span = self.span(*span);
        }
        diagnostic
    }
}
