//! Builds the table that `match.dfa_scan` runs.
//!
//! It holds two machines. The forward one is the patterns' anchored DFA. The backward one reads the
//! text from its end, and knows at each byte which forward states can take that byte and still
//! match. With that knowledge the forward machine never starts in vain or runs too far, so neither
//! reads a byte twice.
//!
//! The table is the length of a row, the start state after each of the 257 symbols, and then a row
//! for each state number. A symbol is a byte, or 256 for the edge of the text. A row has:
//!
//! - for each symbol, the next forward state in the high half, and the next backward state in the
//!   low half, with `MAY_START` if a match may start there;
//! - the pattern that the forward state matched, one symbol ago;
//! - a bit for each forward state that the backward state lets go on.

use std::error::Error;
use std::hash::Hash;

use regex_automata::Anchored;
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_automata::util::{start, syntax};
use rustc_hash::FxHashMap;

use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, quoted};

/// The most states of each machine. A table then takes 16 MiB.
const STATES: usize = 8192;
/// The most memory for each step of `regex_automata`'s work.
const WORK_BYTES: usize = 16 << 20;
const EDGE: usize = 256;
const MAY_START: u32 = 0x8000;

/// The table for some regular expressions or, with `literal`, plain strings.
///
/// The syntax is that of `regex::bytes`, with Unicode off unless a pattern turns it on with `(?u)`.
pub fn table(patterns: &[String], literal: bool) -> Result<Vec<u32>, Diagnostic> {
    let escaped = |pattern: &String| {
        pattern
            .bytes()
            .map(|byte| format!("\\x{byte:02x}"))
            .collect()
    };
    let sources: Vec<String> = if literal {
        patterns.iter().map(escaped).collect()
    } else {
        patterns.to_vec()
    };
    let named = |index: usize| format!("pattern {index}, {},", quoted(&patterns[index]));
    for (index, source) in sources.iter().enumerate() {
        check(source).map_err(|fault| {
            Diagnostic::error(Code::InvalidPattern, format!("{} {fault}", named(index)))
        })?;
    }
    build(&sources).ok_or_else(|| {
        let culprit = (0..sources.len())
            .find(|&index| sources.len() == 1 || build(&sources[index..=index]).is_none());
        let what = culprit.map_or(format!("these {} patterns together", sources.len()), named);
        Diagnostic::past_limit(
            &format!("the table for {what}"),
            format_args!("{STATES} states"),
        )
        .hint("use fewer patterns at once, smaller counts in `{}`, or ASCII classes")
    })
}

/// Finds what is wrong with a pattern, its size aside.
fn check(source: &str) -> Result<(), String> {
    match nfa(&[source]) {
        Ok(nfa) if nfa.has_empty() => Err("can match the empty string".into()),
        Ok(nfa) if nfa.look_set_any().contains_word_unicode() => {
            Err("has a Unicode word boundary; write `(?-u:\\b)`".into())
        }
        Err(error) if error.size_limit().is_none() => {
            // The last line of a syntax error says what is wrong; those above draw the pattern.
            let text = error.source().unwrap_or(&*error).to_string();
            Err(format!(
                "is invalid: {}",
                text.lines()
                    .last()
                    .unwrap_or_default()
                    .trim_start_matches("error: ")
            ))
        }
        _ => Ok(()),
    }
}

fn nfa(sources: &[impl AsRef<str>]) -> Result<NFA, Box<thompson::BuildError>> {
    let config = NFA::config()
        .utf8(false)
        .which_captures(WhichCaptures::None)
        .nfa_size_limit(Some(WORK_BYTES));
    Ok(NFA::compiler()
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .configure(config)
        .build_many(sources)?)
}

/// `None` if the table would be too large.
fn build(sources: &[String]) -> Option<Vec<u32>> {
    let forward = Forward::new(sources)?;
    let backward = Backward::new(&forward)?;
    let stride = EDGE + 2 + forward.next.len().div_ceil(32);
    let may_start: Vec<bool> = backward
        .going
        .iter()
        .map(|going| forward.starts.iter().any(|&start| going.has(start)))
        .collect();
    let mut table = vec![stride as u32];
    table.extend(&forward.starts);
    for state in 0..forward.next.len().max(backward.next.len()) {
        let step = |next: &[Vec<u32>], class: usize| next.get(state).map_or(0, |row| row[class]);
        let end = table.len() + stride;
        table.extend(forward.classes.iter().map(|&class| {
            let back = step(&backward.next, class);
            (step(&forward.next, class) << 16)
                | back
                | if may_start[back as usize] {
                    MAY_START
                } else {
                    0
                }
        }));
        table.push(forward.matched.get(state).copied().flatten().unwrap_or(0));
        table.extend(
            backward
                .going
                .get(state)
                .into_iter()
                .flat_map(|going| &going.0),
        );
        table.resize(end, 0);
    }
    Some(table)
}

struct Forward {
    /// For each symbol. Those of one class behave alike.
    classes: Vec<usize>,
    starts: Vec<u32>,
    /// By state and class. State 0 is dead.
    next: Vec<Vec<u32>>,
    matched: Vec<Option<u32>>,
}

impl Forward {
    fn new(sources: &[String]) -> Option<Forward> {
        let config = dense::Config::new()
            .start_kind(StartKind::Anchored)
            .accelerate(false)
            .dfa_size_limit(Some(WORK_BYTES))
            .determinize_size_limit(Some(WORK_BYTES));
        let dfa = dense::Builder::new()
            .configure(config)
            .build_from_nfa(&nfa(sources).ok()?)
            .ok()?;
        let (alphabet, mut states) = (
            dfa.byte_classes(),
            Numbering::starting_with(Default::default()),
        );
        let start = |symbol: usize| {
            let config = start::Config::new()
                .anchored(Anchored::Yes)
                .look_behind(symbol.try_into().ok());
            states.number(dfa.start_state(&config).ok()?)
        };
        let starts = (0..=EDGE).map(start).collect::<Option<_>>()?;
        let mut next = Vec::new();
        while let Some(&state) = states.list.get(next.len()) {
            let step = |byte: Option<u8>| {
                byte.map_or(dfa.next_eoi_state(state), |byte| {
                    dfa.next_state(state, byte)
                })
            };
            let row = alphabet
                .representatives(..)
                .map(|unit| states.number(step(unit.as_u8())));
            next.push(row.collect::<Option<_>>()?);
        }
        let classes = (0..=255)
            .map(|byte| alphabet.get(byte).into())
            .chain([alphabet.eoi().as_usize()])
            .collect();
        let matched = |&state: &_| {
            dfa.is_match_state(state)
                .then(|| dfa.match_pattern(state, 0).as_u32())
        };
        Some(Forward {
            classes,
            starts,
            next,
            matched: states.list.iter().map(matched).collect(),
        })
    }
}

struct Backward {
    /// By state and class.
    next: Vec<Vec<u32>>,
    /// The forward states whose match goes on through the symbol just read.
    going: Vec<Set>,
}

impl Backward {
    /// A state is two sets of forward states: those that go on, and those whose match may end
    /// before the symbol.
    fn new(forward: &Forward) -> Option<Backward> {
        let (classes, none) = (
            forward.next[0].len(),
            Set(vec![0; forward.next.len().div_ceil(32)]),
        );
        let mut arrivals = vec![Vec::new(); forward.next.len()];
        let mut ending = vec![none.clone(); classes];
        for (from, row) in (0..).zip(&forward.next) {
            for (class, &to) in row.iter().enumerate() {
                if class != forward.classes[EDGE] {
                    arrivals[to as usize].push((from, class));
                }
                if forward.matched[to as usize].is_some() {
                    ending[class].add(from);
                }
            }
        }
        let mut states = Numbering::starting_with((none.clone(), &ending[forward.classes[EDGE]]));
        let mut next = Vec::new();
        while let Some((going, ends)) = states.list.get(next.len()) {
            let mut before = vec![none.clone(); classes];
            let live = (0..)
                .zip(&arrivals)
                .filter(|&(to, _)| going.has(to) || ends.has(to));
            for &(from, class) in live.flat_map(|(_, arrivals)| arrivals) {
                before[class].add(from);
            }
            next.push(
                before
                    .into_iter()
                    .zip(&ending)
                    .map(|state| states.number(state))
                    .collect::<Option<_>>()?,
            );
        }
        Some(Backward {
            next,
            going: states.list.into_iter().map(|state| state.0).collect(),
        })
    }
}

/// A bit for each forward state.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Set(Vec<u32>);

impl Set {
    fn has(&self, state: u32) -> bool {
        self.0[state as usize / 32] & (1 << (state % 32)) != 0
    }

    fn add(&mut self, state: u32) {
        self.0[state as usize / 32] |= 1 << (state % 32);
    }
}

/// Numbers states in the order in which they are met.
struct Numbering<T> {
    list: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    fn starting_with(first: T) -> Numbering<T> {
        Numbering {
            list: vec![first.clone()],
            numbers: FxHashMap::from_iter([(first, 0)]),
        }
    }

    /// `None` past the limit.
    fn number(&mut self, state: T) -> Option<u32> {
        let number = *self.numbers.entry(state).or_insert_with_key(|state| {
            self.list.push(state.clone());
            self.list.len() as u32 - 1
        });
        (self.list.len() <= STATES).then_some(number)
    }
}
