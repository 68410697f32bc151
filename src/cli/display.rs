//! What the user reads of a run: its outputs, and its progress.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use warpline::Output;
use warpline::data::is_record;
use warpline::data::view::buffer_type;
use warpline::ir::value::show_element;
use warpline::ir::{Element, View};
use warpline::session::{Observer, Step};

/// Elements of an output that are printed.
const SHOWN: usize = 10_000;

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// An output, as a declaration would give it, or as a table if it holds structs.
pub fn output(output: &Output) -> String {
    let (length, name) = (output.length(), output.name.escape_debug());
    let kind = buffer_type(output.element, length);
    let view = output.view.map(|(view, _)| view);
    if view == Some(View::Image) && length > SHOWN && !is_record(output.element) {
        return format!("{name}: {kind}, an image; write it with --out {name}=PATH.png");
    }
    let items: u32 = output.element.ty().dimensions().1.iter().product();
    let shown = length.min(SHOWN.div_ceil(items as usize));
    let more = if length > shown {
        format!(
            " … and {} more; write them all with --out {name}=PATH",
            length - shown
        )
    } else {
        String::new()
    };
    if is_record(output.element) {
        let gap = if more.is_empty() { "" } else { "\n" };
        return format!("{name}: {kind} =\n{}{gap}{more}", table(output, shown));
    }
    let contents = match output.element {
        Element::Byte if view == Some(View::Hex) => hex::encode(&output.bytes[..shown]),
        Element::Byte => {
            let chunks = output.bytes[..shown].utf8_chunks();
            let text: String = chunks
                .map(|chunk| {
                    format!(
                        "{}{}",
                        chunk.valid().escape_debug(),
                        chunk.invalid().escape_ascii()
                    )
                })
                .collect();
            format!("\"{}\"", text.replace("\\'", "'"))
        }
        element => {
            let values: Vec<String> = (0..shown)
                .map(|index| show_element(element, &output.bytes, index))
                .collect();
            format!("[{}]", values.join(", "))
        }
    };
    format!("{name}: {kind} = {contents}{more}")
}

fn table(output: &Output, shown: usize) -> String {
    let table = output.table(0..shown);
    let margin = 2 + shown.saturating_sub(1).to_string().len();
    let mut text = " ".repeat(margin);
    for heading in &table.headings {
        text += &format!("{:>1$}", heading.name, heading.width);
    }
    for (index, line) in table.lines.iter().enumerate() {
        text += &format!("\n{index:margin$}{}", line.trim_end());
    }
    text
}

/// Shows a bar on a terminal once the work has taken a second, and clears it when dropped.
pub struct Progress {
    started: Instant,
    bar: ProgressBar,
}

impl Progress {
    pub fn new() -> Progress {
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left")
            .expect("the template is valid");
        let bar = ProgressBar::hidden()
            .with_finish(ProgressFinish::AndClear)
            .with_style(style);
        bar.set_length(1000);
        Progress {
            started: Instant::now(),
            bar,
        }
    }
}

impl Observer for Progress {
    fn progress(&mut self, _: Step, done: f32) -> ControlFlow<()> {
        if self.bar.is_hidden() && self.started.elapsed() > Duration::from_secs(1) {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.set_position((done * 1000.0) as u64);
        ControlFlow::Continue(())
    }
}
