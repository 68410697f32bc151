//! Writes branches, switches and loops.

use std::collections::VecDeque;

use super::{Global, Name, Writer};
use crate::base::limits::WHILE_PASSES;
use crate::ir::Type;
use crate::middle::typed::*;

/// The counters of the `while` loops within the outermost open loop, in the order of those loops.
/// They are declared before it, so that a loop which has passed its limit can end at once when it
/// is entered again.
pub(super) type InnerCounters = Option<VecDeque<Name>>;

/// A private counter outlives a call, so a loop that has passed its limit ends at once in each
/// later call. But Chrome takes it to be non-uniform, so no barrier may depend on it.
pub(super) fn may_count_privately(module: &Module, function: &Function) -> bool {
    let is_at_risk = |usage: &Usage| usage.open_loops && (usage.barriers || usage.subgroup_ops);
    match function.result {
        Type::NONE => !is_at_risk(&function.usage),
        _ => !module
            .kernels
            .iter()
            .any(|kernel| is_at_risk(&kernel.usage)),
    }
}

impl Writer<'_> {
    fn nested(&mut self, block: &[Stmt]) {
        self.push(" {\n");
        self.block(block);
        self.close();
    }

    fn close(&mut self) {
        self.indentation();
        self.push("}");
    }

    pub(super) fn branch(&mut self, stmt: &Stmt) {
        // Nothing can stand between `else` and `if`, so the `let`s of a whole chain come first.
        let chain = || std::iter::successors(Some(stmt), |stmt| stmt.chained());
        for condition in chain().flat_map(Stmt::roots) {
            self.spill_operands(condition);
        }
        let spilled = self.spills.names.clone();
        for (position, link) in chain().enumerate() {
            let StmtKind::If {
                condition,
                then,
                otherwise,
            } = &link.kind
            else {
                continue;
            };
            if position == 0 {
                self.line(link.origin);
            } else {
                let line = self.out.code.rfind('\n').map_or(0, |end| end + 1);
                self.out.marks.push((line as u32, link.origin));
                self.spills.names.clone_from(&spilled);
            }
            self.push(if position == 0 { "if " } else { " else if " });
            if exit_test(link).is_some() {
                self.push("!");
                self.tight(*condition);
                self.nested(otherwise);
                break;
            }
            self.expr(*condition);
            self.nested(then);
            if !otherwise.is_empty() && link.chained().is_none() {
                self.push(" else");
                self.nested(otherwise);
            }
        }
        self.push("\n");
    }

    pub(super) fn switch(&mut self, selector: Id, cases: &[Case], origin: Origin) {
        self.line(origin);
        self.push("switch ");
        self.expr(selector);
        self.push(" {\n");
        self.indent += 1;
        for case in cases {
            self.indentation();
            self.push(if case.values.is_empty() {
                "default"
            } else {
                "case "
            });
            for (position, &value) in case.values.iter().enumerate() {
                self.push(if position > 0 { ", " } else { "" });
                self.literal(self.module[selector].ty, &[value]);
            }
            self.nested(&case.body);
            self.push("\n");
        }
        self.indent -= 1;
        self.close();
        self.push("\n");
    }

    pub(super) fn repeat(&mut self, stmt: &Stmt) {
        let is_outermost = self.inner_counters.is_none() && !self.has_private_counters;
        if is_outermost {
            let mut counters = VecDeque::new();
            for block in stmt.blocks() {
                each_stmt(block, &mut |inner| {
                    if let StmtKind::Loop { .. } = inner.kind {
                        counters.push_back(self.declare_counter(inner.origin));
                    }
                });
            }
            self.inner_counters = Some(counters);
        }
        match stmt.kind {
            StmtKind::For {
                var,
                from,
                to,
                ref body,
            } => self.count(var, from, to, body, stmt.origin),
            StmtKind::Loop {
                ref head,
                ref body,
                overrun: Some(overrun),
            } => self.open_loop([head, body], overrun, is_outermost, stmt.origin),
            _ => unreachable!("only `run` has a loop without a limit"),
        }
        if is_outermost {
            self.inner_counters = None;
        }
    }

    fn count(&mut self, var: VarId, from: Id, to: Id, body: &[Stmt], origin: Origin) {
        let module = self.module;
        // The end is worked out once.
        let is_steady = module[to].operands.is_empty()
            && !matches!(module[to].kind, Kind::Var(end) if module[end].is_assigned);
        let end = (!is_steady).then(|| self.name_value(to, &format!("{}_end", module[var].name)));
        let (outer, name) = (self.namer.mark(), self.declare(var));
        self.line(origin);
        self.put(format_args!("for (var {name} = "));
        self.expr(from);
        self.put(format_args!("; {name} < "));
        match end {
            Some(end) => self.push(&end),
            None => drop(self.expr(to)),
        }
        self.put(format_args!("; {name}++)"));
        self.nested(body);
        self.push("\n");
        self.namer.restore(outer);
    }

    fn declare_counter(&mut self, origin: Origin) -> Name {
        let name = self.namer.local("passes");
        self.line(origin);
        self.put(format_args!("var {name} = 0u;\n"));
        name
    }

    fn open_loop(
        &mut self,
        [head, body]: [&[Stmt]; 2],
        overrun: MessageId,
        is_outermost: bool,
        origin: Origin,
    ) {
        let passes = if self.has_private_counters {
            self.global(Global::Counter(overrun), |_| "passes")
        } else {
            let inner = self.inner_counters.as_mut().filter(|_| !is_outermost);
            let declared = inner.and_then(VecDeque::pop_front);
            declared.unwrap_or_else(|| self.declare_counter(origin))
        };
        if !is_outermost {
            self.line(origin);
            self.put(format_args!(
                "if {passes} <= {WHILE_PASSES}u {{ {passes} = 0u; }}\n"
            ));
        }
        self.line(origin);
        let outer = self.namer.mark();
        match head {
            [only] if let Some(condition) = exit_test(only).filter(|&id| !self.has_spills(id)) => {
                self.push("while ");
                self.expr(condition);
                self.push(" {\n");
            }
            _ => {
                self.push("loop {\n");
                self.indent += 1;
                for stmt in head {
                    self.stmt(stmt);
                }
                self.indent -= 1;
            }
        }
        self.indent += 1;
        self.line(origin);
        self.put(format_args!("{passes}++;\n"));
        self.line(origin);
        self.put(format_args!("if {passes} > {WHILE_PASSES}u {{ "));
        if !is_outermost {
            self.put(format_args!("if {passes} == {}u {{ ", WHILE_PASSES + 1));
        }
        self.log(overrun, &[]);
        self.push(if is_outermost {
            "; break; }\n"
        } else {
            "; } break; }\n"
        });
        self.indent -= 1;
        self.block(body);
        self.close();
        self.push("\n");
        self.namer.restore(outer);
    }
}

/// The condition of `if condition {} else { break; }`.
fn exit_test(stmt: &Stmt) -> Option<Id> {
    let StmtKind::If {
        condition,
        then,
        otherwise,
    } = &stmt.kind
    else {
        return None;
    };
    let only_breaks = matches!(
        otherwise[..],
        [Stmt {
            kind: StmtKind::Break,
            ..
        }]
    );
    (then.is_empty() && only_breaks).then_some(*condition)
}
