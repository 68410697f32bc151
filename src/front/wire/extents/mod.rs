//! Works out the grid and the lengths of the outputs from a kernel's guards and indices.
//!
//! A grid is certain if a larger one would write nothing more, or if it covers exactly the one
//! input that the kernel walks through. A length is certain if it ends where the stores to the
//! buffer end.

mod count;
mod survey;

use self::count::Count;
use self::survey::{Access, Counter, Guard, Linear, Survey};
use crate::ir::*;

/// More different counts than this make a guess, and not a long formula.
const TERMS: usize = 16;
/// A guess never holds more than this many elements for each of the input's, or past its end.
const LARGEST_GUESS: u32 = 1 << 12;

#[derive(Clone)]
pub struct Extent {
    pub count: Count,
    pub is_certain: bool,
}

pub struct Extents {
    survey: Survey,
    workgroup: [u32; 3],
    buffers: Vec<Declared>,
    /// The invocations that it takes to read the inputs through, if they are indexed by `gid.x`.
    coverage: Option<Coverage>,
    /// The grid past which every write is guarded off.
    guarded_grid: Option<Count>,
}

struct Declared {
    name: Name,
    role: Role,
    has_length: bool,
    /// The length that the file gives it.
    fixed: Option<u64>,
}

struct Coverage {
    extent: Extent,
    /// Several inputs, whose lengths may differ.
    is_ambiguous: bool,
}

/// The accesses to one buffer that move together.
struct Run {
    stride: u32,
    steps: Count,
    /// The greatest offset, of the stores and of everything.
    stored: Option<u32>,
    reached: u32,
}

impl Extents {
    pub fn of(program: &Program) -> Option<Extents> {
        let number = |expr: ExprId| match program[expr].kind {
            ExprKind::Literal(Literal::Integer(number)) => Some(number),
            _ => None,
        };
        let kernel = program.items.iter().find_map(|item| match &item.kind {
            ItemKind::Kernel(kernel) => Some(kernel),
            _ => None,
        })?;
        let mut workgroup = [64, 1, 1];
        for (size, &given) in workgroup.iter_mut().zip(&program[kernel.workgroup]) {
            *size = number(given).map_or(1, |size| size.max(1) as u32);
        }
        let buffers = program
            .default_bindings()
            .map(|(item, buffer, _)| Declared {
                name: item.name.name,
                role: buffer.role,
                has_length: !buffer.role.is_writable() || buffer.length.is_some(),
                fixed: buffer.length.and_then(number),
            });
        let buffers: Vec<Declared> = buffers.collect();
        // The checker refuses a program with more, so there is nothing to work out.
        let is_refused = buffers.len() > crate::base::limits::BUFFERS;
        let survey = if is_refused {
            Survey::default()
        } else {
            survey::survey(program, kernel.body, workgroup[0])
        };
        let mut extents = Extents {
            survey,
            workgroup,
            buffers,
            coverage: None,
            guarded_grid: None,
        };
        extents.guarded_grid = extents.find_guarded_grid();
        extents.coverage = extents.find_coverage();
        Some(extents)
    }

    /// The invocations along `x`.
    pub fn grid(&self) -> Extent {
        let Survey {
            tells_groups_apart,
            has_more_axes,
            has_atomics,
            ..
        } = self.survey;
        let (count, is_certain) = if !tells_groups_apart {
            // Every workgroup does the same, which shows only through atomics.
            (Count::Number(self.workgroup[0]), !has_atomics)
        } else if let Some(count) = &self.guarded_grid {
            (count.clone(), true)
        } else if let Some(Coverage {
            extent,
            is_ambiguous,
        }) = &self.coverage
        {
            (extent.count.clone(), extent.is_certain && !is_ambiguous)
        } else {
            let output = self.buffers.iter().find(|buffer| buffer.role.is_output());
            (
                output.map_or_else(|| self.usual_length(), |output| Count::Length(output.name)),
                false,
            )
        };
        Extent {
            count,
            is_certain: is_certain && !has_more_axes,
        }
    }

    /// The length of a writable buffer that has none.
    pub fn length(&self, buffer: Name) -> Extent {
        let mut is_certain = !self.survey.measured.contains(&buffer) && !self.survey.has_more_axes;
        let (mut runs, mut is_scattered) = (Vec::new(), false);
        for access in self.writes() {
            let stored = (access.buffer == buffer).then_some(access.index);
            let guarded = access.guards.iter().filter_map(|guard| match *guard {
                Guard::Within(index, within) if within == buffer => Some(Some(index)),
                _ => None,
            });
            for (index, is_store) in stored
                .map(|index| (index, true))
                .into_iter()
                .chain(guarded.map(|index| (index, false)))
            {
                match index.and_then(|index| Some((index, self.steps(index, access)?))) {
                    Some((index, steps))
                        if runs.len() < TERMS && (steps.is_certain || is_modest(index)) =>
                    {
                        is_certain &= steps.is_certain;
                        add_to_runs(&mut runs, index, steps.count, is_store);
                    }
                    _ => is_scattered = true,
                }
            }
        }
        // A load may reach a part that the host fills and no store touches.
        let is_read_elsewhere = self.survey.accesses.iter().any(|load| {
            let is_in = |run: &Run| {
                load.index
                    .is_some_and(|index| index.stride == run.stride && index.high <= run.reached)
            };
            load.buffer == buffer && !load.is_write && !runs.iter().any(is_in)
        });
        is_certain &= !runs.is_empty() && !is_scattered && !is_read_elsewhere;
        is_certain &= runs
            .iter()
            .all(|run| run.stored == Some(run.reached) && run.reached + 1 >= run.stride);
        let ends = runs
            .iter()
            .map(Run::end)
            .chain(is_scattered.then(|| self.usual_length()));
        Extent {
            count: Count::join(Op::Max, ends).unwrap_or_else(|| self.usual_length()),
            is_certain,
        }
    }

    fn writes(&self) -> impl Iterator<Item = &Access> {
        self.survey.accesses.iter().filter(|access| access.is_write)
    }

    fn declared(&self, name: Name) -> Option<&Declared> {
        self.buffers.iter().find(|buffer| buffer.name == name)
    }

    /// The guess for a buffer of which the code says nothing.
    fn usual_length(&self) -> Count {
        let input = self
            .buffers
            .iter()
            .find(|buffer| !buffer.role.is_writable());
        input.map_or(Count::Number(16), |input| Count::Length(input.name))
    }

    fn find_guarded_grid(&self) -> Option<Count> {
        let mut grids = Vec::new();
        for write in self.writes() {
            let sought = write.guards.iter().filter_map(|guard| match *guard {
                Guard::Within(
                    Linear {
                        counter: Some(Counter::Gid),
                        stride,
                        low,
                        ..
                    },
                    buffer,
                ) => Some(Count::Length(buffer).steps(stride, low)),
                _ => None,
            });
            let by_group =
                limit(write, Counter::Wid).map(|groups| groups.by(Op::Mul, self.workgroup[0]));
            let grid = limit(write, Counter::Gid)
                .or(by_group)
                .or_else(|| Count::join(Op::Min, sought))?;
            if !grids.contains(&grid) {
                grids.push(grid);
            }
            if grids.len() > TERMS {
                return None;
            }
        }
        Count::join(Op::Max, grids)
    }

    fn find_coverage(&self) -> Option<Coverage> {
        let (mut counts, mut sizes, mut is_certain) = (Vec::new(), Vec::new(), true);
        for buffer in self.buffers.iter().filter(|buffer| buffer.has_length) {
            let is_load = |access: &&Access| {
                access.buffer == buffer.name && !access.is_write && access.is_positional
            };
            let loads: Vec<Option<Linear>> = self
                .survey
                .accesses
                .iter()
                .filter(is_load)
                .map(|load| load.index)
                .collect();
            let by_gid = || {
                loads
                    .iter()
                    .flatten()
                    .filter(|index| index.counter == Some(Counter::Gid))
            };
            let Some(stride) = by_gid().map(|index| index.stride).next() else {
                is_certain &= loads.is_empty();
                continue;
            };
            // Each invocation must read a record of its own, up to that record's end.
            is_certain &= by_gid().filter(|index| index.stride == stride).count() == loads.len()
                && by_gid().map(|index| index.high).max() == Some(stride - 1);
            counts.push(Count::Length(buffer.name).steps(stride, 0));
            sizes.push(buffer.fixed.map(|length| length.div_ceil(stride.into())));
        }
        let is_ambiguous =
            sizes.len() > 1 && sizes.iter().any(|size| size.is_none() || *size != sizes[0]);
        is_certain &= counts.len() <= TERMS;
        counts.truncate(TERMS);
        Some(Coverage {
            extent: Extent {
                count: Count::join(Op::Max, counts)?,
                is_certain,
            },
            is_ambiguous,
        })
    }

    /// How many values an index's counter takes at a write.
    fn steps(&self, index: Linear, write: &Access) -> Option<Extent> {
        let is_plain = !write
            .guards
            .iter()
            .any(|guard| matches!(guard, Guard::Unknown));
        // A range of positions may not be used to its end.
        let is_whole = index.low == index.high
            || is_plain && (index.counter.is_some() || !write.is_positional);
        let Some(counter) = index.counter else {
            return Some(Extent {
                count: Count::Number(0),
                is_certain: is_whole,
            });
        };
        let width = self.workgroup[0];
        let (count, is_certain) = match (counter, limit(write, counter)) {
            (Counter::Lid, limit) => (
                limit.map_or(Count::Number(width), |limit| limit.by(Op::Min, width)),
                true,
            ),
            (Counter::Gid, Some(count)) => (count, self::limit(write, Counter::Lid).is_none()),
            (_, Some(count)) => (count, true),
            (Counter::Loop(_), None) => return None,
            (Counter::Wid, None) => {
                let Coverage {
                    extent,
                    is_ambiguous,
                } = self.coverage.as_ref()?;
                (
                    extent.count.clone().steps(width, 0),
                    extent.is_certain && !is_ambiguous && self.guarded_grid.is_none(),
                )
            }
            (Counter::Gid, None) => {
                let Some(Coverage {
                    extent,
                    is_ambiguous,
                }) = &self.coverage
                else {
                    return Some(Extent {
                        count: self.usual_length(),
                        is_certain: false,
                    });
                };
                // Without a guard, the spare invocations of the last workgroup write too.
                let is_bounded = self.is_bounded_by_output(write) || (width == 1 && !is_ambiguous);
                (
                    extent.count.clone(),
                    extent.is_certain && is_bounded && limit(write, Counter::Lid).is_none(),
                )
            }
        };
        Some(Extent {
            count,
            is_certain: is_certain && is_plain && is_whole,
        })
    }

    /// Whether a write is guarded by the length of its own buffer, or by that of the result.
    fn is_bounded_by_output(&self, write: &Access) -> bool {
        write.guards.iter().any(|guard| match *guard {
            Guard::Within(
                Linear {
                    counter: Some(Counter::Gid),
                    ..
                },
                buffer,
            ) => {
                buffer == write.buffer
                    || self
                        .declared(buffer)
                        .is_some_and(|buffer| buffer.role == Role::Out)
            }
            _ => false,
        })
    }
}

impl Run {
    /// One past the last element.
    fn end(&self) -> Count {
        if self.stride == 0 {
            return Count::Number(self.reached + 1);
        }
        self.steps
            .clone()
            .by(Op::Mul, self.stride)
            .by(Op::Add, (self.reached + 1).saturating_sub(self.stride))
    }
}

fn add_to_runs(runs: &mut Vec<Run>, index: Linear, steps: Count, is_store: bool) {
    let stored = is_store.then_some(index.high);
    match runs
        .iter_mut()
        .find(|run| run.stride == index.stride && run.steps == steps)
    {
        Some(run) => {
            run.stored = run.stored.max(stored);
            run.reached = run.reached.max(index.high);
        }
        None => runs.push(Run {
            stride: index.stride,
            steps,
            stored,
            reached: index.high,
        }),
    }
}

fn is_modest(index: Linear) -> bool {
    index.stride.max(index.high) <= LARGEST_GUESS
}

/// What the guards of an access keep a counter below.
fn limit(access: &Access, counter: Counter) -> Option<Count> {
    let limits = access.guards.iter().filter_map(|guard| match guard {
        Guard::Below(guarded, count) if *guarded == counter => Some(count.clone()),
        _ => None,
    });
    Count::join(Op::Min, limits)
}
