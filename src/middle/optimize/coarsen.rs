//! Gives each invocation of an element-wise kernel several neighbouring elements, in workgroups of
//! 256.
//!
//! It can then load and store 16 bytes at a time. Where it owns a stretch of a buffer, because
//! every access to that buffer falls within the accessing invocation's own part, it keeps the
//! stretch in variables and writes whole words: so bytes need no atomics.

use rustc_hash::FxHashSet;

use super::copy::{Changes, Copier, size};
use super::elementwise::{Affine, Elementwise};
use crate::ir::{Builtin, Element, Op, Rule, Type};
use crate::middle::typed::*;

const WORKGROUP: u32 = 256;
/// Nodes in all the copies of a body.
const SIZE: usize = 6000;
/// The most bytes of one buffer that an invocation keeps at hand.
const STRETCH: u32 = 64;

pub(super) fn coarsen(module: &mut Module) {
    for kernel in (0..module.kernels.len() as u32).map(KernelId) {
        let is_few = match module[kernel].over[..] {
            [over] => module
                .constant(over)
                .is_some_and(|count| count[0] <= WORKGROUP),
            _ => false,
        };
        if !is_few
            && module.params.len() < crate::base::limits::BUFFERS
            && let Some(own) = Elementwise::of(module, &module[kernel])
        {
            reshape(module, kernel, &own);
        }
    }
}

/// The elements of a buffer that belong to one coarse invocation.
struct Stretch {
    memory: MemoryId,
    /// Elements for each original invocation, and in each word or vector that moves.
    scale: u32,
    breadth: u32,
    is_written: bool,
    /// A variable for each word or vector of a buffer that is only read, and for each element of
    /// one that is written.
    vars: Vec<VarId>,
}

impl Stretch {
    /// Gives nothing for a buffer whose accesses stay as they are.
    fn find(
        module: &Module,
        own: &Elementwise,
        (memory, access): (MemoryId, Access),
    ) -> Option<Stretch> {
        let is_simple = matches!(
            module[memory].element,
            Element::Byte | Element::Value(Type::U32 | Type::I32 | Type::F32)
        );
        let (mut indices, is_written) = (own.accesses_to(memory), access.any(Access::WRITE));
        let scale = indices.clone().flatten().next()?.scale;
        let is_owned = !is_written
            || indices.all(|index| {
                index
                    .is_some_and(|index| index.scale == scale && (0..scale).contains(&index.offset))
            });
        let stretch = Stretch {
            memory,
            scale: scale as u32,
            breadth: 0,
            is_written,
            vars: Vec::new(),
        };
        (is_simple && is_owned && module[memory].buffer().is_some() && stretch.bytes(module) <= 16)
            .then_some(stretch)
    }

    /// For each original invocation.
    fn bytes(&self, module: &Module) -> u32 {
        self.scale * module[self.memory].element.bytes() as u32
    }

    fn moved(&self, module: &Module) -> Type {
        let element = module[self.memory].element;
        Type::vector(
            element.ty().scalar,
            (self.breadth as usize * element.bytes() / 4) as u8,
        )
    }
}

fn reshape(module: &mut Module, id: KernelId, own: &Elementwise) {
    let kernel = &module[id];
    let mut stretches: Vec<Stretch> = kernel
        .usage
        .memories
        .iter()
        .filter_map(|&used| Stretch::find(module, own, used))
        .collect();
    // Enough for 16 bytes of the widest buffer, and for whole words of bytes. A kernel that loops
    // is not waiting on memory.
    let widest = stretches
        .iter()
        .map(|stretch| stretch.bytes(module))
        .max()
        .filter(|_| !kernel.usage.loops)
        .unwrap_or(16);
    let is_enough = |count: &u32| {
        widest * count >= 16
            && stretches.iter().all(|stretch| {
                !stretch.is_written || (stretch.bytes(module) * count).is_multiple_of(4)
            })
    };
    let count = [1, 2, 4, 8, 16]
        .into_iter()
        .find(is_enough)
        .filter(|&count| count as usize * size(module, &own.body) <= SIZE)
        .filter(|&count| u64::from(count) * kernel.usage.variable_bytes <= super::VARIABLE_BYTES)
        .unwrap_or(1);
    stretches.retain_mut(|stretch| {
        let (bytes, element) = (
            stretch.bytes(module) * count,
            module[stretch.memory].element.bytes() as u32,
        );
        stretch.breadth = if bytes.is_multiple_of(16) {
            16 / element
        } else {
            4 / element
        };
        stretch.breadth > 1 && bytes.is_multiple_of(4) && bytes <= STRETCH
    });
    if stretches.is_empty()
        && (kernel.workgroup[0] >= WORKGROUP || (kernel.usage.loops && kernel.workgroup[0] >= 64))
    {
        return;
    }
    let (origin, written) = (kernel.origin, kernel.workgroup[0]);
    let last = ParamId(module.params.len() as u32);
    module.params.push(Param {
        name: "last_gid".into(),
        ty: Type::U32,
        default: None,
        range: None,
        is_public: false,
        axes: Vec::new(),
        origin,
    });
    let mut rewrite = Rewrite {
        stretches,
        count,
        copy: 0,
        gid: VarId(0),
        steepest: 1,
    };
    let body = rewrite.body(&mut Copier::new(module, origin), &own.body, last);
    let most = ((1 << 32) - (1 << 17)) / rewrite.steepest;
    let coarse = Coarse {
        written,
        count,
        last,
        most: if rewrite.steepest > 1 { most } else { u64::MAX },
    };
    module[id] = Kernel {
        workgroup: [WORKGROUP, 1, 1],
        coarse: Some(coarse),
        usage: Usage::of(module, &body),
        body,
        ..module[id].clone()
    };
}

struct Rewrite {
    stretches: Vec<Stretch>,
    count: u32,
    /// The original invocation being copied: its number among the `count`, and its `gid.x`.
    copy: u32,
    gid: VarId,
    /// The largest scale on which the result relies.
    steepest: u64,
}

impl Rewrite {
    fn body(&mut self, c: &mut Copier, original: &[Stmt], last: ParamId) -> Vec<Stmt> {
        let mut body = Vec::new();
        let gid = c.add(Kind::Builtin(Builtin::Gid), Builtin::Gid.ty(), &[]);
        let position = c.add(Kind::Swizzle([0; 4]), Type::U32, &[gid]);
        let first = c.with(Op::Mul, position, self.count);
        let first = c.declare(&mut body, "first", first, false);
        let is_beyond = [c.read(first), c.add(Kind::Param(last), Type::U32, &[])];
        let (condition, then) = (
            c.test(Op::Gt, is_beyond[0], is_beyond[1]),
            vec![Stmt {
                kind: StmtKind::Return(None),
                origin: c.origin,
            }],
        );
        c.push(
            &mut body,
            StmtKind::If {
                condition,
                then,
                otherwise: Vec::new(),
            },
        );
        let mut usual = Usual {
            module: c.module,
            limits: Vec::new(),
            stored: FxHashSet::default(),
            read: FxHashSet::default(),
        };
        usual.block(original);
        let Usual {
            limits,
            stored,
            read,
            ..
        } = usual;
        for at in 0..self.stretches.len() {
            let Stretch { memory, scale, .. } = self.stretches[at];
            let is_overwritten = !read.contains(&memory)
                && (0..scale).all(|offset| stored.contains(&(memory, offset.into())));
            let is_unusual = (self.stretches[at].is_written && is_overwritten)
                .then(|| self.is_unusual(c, first, last, &limits));
            self.load(c, at, is_unusual, &mut body);
            self.steepest = self.steepest.max(scale.into());
        }
        for copy in 0..self.count {
            let own = c.read(first);
            let own = c.with(Op::Add, own, copy);
            (self.copy, self.gid) = (copy, c.declare(&mut body, "own", own, false));
            let (then, sides) = (
                c.block(original, self),
                [c.read(self.gid), c.add(Kind::Param(last), Type::U32, &[])],
            );
            let condition = c.test(Op::Le, sides[0], sides[1]);
            if copy == 0 {
                body.extend(then)
            } else {
                c.push(
                    &mut body,
                    StmtKind::If {
                        condition,
                        then,
                        otherwise: Vec::new(),
                    },
                )
            }
        }
        for stretch in self.stretches.iter().filter(|stretch| stretch.is_written) {
            self.write_back(c, stretch, &mut body);
        }
        body
    }

    /// Whether some invocation of the stretch may not take the path that [`Usual`] followed.
    fn is_unusual(&mut self, c: &mut Copier, first: VarId, last: ParamId, limits: &[Limit]) -> Id {
        let at = |c: &mut Copier, index: Affine, copy: u32| {
            let first = c.read(first);
            let scaled = c.with(Op::Mul, first, index.scale as u32);
            c.with(
                Op::Add,
                scaled,
                (index.scale * i64::from(copy) + index.offset) as u32,
            )
        };
        let sides = [
            at(c, Affine::OWN, self.count - 1),
            c.add(Kind::Param(last), Type::U32, &[]),
        ];
        limits
            .iter()
            .fold(c.test(Op::Gt, sides[0], sides[1]), |is_unusual, limit| {
                self.steepest = self
                    .steepest
                    .max(limit.index.scale as u64 + u64::from(limit.index.offset > 0));
                let (index, bound) = (
                    at(
                        c,
                        limit.index,
                        if limit.is_below { self.count - 1 } else { 0 },
                    ),
                    c.value(limit.bound, &mut ()),
                );
                let crosses = c.test(if limit.is_below { Op::Ge } else { Op::Le }, index, bound);
                c.test(Op::Or, is_unusual, crosses)
            })
    }

    /// The index of one of a stretch's words or vectors.
    fn part(&self, c: &mut Copier, stretch: &Stretch, part: u32) -> Id {
        let gid = c.add(Kind::Builtin(Builtin::Gid), Builtin::Gid.ty(), &[]);
        let position = c.add(Kind::Swizzle([0; 4]), Type::U32, &[gid]);
        let first = c.with(
            Op::Mul,
            position,
            stretch.scale * self.count / stretch.breadth,
        );
        c.with(Op::Add, first, part)
    }

    /// Declares a stretch's variables. One that is wholly overwritten is loaded only under a
    /// condition.
    fn load(&mut self, c: &mut Copier, at: usize, only_if: Option<Id>, body: &mut Vec<Stmt>) {
        let stretch = &self.stretches[at];
        let name = c.module[stretch.memory].name.clone();
        let ty = c.module[stretch.memory].element.ty();
        let mut vars = Vec::new();
        let mut loading = Vec::new();
        for part in 0..stretch.scale * self.count / stretch.breadth {
            let index = self.part(c, stretch, part);
            let loaded = c.add(
                Kind::LoadWide(stretch.memory),
                stretch.moved(c.module),
                &[index],
            );
            let loaded = c.declare(&mut loading, &format!("{name}_part"), loaded, false);
            vars.extend((!stretch.is_written).then_some(loaded));
            for element in (0..stretch.breadth).filter(|_| stretch.is_written) {
                let zero = c.zero(ty);
                let (var, value) = (
                    c.declare(body, &format!("{name}_{}", vars.len()), zero, true),
                    unpack(c, stretch, loaded, element),
                );
                c.push(&mut loading, StmtKind::Assign(var, value));
                vars.push(var);
            }
        }
        match only_if {
            Some(condition) => c.push(
                body,
                StmtKind::If {
                    condition,
                    then: loading,
                    otherwise: Vec::new(),
                },
            ),
            None => body.extend(loading),
        }
        self.stretches[at].vars = vars;
    }

    fn write_back(&self, c: &mut Copier, stretch: &Stretch, body: &mut Vec<Stmt>) {
        let moved = stretch.moved(c.module);
        for (part, vars) in (0..).zip(stretch.vars.chunks(stretch.breadth as usize)) {
            let mut word = |vars: &[VarId]| {
                let first = c.read(vars[0]);
                (1..).zip(&vars[1..]).fold(first, |word, (place, &var)| {
                    let byte = c.read(var);
                    let shifted = c.with(Op::Shl, byte, 8 * place);
                    c.add(Kind::Op(Op::BitOr), Type::U32, &[word, shifted])
                })
            };
            let words: Vec<Id> = vars
                .chunks(vars.len() / moved.words())
                .map(&mut word)
                .collect();
            let operands = [
                self.part(c, stretch, part),
                if moved.is_vector() {
                    c.add(Kind::Construct, moved, &words)
                } else {
                    words[0]
                },
            ];
            let store = c.add(Kind::StoreWide(stretch.memory), Type::NONE, &operands);
            c.push(body, StmtKind::Eval(store));
        }
    }

    /// The stretch and the element of it that an access of the current copy reaches.
    fn element(&self, module: &Module, memory: MemoryId, index: Id) -> Option<(&Stretch, u32)> {
        let stretch = self
            .stretches
            .iter()
            .find(|stretch| stretch.memory == memory)?;
        let index =
            Affine::of(module, index).filter(|index| index.scale == i64::from(stretch.scale))?;
        u32::try_from(index.scale * i64::from(self.copy) + index.offset)
            .ok()
            .filter(|&element| element < stretch.scale * self.count)
            .map(|element| (stretch, element))
    }
}

impl Changes for Rewrite {
    fn value(&mut self, c: &mut Copier, id: Id) -> Option<Id> {
        if c.module.axis_of(id) == Some((Builtin::Gid, 0)) {
            return Some(c.read(self.gid));
        }
        let (Kind::Load(memory), &[index]) = (c.module[id].kind, c.module.operands(id)) else {
            return None;
        };
        let (stretch, element) = self.element(c.module, memory, index)?;
        if !stretch.is_written {
            return Some(unpack(
                c,
                stretch,
                stretch.vars[(element / stretch.breadth) as usize],
                element % stretch.breadth,
            ));
        }
        // What was stored out of bounds must not be read back.
        let (kept, index) = (c.read(stretch.vars[element as usize]), c.value(index, self));
        Some(c.if_within(memory, index, kept))
    }

    fn store(
        &mut self,
        c: &mut Copier,
        memory: MemoryId,
        index: Id,
        value: Id,
    ) -> Option<StmtKind> {
        let var = self
            .element(c.module, memory, index)
            .map(|(stretch, element)| stretch.vars[element as usize])?;
        let value = c.value(value, self);
        Some(StmtKind::Assign(
            var,
            if c.module[memory].element == Element::Byte {
                c.with(Op::BitAnd, value, 255)
            } else {
                value
            },
        ))
    }
}

/// One element of a word or vector that has been loaded.
fn unpack(c: &mut Copier, stretch: &Stretch, loaded: VarId, element: u32) -> Id {
    let (moved, whole) = (stretch.moved(c.module), c.read(loaded));
    let in_word = stretch.breadth / moved.words() as u32;
    let word = if moved.is_vector() {
        c.add(
            Kind::Swizzle([(element / in_word) as u8; 4]),
            Type::scalar(moved.scalar),
            &[whole],
        )
    } else {
        whole
    };
    if in_word == 1 {
        return word;
    }
    let shifted = c.with(Op::Shr, word, 8 * (element % 4));
    c.with(Op::BitAnd, shifted, 255)
}

/// An index stays strictly on one side of a bound that is the same for all invocations.
struct Limit {
    index: Affine,
    bound: Id,
    is_below: bool,
}

/// Follows the path that nearly every invocation takes, away from both ends of the data, to find
/// what it surely stores.
struct Usual<'m> {
    module: &'m Module,
    /// What that path assumes.
    limits: Vec<Limit>,
    /// Buffers and offsets.
    stored: FxHashSet<(MemoryId, i64)>,
    read: FxHashSet<MemoryId>,
}

impl Usual<'_> {
    fn block(&mut self, block: &[Stmt]) {
        let module = self.module;
        module.each_node_in(block, &mut |id| {
            self.read
                .extend(if let Kind::Load(memory) = module[id].kind {
                    Some(memory)
                } else {
                    None
                })
        });
        for stmt in block {
            match stmt.kind {
                StmtKind::Eval(id) if let Kind::Store(memory) = module[id].kind => {
                    self.stored.extend(
                        Affine::of(module, module.operands(id)[0])
                            .map(|index| (memory, index.offset)),
                    );
                }
                StmtKind::If {
                    condition,
                    ref then,
                    ref otherwise,
                } => match self.truth(condition, 6) {
                    Some(truth) => self.block(if truth { then } else { otherwise }),
                    None => {
                        let before = self.stored.clone();
                        self.block(then);
                        let by_then = std::mem::replace(&mut self.stored, before);
                        self.block(otherwise);
                        self.stored.retain(|stored| by_then.contains(stored));
                    }
                },
                _ => {}
            }
        }
    }

    fn truth(&mut self, condition: Id, reach: u32) -> Option<bool> {
        let module = self.module;
        let condition = self.module.resolve(condition);
        let reach = reach.checked_sub(1)?;
        match (module[condition].kind, module.operands(condition)) {
            (Kind::Op(Op::Not), &[inner]) => self.truth(inner, reach).map(|truth| !truth),
            (Kind::Op(Op::And | Op::Both | Op::BitAnd), &[a, b]) => {
                Some(self.truth(a, reach)? && self.truth(b, reach)?)
            }
            (Kind::Op(Op::Or | Op::Either | Op::BitOr), &[a, b]) => {
                Some(self.truth(a, reach)? || self.truth(b, reach)?)
            }
            (Kind::Op(op), &[a, b]) if matches!(op.rule(), Rule::Test(_)) => {
                let is_left = Affine::of(module, a).is_some();
                let (index, bound) = (
                    Affine::of(module, if is_left { a } else { b })?,
                    module.resolve(if is_left { b } else { a }),
                );
                if index.offset < 0 || module[bound].phase > Phase::Host || self.limits.len() >= 16
                {
                    return None;
                }
                // A small constant marks the start of the data, and anything else its end.
                let is_below = module.constant(bound).is_none_or(|words| words[0] > 16);
                self.limits.push(Limit {
                    index,
                    bound,
                    is_below,
                });
                Some(
                    op == Op::Ne
                        || (op != Op::Eq && matches!(op, Op::Lt | Op::Le) == (is_below == is_left)),
                )
            }
            _ => None,
        }
    }
}
