//! Judges a program, and turns it into a typed [`Module`] with the library ops that it calls linked
//! in.
//!
//! Declarations are checked on demand, so their order does not matter, and an op is checked afresh
//! for the types and buffers of each call.

mod assign;
mod axes;
mod calls;
mod casts;
mod commands;
mod control;
mod declarations;
mod exprs;
mod halves;
mod inverse;
mod kernels;
mod lengths;
mod link;
mod operators;
mod questions;
mod references;
mod scope;
mod shapes;
mod signs;
mod stages;
mod stmts;
mod types;
mod unit;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::scope::Scope;
use self::unit::{Unit, UnitId};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Error, Result};
use crate::base::limits;
use crate::base::sorting::Sorting;
use crate::front::library::Library;
use crate::ir::{self, ExprId, Program, Scalar, Span, Type};
use crate::middle::typed::*;
use crate::middle::verify;

/// What the host chooses for a program before it is compiled, by name.
#[derive(Clone, Copy, Default)]
pub struct Choices<'c> {
    /// Among the types that it is generic over.
    pub types: &'c [(String, Scalar)],
    /// Other values for its constants, as text.
    pub constants: &'c [(String, String)],
}

pub fn check(program: &Program, library: &Library, choices: Choices) -> Result<Module> {
    let (module, errors, _) = Checker::run(program, library, choices, None);
    if !errors.is_empty() {
        return Err(Error(errors));
    }
    // The parser has reported it, but a caller may have passed that over.
    if let Some(missing) = program
        .exprs
        .iter()
        .find(|expr| matches!(expr.kind, ir::ExprKind::Missing))
    {
        return Err(Diagnostic::error(Code::Syntax, "a value is missing here")
            .at(missing.span)
            .into());
    }
    verify::expect_sound(&module, verify::Stage::Checked, "the checker");
    Ok(module)
}

/// What the checker learns of a program, as far as its errors allow.
pub fn analyze(program: &Program, library: &Library) -> (Facts, Vec<Diagnostic>) {
    let facts = Facts {
        types: vec![None; program.exprs.len()],
        ..Facts::default()
    };
    let (module, errors, facts) = Checker::run(program, library, Choices::default(), Some(facts));
    (
        Facts {
            module,
            ..facts.unwrap_or_default()
        },
        errors,
    )
}

#[derive(Default)]
pub struct Facts {
    /// Incomplete where there are errors.
    pub module: Module,
    /// By expression.
    pub types: Vec<Option<Type>>,
    /// Each use of a name, with the name in its declaration.
    pub uses: Vec<(Span, Span)>,
    /// The name in each declaration of a value, with its type.
    pub values: Vec<(Span, Type)>,
    /// Each call of a function, the program's own or an op's.
    pub calls: Vec<(Span, FunctionId)>,
}

/// An error has been recorded.
#[derive(Clone, Copy, Debug)]
struct Reported;

type Check<T> = Result<T, Reported>;

/// Expressions and blocks open at once, through calls. It bounds every recursion over a module.
const LEVELS: usize = limits::EXPRESSION_DEPTH + limits::NESTING;

/// Declarations that wait on one another at once: a chain of calls, the kernel above it and the
/// constants below it.
const WAITING: usize = limits::CALL_DEPTH + 2 * unit::CHAIN;

struct Checker<'p> {
    library: &'p Library,
    choices: Choices<'p>,
    module: Module,
    errors: Vec<Diagnostic>,
    facts: Option<Facts>,
    units: Vec<Unit<'p>>,
    /// The units of ops called as functions, which every caller with the same types shares.
    shared_units: FxHashMap<(&'p str, Vec<Scalar>), UnitId>,
    instances: FxHashMap<references::Instance, unit::State>,
    /// What stands for the buffers of a function that nothing calls.
    stand_ins: Vec<MemoryId>,
    /// Where the device leaves the value of a condition of `run`.
    answer: Option<MemoryId>,
    /// The functions that `inverse` has needed.
    inverses: Vec<FunctionId>,
    /// By function.
    costs: Vec<Cost>,
    /// Of all the kernels so far.
    total: Cost,
    frame: Frame<'p>,
    scope: Scope,
    negatives: signs::Negatives,
    /// How many frames wait on this one, and how many levels they have open.
    waiting: usize,
    outer_levels: usize,
    /// A limit was passed, and nothing more is checked.
    stopped: bool,
}

/// The state of the one declaration being checked.
struct Frame<'p> {
    unit: UnitId,
    program: &'p Program,
    context: Context,
    /// The statements of the innermost block so far.
    out: Vec<Stmt>,
    loops: usize,
    switches: usize,
    /// Within a condition of `run`, which may read buffers.
    is_asking: bool,
    blocks: usize,
    exprs: usize,
    cost: Cost,
    /// Variables that start as `bool` but must be `u32`, because one is assigned to them.
    widened: FxHashSet<ir::StmtId>,
    widen_all: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    /// Constants, lengths and initialisers.
    Declaration,
    Run,
    /// A kernel or a function, with the type that it returns.
    Device(Type),
}

/// The size of some code with its calls inlined.
#[derive(Clone, Copy, Default)]
struct Cost {
    statements: usize,
    operations: usize,
    levels: usize,
    /// The longest chain of calls.
    calls: usize,
}

impl<'p> Frame<'p> {
    fn new(unit: UnitId, program: &'p Program, context: Context) -> Frame<'p> {
        Frame {
            unit,
            program,
            context,
            out: Vec::new(),
            loops: 0,
            switches: 0,
            is_asking: false,
            blocks: 0,
            exprs: 0,
            cost: Cost::default(),
            widened: FxHashSet::default(),
            widen_all: false,
        }
    }
}

impl<'p> Checker<'p> {
    fn run(
        program: &'p Program,
        library: &'p Library,
        choices: Choices<'p>,
        facts: Option<Facts>,
    ) -> (Module, Vec<Diagnostic>, Option<Facts>) {
        let mut checker = Checker {
            library,
            choices,
            instances: FxHashMap::default(),
            stand_ins: Vec::new(),
            answer: None,
            module: Module::default(),
            errors: Vec::new(),
            facts,
            units: Vec::new(),
            shared_units: FxHashMap::default(),
            inverses: Vec::new(),
            costs: Vec::new(),
            total: Cost::default(),
            frame: Frame::new(0, program, Context::Run),
            scope: Scope::default(),
            negatives: signs::Negatives::default(),
            waiting: 0,
            outer_levels: 0,
            stopped: false,
        };
        checker
            .module
            .reserve(program.exprs.len() + 8, program.stmts.len());
        checker.main();
        let Checker {
            module,
            mut errors,
            facts,
            ..
        } = checker;
        errors.order_by(|error| error.span);
        errors.dedup();
        (module, errors, facts)
    }

    /// Checks something else first, in a frame of its own.
    fn in_frame<T>(
        &mut self,
        unit: UnitId,
        context: Context,
        check: impl FnOnce(&mut Self) -> Check<T>,
    ) -> Check<T> {
        let levels = self.frame.blocks + self.frame.exprs;
        let outer = std::mem::replace(
            &mut self.frame,
            Frame::new(unit, self.units[unit].program, context),
        );
        (self.waiting, self.outer_levels) = (self.waiting + 1, self.outer_levels + levels);
        let outer_scope = self.scope.enter();
        let checked = check(self);
        self.scope.leave(outer_scope);
        (self.waiting, self.outer_levels) = (self.waiting - 1, self.outer_levels - levels);
        self.frame = outer;
        checked
    }

    /// Adds to the cost of the current frame. `cost.levels` counts from the present level.
    #[inline(always)]
    fn spend(&mut self, cost: Cost, span: Span) -> Check<()> {
        let levels = self.frame.blocks + self.frame.exprs + cost.levels;
        let own = &mut self.frame.cost;
        own.statements += cost.statements;
        own.operations += cost.operations;
        own.levels = own.levels.max(levels);
        own.calls = own.calls.max(cost.calls);
        // Most programs are far from every limit.
        let is_small = own.statements + self.total.statements <= limits::STATEMENTS
            && own.operations + self.total.operations <= limits::OPERATIONS
            && self.outer_levels + levels + self.waiting + cost.calls <= limits::CALL_DEPTH;
        if is_small && !self.stopped {
            Ok(())
        } else {
            self.enforce_limits(levels, span)
        }
    }

    #[inline(never)]
    fn enforce_limits(&mut self, levels: usize, span: Span) -> Check<()> {
        let own = self.frame.cost;
        let error = if self.stopped {
            return Err(Reported);
        } else if own.statements + self.total.statements > limits::STATEMENTS {
            Diagnostic::too_many_statements()
        } else if own.operations + self.total.operations > limits::OPERATIONS {
            Diagnostic::past_limit(
                "the number of operations, with calls inlined,",
                limits::OPERATIONS,
            )
        } else if self.frame.exprs > limits::EXPRESSION_DEPTH || self.outer_levels + levels > LEVELS
        {
            Diagnostic::too_deep()
        } else if self.frame.blocks > limits::NESTING + 1 {
            Diagnostic::too_nested()
        } else if own.calls > limits::CALL_DEPTH || self.waiting > WAITING {
            Diagnostic::past_limit("the depth of calls", limits::CALL_DEPTH)
        } else {
            return Ok(());
        };
        Err(self.stop(error, span))
    }

    fn stop(&mut self, error: Diagnostic, span: Span) -> Reported {
        self.report(error, span);
        self.stopped = true;
        Reported
    }

    fn report(&mut self, error: Diagnostic, span: Span) -> Reported {
        self.report_at(error, self.origin(span))
    }

    /// An error inside an op is placed at the user's call of it.
    fn report_at(&mut self, mut error: Diagnostic, origin: Origin) -> Reported {
        if let Some(linked) = self.module.linked_op(origin) {
            error.message = format!("in `{}`: {}", linked.id, error.message);
            error.related.clear();
        }
        if !self.stopped {
            self.errors.push(error.at(self.module.user_span(origin)));
            self.stopped = self.errors.len() >= limits::DIAGNOSTICS;
        }
        Reported
    }

    fn fail<T>(&mut self, code: Code, message: impl Into<String>, span: Span) -> Check<T> {
        Err(self.report(Diagnostic::error(code, message), span))
    }

    fn fail_with<T>(
        &mut self,
        code: Code,
        message: impl Into<String>,
        hint: impl Into<String>,
        span: Span,
    ) -> Check<T> {
        Err(self.report(Diagnostic::error(code, message).hint(hint), span))
    }

    fn origin(&self, span: Span) -> Origin {
        Origin {
            file: self.frame.unit as u32,
            span,
        }
    }

    fn span(&self, expr: ExprId) -> Span {
        self.frame.program[expr].span
    }

    fn text(&self, name: ir::Name) -> &'p Arc<str> {
        self.frame.program.names.text(name)
    }

    fn ty(&self, id: Id) -> Type {
        self.module[id].ty
    }

    fn add(&mut self, kind: Kind, ty: Type, operands: &[Id], span: Span) -> Id {
        self.module.add(kind, ty, operands, self.origin(span))
    }

    fn constant(&mut self, ty: Type, words: &[u32], span: Span) -> Id {
        self.module.add_const(ty, words, self.origin(span))
    }

    fn zero(&mut self, ty: Type, span: Span) -> Id {
        self.constant(ty, &crate::ir::value::Words::from_elem(0, ty.words()), span)
    }

    fn emit(&mut self, kind: StmtKind, span: Span) {
        self.frame.out.push(Stmt {
            kind,
            origin: self.origin(span),
        });
    }

    fn add_message(&mut self, message: Message) -> MessageId {
        self.module.messages.push(message);
        MessageId(self.module.messages.len() as u32 - 1)
    }

    /// Emits a statement that only has an effect.
    fn perform(&mut self, kind: Kind, operands: &[Id], span: Span) {
        let action = self.add(kind, Type::NONE, operands, span);
        self.emit(StmtKind::Eval(action), span);
    }

    /// The facts, while they are wanted and the program itself is being checked.
    fn facts(&mut self) -> Option<&mut Facts> {
        self.facts.as_mut().filter(|_| self.frame.unit == 0)
    }
}
