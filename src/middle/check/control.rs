//! Checks loops and switches.

use rustc_hash::FxHashMap;

use super::exprs::Want;
use super::scope::Meaning;
use super::{Check, Checker, Context, Cost};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits;
use crate::ir::{self, Block, ExprId, Ident, Op, Scalar, Span, Type};
use crate::middle::typed::*;

/// The counter of a `for` with a step: `first + pass * step`, for each of `passes`.
struct Stepped {
    first: Id,
    step: Id,
    passes: Id,
}

impl Checker<'_> {
    pub(super) fn repeat(
        &mut self,
        name: Ident,
        bounds: &[ExprId],
        body: Block,
        span: Span,
    ) -> Check<StmtKind> {
        let ends = self.range_ends(bounds);
        let Some(&step) = bounds.get(2) else {
            let var = ends.map(|[from, _]| self.counter(name, self.ty(from), None));
            let body = self.counted_body(name, var, body);
            let [from, to] = ends?;
            return Ok(StmtKind::For {
                var: var?,
                from,
                to,
                body,
            });
        };
        let stepped = ends.and_then(|ends| self.stepped(ends, step));
        let pass = self.module.add_var(
            format!("{}_pass", self.text(name.name)).into(),
            Type::U32,
            None,
        );
        self.module[pass].is_hidden = true;
        let value = stepped
            .as_ref()
            .map(|it| self.stepped_counter(it, pass, span))
            .map_err(|it| *it);
        let var = value.map(|value| self.counter(name, self.ty(value), Some(value)));
        let mut body = self.counted_body(name, var, body);
        body.insert(
            0,
            Stmt {
                kind: StmtKind::Let(var?, value?),
                origin: self.origin(span),
            },
        );
        Ok(StmtKind::For {
            var: pass,
            from: self.zero(Type::U32, span),
            to: stepped?.passes,
            body,
        })
    }

    /// With a step, the ends are held in variables, since that is worked out after them.
    fn range_ends(&mut self, bounds: &[ExprId]) -> Check<[Id; 2]> {
        let ids = self.operands(&bounds[..2], None, |_| Want::Alike)?;
        let mut ends = [self.widen(ids[0]), self.widen(ids[1])];
        let (from, to) = (self.ty(ends[0]), self.ty(ends[1]));
        if from != to || !matches!(from, Type::U32 | Type::I32) {
            let message = format!("a loop runs over two u32 or two i32, not {from} and {to}");
            return self.fail(
                Code::TypeMismatch,
                message,
                self.span(bounds[0]).to(self.span(bounds[1])),
            );
        }
        self.refuse_changed(bounds[0], ends[0])?;
        self.refuse_changed(bounds[1], ends[1])?;
        if bounds.len() > 2 {
            ends = [
                self.snapshot(ends[0], "first"),
                self.snapshot(ends[1], "end"),
            ];
        }
        Ok(ends)
    }

    /// A value that can be used again, even after its variables have changed.
    fn snapshot(&mut self, id: Id, name: &str) -> Id {
        if self.module[id].phase == Phase::Compile {
            return id;
        }
        let var = self.temporary(id, name);
        self.read(var, self.module[id].origin.span)
    }

    /// Counts the passes beforehand, so that no counter can wrap and go round again.
    fn stepped(&mut self, [first, end]: [Id; 2], written: ExprId) -> Check<Stepped> {
        let span = self.span(written);
        let step = self.expr(written, None)?;
        if !matches!(self.ty(step), Type::U32 | Type::I32) {
            let message = format!("a step is a u32 or an i32, not {}", self.ty(step));
            return self.fail_with(
                Code::TypeMismatch,
                message,
                "count with integers, and scale the counter",
                span,
            );
        }
        self.refuse_changed(written, step)?;
        let step = self.snapshot(step, "step");
        let known = self.known_word(step);
        if known == Some(0) {
            return self.fail(
                Code::Arguments,
                "a step of 0 would never reach the end",
                span,
            );
        }
        let passes = match (self.ty(step), known) {
            (Type::U32, _) => self.passes_between(first, end, step, span)?,
            (_, Some(word)) if word.cast_signed() > 0 => {
                self.passes_between(first, end, step, span)?
            }
            (_, Some(_)) => self.passes_between(end, first, step, span)?,
            (_, None) => {
                let mut sides = [step, self.zero(Type::I32, span)];
                let is_down = self.operator(Op::Lt, &mut sides, span)?;
                let low = self.operator(Op::Pick, &mut [is_down, end, first], span)?;
                let high = self.operator(Op::Pick, &mut [is_down, first, end], span)?;
                self.passes_between(low, high, step, span)?
            }
        };
        Ok(Stepped {
            first,
            step,
            passes,
        })
    }

    fn known_word(&self, id: Id) -> Option<u32> {
        let is_constant = self.module[id].phase == Phase::Compile;
        is_constant
            .then(|| crate::middle::eval::evaluate(&self.module, id, &mut ()))?
            .map(|words| words[0])
    }

    /// The distance over the size of the step, rounded up. A step of 0 divides to no passes.
    fn passes_between(&mut self, low: Id, high: Id, step: Id, span: Span) -> Check<Id> {
        let size = match self.ty(step) {
            Type::I32 => self.operator(Op::Abs, &mut [step], span)?,
            _ => step,
        };
        let size = self.convert(size, Scalar::U32);
        let top = self.operator(Op::Max, &mut [high, low], span)?;
        let distance = self.operator(Op::Sub, &mut [top, low], span)?;
        let distance = self.convert(distance, Scalar::U32);
        let distance = self.snapshot(distance, "distance");
        let whole = self.operator(Op::Div, &mut [distance, size], span)?;
        let rest = self.operator(Op::Rem, &mut [distance, size], span)?;
        let has_rest = self.truth(rest)?;
        self.operator(Op::Add, &mut [whole, has_rest], span)
    }

    fn stepped_counter(&mut self, stepped: &Stepped, pass: VarId, span: Span) -> Id {
        let ty = self.ty(stepped.first);
        let pass = self.read(pass, span);
        let factors = [pass, stepped.step].map(|factor| self.convert(factor, ty.scalar));
        let advance = self.add(Kind::Op(Op::Mul), ty, &factors, span);
        self.add(Kind::Op(Op::Add), ty, &[stepped.first, advance], span)
    }

    fn counter(&mut self, name: Ident, ty: Type, value: Option<Id>) -> VarId {
        self.module.add_var(self.text(name.name).clone(), ty, value)
    }

    fn counted_body(&mut self, name: Ident, counter: Check<VarId>, body: Block) -> Vec<Stmt> {
        let mark = self.scope.mark();
        // The counter has a level that no block has, so it may hide a name and be hidden by one.
        let level = std::mem::replace(&mut self.frame.blocks, usize::MAX - self.frame.loops);
        self.declare(
            name,
            counter.map(|var| Meaning::Fixed(var, "a loop's counter")),
        );
        self.frame.blocks = level;
        let body = self.loop_body(body);
        self.scope.restore(mark);
        body
    }

    fn loop_body(&mut self, body: Block) -> Vec<Stmt> {
        self.frame.loops += 1;
        let (body, ()) = self.detached(|checker| checker.block(body));
        self.frame.loops -= 1;
        body
    }

    pub(super) fn repeat_while(
        &mut self,
        condition: ExprId,
        body: Block,
        span: Span,
    ) -> Check<StmtKind> {
        let heading = span.to(self.span(condition));
        let origin = self.origin(heading);
        let (mut head, condition) = self.detached(|checker| checker.branch_condition(condition));
        let body = self.loop_body(body);
        let condition = condition?;
        if self.known_word(condition) != Some(1) {
            let otherwise = vec![Stmt {
                kind: StmtKind::Break,
                origin,
            }];
            head.push(Stmt {
                kind: StmtKind::If {
                    condition,
                    then: Vec::new(),
                    otherwise,
                },
                origin,
            });
        }
        let overrun = (self.frame.context != Context::Run)
            .then(|| self.add_message(Message::overrun(origin)));
        Ok(StmtKind::Loop {
            head,
            body,
            overrun,
        })
    }

    pub(super) fn switch(&mut self, selector: ExprId, written: Block) -> Check<StmtKind> {
        let selector = self.selector(selector);
        let ty = selector.map(|selector| self.ty(selector));
        let mut seen = FxHashMap::default();
        let mut cases = Vec::new();
        let mut default = None;
        for &stmt in &self.frame.program[written] {
            let ir::Stmt { kind, span } = self.frame.program[stmt];
            self.spend(
                Cost {
                    statements: 1,
                    ..Cost::default()
                },
                span,
            )?;
            let ir::StmtKind::Case { values, body } = kind else {
                let error = Diagnostic::error(Code::Misplaced, "a switch holds only cases")
                    .hint("write `case 1, 2 { … }` or `default { … }`");
                self.report(error, span);
                continue;
            };
            let values = &self.frame.program[values];
            let words = values
                .iter()
                .filter_map(|&value| self.case_value(value, ty, &mut seen).ok());
            let case = Case {
                values: words.collect(),
                body: self.case_body(body),
            };
            if !values.is_empty() {
                cases.push(case);
            } else if default.replace(case).is_some() {
                let error =
                    Diagnostic::error(Code::DuplicateName, "a switch has only one `default`");
                self.report(
                    error,
                    Span {
                        end: body.span.start,
                        ..span
                    },
                );
            }
        }
        if seen.len() > limits::CASES {
            let error =
                Diagnostic::past_limit("the number of values in this switch", limits::CASES);
            return Err(self.report(error.hint("use a table"), written.span));
        }
        cases.push(default.unwrap_or(Case {
            values: Vec::new(),
            body: Vec::new(),
        }));
        // A faulty selector still leaves the cases, which may be what returns.
        let selector = selector.unwrap_or_else(|_| self.zero(Type::U32, written.span));
        Ok(StmtKind::Switch { selector, cases })
    }

    fn selector(&mut self, expr: ExprId) -> Check<Id> {
        let id = self.expr(expr, None)?;
        match self.ty(id) {
            Type::U32 | Type::I32 => Ok(id),
            ty => {
                let message = format!("a switch is on a u32 or an i32, not {ty}");
                self.fail_with(Code::TypeMismatch, message, "use `if`", self.span(expr))
            }
        }
    }

    fn case_value(
        &mut self,
        expr: ExprId,
        ty: Check<Type>,
        seen: &mut FxHashMap<u32, Span>,
    ) -> Check<u32> {
        let id = self.expr_as(expr, ty?)?;
        self.refuse_changed(expr, id)?;
        let word = self.constant_words(id, "a case")?[0];
        if let Some(first) = seen.insert(word, self.span(expr)) {
            let error = Diagnostic::error(Code::DuplicateName, "this value already has a case");
            return Err(self.report(error.related(first, "first used here"), self.span(expr)));
        }
        Ok(word)
    }

    fn case_body(&mut self, body: Block) -> Vec<Stmt> {
        self.frame.switches += 1;
        let (mut body, ()) = self.detached(|checker| checker.block(body));
        self.frame.switches -= 1;
        body.pop_if(|last| matches!(last.kind, StmtKind::Break));
        body
    }
}
