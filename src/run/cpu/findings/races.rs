//! Words what the race finder sees: one finding for each pair of places, with a count.

use rustc_hash::FxHashMap;

use super::remedies::Remedies;
use super::{Finding, Moment};
use crate::base::diagnostic::{Code, Diagnostic, quoted};
use crate::ir::Op;
use crate::middle::typed::*;

/// An invocation at a node.
#[derive(Clone, Copy)]
pub(in crate::run::cpu) struct Actor {
    pub node: Id,
    pub invocation: u32,
}

/// An element, or the scalar at some offset in it.
pub(in crate::run::cpu) struct Spot {
    pub memory: MemoryId,
    pub index: u32,
    pub offset: Option<usize>,
}

#[derive(Default)]
pub(in crate::run::cpu) struct Races {
    positions: FxHashMap<(Id, Id), usize>,
    remedies: Remedies,
    pub list: Vec<Finding>,
}

impl Races {
    #[cold]
    pub fn record(&mut self, now: &Moment, here: Actor, there: Actor, spot: Spot) {
        let places = (here.node.min(there.node), here.node.max(there.node));
        let position = *self.positions.entry(places).or_insert_with(|| {
            let remedy = self.remedies.of(now, here, there);
            self.list.push(describe(now, here, there, spot, remedy));
            self.list.len() - 1
        });
        self.list[position].count += 1;
    }
}

fn describe(now: &Moment, here: Actor, there: Actor, spot: Spot, remedy: String) -> Finding {
    let Spot {
        memory,
        index,
        offset,
    } = spot;
    let module = now.module;
    let name = &module[memory].name;
    let (me, other) = (
        now.invocation(here.invocation),
        now.invocation(there.invocation),
    );
    let (mine, theirs) = (Verb::of(module, here.node), Verb::of(module, there.node));
    let part = offset.map(|offset| module[memory].element.ty().path_to(offset, None));
    let element = quoted(&format!("{name}[{index}]{}", part.unwrap_or_default()));
    let whose = if now.is_one_group(here, there) {
        "the same"
    } else {
        "another"
    };
    let message = format!(
        "data race on {element}: invocation {me} {mine} it while invocation {other}, of \
                 {whose} workgroup, {theirs} it"
    );
    let diagnostic = Diagnostic::error(Code::Race, message)
        .at(module.user_span(module[here.node].origin))
        .hint(remedy)
        .related(
            module.user_span(module[there.node].origin),
            format!("invocation {other} {theirs} it here"),
        );
    Finding {
        diagnostic,
        invocations: vec![me, other],
        element: Some((name.to_string(), index)),
        count: 0,
    }
}

impl Moment<'_> {
    pub(super) fn is_one_group(&self, a: Actor, b: Actor) -> bool {
        let size = self.module[self.dispatch.kernel].invocations();
        a.invocation / size == b.invocation / size
    }
}

#[derive(Clone, Copy)]
pub(super) enum Verb {
    Reads,
    Writes,
    Updates,
}

impl Verb {
    pub fn of(module: &Module, id: Id) -> Verb {
        match module[id].kind {
            Kind::Load(_)
            | Kind::LoadWide(_)
            | Kind::UniformLoad(_)
            | Kind::Atomic(_, Op::AtomicLoad) => Verb::Reads,
            Kind::Store(_) | Kind::StoreWide(_) => Verb::Writes,
            _ => Verb::Updates,
        }
    }
}

impl std::fmt::Display for Verb {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(["reads", "writes", "updates"][*self as usize])
    }
}
