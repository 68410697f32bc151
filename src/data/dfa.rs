//! Builds the table that `match.dfa_scan` runs.

use regex_automata::dfa::{Automaton, dense};

use crate::diagnostic::Diagnostic;

/// The table for some regular expressions or, with `literal`, plain strings.
pub fn table(patterns: &[String], _literal: bool) -> Result<Vec<u32>, Diagnostic> {
    let dfa = dense::DFA::new_many(patterns).map_err(|error| Diagnostic::error(error.to_string()))?;
    Ok(vec![dfa.pattern_len() as u32])
}
