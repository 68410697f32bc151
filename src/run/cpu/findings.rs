//! Words what the race finder sees: one finding for each place, with a count.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::{Code, Diagnostic, Severity, counted, quoted};
use crate::ir::{Builtin, Op};
use crate::middle::typed::*;
use crate::run::launch::Dispatch;
use crate::run::outcome::Invocation;

#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// Races, which are errors, and then notes. Each stands for all that happened at one place.
    pub list: Vec<Finding>,
    /// Memory with a race on it.
    pub(crate) raced: Vec<MemoryId>,
    /// Memory in which the atomics of different invocations met.
    pub(crate) contended: Vec<MemoryId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub diagnostic: Diagnostic,
    /// Who was at the diagnostic's place the first time, and for a race who was at the related one.
    pub invocations: Vec<Invocation>,
    /// The buffer and the index.
    pub element: Option<(String, u32)>,
    pub count: u64,
}

impl Findings {
    pub fn has_race(&self) -> bool {
        !self.raced.is_empty()
    }
}

/// Where the engine is.
pub(super) struct Moment<'a> {
    pub module: &'a Module,
    pub dispatch: &'a Dispatch,
    pub pass: u32,
    /// The number of the invocation in lane 0.
    pub first: u32,
    pub mask: &'a [u32],
}

/// An invocation at a node.
#[derive(Clone, Copy)]
pub(super) struct Actor {
    pub node: Id,
    pub invocation: u32,
}

/// An element, or the scalar at some offset in it.
pub(super) struct Spot {
    pub memory: MemoryId,
    pub index: u32,
    pub offset: Option<usize>,
}

#[derive(Default)]
pub(super) struct Reporter {
    positions: FxHashMap<Place, usize>,
    found: Findings,
}

#[derive(PartialEq, Eq, Hash)]
enum Place {
    Race(Id, Id),
    Note(Id),
}

impl Reporter {
    #[cold]
    pub fn race(&mut self, now: &Moment, here: Actor, there: Actor, spot: Spot) {
        let Spot {
            memory,
            index,
            offset,
        } = spot;
        if !self.found.raced.contains(&memory) {
            self.found.raced.push(memory);
        }
        let place = Place::Race(here.node.min(there.node), here.node.max(there.node));
        self.record(place, 1, || {
            let module = now.module;
            let name = &module[memory].name;
            let (me, other) = (now.invocation(here), now.invocation(there));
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
                .hint(remedy(now, here, there))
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
        });
    }

    pub fn contended(&mut self, memory: MemoryId) {
        if !self.found.contended.contains(&memory) {
            self.found.contended.push(memory);
        }
    }

    /// `actor` is the first of `count` that have an index past `length`.
    #[cold]
    pub fn out_of_bounds(
        &mut self,
        now: &Moment,
        actor: Actor,
        index: u32,
        length: u32,
        count: u32,
    ) {
        let Some((memory, access)) = now.module.access(actor.node) else {
            return;
        };
        let name = &now.module[memory].name;
        self.note(now, actor, count, Some((name, index)), |me| {
            let element = quoted(&format!("{name}[{index}]"));
            let verb = Verb::of(now.module, actor.node);
            let result = if access.any(Access::WRITE) {
                "does nothing"
            } else {
                "gives 0"
            };
            let length = counted(length, "element");
            let message = format!(
                "out of bounds: invocation {me} {verb} {element} of {length}, which {result}"
            );
            Diagnostic::note(Code::OutOfBounds, message)
        });
    }

    /// The running lanes divide by zero at a node, or have an index past its array.
    pub fn suspect(&mut self, now: &Moment, node: Id) {
        let Some(lane) = now.mask.iter().position(|&running| running != 0) else {
            return;
        };
        let actor = Actor {
            node,
            invocation: now.first + lane as u32,
        };
        self.note(now, actor, now.mask.iter().sum(), None, |me| {
            match now.module[node].kind {
                Kind::Op(_) => Diagnostic::note(
                    Code::DivisionByZero,
                    format!("division by zero: invocation {me} gets 0"),
                ),
                _ => Diagnostic::note(
                    Code::OutOfBounds,
                    format!(
                        "out of bounds: invocation {me} has an index past the end, so it reads 0 \
                         or writes nothing"
                    ),
                ),
            }
        });
    }

    pub fn never_written(&mut self, memory: &Memory, is_written: &[bool]) {
        let Some(first) = is_written.iter().position(|&is_written| !is_written) else {
            return;
        };
        let count = is_written.iter().filter(|&&is_written| !is_written).count() as u64;
        let (length, name) = (counted(is_written.len(), "element"), quoted(&memory.name));
        let message = format!("never written: {count} of {length} in {name}, from index {first}");
        self.found.list.push(Finding {
            diagnostic: Diagnostic::note(Code::NeverWritten, message).at(memory.origin.span),
            invocations: Vec::new(),
            element: Some((memory.name.to_string(), first as u32)),
            count,
        });
    }

    pub fn finish(mut self) -> Findings {
        for finding in &mut self.found.list[..self.positions.len()] {
            if finding.count > 1 {
                finding.diagnostic.message += &format!(" ({} times)", finding.count);
            }
        }
        self.found.list.sort_by_key(|finding| {
            (
                finding.diagnostic.severity == Severity::Note,
                finding.diagnostic.span,
            )
        });
        self.found
    }

    /// Ops lean on the rules for bounds and division on purpose, so notes are for the user's own
    /// code only.
    fn note(
        &mut self,
        now: &Moment,
        actor: Actor,
        count: u32,
        element: Option<(&str, u32)>,
        describe: impl FnOnce(&Invocation) -> Diagnostic,
    ) {
        let origin = now.module[actor.node].origin;
        if origin.file != 0 {
            return;
        }
        self.record(Place::Note(actor.node), count, || {
            let me = now.invocation(actor);
            let element = element.map(|(name, index)| (name.into(), index));
            Finding {
                diagnostic: describe(&me).at(origin.span),
                invocations: vec![me],
                element,
                count: 0,
            }
        });
    }

    /// Counts a finding at a place, and describes it if it is the first there.
    fn record(&mut self, place: Place, count: u32, describe: impl FnOnce() -> Finding) {
        let list = &mut self.found.list;
        let position = *self.positions.entry(place).or_insert_with(|| {
            list.push(describe());
            list.len() - 1
        });
        list[position].count += u64::from(count);
    }
}

impl Moment<'_> {
    fn invocation(&self, actor: Actor) -> Invocation {
        let kernel = &self.module[self.dispatch.kernel];
        Invocation {
            pass: self.pass,
            kernel: kernel.name.to_string(),
            gid: self.dispatch.gid(kernel, actor.invocation),
        }
    }

    fn is_one_group(&self, a: Actor, b: Actor) -> bool {
        let size = self.module[self.dispatch.kernel].invocations();
        a.invocation / size == b.invocation / size
    }
}

#[derive(Clone, Copy)]
enum Verb {
    Reads,
    Writes,
    Updates,
}

impl Verb {
    fn of(module: &Module, id: Id) -> Verb {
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

fn remedy(now: &Moment, here: Actor, there: Actor) -> &'static str {
    let module = now.module;
    let kernel = &module[now.dispatch.kernel];
    let is_over_one = matches!(kernel.over[..], [count] if module.constant(count) == Some(&[1]));
    if is_over_one
        && !Builtin::ALL
            .into_iter()
            .any(|builtin| kernel.usage.uses(builtin))
    {
        return "`over 1` is rounded up to a whole workgroup, so add `@workgroup(1)`";
    }
    if feeds(module, here.node, there.node) || feeds(module, there.node, here.node) {
        return "change it in one step with an atomic, such as `atomic_add`";
    }
    match (Verb::of(module, here.node), Verb::of(module, there.node)) {
        (Verb::Writes, Verb::Writes) if here.node == there.node => {
            "give each invocation an element of its own, or use an atomic"
        }
        _ if now.is_one_group(here, there) => "put a `barrier();` between the two",
        (Verb::Reads, Verb::Updates) | (Verb::Updates, Verb::Reads) => {
            "read it with `atomic_load`, or in a separate kernel"
        }
        _ => {
            "a barrier does not reach across workgroups, so do the second access in a separate \
             kernel"
        }
    }
}

/// Whether a load feeds a store to the same element, as in `xs[i] = xs[i] + 1`.
fn feeds(module: &Module, load: Id, store: Id) -> bool {
    let (Kind::Store(_), &[index, .., value]) = (module[store].kind, module.operands(store)) else {
        return false;
    };
    let mut is_found = false;
    module.each_node(value, &mut |id| is_found |= module.resolve(id) == load);
    let loaded = module.operands(load)[0];
    is_found && (module.same(loaded, index) || module[loaded].reads)
}
