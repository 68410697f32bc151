//! Finds the fields of a struct among the names that a file gives its numbers.

use rustc_hash::FxHashMap;

use super::choices::listed;
use super::{Refusal, invalid};
use crate::base::diagnostic::{Code, Diagnostic, quoted};
use crate::ir::Type;
use crate::tools::data::columns::without_dot;

/// The numbers of a struct, in order.
pub(super) struct Fields {
    ty: Type,
    /// Each one's own name, and then its others: `pos.x`, `pos[0]`, `pos.r`.
    spellings: Vec<Vec<String>>,
}

impl Fields {
    pub fn of(ty: Type) -> Fields {
        let mut spellings = Vec::new();
        spell(ty, "", &mut spellings);
        Fields { ty, spellings }
    }

    /// For each number, the position of its name. `noun` is what the file calls one.
    pub fn find(&self, names: &[String], noun: &str) -> Result<Vec<usize>, Refusal> {
        let exact = positions(names.iter().cloned());
        let similar = positions(names.iter().map(|name| essence(name)));
        let own = positions(self.spellings.iter().map(|all| all[0].clone()));
        let (mut found, mut missing) = (Vec::new(), Vec::new());
        let mut takers = FxHashMap::default();
        for spellings in &self.spellings {
            let field = &spellings[0];
            let alike = spellings
                .iter()
                .filter_map(|spelling| similar.get(&essence(spelling)))
                .flatten()
                .copied()
                .filter(|&at| !own.contains_key(&names[at]));
            let candidates = exact.get(field).cloned().unwrap_or_else(|| alike.collect());
            match candidates[..] {
                [] => missing.push(field.as_str()),
                [at] if let Some(other) = takers.insert(at, field) => {
                    let [name, other, field] = [&names[at], other, field].map(|name| quoted(name));
                    return Err(ambiguous(format!(
                        "the {noun} {name} may be either {other} or {field}"
                    )));
                }
                [at] => found.push(at),
                _ => {
                    return Err(ambiguous(format!(
                        "several {noun}s may be {}: {}",
                        quoted(field),
                        listed(candidates.iter().map(|&at| names[at].as_str()))
                    )));
                }
            }
        }
        if missing.is_empty() {
            return Ok(found);
        }
        let others = unused(names, &found);
        let rest = match others[..] {
            [] => String::new(),
            _ => format!(", and nothing takes {}", listed(others.into_iter())),
        };
        Err(invalid(format!(
            "there is no {noun} for {} of {}{rest}",
            listed(missing.into_iter()),
            self.ty
        )))
    }
}

fn ambiguous(message: String) -> Refusal {
    Diagnostic::error(Code::AmbiguousData, message)
        .hint("rename one of them")
        .into()
}

fn spell(ty: Type, path: &str, spellings: &mut Vec<Vec<String>>) {
    if ty.is_scalar() {
        return spellings.push(vec![without_dot(path)]);
    }
    for (index, part) in (0..).zip(ty.each_part()) {
        let own = format!("{path}{}", ty.selector(index));
        if ty.is_vector() {
            let channel = ["r", "g", "b", "a"][index as usize];
            let all = [own, format!("{path}[{index}]"), format!("{path}.{channel}")];
            spellings.push(all.iter().map(|path| without_dot(path)).collect());
        } else {
            spell(part.ty, &own, spellings);
        }
    }
}

fn positions(names: impl Iterator<Item = String>) -> FxHashMap<String, Vec<usize>> {
    let mut positions = FxHashMap::<_, Vec<_>>::default();
    for (at, name) in names.enumerate().filter(|(_, name)| !name.is_empty()) {
        positions.entry(name).or_default().push(at);
    }
    positions
}

/// A name without its case and its punctuation, except what keeps two numbers apart.
fn essence(name: &str) -> String {
    let mut essence = String::new();
    for word in name.split(|c: char| !c.is_alphanumeric()) {
        if essence.ends_with(char::is_numeric) && word.starts_with(char::is_numeric) {
            essence.push('.');
        }
        essence += &word.to_lowercase();
    }
    essence
}

/// The names that were not `found`.
pub(super) fn unused<'n>(names: &'n [String], found: &[usize]) -> Vec<&'n str> {
    let mut left: Vec<&str> = names.iter().map(String::as_str).collect();
    for &at in found {
        left[at] = "";
    }
    left.retain(|name| !name.is_empty());
    left
}

/// The end of a summary.
pub(super) fn by_name(ignored: &[&str]) -> String {
    match ignored {
        [] => "by name".into(),
        _ => format!("by name, ignoring {}", listed(ignored.iter().copied())),
    }
}
