//! The race finder. It remembers who last touched each element, and judges every access against that.
//!
//! Two accesses are ordered if one invocation makes both, or if a barrier lies between them in one workgroup. Two that
//! are not ordered race, unless both only read or both are atomic. That does not depend on the order in which the
//! engine happens to run invocations, so one run finds every race that its data leads to.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::memory::{Storage, zeroed};
use crate::diagnostic::{Diagnostic, Result, Severity, counted, quoted};
use crate::ir::{Op, Role};
use crate::launch::{Dispatch, Plan};
use crate::outcome::Invocation;
use crate::typed::*;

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

/// An invocation, and one more than the number of a [`Visit`]. Zero is no access.
type Trace = [u32; 2];

/// A node, with how many barriers its workgroup had passed.
type Visit = (Id, u32);

/// What is remembered of each element. Two reads from unordered invocations are enough to clash with any later write.
const WRITE: usize = 0;
const READS: usize = 1;
const ATOMICS: usize = 3;

pub(super) struct Watcher {
    /// By slot. A plane takes no memory until an access of its kind.
    planes: Vec<[Vec<Trace>; 5]>,
    /// By slot, for outputs that start at zero: whether each element has been written.
    written: Vec<Written>,
    visits: Vec<Visit>,
    numbers: FxHashMap<Visit, u32>,
    /// The visits of earlier passes, whose traces mean nothing now.
    expired: u32,
    /// Barriers passed that order buffers, and that order workgroup memory.
    epochs: [u32; 2],
    places: FxHashMap<Place, usize>,
    found: Findings,
}

#[derive(PartialEq, Eq, Hash)]
enum Place {
    Race(Id, Id),
    Note(Id),
}

enum Written {
    Unfilled,
    Tracked(Vec<bool>),
    Ignored,
}

impl Watcher {
    pub fn new(module: &Module) -> Watcher {
        let is_output = |memory: &Memory| memory.buffer().is_some_and(|buffer| buffer.role == Role::Out);
        let written = module
            .memories
            .iter()
            .map(|memory| if is_output(memory) { Written::Unfilled } else { Written::Ignored })
            .collect();
        let (visits, numbers, places, found) = Default::default();
        Watcher {
            planes: vec![Default::default(); module.memories.len()],
            written,
            visits,
            numbers,
            expired: 0,
            epochs: [0; 2],
            places,
            found,
        }
    }

    pub fn filled(&mut self, slot: usize, length: u32, is_blank: bool) {
        self.written[slot] = match (&self.written[slot], is_blank) {
            (Written::Unfilled, true) => zeroed(length.into()).map_or(Written::Ignored, Written::Tracked),
            _ => Written::Ignored,
        };
    }

    pub fn cleared(&mut self, slot: usize) {
        self.written[slot] = Written::Ignored;
    }

    pub fn begin_pass(&mut self) {
        self.expired += self.visits.len() as u32;
        self.visits.clear();
        self.numbers.clear();
    }

    pub fn begin_batch(&mut self) {
        self.epochs = [0; 2];
    }

    pub fn barrier(&mut self, now: &Moment, orders_buffers: bool) {
        self.epochs[usize::from(!orders_buffers)..].iter_mut().for_each(|epoch| *epoch += now.mask[0]);
    }

    pub fn access(&mut self, now: &Moment, id: Id, slot: usize, length: u32, indices: &[u32]) -> Result<()> {
        let (module, kernel) = (now.module, &now.module[now.dispatch.kernel]);
        let Some((memory, access)) = module.access(id) else { return Ok(()) };
        let lanes = || {
            (now.first..=u32::MAX)
                .zip(indices)
                .zip(now.mask)
                .filter(|lane| *lane.1 != 0)
                .map(|((me, &index), _)| (me, index))
        };
        let strays: u32 =
            indices.iter().zip(now.mask).map(|(&index, running)| u32::from(index >= length) & running).sum();
        // A wide access is meant to hang over the end.
        if strays > 0
            && module.breadth(id) == 1
            && let Some((me, index)) = lanes().find(|lane| lane.1 >= length)
        {
            self.out_of_bounds(now, id, (me, index), length, strays);
        }
        if !kernel.usage.access(memory).any(Access::WRITE) {
            return Ok(());
        }
        let own = if access.any(Access::ATOMIC) {
            ATOMICS
        } else if access.any(Access::STORE) {
            WRITE
        } else {
            READS
        };
        match &mut self.written[slot] {
            Written::Tracked(written) if own == WRITE => {
                lanes().filter(|lane| lane.1 < length).for_each(|(_, index)| written[index as usize] = true)
            }
            // A counter that stays at zero has been given its value.
            written if own == ATOMICS => *written = Written::Ignored,
            _ => {}
        }
        let (is_shared, size) = (module[memory].buffer().is_none(), kernel.invocations());
        let epoch = self.epochs[usize::from(is_shared)];
        let next = self.expired + self.visits.len() as u32 + 1;
        let visit = *self.numbers.entry((id, epoch)).or_insert(next);
        self.visits.extend((visit == next).then_some((id, epoch)));
        let mut planes = std::mem::take(&mut self.planes[slot]);
        for plane in &mut planes[own..=own + usize::from(own != WRITE)] {
            if plane.len() < length as usize {
                *plane = zeroed(length.into())?;
            }
        }
        let clashing: smallvec::SmallVec<[usize; 5]> = (0..5)
            .filter(|&plane| !planes[plane].is_empty() && (own == WRITE || !(own..own + 2).contains(&plane)))
            .collect();
        for (me, index) in lanes().filter(|lane| lane.1 < length) {
            // A kernel with barriers or workgroup memory runs one workgroup at a time.
            let is_unordered = |watcher: &Watcher, [other, visit]: Trace| {
                visit > watcher.expired
                    && other != me
                    && match other.wrapping_sub(now.first) < size {
                        true => watcher.visit(visit).1 == epoch,
                        false => !is_shared,
                    }
            };
            for &plane in &clashing {
                if let Some(&trace) = planes[plane].get(index as usize).filter(|&&trace| is_unordered(self, trace)) {
                    self.race(now, [(id, me), (self.visit(trace[1]).0, trace[0])], memory, index);
                }
            }
            let meets = own != WRITE && is_unordered(self, planes[own][index as usize]);
            planes[own + usize::from(meets)][index as usize] = [me, visit];
            if meets && own == ATOMICS && !self.found.contended.contains(&memory) {
                self.found.contended.push(memory);
            }
        }
        self.planes[slot] = planes;
        Ok(())
    }

    fn visit(&self, number: u32) -> Visit {
        self.visits[(number - self.expired - 1) as usize]
    }

    /// Counts a finding at a place, and describes it if it is the first there.
    fn record(&mut self, place: Place, count: u32, describe: impl FnOnce() -> Finding) {
        let list = &mut self.found.list;
        let position = *self.places.entry(place).or_insert_with(|| {
            list.push(describe());
            list.len() - 1
        });
        list[position].count += u64::from(count);
    }

    #[cold]
    fn race(&mut self, now: &Moment, accesses: [(Id, u32); 2], memory: MemoryId, index: u32) {
        let (module, size) = (now.module, now.module[now.dispatch.kernel].invocations());
        if !self.found.raced.contains(&memory) {
            self.found.raced.push(memory);
        }
        let [here, there] = accesses.map(|(id, _)| module[id].origin);
        self.record(Place::Race(accesses[0].0.min(accesses[1].0), accesses[0].0.max(accesses[1].0)), 1, || {
            let ([me, other], name) = (accesses.map(|(_, number)| now.invocation(number)), &module[memory].name);
            let [mine, theirs] = accesses.map(|(id, _)| verb(module, id));
            let is_one_group = accesses[0].1 / size == accesses[1].1 / size;
            let kernel = &module[now.dispatch.kernel];
            let is_single = matches!(kernel.over[..], [count] if module.constant(count).is_some_and(|words| words[0] == 1))
                && !crate::ir::Builtin::ALL.into_iter().any(|builtin| kernel.usage.uses(builtin));
            let hint = match (mine, theirs) {
                _ if is_single => "`over 1` is rounded up to a whole workgroup, so add `@workgroup(1)`",
                _ if is_update(module, accesses) => "change it in one step with an atomic, such as `atomic_add`",
                ("writes", "writes") if accesses[0].0 == accesses[1].0 => "give each invocation an element of its own, or use an atomic",
                _ if is_one_group => "put a `barrier();` between the two",
                ("reads", "updates") | ("updates", "reads") => "read it with `atomic_load`, or in a separate kernel",
                _ => "a barrier does not reach across workgroups, so do the second access in a separate kernel",
            };
            let (element, whose) = (quoted(&format!("{name}[{index}]")), if is_one_group { "the same" } else { "another" });
            let message = format!("data race on {element}: invocation {me} {mine} it while invocation {other}, of {whose} workgroup, {theirs} it");
            let diagnostic = Diagnostic::error(message).at(module.user_span(here)).hint(hint);
            let diagnostic = diagnostic.related(module.user_span(there), format!("invocation {other} {theirs} it here"));
            Finding { diagnostic, invocations: vec![me, other], element: Some((name.to_string(), index)), count: 0 }
        });
    }

    /// Ops lean on the rules for bounds and division on purpose, so notes are for the user's own code only.
    fn note(
        &mut self,
        now: &Moment,
        id: Id,
        me: u32,
        count: u32,
        describe: impl FnOnce(&Invocation) -> (String, Option<(String, u32)>),
    ) {
        let origin = now.module[id].origin;
        if origin.file == 0 {
            self.record(Place::Note(id), count, || {
                let me = now.invocation(me);
                let (message, element) = describe(&me);
                Finding {
                    diagnostic: Diagnostic::note(message).at(origin.span),
                    invocations: vec![me],
                    element,
                    count: 0,
                }
            });
        }
    }

    #[cold]
    fn out_of_bounds(&mut self, now: &Moment, id: Id, (me, index): (u32, u32), length: u32, count: u32) {
        let Some((memory, access)) = now.module.access(id) else { return };
        let (name, result) =
            (&now.module[memory].name, if access.any(Access::WRITE) { "does nothing" } else { "gives 0" });
        self.note(now, id, me, count, |me| {
            let (element, verb) = (quoted(&format!("{name}[{index}]")), verb(now.module, id));
            (
                format!(
                    "out of bounds: invocation {me} {verb} {element} of {}, which {result}",
                    counted(length, "element")
                ),
                Some((name.to_string(), index)),
            )
        });
    }

    pub fn suspect(&mut self, now: &Moment, id: Id) {
        if let Some(lane) = now.mask.iter().position(|&running| running != 0) {
            self.note(now, id, now.first + lane as u32, now.mask.iter().sum(), |me| match now.module[id].kind {
                Kind::Index => (
                    format!(
                        "out of bounds: invocation {me} has an index past the end, so it reads 0 or writes nothing"
                    ),
                    None,
                ),
                _ => (format!("division by zero: invocation {me} gets 0"), None),
            });
        }
    }

    pub fn findings(mut self, module: &Module, plan: &Plan, storage: &[Storage], is_complete: bool) -> Findings {
        for finding in self.found.list.iter_mut().filter(|finding| finding.count > 1) {
            finding.diagnostic.message += &format!(" ({} times)", finding.count);
        }
        for bound in plan.outputs(module).filter(|_| is_complete) {
            let Written::Tracked(written) = &self.written[bound.slot] else { continue };
            let (memory, written) = (&module[bound.memory], &written[..storage[bound.slot].length as usize]);
            if let Some(first) = written.iter().position(|&written| !written) {
                let count = written.iter().filter(|&&written| !written).count() as u64;
                let message = format!(
                    "never written: {count} of {} in {}, from index {first}",
                    counted(written.len(), "element"),
                    quoted(&memory.name)
                );
                let (diagnostic, element) =
                    (Diagnostic::note(message).at(memory.origin.span), Some((memory.name.to_string(), first as u32)));
                self.found.list.push(Finding { diagnostic, invocations: Vec::new(), element, count });
            }
        }
        self.found.list.sort_by_key(|finding| (finding.diagnostic.severity == Severity::Note, finding.diagnostic.span));
        self.found
    }
}

impl Moment<'_> {
    fn invocation(&self, number: u32) -> Invocation {
        let kernel = &self.module[self.dispatch.kernel];
        Invocation { pass: self.pass, kernel: kernel.name.to_string(), gid: self.dispatch.gid(kernel, number) }
    }
}

fn verb(module: &Module, id: Id) -> &'static str {
    match module[id].kind {
        Kind::Load(_) | Kind::LoadWide(_) | Kind::UniformLoad(_) | Kind::Atomic(_, Op::AtomicLoad) => "reads",
        Kind::Store(_) | Kind::StoreWide(_) => "writes",
        _ => "updates",
    }
}

/// Whether two accesses are a store, and a load from the same element that feeds it: `xs[i] = xs[i] + 1`.
fn is_update(module: &Module, accesses: [(Id, u32); 2]) -> bool {
    let feeds = |load: Id, store: Id| {
        let (Kind::Store(_), &[index, value]) = (module[store].kind, module.operands(store)) else { return false };
        let mut found = false;
        module.each_node(value, &mut |id| found |= module.resolve(id) == load);
        let loaded = module.operands(load)[0];
        found && (module.same(loaded, index) || module[loaded].reads)
    };
    feeds(accesses[0].0, accesses[1].0) || feeds(accesses[1].0, accesses[0].0)
}
