use std::fmt::Write;

use super::Positions;
use crate::back::Lowered;
use crate::back::export::vir0;
use crate::base::diagnostic::Result;
use crate::front::library::Library;

/// Generated text, tied to the source that it came from.
#[derive(Default)]
pub struct Listing {
    pub text: String,
    /// A line of the source, and a line of the text that comes from it.
    pub lines: Vec<[u32; 2]>,
}

impl Listing {
    pub fn wgsl(source: &str, Lowered { module, shader, .. }: &Lowered) -> Listing {
        let (from, to) = (Positions::new(source), Positions::new(&shader.code));
        let lines = shader
            .map
            .iter()
            .map(|&(offset, origin)| [from.line(module.user_span(origin).start), to.line(offset)]);
        Listing {
            text: shader.code.clone(),
            lines: lines.collect(),
        }
    }

    /// What each pass of the optimiser does to the WGSL of a program, as a diff.
    #[cfg(feature = "targets")]
    pub fn passes(compiled: crate::compile::Compiled) -> Listing {
        let (mut module, level) = (compiled.checked, compiled.level);
        let (mut text, mut before) = (String::new(), None::<String>);
        for pass in crate::middle::optimize::PASSES
            .iter()
            .filter(|pass| pass.level <= level)
        {
            pass.apply(&mut module);
            let after = crate::back::wgsl::lower(&module, true).code;
            let _ = match before.replace(after.clone()) {
                None => writeln!(
                    text,
                    "// {}: always runs, and gives the WGSL of -O0\n",
                    pass.name
                ),
                Some(before) if before == after => writeln!(text, "// {}: no change\n", pass.name),
                Some(before) => writeln!(
                    text,
                    "// {}\n{}",
                    pass.name,
                    similar::TextDiff::from_lines(&before, &after)
                        .unified_diff()
                        .context_radius(1)
                ),
            };
        }
        Listing {
            text,
            lines: Vec::new(),
        }
    }

    /// The bytes of a VIR0 file, each field and statement with what it is.
    pub fn vir0(source: &str, library: &Library) -> Result<Listing> {
        const ROW: usize = 16;
        let vir0::Written {
            file,
            notes,
            landmarks,
        } = vir0::write(&crate::front::syntax::parse_program(source)?, library)?;
        let (positions, mut listing) = (Positions::new(source), Listing::default());
        let mut numbers = 1 + notes.len() as u32..;
        listing
            .text
            .extend(notes.iter().map(|note| format!("// {note}.\n")));
        let ends = landmarks
            .iter()
            .skip(1)
            .map(|next| next.0)
            .chain([file.len()]);
        for (&(start, span, what), end) in landmarks.iter().zip(ends) {
            let written = source[span.range()]
                .lines()
                .next()
                .filter(|_| what == "statement" || what == "buffer");
            for (row, bytes) in file[start..end].chunks(ROW).enumerate() {
                let bytes: Vec<String> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
                let comment = if row == 0 {
                    format!("// {}", written.unwrap_or(what))
                } else {
                    String::new()
                };
                let _ = writeln!(
                    listing.text,
                    "{}",
                    format!(
                        "{:06x}  {:48} {comment}",
                        start + row * ROW,
                        bytes.join(" ")
                    )
                    .trim_end()
                );
                listing.lines.extend(
                    numbers
                        .next()
                        .filter(|_| span.end > 0)
                        .map(|line| [positions.line(span.start), line]),
                );
            }
        }
        Ok(listing)
    }
}
