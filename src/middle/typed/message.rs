//! The text of a `print`, `assert` or `fail`, with holes for its values.

use super::Origin;
use crate::base::diagnostic::counted;
use crate::base::limits;
use crate::ir::Type;
use crate::ir::value::{Radix, show};

#[derive(Clone, Debug)]
pub struct Message {
    holes: Vec<Hole>,
    tail: String,
    pub purpose: Purpose,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Print,
    Fail,
    /// A `while` has passed its limit.
    Overrun,
    /// The driver has ended a loop early.
    CutShort,
}

#[derive(Clone, Debug)]
pub struct Hole {
    /// The text before it.
    pub lead: String,
    pub ty: Type,
    pub radix: Radix,
}

impl Message {
    pub(crate) fn parse(
        mut format: &str,
        types: &[Type],
        purpose: Purpose,
        origin: Origin,
    ) -> Result<Message, String> {
        const HOLES: [(&str, Radix); 4] = [
            ("{}", Radix::Decimal),
            ("{x}", Radix::Hex),
            ("{:x}", Radix::Hex),
            ("{c}", Radix::Character),
        ];
        let (mut holes, mut text) = (Vec::new(), String::new());
        while let Some(at) = format.find(['{', '}']) {
            text.push_str(&format[..at]);
            format = &format[at..];
            if let Some((hole, radix)) = HOLES.into_iter().find(|hole| format.starts_with(hole.0)) {
                holes.push((std::mem::take(&mut text), radix));
                format = &format[hole.len()..];
            } else if format.starts_with("{{") || format.starts_with("}}") {
                text.push_str(&format[..1]);
                format = &format[2..];
            } else {
                return Err("a brace in a message is `{}`, `{x}` or `{c}`, or is doubled".into());
            }
        }
        if holes.len() != types.len() {
            return Err(format!(
                "this message has {}, and {}",
                counted(holes.len(), "hole"),
                counted(types.len(), "value")
            ));
        }
        let holes = holes
            .into_iter()
            .zip(types)
            .map(|((lead, radix), &ty)| Hole { lead, ty, radix })
            .collect();
        Ok(Message {
            holes,
            tail: text + format,
            purpose,
            origin,
        })
    }

    pub(crate) fn overrun(origin: Origin) -> Message {
        let tail = format!(
            "this `while` is past the limit of {} passes",
            limits::WHILE_PASSES
        );
        Message {
            holes: Vec::new(),
            tail,
            purpose: Purpose::Overrun,
            origin,
        }
    }

    pub(crate) fn cut_short(origin: Origin) -> Message {
        let tail =
            "this driver ends an invocation's loops after 65,535 passes, so the run was cut short"
                .into();
        Message {
            holes: Vec::new(),
            tail,
            purpose: Purpose::CutShort,
            origin,
        }
    }

    /// How many words its values take.
    pub fn words(&self) -> usize {
        self.holes.iter().map(|hole| hole.ty.words()).sum()
    }

    /// The holes, and the text after the last.
    pub fn parts(&self) -> (&[Hole], &str) {
        (&self.holes, &self.tail)
    }

    pub fn render(&self, mut words: &[u32]) -> String {
        let mut line = String::new();
        for Hole { lead, ty, radix } in &self.holes {
            let (value, rest) = words.split_at(ty.words());
            line.extend([lead, &show(*ty, value, *radix)].map(String::as_str));
            words = rest;
        }
        line + &self.tail
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Log {
    Failures,
    Prints,
}

impl Log {
    pub const ALL: [Log; 2] = [Log::Failures, Log::Prints];
    /// Runs that may be spent on finding the earliest records of a log that overflowed.
    pub const RUNS: usize = 12;

    pub fn of(message: &Message) -> Log {
        if message.purpose == Purpose::Print {
            Log::Prints
        } else {
            Log::Failures
        }
    }

    /// How many records are reported.
    pub fn kept(self) -> usize {
        if self == Log::Failures {
            1
        } else {
            limits::LOG_LINES
        }
    }

    /// How many records the device can hold. The spare room lets the host find the earliest after
    /// an overflow.
    pub fn capacity(self) -> usize {
        if self == Log::Failures {
            1024
        } else {
            4 * limits::LOG_LINES
        }
    }

    pub(crate) fn first_record(self) -> usize {
        if self == Log::Failures {
            0
        } else {
            Log::Failures.capacity()
        }
    }
}
