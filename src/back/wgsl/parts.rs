//! Writes the parts of values: fields, elements, columns and components.

use super::exprs::Top;
use super::layout::is_kept_as_words;
use super::memory::Helper;
use super::{Global, Writer};
use crate::ir::Op;
use crate::middle::typed::*;

/// A chain of `Index` nodes.
struct Chain {
    root: Id,
    /// Each with whether it needs a guard.
    steps: Vec<(Step, bool)>,
    /// A constant index is out of range.
    is_past_end: bool,
}

impl Writer<'_> {
    fn chain(&self, mut id: Id) -> Chain {
        let module = self.module;
        let mut steps = Vec::new();
        let mut is_past_end = false;
        while let (Kind::Index, &[whole, index]) = (module[id].kind, module.operands(id)) {
            let step = module.step(module[whole].ty, index);
            is_past_end |= !step.is_known && module.constant(index).is_some();
            steps.push((step, !step.is_known && !self.is_in_bounds(id)));
            id = whole;
            if self.spills.names.contains_key(&id) {
                break;
            }
        }
        steps.reverse();
        Chain {
            root: id,
            steps,
            is_past_end,
        }
    }

    pub(super) fn index(&mut self, id: Id) -> Top {
        let (ty, chain) = (self.module[id].ty, self.chain(id));
        if chain.is_past_end {
            return self.literal(ty, &vec![0; ty.words()]);
        } else if let Kind::Param(param) = self.module[chain.root].kind
            && is_kept_as_words(self.module[param].ty)
        {
            let path: Path = chain.steps.iter().map(|&(step, _)| step).collect();
            return self.part_of_param(param, &path);
        }
        let is_guarded = chain.steps.iter().any(|&(_, is_guarded)| is_guarded);
        if is_guarded && ty.is_plain() {
            let zero = self.spelled(ty);
            self.put(format_args!("select({zero}(), "));
        } else if is_guarded {
            let name = self.global(Global::Helper(Helper::OrZero(ty)), |_| "or_zero");
            self.put(format_args!("{name}("));
        }
        self.tight(chain.root);
        for (step, is_guarded) in &chain.steps {
            if *is_guarded {
                self.push("[min(");
                self.expr(step.index);
                self.put(format_args!(", {}u)]", step.whole.part_count() - 1));
            } else {
                self.step(step);
            }
        }
        if is_guarded {
            self.push(", ");
            self.guards(&chain);
            self.push(")");
        }
        None
    }

    pub(super) fn assign_part(&mut self, part: Id, value: Id, origin: Origin) {
        let chain = self.chain(part);
        if chain.is_past_end {
            return;
        }
        let is_guarded = chain.steps.iter().any(|&(_, is_guarded)| is_guarded);
        self.line(origin);
        if is_guarded {
            self.push("if ");
            self.guards(&chain);
            self.push(" { ");
        }
        self.tight(chain.root);
        for (step, _) in &chain.steps {
            self.step(step);
        }
        self.push(" = ");
        self.expr(value);
        self.push(if is_guarded { "; }\n" } else { ";\n" });
    }

    fn guards(&mut self, chain: &Chain) {
        let guarded = chain.steps.iter().filter(|&&(_, is_guarded)| is_guarded);
        for (position, (step, _)) in guarded.enumerate() {
            self.push(if position > 0 { " && " } else { "" });
            self.enclosed(step.index, |inner| Op::Lt.encloses(inner, true));
            self.put(format_args!(" < {}u", step.whole.part_count()));
        }
    }

    /// Without a guard.
    pub(super) fn step(&mut self, step: &Step) {
        if let Some(index) = self.fixed_index(step) {
            let selector = self.selector(step.whole, index);
            return self.push(&selector);
        }
        self.push("[");
        self.expr(step.index);
        self.push("]");
    }
}
