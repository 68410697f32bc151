//! Finds a position by what happened there: the last write to an element, or the cause of a
//! finding.

use std::ops::ControlFlow;

use super::{Element, Position, Program};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result, quoted};
use crate::ir::{Op, Span};
use crate::middle::typed::*;
use crate::run::cpu::points::Event;
use crate::run::cpu::{Finding, Tracer};
use crate::run::launch::Command;
use crate::run::outcome::Invocation;

/// One event of a run.
pub(super) struct Seen<'s, 'r> {
    pub tracer: &'s Tracer<'r>,
    pub event: Event,
    /// The tick of the statement that it belongs to.
    tick: u64,
}

impl Program<'_> {
    /// Runs the program, and shows `see` every event of the batches that are `wanted`. Either may
    /// end the run.
    pub(super) fn scan(
        &self,
        mut wanted: impl FnMut(&Tracer) -> ControlFlow<(), bool>,
        mut see: impl FnMut(Seen) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut tracer = Tracer::new(self.module, self.plan, self.subgroup_size);
        while tracer.next_batch()? {
            let ControlFlow::Continue(is_wanted) = wanted(&tracer) else {
                break;
            };
            tracer.set_detailed(is_wanted)?;
            // By depth.
            let (mut ticks, mut next) = (Vec::new(), 0);
            while let event = tracer.next_event()?
                && !matches!(event, Event::End)
            {
                let depth = tracer.points().frames[tracer.point().frame].depth;
                if let Event::Statement { .. } = event {
                    ticks.resize(depth, 0);
                    ticks.push(next);
                    next += 1;
                }
                if see(Seen {
                    tracer: &tracer,
                    event,
                    tick: ticks[depth],
                })
                .is_break()
                {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// The statement and the invocation that last wrote an element of an output.
    pub fn writer_of_output(&self, name: &str, index: u32) -> Result<Position> {
        let Some(bound) = self
            .plan
            .outputs(self.module)
            .find(|bound| *self.module[bound.memory].name == *name)
        else {
            let what = if self.module.has_picture(name) {
                "is drawn by a stage, and the debugger steps through kernels"
            } else {
                "is not an output"
            };
            return Err(
                Diagnostic::error(Code::NotReached, format!("{} {what}", quoted(name))).into(),
            );
        };
        self.writer(
            Element {
                memory: bound.memory.0,
                index,
                bytes: [0, u32::MAX],
            },
            bound.slot,
            None,
        )
    }

    pub(super) fn writer(
        &self,
        Element {
            memory,
            index,
            bytes,
        }: Element,
        slot: usize,
        before: Option<Position>,
    ) -> Result<Position> {
        let (module, memory) = (self.module, &self.module[MemoryId(memory)]);
        let limit = before
            .map(|at| {
                self.invocation(at)
                    .map(|found| (at.pass, u64::from(found.1), at.tick))
            })
            .transpose()?;
        let is_last = |tracer: &Tracer| {
            limit.is_some_and(|limit| {
                tracer.pass() == limit.0 && tracer.invocations().contains(&limit.1)
            })
        };
        // Nothing outlasts the slot's latest fill, and workgroup memory does not outlast its batch.
        let (mut first_pass, mut passes) = (0, 0);
        for command in &self.plan.commands {
            match command {
                Command::Dispatch(_) => passes += 1,
                Command::Fill { slot: filled, .. } | Command::Clear(filled)
                    if *filled == slot && limit.is_none_or(|limit| passes <= limit.0) =>
                {
                    first_pass = passes
                }
                _ => {}
            }
        }
        let wanted = |tracer: &Tracer| {
            if limit.is_some_and(|limit| {
                (tracer.pass(), tracer.invocations().start) > (limit.0, limit.1)
            }) {
                return ControlFlow::Break(());
            }
            let used = &module[tracer.dispatch().kernel].usage.memories;
            let writes = used
                .iter()
                .any(|&(memory, access)| access.any(Access::WRITE) && tracer.slot(memory) == slot);
            ControlFlow::Continue(
                writes
                    && tracer.pass() >= first_pass
                    && (memory.buffer().is_some() || is_last(tracer)),
            )
        };
        let mut found = None;
        self.scan(wanted, |seen| {
            match seen.event {
                Event::Statement { .. }
                    if is_last(seen.tracer) && limit.is_some_and(|limit| seen.tick >= limit.2) =>
                {
                    return ControlFlow::Break(());
                }
                Event::Access(id) if let Some((memory, access)) = module.access(id) => {
                    let writes = access.any(Access::WRITE)
                        && module[id].kind != Kind::Atomic(memory, Op::AtomicLoad);
                    if writes && seen.tracer.slot(memory) == slot {
                        let size = module.accessed_type(id, memory).size() as u32;
                        let overlaps = |offset: u32| offset < bytes[1] && offset + size > bytes[0];
                        let lane = (0..seen.tracer.mask().len()).rfind(|&lane| {
                            seen.reaches(module, lane, Some(index))
                                && overlaps(seen.tracer.offsets()[lane])
                        });
                        found = lane.map(|lane| seen.position(module, lane)).or(found);
                    }
                }
                _ => {}
            }
            ControlFlow::Continue(())
        })?;
        let (element, when) = (
            quoted(&format!("{}[{index}]", memory.name)),
            if before.is_some() { " before this" } else { "" },
        );
        Ok(found.ok_or_else(|| {
            Diagnostic::error(
                Code::NotReached,
                format!("no kernel writes {element}{when}, so it holds what it started with"),
            )
        })?)
    }

    /// Where each invocation of a finding does what was found. A race has two, the reported access
    /// first.
    pub fn causes_of(&self, finding: &Finding) -> Result<Vec<Position>> {
        if let ([], Some((buffer, index))) = (&finding.invocations[..], &finding.element) {
            return self
                .writer_of_output(buffer, *index)
                .map(|position| vec![position]);
        }
        if let ([by], Some(span)) = (&finding.invocations[..], finding.diagnostic.span)
            && let code @ (Code::NotFinite | Code::UndefinedValue) = finding.diagnostic.code
        {
            return Ok(vec![self.cause_of_fault(code, by, span)?]);
        }
        let spans = finding
            .diagnostic
            .span
            .into_iter()
            .chain(finding.diagnostic.related.iter().map(|related| related.0));
        self.causes(
            &finding.invocations.iter().zip(spans).collect::<Vec<_>>(),
            finding.element.as_ref().map(|element| element.1),
        )
    }

    /// No pause stands for such a fault, so this waits until the run has recorded it, and gives the
    /// statement around it that began last.
    fn cause_of_fault(&self, code: Code, by: &Invocation, span: Span) -> Result<Position> {
        let start = Position {
            pass: by.pass,
            gid: by.gid,
            tick: 0,
        };
        let (module, number) = (self.module, u64::from(self.invocation(start)?.1));
        let is_there =
            |tracer: &Tracer| tracer.pass() == by.pass && tracer.invocations().contains(&number);
        let wanted = |tracer: &Tracer| match tracer.pass() {
            later if later > by.pass => ControlFlow::Break(()),
            _ => ControlFlow::Continue(is_there(tracer)),
        };
        let (mut tick, mut passed, mut found) = (0, 0, None);
        self.scan(wanted, |seen| {
            for (kind, node, who) in seen.tracer.faults(passed) {
                passed += 1;
                if kind == code && who == by && module.user_span(module[node].origin) == span {
                    found = Some(Position { tick, ..start });
                    return ControlFlow::Break(());
                }
            }
            if let Event::Statement { origin, .. } = seen.event
                && origin.file == 0
                && origin.span.range().contains(&(span.start as usize))
            {
                tick = seen.tick;
            }
            ControlFlow::Continue(())
        })?;
        Ok(found.ok_or_else(not_on_cpu)?)
    }

    pub fn cause_of_failure(
        &self,
        failure: &crate::run::outcome::Failure,
    ) -> Result<Vec<Position>> {
        self.causes(
            &[(&failure.by, failure.diagnostic.span.unwrap_or_default())],
            None,
        )
    }

    /// The first moment by which each invocation has been at its place, with no barrier that orders
    /// them in between.
    fn causes(&self, sought: &[(&Invocation, Span)], index: Option<u32>) -> Result<Vec<Position>> {
        let (module, pass) = (self.module, sought[0].0.pass);
        let number = |by: &Invocation| {
            self.invocation(Position {
                pass,
                gid: by.gid,
                tick: 0,
            })
            .map(|found| u64::from(found.1))
        };
        let numbers = sought
            .iter()
            .map(|sought| number(sought.0))
            .collect::<Result<Vec<_>>>()?;
        let wanted = |tracer: &Tracer| match tracer.pass() {
            later if later > pass => ControlFlow::Break(()),
            now => ControlFlow::Continue(
                now == pass
                    && numbers
                        .iter()
                        .any(|number| tracer.invocations().contains(number)),
            ),
        };
        let (mut found, mut is_shared) = (vec![None; sought.len()], false);
        self.scan(wanted, |seen| {
            let batch = seen.tracer.invocations();
            match seen.event {
                Event::Statement {
                    barrier: Some(barrier),
                    ..
                } if numbers.iter().all(|number| batch.contains(number))
                    && seen.tracer.mask()[0] != 0
                    && orders(module[barrier].kind, is_shared) =>
                {
                    found.fill(None);
                }
                _ if let Some(origin) = seen.origin(module, index.is_some()) => {
                    for ((slot, (_, span)), number) in found.iter_mut().zip(sought).zip(&numbers) {
                        let lane = number.wrapping_sub(batch.start) as usize;
                        if batch.contains(number)
                            && module.user_span(origin) == *span
                            && seen.reaches(module, lane, index)
                        {
                            *slot = Some(seen.position(module, lane));
                            is_shared = seen
                                .memory(module)
                                .is_some_and(|memory| memory.buffer().is_none());
                        }
                    }
                }
                _ => {}
            }
            if found.contains(&None) {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        Ok(found
            .into_iter()
            .collect::<Option<_>>()
            .ok_or_else(not_on_cpu)?)
    }
}

fn not_on_cpu() -> Diagnostic {
    Diagnostic::error(
        Code::NotReached,
        "this does not happen when the CPU runs the program",
    )
}

/// Whether a barrier orders workgroup memory or, if not `is_shared`, buffers.
fn orders(barrier: Kind, is_shared: bool) -> bool {
    barrier == Kind::Op(Op::Barrier) || (barrier == Kind::Op(Op::StorageBarrier)) != is_shared
}

impl Seen<'_, '_> {
    /// The place of an access or, if not `is_access`, of anything else that a finding or a failure
    /// may be about.
    fn origin(&self, module: &Module, is_access: bool) -> Option<Origin> {
        match self.event {
            Event::Access(id) if is_access => Some(module[id].origin),
            Event::Noted(id) if !is_access => Some(module[id].origin),
            Event::Logged(message) if !is_access && module[message].purpose != Purpose::Print => {
                Some(module[message].origin)
            }
            _ => None,
        }
    }

    fn memory<'m>(&self, module: &'m Module) -> Option<&'m Memory> {
        let Event::Access(id) = self.event else {
            return None;
        };
        Some(&module[module.access(id)?.0])
    }

    /// Whether a lane takes part and, in an access, covers an index.
    fn reaches(&self, module: &Module, lane: usize, index: Option<u32>) -> bool {
        self.tracer.mask()[lane] != 0
            && match (self.event, index) {
                (Event::Access(id), Some(index)) => {
                    self.tracer.indices()[lane] == index / module.breadth(id)
                }
                _ => true,
            }
    }

    fn position(&self, module: &Module, lane: usize) -> Position {
        let (dispatch, number) = (
            self.tracer.dispatch(),
            self.tracer.invocations().start + lane as u64,
        );
        Position {
            pass: self.tracer.pass(),
            gid: dispatch.gid(&module[dispatch.kernel], number as u32),
            tick: self.tick,
        }
    }
}
