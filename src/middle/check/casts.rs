//! Conversions: those that are written, and the two that are not (`bool` to `u32`, and an integer
//! as a condition).

use super::exprs::Want;
use super::{Check, Checker};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, counted};
use crate::ir::{ExprId, ExprKind, Ident, Name, Op, Scalar, Span, Type};
use crate::middle::typed::*;

impl Checker<'_> {
    fn span_of(&self, id: Id) -> Span {
        self.module[id].origin.span
    }

    pub(super) fn convert(&mut self, id: Id, scalar: Scalar) -> Id {
        let ty = self.ty(id);
        if ty.scalar == scalar {
            return id;
        }
        // An `f16` comes from and goes to any other type by way of `f32`.
        let ends = [ty.scalar, scalar];
        let is_indirect = ends.contains(&Scalar::F16) && !ends.contains(&Scalar::F32);
        let from = if is_indirect {
            self.convert(id, Scalar::F32)
        } else {
            id
        };
        self.add(Kind::Convert, ty.of(scalar), &[from], self.span_of(id))
    }

    /// A `bool` as 0 or 1.
    pub(super) fn widen(&mut self, id: Id) -> Id {
        let ty = self.ty(id);
        if ty.scalar == Scalar::Bool && ty.is_plain() {
            self.convert(id, Scalar::U32)
        } else {
            id
        }
    }

    pub(super) fn truth(&mut self, id: Id) -> Check<Id> {
        let (ty, span) = (self.ty(id), self.span_of(id));
        if ty == Type::BOOL {
            Ok(id)
        } else if ty.is_scalar() && ty.scalar.is_integer() {
            let zero = self.zero(ty, span);
            Ok(self.add(Kind::Op(Op::Ne), Type::BOOL, &[id, zero], span))
        } else {
            let hint = if ty.is_vector() {
                "reduce it with `any` or `all`"
            } else if ty.is_aggregate() {
                "test one of its parts"
            } else {
                "compare it, as in `x != 0.0`"
            };
            self.fail_with(
                Code::TypeMismatch,
                format!("a condition is a bool or an integer, not {ty}"),
                hint,
                span,
            )
        }
    }

    /// An index, a shift count or a lane, as a `u32`.
    pub(super) fn count(&mut self, id: Id, what: &str) -> Check<Id> {
        match self.ty(id) {
            Type::U32 | Type::I32 | Type::BOOL => Ok(self.convert(id, Scalar::U32)),
            ty => self.fail_with(
                Code::TypeMismatch,
                format!("{what} is a u32 or an i32, not {ty}"),
                "convert it with `u32(…)`",
                self.span_of(id),
            ),
        }
    }

    pub(super) fn coerce(&mut self, id: Id, wanted: Type) -> Check<Id> {
        let found = self.ty(id);
        let id = match wanted.scalar {
            Scalar::U32 => self.widen(id),
            Scalar::F16 => self.adapt_to_half(id)?,
            _ => id,
        };
        if self.ty(id) == wanted {
            return Ok(id);
        }
        let error = Diagnostic::error(
            Code::TypeMismatch,
            format!("expected {wanted}, found {found}"),
        );
        let converts = wanted.is_plain()
            && (found.is_scalar() || (found.is_plain() && found.rows == wanted.rows));
        Err(self.report(
            if converts {
                error.hint(format!("convert it with `{wanted}(…)`"))
            } else {
                error
            },
            self.span_of(id),
        ))
    }

    /// Brings values to one type: a `bool` widens to meet a `u32`, and a scalar repeats to meet a
    /// vector.
    pub(super) fn unify(
        &mut self,
        ids: &mut [Id],
        what: impl std::fmt::Display,
        span: Span,
    ) -> Check<Type> {
        self.adapt_operands(ids)?;
        let mut common = self.ty(ids[0]);
        if ids.iter().all(|&id| self.ty(id) == common) {
            return Ok(common);
        }
        for ty in ids.iter().map(|&id| self.ty(id)) {
            if ty == common {
                continue;
            }
            let scalar = match (common.scalar, ty.scalar) {
                (Scalar::Bool, Scalar::U32) | (Scalar::U32, Scalar::Bool) => Some(Scalar::U32),
                (first, second) => (first == second).then_some(first),
            };
            let fits = common.is_plain()
                && ty.is_plain()
                && (common.rows == ty.rows || common.rows.min(ty.rows) == 1);
            let Some(scalar) = scalar.filter(|_| fits) else {
                let error = Diagnostic::error(
                    Code::TypeMismatch,
                    format!("{what} must have one type, but are {common} and {ty}"),
                );
                let is_wider = matches!(ty.scalar, Scalar::F32 | Scalar::U64)
                    || (ty.scalar == Scalar::F16 && common.scalar != Scalar::F32);
                let wider = if is_wider { ty } else { common };
                return Err(self.report(
                    if fits {
                        error.hint(format!("convert one, as in `{wider}(…)`"))
                    } else {
                        error
                    },
                    span,
                ));
            };
            common = Type::vector(scalar, common.rows.max(ty.rows));
        }
        for id in ids {
            *id = self.convert(*id, common.scalar);
            *id = self.splat(*id, common.rows);
        }
        Ok(common)
    }

    pub(super) fn splat(&mut self, id: Id, rows: u8) -> Id {
        let ty = self.ty(id);
        if ty.rows == rows {
            id
        } else {
            self.add(
                Kind::Construct,
                Type::vector(ty.scalar, rows),
                &[id],
                self.span_of(id),
            )
        }
    }

    pub(super) fn construct(
        &mut self,
        name: Name,
        args: &[ExprId],
        hint: Option<Scalar>,
        span: Span,
    ) -> Check<Id> {
        let text = self.text(name);
        // `vec3(…)` takes its scalar from its parts.
        if let (None, Some(shape)) = (
            self.named_type(text),
            self.named_type(&format!("{text}u"))
                .filter(|_| !args.is_empty()),
        ) {
            let mut ids = self.operands(args, hint, |_| Want::Alike)?;
            self.adapt_operands(&mut ids)?;
            let ty = shape.of(self.ty(ids[0]).scalar);
            return if ty.scalar == Scalar::U64 {
                self.fail(Code::TypeMismatch, "a vector cannot hold u64", span)
            } else {
                self.compose(ty, &ids, span)
            };
        }
        let ty = self.base_type(Ident { name, span })?;
        match *args {
            [] => Ok(self.zero(ty, span)),
            _ if ty.is_struct() => self.construct_struct(ty, args, span),
            [arg] => {
                // A compound expression has a type of its own, so `f32(1 / 2)` converts the integer
                // 0.
                let program = self.frame.program;
                let unsigned = if program[arg].kind == ExprKind::Op(Op::Negate) {
                    program.operands(arg)[0]
                } else {
                    arg
                };
                let is_plain = self.unit().shapes[arg.index()].flexible
                    && program.operands(unsigned).is_empty();
                let id = self.expr(arg, is_plain.then_some(ty.scalar))?;
                if ty.scalar.is_float() {
                    self.refuse_changed(arg, id)?;
                }
                self.compose(ty, &[id], span)
            }
            _ => {
                let ids = self.operands(args, None, |_| Want::Scalar(ty.scalar))?;
                self.compose(ty, &ids, span)
            }
        }
    }

    fn compose(&mut self, ty: Type, parts: &[Id], span: Span) -> Check<Id> {
        if let [only] = *parts {
            let found = self.ty(only);
            return self.cast(only, ty, span).map_or_else(
                || {
                    self.fail(
                        Code::TypeMismatch,
                        format!("{found} cannot be converted to {ty}"),
                        span,
                    )
                },
                Ok,
            );
        }
        let types = || parts.iter().map(|&part| self.ty(part));
        let given: usize = types().map(|part| part.of(Scalar::U32).words()).sum();
        let fits = match ty.parts() {
            Some((column, _)) if ty.is_matrix() => {
                types().all(|part| part.of(ty.scalar) == column) || types().all(Type::is_scalar)
            }
            Some(_) => types().all(Type::is_plain),
            None => return self.fail(Code::Arguments, format!("`{ty}(…)` takes one value"), span),
        };
        if !fits || given != ty.words() {
            let how = if ty.is_matrix() {
                ", as scalars or as columns"
            } else {
                ""
            };
            return self.fail(
                Code::Arguments,
                format!(
                    "{ty} is made of {}{how}, but {given} are given",
                    counted(ty.words(), "component")
                ),
                span,
            );
        }
        let parts: Vec<Id> = parts
            .iter()
            .map(|&part| self.convert(part, ty.scalar))
            .collect();
        Ok(self.add(Kind::Construct, ty, &parts, span))
    }

    fn cast(&mut self, id: Id, to: Type, span: Span) -> Option<Id> {
        const PAIR: Type = Type::vector(Scalar::U32, 2);
        let from = self.ty(id);
        let leading = |checker: &mut Self, rows: u8| match from.rows == rows {
            true => id,
            false => checker.add(
                Kind::Swizzle([0, 1, 2, 3]),
                Type::vector(from.scalar, rows),
                &[id],
                span,
            ),
        };
        Some(match (from, to) {
            _ if from == to => id,
            _ if from.is_matrix() && from.of(to.scalar) == to => self.convert(id, to.scalar),
            _ if !from.is_plain() || !to.is_plain() => return None,
            (Type::U64, PAIR) => self.add(Kind::Bitcast, to, &[id], span),
            (Type::U64, _) if to.is_vector() => return None,
            _ if from.is_scalar() => {
                let converted = self.convert(id, to.scalar);
                self.splat(converted, to.rows)
            }
            _ if to.rows > from.rows
                || (to.is_scalar() && (from.scalar != Scalar::U32 || to.scalar.is_float())) =>
            {
                return None;
            }
            (_, Type::BOOL) => {
                let each = self.convert(id, Scalar::Bool);
                self.add(Kind::Op(Op::AnyOf), to, &[each], span)
            }
            (_, Type::U64) => {
                let pair = leading(self, 2);
                self.add(Kind::Bitcast, to, &[pair], span)
            }
            _ => {
                let kept = leading(self, to.rows);
                self.convert(kept, to.scalar)
            }
        })
    }

    pub(super) fn bitcast(&mut self, name: Name, args: &[ExprId], span: Span) -> Check<Id> {
        let to = self.base_type(Ident { name, span })?;
        let [arg] = *args else {
            return self.fail(Code::Arguments, "`bitcast` takes one value", span);
        };
        let id = self.expr(arg, None)?;
        let id = self.widen(id);
        let from = self.ty(id);
        let is_whole_words = |ty: Type| ty.is_plain() && ty.size().is_multiple_of(4);
        if from == to {
            return Ok(id);
        } else if !is_whole_words(from)
            || !is_whole_words(to)
            || to.scalar == Scalar::Bool
            || from.size() != to.size()
        {
            let error = Diagnostic::error(
                Code::TypeMismatch,
                format!("the bits of {from} cannot be read as {to}"),
            );
            let is_half = from.scalar == Scalar::F16 || to.scalar == Scalar::F16;
            return Err(self.report(
                if is_half {
                    error.hint("a `vec2h` has the bits of a `u32`")
                } else {
                    error
                },
                span,
            ));
        }
        let bits = if from.scalar == Scalar::F16 {
            self.packed_halves(id, span)
        } else {
            id
        };
        let words = if to.scalar == Scalar::F16 {
            Type::vector(Scalar::U32, to.rows / 2)
        } else {
            to
        };
        let bits = if self.ty(bits) == words {
            bits
        } else {
            self.add(Kind::Bitcast, words, &[bits], span)
        };
        Ok(if to.scalar == Scalar::F16 {
            self.unpacked_halves(bits, span)
        } else {
            bits
        })
    }
}
