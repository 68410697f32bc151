//! Lists where a kernel loads and stores, and under which guards.

use rustc_hash::FxHashMap;

use super::count::Count;
use crate::ir::*;

/// An index or a bound past this is more likely a probe than a size.
const LARGEST: u32 = 1 << 24;
/// Guards past this many are not followed.
const GUARDS: usize = 16;

/// What counts upward from 0.
#[derive(Clone, Copy, PartialEq)]
pub enum Counter {
    Gid,
    Wid,
    Lid,
    Loop(StmtId),
}

/// `stride * counter`, plus something from `low` to `high`.
#[derive(Clone, Copy, PartialEq)]
pub struct Linear {
    pub counter: Option<Counter>,
    pub stride: u32,
    pub low: u32,
    pub high: u32,
}

#[derive(Clone)]
pub enum Guard {
    /// The counter is below a count that the inputs give.
    Below(Counter, Count),
    /// The index lies within a buffer whose length is being sought.
    Within(Linear, Name),
    /// Some other test of a position.
    Unknown,
}

pub struct Access {
    pub buffer: Name,
    pub index: Option<Linear>,
    /// The index depends on a counter, and not only on data.
    pub is_positional: bool,
    pub is_write: bool,
    pub guards: Vec<Guard>,
}

#[derive(Default)]
pub struct Survey {
    /// Workgroup memory is left out.
    pub accesses: Vec<Access>,
    /// Buffers without a length, whose length the code uses for more than a guard.
    pub measured: Vec<Name>,
    /// It reads `gid.x` or `wid.x`.
    pub tells_groups_apart: bool,
    /// It reads `y` or `z` of `gid` or `wid`.
    pub has_more_axes: bool,
    pub has_atomics: bool,
}

#[derive(Clone)]
enum Shape {
    Linear(Linear),
    Count(Count),
    /// The length of a buffer that has none yet.
    Sought(Name),
    /// What holds if it is true, and what if it is false.
    Test {
        then: Vec<Guard>,
        otherwise: Vec<Guard>,
    },
    Other,
}

#[derive(Clone)]
struct Value {
    shape: Shape,
    is_positional: bool,
}

struct Surveyor<'p> {
    program: &'p Program,
    buffers: FxHashMap<Name, &'p Buffer>,
    width: u32,
    variables: FxHashMap<Name, Vec<Value>>,
    guards: Vec<Guard>,
    survey: Survey,
}

/// `width` is that of a workgroup.
pub fn survey(program: &Program, body: Block, width: u32) -> Survey {
    let buffers = program
        .default_bindings()
        .map(|(item, buffer, _)| (item.name.name, buffer))
        .collect();
    let mut surveyor = Surveyor {
        program,
        buffers,
        width,
        variables: FxHashMap::default(),
        guards: Vec::new(),
        survey: Survey::default(),
    };
    surveyor.block(body);
    surveyor.survey
}

/// How a block can end.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Continues,
    MayReturn,
    Returns,
}

impl Surveyor<'_> {
    /// Leaves behind the guards that its early returns set up.
    fn block(&mut self, block: Block) -> Exit {
        let (mut exit, mut declared) = (Exit::Continues, Vec::new());
        for &id in &self.program[block] {
            match self.stmt(id, &mut declared) {
                Exit::Continues => {}
                _ if exit == Exit::Returns => {}
                other => exit = other,
            }
        }
        for name in declared {
            self.variables.entry(name).or_default().pop();
        }
        exit
    }

    fn stmt(&mut self, id: StmtId, declared: &mut Vec<Name>) -> Exit {
        match self.program[id].kind {
            StmtKind::Let {
                name,
                mutable,
                value: Some(value),
                ..
            } => {
                let mut value = self.expr(value);
                if mutable {
                    self.consume(&value);
                    // It may count the passes of a loop.
                    value = Value {
                        shape: Shape::Other,
                        is_positional: true,
                    };
                }
                self.variables.entry(name.name).or_default().push(value);
                declared.push(name.name);
            }
            StmtKind::Assign { target, value, .. } => {
                if self.program[target].kind == ExprKind::Index {
                    self.access(target, true);
                }
                let value = self.expr(value);
                self.consume(&value);
            }
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => return self.branch(condition, then, otherwise),
            StmtKind::For {
                name,
                from,
                to,
                body,
            } => return self.repeat(id, name.name, [from, to], body),
            StmtKind::Block(body) => return self.block(body),
            StmtKind::Return(_) => return Exit::Returns,
            _ => {}
        }
        Exit::Continues
    }

    fn branch(&mut self, condition: ExprId, then: Block, otherwise: Block) -> Exit {
        let condition = self.expr(condition);
        let [if_true, if_false] = self.outcomes(condition);
        let (first, after_first) = self.guarded(if_true, then);
        let (second, after_second) = self.guarded(if_false, otherwise);
        match (first, second) {
            (Exit::Continues, Exit::Continues) => return Exit::Continues,
            (Exit::Returns, Exit::Returns) => return Exit::Returns,
            (Exit::Returns, _) => self.add_guards(after_second),
            (_, Exit::Returns) => self.add_guards(after_first),
            _ => self.add_guards(vec![Guard::Unknown]),
        }
        Exit::MayReturn
    }

    fn repeat(&mut self, id: StmtId, name: Name, bounds: [ExprId; 2], body: Block) -> Exit {
        let [from, to] = bounds.map(|bound| self.expr(bound));
        self.consume(&from);
        self.consume(&to);
        let (shape, guards) = match (from.number(), to.number(), to.shape) {
            (Some(low), Some(end), _) if low < end => (range(low, end - 1), Vec::new()),
            (Some(_), _, Shape::Count(end)) => (
                counting(Counter::Loop(id)),
                vec![Guard::Below(Counter::Loop(id), end)],
            ),
            _ => (Shape::Other, Vec::new()),
        };
        self.variables.entry(name).or_default().push(Value {
            shape,
            is_positional: true,
        });
        let (exit, _) = self.guarded(guards, body);
        self.variables.entry(name).or_default().pop();
        if exit == Exit::Continues {
            return exit;
        }
        self.add_guards(vec![Guard::Unknown]);
        Exit::MayReturn
    }

    /// Also gives the added guards that hold at the end of the block.
    fn guarded(&mut self, guards: Vec<Guard>, block: Block) -> (Exit, Vec<Guard>) {
        let outer = self.guards.len();
        self.add_guards(guards);
        let exit = self.block(block);
        (exit, self.guards.split_off(outer))
    }

    fn add_guards(&mut self, guards: Vec<Guard>) {
        self.guards = both(std::mem::take(&mut self.guards), guards);
    }

    /// The guards that hold if a condition is true, and if it is false.
    fn outcomes(&mut self, condition: Value) -> [Vec<Guard>; 2] {
        if let Shape::Test { then, otherwise } = condition.shape {
            return [then, otherwise];
        }
        self.consume(&condition);
        [
            unknown(condition.is_positional),
            unknown(condition.is_positional),
        ]
    }

    /// Notes that a value is used in a way that is not followed.
    fn consume(&mut self, value: &Value) {
        let mut measure = |buffer| {
            if !self.survey.measured.contains(&buffer) {
                self.survey.measured.push(buffer);
            }
        };
        match &value.shape {
            &Shape::Sought(buffer) => measure(buffer),
            Shape::Test { then, otherwise } => {
                for guard in then.iter().chain(otherwise) {
                    if let &Guard::Within(_, buffer) = guard {
                        measure(buffer);
                    }
                }
            }
            _ => {}
        }
    }

    fn buffer(&self, name: ExprId) -> Option<(Name, &Buffer)> {
        let ExprKind::Name(name) = self.program[name].kind else {
            return None;
        };
        Some((name, self.buffers.get(&name)?))
    }

    fn access(&mut self, place: ExprId, is_write: bool) -> Value {
        let data = Value {
            shape: Shape::Other,
            is_positional: false,
        };
        let &[buffer, index] = self.program.operands(place) else {
            return data;
        };
        let index = self.expr(index);
        self.consume(&index);
        let Some((buffer, declared)) = self
            .buffer(buffer)
            .filter(|(_, declared)| declared.role != Role::Shared)
        else {
            return data;
        };
        let is_byte = &self.program[declared.element.name] == "bytes";
        let (is_positional, guards) = (index.is_positional, self.guards.clone());
        let index = index
            .linear()
            .filter(|index| index.stride < LARGEST && index.high < LARGEST);
        self.survey.accesses.push(Access {
            buffer,
            index,
            is_positional,
            is_write,
            guards,
        });
        if is_byte {
            Value {
                shape: range(0, 255),
                ..data
            }
        } else {
            data
        }
    }

    fn expr(&mut self, id: ExprId) -> Value {
        let program = self.program;
        let shape = match (program[id].kind, program.operands(id)) {
            (ExprKind::Literal(Literal::U32(number)), _) => range(number, number),
            (ExprKind::Name(name), _)
                if let Some(value) = self.variables.get(&name).and_then(|all| all.last()) =>
            {
                return value.clone();
            }
            (ExprKind::Index, _) => return self.access(id, false),
            (ExprKind::Field(axis), &[base])
                if let ExprKind::Builtin(builtin) = program[base].kind =>
            {
                return Value {
                    shape: self.id(builtin, &program[axis]),
                    is_positional: true,
                };
            }
            (ExprKind::Builtin(_), _) => {
                return Value {
                    shape: Shape::Other,
                    is_positional: true,
                };
            }
            (ExprKind::Op(Op::Len), &[buffer]) => match self.buffer(buffer) {
                Some((_, buffer)) if buffer.role == Role::Shared => Shape::Other,
                Some((name, buffer)) if buffer.role.is_writable() && buffer.length.is_none() => {
                    Shape::Sought(name)
                }
                Some((name, _)) => Shape::Count(Count::Length(name)),
                None => Shape::Other,
            },
            (ExprKind::Op(op), &[place, ref rest @ ..]) if op.takes_element() => {
                self.survey.has_atomics = true;
                self.access(place, true);
                self.opaque(rest);
                // It may give a slot in a queue.
                return Value {
                    shape: Shape::Other,
                    is_positional: true,
                };
            }
            (ExprKind::Op(op), &[left, right]) => {
                let (left, right) = (self.expr(left), self.expr(right));
                return self.binary(op, left, right);
            }
            (ExprKind::Op(Op::Not), &[operand]) => {
                let operand = self.expr(operand);
                let is_positional = operand.is_positional;
                let [otherwise, then] = self.outcomes(operand);
                return Value {
                    shape: Shape::Test { then, otherwise },
                    is_positional,
                };
            }
            (_, operands) => return self.opaque(operands),
        };
        Value {
            shape,
            is_positional: false,
        }
    }

    fn opaque(&mut self, operands: &[ExprId]) -> Value {
        let mut is_positional = false;
        for &operand in operands {
            let value = self.expr(operand);
            self.consume(&value);
            is_positional |= value.is_positional;
        }
        Value {
            shape: Shape::Other,
            is_positional,
        }
    }

    fn id(&mut self, builtin: Builtin, axis: &str) -> Shape {
        let counter = match builtin {
            Builtin::Gid => Counter::Gid,
            Builtin::Wid => Counter::Wid,
            _ => Counter::Lid,
        };
        self.survey.tells_groups_apart |= counter != Counter::Lid && axis == "x";
        self.survey.has_more_axes |= counter != Counter::Lid && axis != "x";
        if axis == "x" {
            counting(counter)
        } else {
            Shape::Other
        }
    }

    fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        let is_positional = left.is_positional || right.is_positional;
        let shape = match op {
            Op::And | Op::Or => {
                let ([left_true, left_false], [right_true, right_false]) =
                    (self.outcomes(left), self.outcomes(right));
                let either = |left: &[Guard], right: &[Guard]| {
                    unknown(!left.is_empty() || !right.is_empty())
                };
                Some(if op == Op::And {
                    Shape::Test {
                        otherwise: either(&left_false, &right_false),
                        then: both(left_true, right_true),
                    }
                } else {
                    Shape::Test {
                        then: either(&left_true, &right_true),
                        otherwise: both(left_false, right_false),
                    }
                })
            }
            _ => {
                let shape =
                    comparison(op, &left, &right).or_else(|| self.arithmetic(op, &left, &right));
                if shape.is_none() {
                    self.consume(&left);
                    self.consume(&right);
                }
                shape
            }
        };
        Value {
            shape: shape.unwrap_or(Shape::Other),
            is_positional,
        }
    }

    fn arithmetic(&self, op: Op, left: &Value, right: &Value) -> Option<Shape> {
        if matches!(op, Op::Add | Op::Mul | Op::BitAnd)
            && left.number().is_some()
            && right.number().is_none()
        {
            return self.arithmetic(op, right, left);
        }
        let (op, number) = match (op, right.number()) {
            (Op::Shl, Some(count)) => (Op::Mul, Some(1 << (count % 32))),
            (Op::Shr, Some(count)) => (Op::Div, Some(1 << (count % 32))),
            other => other,
        };
        match (op, &left.shape, number) {
            (Op::Add, &Shape::Linear(left), _) => {
                self.sum(left, right.linear()?).map(Shape::Linear)
            }
            (Op::Mul, Shape::Linear(left), Some(factor @ 1..)) => Some(Shape::Linear(Linear {
                counter: left.counter,
                stride: left.stride.checked_mul(factor)?,
                low: left.low.checked_mul(factor)?,
                high: left.high.checked_mul(factor)?,
            })),
            (Op::Add | Op::Mul | Op::Div, Shape::Count(count), Some(number @ 1..LARGEST))
                if count.depth() < 4 =>
            {
                Some(Shape::Count(count.clone().by(op, number)))
            }
            (Op::BitAnd, Shape::Other | Shape::Linear(_), Some(mask))
                if left.number().is_none() =>
            {
                Some(range(0, mask))
            }
            (Op::Rem, Shape::Other | Shape::Linear(_), Some(divisor @ 1..))
                if left.number().is_none() =>
            {
                Some(range(0, divisor - 1))
            }
            _ => None,
        }
    }

    fn sum(&self, left: Linear, right: Linear) -> Option<Linear> {
        let (low, high) = (
            left.low.checked_add(right.low)?,
            left.high.checked_add(right.high)?,
        );
        let (counter, stride) = match (left.counter, right.counter) {
            (counter, None) | (None, counter) => (counter, left.stride.max(right.stride)),
            (Some(Counter::Lid), Some(Counter::Wid)) => return self.sum(right, left),
            (Some(Counter::Wid), Some(Counter::Lid))
                if right.stride.checked_mul(self.width) == Some(left.stride) =>
            {
                (Some(Counter::Gid), right.stride)
            }
            _ => return None,
        };
        Some(Linear {
            counter,
            stride,
            low,
            high,
        })
    }
}

impl Value {
    fn linear(&self) -> Option<Linear> {
        if let Shape::Linear(linear) = self.shape {
            Some(linear)
        } else {
            None
        }
    }

    fn number(&self) -> Option<u32> {
        self.linear()
            .filter(|linear| linear.counter.is_none() && linear.low == linear.high)
            .map(|linear| linear.low)
    }
}

fn range(low: u32, high: u32) -> Shape {
    Shape::Linear(Linear {
        counter: None,
        stride: 0,
        low,
        high,
    })
}

fn counting(counter: Counter) -> Shape {
    Shape::Linear(Linear {
        counter: Some(counter),
        stride: 1,
        low: 0,
        high: 0,
    })
}

fn unknown(is_positional: bool) -> Vec<Guard> {
    if is_positional {
        vec![Guard::Unknown]
    } else {
        Vec::new()
    }
}

fn both(mut guards: Vec<Guard>, more: Vec<Guard>) -> Vec<Guard> {
    for guard in more {
        if guards.len() <= GUARDS {
            guards.push(if guards.len() == GUARDS {
                Guard::Unknown
            } else {
                guard
            });
        }
    }
    guards
}

fn comparison(op: Op, left: &Value, right: &Value) -> Option<Shape> {
    let (then, otherwise) = match op {
        Op::Lt => (below(left, right, 0), below(right, left, 1)),
        Op::Le => (below(left, right, 1), below(right, left, 0)),
        Op::Gt => (below(right, left, 0), below(left, right, 1)),
        Op::Ge => (below(right, left, 1), below(left, right, 0)),
        Op::Eq if right.number().is_some() => (below(left, right, 1), None),
        Op::Ne if right.number().is_some() => (None, below(left, right, 1)),
        _ => return None,
    };
    then.as_ref().or(otherwise.as_ref())?;
    let or_unknown = |guard: Option<Guard>| vec![guard.unwrap_or(Guard::Unknown)];
    Some(Shape::Test {
        then: or_unknown(then),
        otherwise: or_unknown(otherwise),
    })
}

/// What `small < large + slack` says.
fn below(small: &Value, large: &Value, slack: u32) -> Option<Guard> {
    let index = small
        .linear()
        .filter(|index| index.low == index.high && index.high.max(index.stride) < LARGEST)?;
    let limit = match &large.shape {
        &Shape::Sought(buffer) => {
            let last = index.high.checked_sub(slack)?;
            return Some(Guard::Within(
                Linear {
                    low: last,
                    high: last,
                    ..index
                },
                buffer,
            ));
        }
        Shape::Count(count) => count.clone(),
        _ => Count::Number(large.number().filter(|&number| number < LARGEST)?),
    };
    let counter = index.counter?;
    Some(Guard::Below(
        counter,
        match index.low.checked_sub(slack) {
            Some(offset) => limit.steps(index.stride, offset),
            None => limit.by(Op::Add, slack).steps(index.stride, index.low),
        },
    ))
}
