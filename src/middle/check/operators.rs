//! Applies the type rules of the operator table.

use super::exprs::Want;
use super::{Check, Checker, Context};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, counted};
use crate::ir::{Builtin, Domain, ExprId, ExprKind, Form, Literal, Op, Rule, Scalar, Span, Type};
use crate::middle::typed::*;

impl Checker<'_> {
    pub(super) fn op(
        &mut self,
        op: Op,
        args: &[ExprId],
        hint: Option<Scalar>,
        span: Span,
    ) -> Check<Id> {
        if args.len() != op.arity() && !matches!(op, Op::Print | Op::Assert | Op::Fail) {
            let message = format!(
                "`{}` takes {}, not {}",
                op.spelling(),
                counted(op.arity(), "argument"),
                args.len()
            );
            let params = if let Form::Call(params) = op.form() {
                params
            } else {
                "…"
            };
            return self.fail_with(
                Code::Arguments,
                message,
                format!("write `{}({params})`", op.spelling()),
                span,
            );
        }
        let float = |domain, otherwise| {
            if domain == Domain::Float {
                Some(Scalar::F32)
            } else {
                otherwise
            }
        };
        let (hint, alike) = match op.rule() {
            Rule::Command => return self.command(op, args, span),
            Rule::Memory => return self.special_access(op, args, span),
            Rule::Atomic => return self.atomic(op, args, span),
            _ if op == Op::Len => return self.length(args[0], span),
            _ if op == Op::Sample => return self.sample(args[0], args[1], span),
            _ if matches!(op, Op::And | Op::Or | Op::Choose) => {
                return self.lazy(op, args, hint, span);
            }
            _ if let (Op::Negate, ExprKind::Literal(literal @ Literal::Integer(_))) =
                (op, self.frame.program[args[0]].kind) =>
            {
                let magnitude = self.descend(args[0], |checker| {
                    checker.literal(literal, true, hint, span)
                })?;
                return self.operator(op, &mut [magnitude], span);
            }
            Rule::Same(domain) | Rule::Reduce(domain) => (float(domain, hint), 0..args.len()),
            Rule::Test(domain) => (float(domain, None), 0..args.len()),
            Rule::Counted(domain, counts) => (float(domain, hint), 0..args.len() - counts),
            Rule::Choice(0) => (hint, 1..3),
            Rule::Choice(_) => (hint, 0..2),
            Rule::Subgroup(domain) => (hint.filter(|_| domain != Domain::Any), 0..1),
            Rule::Exact(takes, gives) => {
                let ids = self.arguments(args, &[takes; 2])?;
                return Ok(self.add(Kind::Op(op), gives, &ids, span));
            }
            Rule::Special => (Some(Scalar::F32), 0..args.len()),
            Rule::Logic => (None, 0..0),
        };
        let rest = if op == Op::Ldexp {
            Want::Scalar(Scalar::I32)
        } else {
            Want::Default
        };
        let mut ids = self.operands(args, hint, |position| {
            if alike.contains(&position) {
                Want::Alike
            } else {
                rest
            }
        })?;
        self.refuse_changed_operands(op, args, &ids)?;
        self.operator(op, &mut ids, span)
    }

    /// Types an operator whose operands are checked, converting them in place.
    pub(super) fn operator(&mut self, op: Op, ids: &mut [Id], span: Span) -> Check<Id> {
        self.adapt_operands(ids)?;
        let ty = match op.rule() {
            _ if op == Op::Inverse
                && self.ty(ids[0]).is_matrix()
                && self.ty(ids[0]).rows == self.ty(ids[0]).columns =>
            {
                let matrix = self.at_full_precision(ids[0]);
                let inverse = self.inverse(matrix, span);
                return Ok(self.convert(inverse, self.ty(ids[0]).scalar));
            }
            _ if ids.iter().any(|&id| self.ty(id).is_matrix())
                && !matches!(op.rule(), Rule::Choice(_)) =>
            {
                self.matrix(op, ids, span)?
            }
            Rule::Same(domain) => match self.common(op, ids, domain, span)? {
                ty if op == Op::AbsDiff && ty.scalar == Scalar::I32 => ty.of(Scalar::U32),
                ty => ty,
            },
            Rule::Test(domain) => self.common(op, ids, domain, span)?.of(Scalar::Bool),
            Rule::Counted(domain, counts) => {
                let (values, counts) = ids.split_at_mut(ids.len() - counts);
                let ty = self.common(op, values, domain, span)?;
                for count in counts {
                    *count = self.count_for(op, *count, ty)?;
                }
                ty
            }
            Rule::Logic
                if op == Op::Not
                    && self.ty(ids[0]).is_vector()
                    && self.ty(ids[0]).scalar == Scalar::Bool =>
            {
                self.ty(ids[0])
            }
            Rule::Logic => {
                for id in ids.iter_mut() {
                    *id = self.truth(*id)?;
                }
                Type::BOOL
            }
            Rule::Choice(position) => {
                if position > 0 {
                    ids.reverse();
                }
                return self.choice(
                    Op::Pick,
                    ids[0],
                    [(Vec::new(), ids[1]), (Vec::new(), ids[2])],
                    span,
                );
            }
            Rule::Reduce(Domain::Any) => match self.ty(ids[0]) {
                ty if ty.is_vector() && ty.scalar == Scalar::Bool => Type::BOOL,
                _ => return self.truth(ids[0]),
            },
            Rule::Reduce(domain) => match self.common(op, ids, domain, span)? {
                ty if ty.is_scalar() && op == Op::Dot => return self.operator(Op::Mul, ids, span),
                ty => Type::scalar(ty.scalar),
            },
            Rule::Subgroup(domain) => return self.subgroup(op, ids, domain, span),
            _ => self.special(op, ids, span)?,
        };
        Ok(self.operation(op, ty, ids, span))
    }

    /// The one type of some operands, which must be in the operator's domain.
    fn common(&mut self, op: Op, ids: &mut [Id], domain: Domain, span: Span) -> Check<Type> {
        let first = self.ty(ids[0]);
        if first.is_plain()
            && domain.contains(first.scalar)
            && ids[1..].iter().all(|&id| self.ty(id) == first)
        {
            return Ok(first);
        }
        let mut ty = self.unify(
            ids,
            format_args!("the operands of `{}`", op.spelling()),
            span,
        )?;
        if ty.scalar == Scalar::Bool
            && !domain.contains(Scalar::Bool)
            && domain.contains(Scalar::U32)
        {
            for id in ids.iter_mut() {
                *id = self.widen(*id);
            }
            ty = self.ty(ids[0]);
        }
        if ty.is_plain() && domain.contains(ty.scalar) {
            return Ok(ty);
        }
        let error = Diagnostic::error(
            Code::TypeMismatch,
            format!("`{}` works on {domain}, not {ty}", op.spelling()),
        );
        let error = match domain {
            _ if ty.is_struct() => error.hint("use its fields, one at a time"),
            _ if ty.is_array() => error.hint("use its elements, one at a time"),
            Domain::Float => error.hint("convert it with `f32(…)`"),
            _ => error,
        };
        Err(self.report(error, span))
    }

    /// A shift's count or an exponent has a component for each of the value's. A bit field's bounds
    /// are scalars.
    fn count_for(&mut self, op: Op, count: Id, value: Type) -> Check<Id> {
        let (ty, scalar) = (
            self.ty(count),
            if op == Op::Ldexp {
                Scalar::I32
            } else {
                Scalar::U32
            },
        );
        if matches!(op, Op::ExtractBits | Op::InsertBits) {
            return self.count(count, "a bit position");
        }
        let is_vector = ty.is_vector() && ty.rows == value.rows && Domain::Word.contains(ty.scalar);
        let count = if is_vector || ty.scalar == scalar && ty.is_scalar() {
            count
        } else {
            self.count(count, "a count")?
        };
        let count = self.convert(count, scalar);
        Ok(self.splat(count, value.rows))
    }

    fn matrix(&mut self, op: Op, ids: &[Id], span: Span) -> Check<Type> {
        let (a, b) = (self.ty(ids[0]), self.ty(ids[ids.len() - 1]));
        let are_floats = a.scalar == b.scalar && !a.is_aggregate() && !b.is_aggregate();
        match op {
            Op::Add | Op::Sub if a == b => Ok(a),
            Op::Transpose => Ok(Type::matrix(a.rows, a.columns).of(a.scalar)),
            Op::Determinant if a.rows == a.columns => Ok(Type::scalar(a.scalar)),
            Op::Mul if are_floats && (a.is_scalar() || b.is_scalar()) => {
                Ok(if a.is_scalar() { b } else { a })
            }
            Op::Mul if are_floats && a.is_vector() && a.rows == b.rows => {
                Ok(Type::vector(a.scalar, b.columns))
            }
            Op::Mul if are_floats && a.is_matrix() && a.columns == b.rows => {
                Ok(Type::matrix(b.columns, a.rows).of(a.scalar))
            }
            _ if ids.len() == 1 => self.fail(
                Code::TypeMismatch,
                format!("`{}` does not work on {a}", op.spelling()),
                span,
            ),
            _ => self.fail(
                Code::TypeMismatch,
                format!("`{}` does not work on {a} and {b}", op.spelling()),
                span,
            ),
        }
    }

    fn special(&mut self, op: Op, ids: &mut [Id], span: Span) -> Check<Type> {
        let first = self.ty(ids[0]);
        let float = if first.scalar == Scalar::F16 {
            Scalar::F16
        } else {
            Scalar::F32
        };
        let vector = match op {
            Op::Transpose | Op::Determinant | Op::Inverse => {
                return self.fail(
                    Code::TypeMismatch,
                    format!("`{}` takes a matrix, not {first}", op.spelling()),
                    span,
                );
            }
            Op::Cross => Type::vector(float, 3),
            _ if first.is_vector() => first.of(float),
            _ => {
                return self.fail(
                    Code::TypeMismatch,
                    format!("`{}` takes a vector, not {first}", op.spelling()),
                    span,
                );
            }
        };
        for (position, id) in ids.iter_mut().enumerate() {
            let wanted = if (op, position) == (Op::Refract, 2) {
                Type::scalar(float)
            } else {
                vector
            };
            *id = self.coerce(*id, wanted)?;
        }
        Ok(vector)
    }

    fn subgroup(&mut self, op: Op, ids: &mut [Id], domain: Domain, span: Span) -> Check<Id> {
        self.on_device(format_args!("`{}`", op.spelling()), span)?;
        let ty = if domain == Domain::Any {
            ids[0] = self.truth(ids[0])?;
            if op == Op::SubgroupBallot {
                Type::vector(Scalar::U32, 4)
            } else {
                Type::BOOL
            }
        } else {
            self.common(op, &mut ids[..1], domain, span)?
        };
        // Not every device that has both `f16` and subgroups has them together.
        ids[0] = self.at_full_precision(ids[0]);
        let moved = if ty.scalar == Scalar::F16 {
            ty.of(Scalar::F32)
        } else {
            ty
        };
        let mut op = op;
        // Every shuffle becomes the plain one, from a lane that is in range.
        if let [_, lane] = ids {
            let binary =
                |checker: &mut Self, op, a, b| checker.add(Kind::Op(op), Type::U32, &[a, b], span);
            *lane = self.count(*lane, "a lane")?;
            let steps = [
                (Op::SubgroupShuffleXor, Op::BitXor),
                (Op::SubgroupShuffleUp, Op::Sub),
                (Op::SubgroupShuffleDown, Op::Add),
            ];
            if let Some((_, step)) = steps.into_iter().find(|step| step.0 == op) {
                let own = self.add(Kind::Builtin(Builtin::Lane), Type::U32, &[], span);
                *lane = binary(self, step, own, *lane);
            }
            let (size, one) = (
                self.add(Kind::Builtin(Builtin::SubgroupSize), Type::U32, &[], span),
                self.constant(Type::U32, &[1], span),
            );
            let last = binary(self, Op::Sub, size, one);
            (*lane, op) = (binary(self, Op::BitAnd, *lane, last), Op::SubgroupShuffle);
        }
        let id = self.add(Kind::Op(op), moved, ids, span);
        let combined = self.effect(id, "combined");
        Ok(self.convert(combined, ty.scalar))
    }

    /// `&&`, `||` and `?:`, whose later operands may be skipped.
    fn lazy(&mut self, op: Op, args: &[ExprId], hint: Option<Scalar>, span: Span) -> Check<Id> {
        let condition = self.condition(args[0]);
        if op == Op::Choose {
            // The arms never both run, so the one that has a type of its own can be checked first.
            let swapped = self.unit().shapes[args[1].index()].flexible;
            let (first, second) = if swapped {
                (args[2], args[1])
            } else {
                (args[1], args[2])
            };
            let hint = hint.or_else(|| self.default_scalar(&args[1..]));
            let first = self.detached(|checker| checker.expr(first, hint));
            let hint = first.1.map(|id| self.ty(id).scalar).ok().or(hint);
            let second = self.detached(|checker| checker.expr(second, hint));
            let (first, second) = ((first.0, first.1?), (second.0, second.1?));
            return self.choice(
                op,
                condition?,
                if swapped {
                    [second, first]
                } else {
                    [first, second]
                },
                span,
            );
        }
        let (before, right) = self.detached(|checker| checker.condition(args[1]));
        self.short_circuit(op, condition?, (before, right?), span)
    }

    /// `&&` or `||`, with the statements that must run before its right side.
    pub(super) fn short_circuit(
        &mut self,
        op: Op,
        left: Id,
        (before, right): (Vec<Stmt>, Id),
        span: Span,
    ) -> Check<Id> {
        if before.is_empty() && !self.module[right].loops {
            return Ok(self.add(Kind::Op(op), Type::BOOL, &[left, right], span));
        }
        let (right, settled) = (
            (before, right),
            (
                Vec::new(),
                self.constant(Type::BOOL, &[u32::from(op == Op::Or)], span),
            ),
        );
        self.choice(
            Op::Choose,
            left,
            if op == Op::And {
                [right, settled]
            } else {
                [settled, right]
            },
            span,
        )
    }

    /// Chooses between two values, each with the statements that must run before it.
    fn choice(
        &mut self,
        op: Op,
        condition: Id,
        arms: [(Vec<Stmt>, Id); 2],
        span: Span,
    ) -> Check<Id> {
        let mut values = [arms[0].1, arms[1].1];
        let mut ty = self.unify(&mut values, "the two sides of a choice", span)?;
        let tested = self.ty(condition);
        let by_component =
            op == Op::Pick && tested.is_vector() && tested.scalar == Scalar::Bool && ty.is_plain();
        let condition =
            if by_component && ty != Type::U64 && (ty.rows == 1 || ty.rows == tested.rows) {
                values = values.map(|value| self.splat(value, tested.rows));
                ty.rows = tested.rows;
                condition
            } else {
                self.truth(condition)?
            };
        let must_skip = op == Op::Choose
            && arms
                .iter()
                .any(|arm| !arm.0.is_empty() || self.module[arm.1].loops);
        if (ty.is_plain() && !must_skip) || self.frame.context == Context::Declaration {
            return Ok(self.add(Kind::Op(op), ty, &[condition, values[0], values[1]], span));
        }
        let zero = self.zero(ty, span);
        let var = self.temporary(zero, "chosen");
        self.module[var].is_assigned = true;
        let mut blocks = arms.map(|arm| arm.0);
        for (block, value) in blocks.iter_mut().zip(values) {
            block.push(Stmt {
                kind: StmtKind::Assign(var, value),
                origin: self.module[value].origin,
            });
        }
        let [then, otherwise] = blocks;
        self.emit(
            StmtKind::If {
                condition,
                then,
                otherwise,
            },
            span,
        );
        Ok(self.read(var, span))
    }

    fn length(&mut self, arg: ExprId, span: Span) -> Check<Id> {
        let length = match self.memory_named(arg).transpose()? {
            Some((memory, _)) => match self.module[memory].fixed_length() {
                Some(length) => length,
                None => return Ok(self.add(Kind::Len(memory), Type::U32, &[], span)),
            },
            None => match self.expr(arg, None).map(|id| self.ty(id))? {
                ty if let Some((_, length)) = ty.as_array() => length,
                ty if ty.is_vector() => {
                    return self.fail_with(
                        Code::TypeMismatch,
                        "`len` takes a buffer or an array",
                        "a vector has `length`",
                        span,
                    );
                }
                ty => {
                    return self.fail(
                        Code::TypeMismatch,
                        format!("`len` takes a buffer or an array, not {ty}"),
                        span,
                    );
                }
            },
        };
        Ok(self.constant(Type::U32, &[length], span))
    }
}
