//! Breaks a long line at its loosest joints.

const WIDTH: usize = 100;
const INDENT: &str = "    ";
/// Indentation stops growing here, so that a deep expression does not become mostly spaces.
const DEEPEST_CONTINUATION: usize = 6;

/// One statement as flat text, with the places where it may be broken.
#[derive(Default)]
pub(super) struct Line {
    pub text: String,
    joints: Vec<Joint>,
}

#[derive(Clone, Copy)]
struct Joint {
    at: usize,
    /// Lower ones break first.
    tightness: usize,
    kind: Break,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Break {
    /// Breaks together with its equals: the arms of a chain of `?:`.
    Always,
    /// Breaks only when the next piece would not fit.
    Fill,
    /// After the `[` of a list.
    Open,
    /// Before the `]` of a list.
    Close,
}

impl Line {
    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub fn joint(&mut self, tightness: usize, kind: Break) {
        self.joints.push(Joint {
            at: self.text.len(),
            tightness,
            kind,
        });
    }

    /// Appends the line to `out`, without a final newline.
    pub fn write(&self, out: &mut String, indent: usize) {
        out.extend(std::iter::repeat_n(INDENT, indent));
        self.write_piece(out, 0..self.text.len(), &self.joints, indent, 0);
    }

    fn write_piece(
        &self,
        out: &mut String,
        piece: std::ops::Range<usize>,
        joints: &[Joint],
        indent: usize,
        level: usize,
    ) {
        let fits = |out: &str, length| {
            out.len() - out.rfind('\n').map_or(0, |end| end + 1) + length <= WIDTH
        };
        let loosest = joints.iter().map(|joint| joint.tightness).min();
        let Some(loosest) =
            loosest.filter(|_| level < DEEPEST_CONTINUATION && !fits(out, piece.len()))
        else {
            return out.push_str(&self.text[piece]);
        };
        let mut before: Option<Joint> = None;
        for part in joints
            .split_inclusive(|joint| joint.tightness == loosest)
            .chain([&[][..]])
        {
            let (inner, after) = match part.split_last() {
                Some((last, inner)) if last.tightness == loosest => (inner, Some(*last)),
                _ => (part, None),
            };
            let text = before.map_or(piece.start, |joint| joint.at)
                ..after.map_or(piece.end, |joint| joint.at);
            if let Some(joint) =
                before.filter(|joint| joint.kind != Break::Fill || !fits(out, text.len()))
            {
                out.truncate(out.trim_end().len());
                out.push_str(if joint.kind == Break::Close {
                    ",\n"
                } else {
                    "\n"
                });
                out.extend(std::iter::repeat_n(
                    INDENT,
                    indent + level + usize::from(joint.kind != Break::Close),
                ));
            }
            self.write_piece(out, text, inner, indent, level + 1);
            before = after;
            if after.is_none() {
                break;
            }
        }
    }
}
