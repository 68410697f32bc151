//! Turns costly pure functions of one byte into tables, and puts large tables where a GPU reads
//! them quickly.

use super::copy::size;
use crate::base::limits;
use crate::ir::value::Words;
use crate::ir::{Element, Role, Scalar, Type};
use crate::middle::eval::{Known, evaluate};
use crate::middle::typed::*;

/// Operations that a look-up must save, and the most that are worked out 256 times.
const WORTHWHILE: std::ops::Range<usize> = 12..4000;
const MOST_TABLES: usize = 8;

/// What a node's value depends on.
#[derive(Clone, Copy, PartialEq)]
enum Depends {
    Nothing,
    /// Only on the byte that this load or variable gives.
    Byte(Id),
    More,
}

/// One that has been made, and that an equal function can share.
struct Table {
    ty: Type,
    words: Vec<u32>,
    memory: MemoryId,
}

pub(super) fn tabulate(module: &mut Module) {
    if !module
        .memories
        .iter()
        .any(|memory| memory.element == Element::Byte)
    {
        return;
    }
    let (mut known, mut tables) = (vec![None; module.nodes.len()], Vec::new());
    super::each_body(module, |module, body, _| {
        each_stmt(body, &mut |stmt| {
            for root in stmt.roots() {
                _ = analyze(module, root, &mut known);
            }
            for root in stmt.roots() {
                replace(module, root, &known, &mut tables);
            }
        });
    });
}

/// Also gives the operations that it takes.
fn analyze(module: &Module, id: Id, known: &mut [Option<(Depends, usize)>]) -> (Depends, usize) {
    let operands: smallvec::SmallVec<[_; 4]> = module
        .operands(id)
        .iter()
        .map(|&operand| analyze(module, operand, known))
        .collect();
    let is_byte = |id: Id| match module[id].kind {
        Kind::Load(memory) => module[memory].element == Element::Byte,
        _ => false,
    };
    let own = match module[id].kind {
        _ if module.constant(id).is_some() => (Depends::Nothing, 0),
        _ if is_byte(id) => (Depends::Byte(id), 0),
        Kind::Var(var) => match module[var].value.filter(|_| !module[var].is_assigned) {
            Some(value) if is_byte(value) => (Depends::Byte(id), 0),
            // Only a variable can be read again from here.
            Some(value)
                if let Some(Some(through @ (Depends::Byte(byte), _))) =
                    known.get(value.index()).copied()
                    && !is_byte(byte) =>
            {
                through
            }
            _ => (Depends::More, 0),
        },
        Kind::Call(callee) if module[callee].usage.phase() == Phase::Compile => {
            combine(module, &operands, size(module, &module[callee].body))
        }
        Kind::Op(_)
        | Kind::Convert
        | Kind::Bitcast
        | Kind::Construct
        | Kind::Swizzle(_)
        | Kind::Index
            if !module.has_effect(id) =>
        {
            combine(module, &operands, 1)
        }
        _ => (Depends::More, 0),
    };
    if let Some(known) = known.get_mut(id.index()) {
        *known = Some(own);
    }
    own
}

fn combine(module: &Module, operands: &[(Depends, usize)], cost: usize) -> (Depends, usize) {
    operands
        .iter()
        .fold((Depends::Nothing, cost), |(all, cost), &(one, more)| {
            let depends = match (all, one) {
                (Depends::Nothing, other) | (other, Depends::Nothing) => other,
                (Depends::Byte(a), Depends::Byte(b)) if module.same(a, b) => all,
                _ => Depends::More,
            };
            (depends, cost.saturating_add(more))
        })
}

fn replace(
    module: &mut Module,
    id: Id,
    known: &[Option<(Depends, usize)>],
    tables: &mut Vec<Table>,
) {
    let Node {
        kind, ty, origin, ..
    } = module[id];
    if let Some(&Some((Depends::Byte(byte), cost))) = known.get(id.index())
        && WORTHWHILE.contains(&cost)
        && matches!(ty, Type::U32 | Type::I32 | Type::F32)
        && !matches!(kind, Kind::Var(_))
        && let Some(words) = (0..256)
            .map(|value| {
                Some(
                    evaluate(
                        module,
                        id,
                        &mut Given {
                            module,
                            byte: module[byte].kind,
                            value,
                        },
                    )?[0],
                )
            })
            .collect::<Option<Vec<u32>>>()
        && (ty != Type::F32 || words.iter().all(|&bits| f32::from_bits(bits).is_finite()))
        && let Some(table) = table(module, ty, words, origin, tables)
    {
        return module[id] = module.node(Kind::Load(table), ty, &[byte], origin);
    }
    for operand in module.operands(id).to_vec() {
        replace(module, operand, known, tables);
    }
}

fn table(
    module: &mut Module,
    ty: Type,
    words: Vec<u32>,
    origin: Origin,
    tables: &mut Vec<Table>,
) -> Option<MemoryId> {
    if let Some(same) = tables
        .iter()
        .find(|table| table.ty == ty && table.words == words)
    {
        return Some(same.memory);
    } else if tables.len() >= MOST_TABLES || module.memories.len() >= limits::BUFFERS {
        return None;
    }
    let (id, space) = (
        MemoryId(module.memories.len() as u32),
        Space::Table {
            length: 256,
            words: module.add_words(&words),
        },
    );
    module.memories.push(Memory {
        name: "by_byte".into(),
        element: ty.into(),
        space,
        origin,
    });
    tables.push(Table {
        ty,
        words,
        memory: id,
    });
    Some(id)
}

struct Given<'m> {
    module: &'m Module,
    byte: Kind,
    value: u32,
}

impl Known for Given<'_> {
    fn value(&mut self, kind: Kind) -> Option<Words> {
        match kind {
            _ if kind == self.byte => Some(Words::from_elem(self.value, 1)),
            Kind::Var(var) => evaluate(self.module, self.module[var].value?, self),
            _ => None,
        }
    }
}

/// A driver copies a constant array for each invocation that indexes it, or serves one index at a
/// time. A buffer is served from the cache.
pub(super) fn move_tables_to_buffers(module: &mut Module) {
    for id in (0..module.memories.len() as u32).map(MemoryId) {
        let Space::Table {
            length: 65..,
            words,
        } = module[id].space
        else {
            continue;
        };
        let users: Vec<&Kernel> = module
            .kernels
            .iter()
            .filter(|kernel| kernel.usage.access(id).any(Access::LOAD))
            .collect();
        let mut is_for_host = false;
        let host_values = module
            .kernels
            .iter()
            .flat_map(|kernel| &kernel.over)
            .copied()
            .chain(module.host_values());
        for value in host_values {
            is_for_host |= module[value].reads;
        }
        let ty = module[id].element.ty();
        let fits = !ty.holds(Scalar::Bool) && !ty.holds(Scalar::F16);
        if fits
            && !is_for_host
            && !users.is_empty()
            && users
                .iter()
                .all(|kernel| kernel.usage.bindings(module) < super::BINDINGS)
        {
            let binding = module.free_bindings().next().unwrap_or_default();
            module.inits.push(Init::Table(words));
            let init = Some(InitId(module.inits.len() as u32 - 1));
            module[id].space = Space::Buffer(Buffer {
                role: Role::Temp,
                binding,
                length: None,
                init,
                view: None,
            });
        }
    }
}
