//! Writes expressions, with only the parentheses and guards that they need.

use std::borrow::Cow;

use super::{Field, Global, Writer};
use crate::ir::value::is_finite;
use crate::ir::{Builtin, Form, Op, Scalar, Type};
use crate::middle::typed::*;

/// The operator at the top of what was just written, unless that is a name, a literal or a call.
pub(super) type Top = Option<Op>;

pub(super) fn camel_case(spelling: &str) -> Cow<'_, str> {
    let Some((first, rest)) = spelling.split_once('_') else {
        return spelling.into();
    };
    rest.split('_')
        .fold(first.to_string(), |name, word| {
            name + &word[..1].to_ascii_uppercase() + &word[1..]
        })
        .into()
}

impl Writer<'_> {
    #[inline]
    pub(super) fn expr(&mut self, id: Id) -> Top {
        let local = if let Kind::Var(var) = self.module[id].kind {
            self.vars[var.index()].as_ref()
        } else {
            None
        };
        let Some(name) = local.or_else(|| self.spills.names.get(&id)) else {
            return self.unnamed(id);
        };
        self.out.code.push_str(name);
        None
    }

    fn unnamed(&mut self, id: Id) -> Top {
        let ty = self.module[id].ty;
        if ty.scalar != Scalar::F16 || self.has_f16 || !self.module.may_round(id) {
            return self.unrounded(id);
        }
        let stem = if ty.is_matrix() {
            "round_columns"
        } else {
            "round_half"
        };
        let round = self.support(stem, ty.of(Scalar::F32));
        self.put(format_args!("{round}("));
        self.unrounded(id);
        self.push(")");
        None
    }

    #[inline(always)]
    fn unrounded(&mut self, id: Id) -> Top {
        let module = self.module;
        let (Node { kind, ty, .. }, operands) = (module[id], module.operands(id));
        let name = match kind {
            Kind::Const(words) => return self.literal(ty, &module[words]),
            Kind::Var(var) => match module.constant(id) {
                Some(words) if !is_finite(ty, words) => return self.literal(ty, words),
                _ => self.global(Global::Const(var), |_| &module[var].name),
            },
            Kind::Builtin(Builtin::Groups) => self.field(Field::Groups).into(),
            Kind::Builtin(builtin) => self.own(builtin.name()),
            Kind::Len(memory) => self.field(Field::Length(memory)).into(),
            Kind::Param(param) => return self.param(param),
            Kind::Op(op @ (Op::Div | Op::Rem | Op::Shl | Op::Shr))
                if self.is_in_bounds(id) && module.constant(operands[1]).is_none() =>
            {
                return self.infix(op, operands[0], operands[1]);
            }
            Kind::Op(op) => return self.op(op, ty, operands),
            Kind::Convert => return self.convert(ty, operands[0]),
            Kind::Bitcast if ty == Type::U64 && module[operands[0]].ty.scalar == Scalar::U32 => {
                return self.expr(operands[0]);
            }
            Kind::Bitcast if ty.scalar == Scalar::U32 && module[operands[0]].ty == Type::U64 => {
                return self.expr(operands[0]);
            }
            Kind::Bitcast => {
                let spelled = self.spelled(ty);
                return self.call(format_args!("bitcast<{spelled}>"), operands);
            }
            Kind::Construct => return self.construct(ty, operands),
            Kind::Swizzle(picks) => {
                self.tight(operands[0]);
                self.push(".");
                self.out.code.extend(
                    picks[..ty.words()]
                        .iter()
                        .map(|&pick| char::from(b"xyzw"[usize::from(pick)])),
                );
                return None;
            }
            Kind::Sample(memory) => return self.sample(memory, operands[0]),
            Kind::Outputs => return self.stage_outputs(operands),
            Kind::Index => return self.index(id),
            Kind::Call(callee) => return self.call_function(callee, operands),
            _ => return self.access(id),
        };
        self.push(&name);
        None
    }

    /// Writes an expression, in parentheses if its top asks for them.
    pub(super) fn enclosed(&mut self, id: Id, needs: impl FnOnce(Op) -> bool) {
        let start = self.out.code.len();
        if self.expr(id).is_some_and(needs) {
            self.out.code.insert(start, '(');
            self.push(")");
        }
    }

    pub(super) fn tight(&mut self, id: Id) {
        self.enclosed(id, |_| true);
    }

    pub(super) fn call(&mut self, callee: impl std::fmt::Display, args: &[Id]) -> Top {
        self.put(format_args!("{callee}("));
        self.arguments(args);
        self.push(")");
        None
    }

    fn construct(&mut self, ty: Type, args: &[Id]) -> Top {
        let spelled = self.spelled(ty);
        self.call(spelled, args)
    }

    pub(super) fn arguments(&mut self, args: &[Id]) {
        for (position, &arg) in args.iter().enumerate() {
            self.push(if position > 0 { ", " } else { "" });
            // In `f(a < b, c > d)`, WGSL would read `<b, c>` as type arguments.
            self.enclosed(arg, |top| {
                position + 1 < args.len() && matches!(top, Op::Lt | Op::And | Op::Or)
            });
        }
    }

    fn call_function(&mut self, callee: FunctionId, args: &[Id]) -> Top {
        let name = self.function_name(callee);
        self.put(format_args!("{name}("));
        self.arguments(args);
        for builtin in Self::passed_builtins(&self.module[callee]) {
            let name = self.own(builtin.name());
            self.put(format_args!(
                "{}{name}",
                if self.out.code.ends_with('(') {
                    ""
                } else {
                    ", "
                }
            ));
        }
        self.push(")");
        None
    }

    fn call_support(&mut self, stem: &'static str, ty: Type, args: &[Id]) -> Top {
        let name = self.support(stem, ty);
        self.call(name, args)
    }

    pub(super) fn infix(&mut self, op: Op, left: Id, right: Id) -> Top {
        self.enclosed(left, |inner| op.encloses(inner, true));
        self.spaced(op);
        self.enclosed(right, |inner| {
            op.encloses(inner, false) || (op, inner) == (Op::Lt, Op::Shr)
        });
        Some(op)
    }

    fn spaced(&mut self, op: Op) {
        self.out.code.push(' ');
        self.out.code.push_str(op.spelling());
        self.out.code.push(' ');
    }

    fn op(&mut self, op: Op, ty: Type, operands: &[Id]) -> Top {
        let module = self.module;
        let operand_type = operands.first().map_or(ty, |&first| module[first].ty);
        if let Some(stem) = self.support_for(op, operand_type, operands) {
            return self.call_support(stem, operand_type, operands);
        }
        match (op, op.form(), operands) {
            (Op::Choose | Op::Pick, _, &[condition, then, otherwise]) => {
                self.call("select", &[otherwise, then, condition])
            }
            (Op::Both, _, &[left, right]) => self.infix(Op::And, left, right),
            (Op::Either, _, &[left, right]) => self.infix(Op::Or, left, right),
            (Op::BitXor, _, &[left, right]) if ty.scalar == Scalar::Bool => {
                self.infix(Op::Ne, left, right)
            }
            (Op::Shl | Op::Shr, _, &[value, count]) => self.shift(op, value, count),
            (Op::Add | Op::Sub | Op::Mul | Op::Div, _, &[left, right]) if ty.scalar.is_float() => {
                // WGSL repeats a scalar across a vector by itself here.
                let unsplat = |id: Id| match (module[id].kind, module.operands(id)) {
                    (Kind::Construct, &[scalar])
                        if !module[left].ty.is_matrix() && !module[right].ty.is_matrix() =>
                    {
                        scalar
                    }
                    _ => id,
                };
                if unsplat(right) != right {
                    self.infix(op, left, unsplat(right))
                } else {
                    self.infix(op, unsplat(left), right)
                }
            }
            (_, Form::Infix(_), &[left, right]) => self.infix(op, left, right),
            (Op::Negate, _, &[operand]) if ty.scalar == Scalar::U32 => {
                self.push("0u - ");
                self.enclosed(operand, |inner| Op::Sub.encloses(inner, false));
                Some(Op::Sub)
            }
            (_, Form::Prefix, &[operand]) => {
                self.push(op.spelling());
                self.tight(operand);
                Some(op)
            }
            _ => self.call(camel_case(op.spelling()), operands),
        }
    }

    /// The support function that stands in for an operator, where WGSL's own would differ from ours
    /// or not compile.
    fn support_for(&self, op: Op, ty: Type, operands: &[Id]) -> Option<&'static str> {
        let constant = |position: usize| self.module.constant(operands[position]);
        let is_needed = match op {
            Op::BitAnd | Op::BitOr | Op::BitXor | Op::BitNot => false,
            _ if ty == Type::U64 => true,
            Op::Div | Op::Rem if ty.scalar == Scalar::U32 => {
                constant(1).is_none_or(|divisor| divisor.contains(&0))
            }
            Op::Div if ty.scalar == Scalar::I32 => constant(1)
                .is_none_or(|divisor| divisor.contains(&0) || divisor.contains(&u32::MAX)),
            Op::Clamp => !constant(1).zip(constant(2)).is_some_and(|(low, high)| {
                let value = |word: &u32| crate::ir::value::number(ty.scalar, &[*word]);
                low.iter()
                    .map(value)
                    .zip(high.iter().map(value))
                    .all(|(low, high)| low <= high)
            }),
            Op::ExtractBits | Op::InsertBits => {
                let bounds = [operands.len() - 2, operands.len() - 1]
                    .map(|position| constant(position).map_or(0, |words| u64::from(words[0])));
                bounds[0] + bounds[1] > 32
            }
            Op::Rem
            | Op::AbsDiff
            | Op::MulHigh
            | Op::IsNan
            | Op::IsInf
            | Op::IsFinite
            | Op::Smoothstep
            | Op::Tanh
            | Op::Ldexp
            | Op::QuantizeToF16
            | Op::Pack4xI8Clamp
            | Op::Pack2x16Float
            | Op::Unpack2x16Float => true,
            _ => false,
        };
        is_needed.then(|| match op {
            Op::Add => "add",
            Op::Sub => "sub",
            Op::Mul => "mul",
            Op::Div => "div",
            Op::Rem => "rem",
            Op::Negate => "negate",
            Op::Shl => "shl",
            Op::Shr => "shr",
            Op::Eq => "eq",
            Op::Ne => "ne",
            Op::Lt => "lt",
            Op::Gt => "gt",
            Op::Le => "le",
            Op::Ge => "ge",
            Op::QuantizeToF16 => "round_half",
            _ => op.spelling(),
        })
    }

    /// WGSL masks a count itself, but not every driver under naga does, and a large constant count
    /// is an error.
    fn shift(&mut self, op: Op, value: Id, count: Id) -> Top {
        let (module, ty) = (self.module, self.module[count].ty);
        self.enclosed(value, |inner| op.encloses(inner, true));
        self.spaced(op);
        let is_small = |id| {
            module
                .constant(id)
                .is_some_and(|words| words.iter().all(|&word| word < 32))
        };
        if is_small(count)
            || (module[count].kind == Kind::Op(Op::BitAnd)
                && module.operands(count).iter().any(|&id| is_small(id)))
        {
            self.tight(count);
        } else if let Some(words) = module.constant(count) {
            self.literal(ty, &words.iter().map(|word| word % 32).collect::<Vec<_>>());
        } else {
            self.push("(");
            self.enclosed(count, |inner| Op::BitAnd.encloses(inner, true));
            self.push(" & ");
            self.literal(ty, &[31; 4][..ty.words()]);
            self.push(")");
        }
        Some(op)
    }

    fn convert(&mut self, to: Type, value: Id) -> Top {
        let from = self.module[value].ty;
        match (from.scalar, to.scalar) {
            (Scalar::F16, _) | (_, Scalar::F16) if !self.has_f16 => self.expr(value),
            (Scalar::F32, Scalar::U32) => self.call_support("u32_from", from, &[value]),
            (Scalar::F32, Scalar::I32) => self.call_support("i32_from", from, &[value]),
            (Scalar::F32 | Scalar::I32, Scalar::U64) => {
                self.call_support("u64_from", from, &[value])
            }
            (Scalar::U64, Scalar::Bool) => self.call_support("bool_from", from, &[value]),
            (Scalar::U64, Scalar::F32) => self.call_support("f32_from", from, &[value]),
            (Scalar::U64, _) => {
                self.push(if to == Type::I32 { "i32(" } else { "" });
                self.tight(value);
                self.push(if to == Type::I32 { ".x)" } else { ".x" });
                None
            }
            (_, Scalar::U64) => {
                self.push(if from == Type::BOOL {
                    "vec2u(u32("
                } else {
                    "vec2u("
                });
                self.expr(value);
                self.push(if from == Type::BOOL {
                    "), 0u)"
                } else {
                    ", 0u)"
                });
                None
            }
            _ => self.construct(to, &[value]),
        }
    }
}
