//! Says what to do about a race, in a way that compiles: an atomic that takes the type, or a barrier
//! where every invocation reaches it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Moment;
use super::races::{Actor, Verb};
use crate::ir::{Builtin, Element, Op, Scalar, Type};
use crate::middle::typed::*;

#[derive(Default)]
pub(super) struct Remedies {
    /// For each access of the kernels that have raced.
    sites: FxHashMap<Id, Site>,
}

/// What surrounds an access.
#[derive(Clone, Copy, Default)]
struct Site {
    statement: Origin,
    outermost_loop: Option<Origin>,
    /// The outermost thing that keeps some invocations from it.
    obstacle: Option<Obstacle>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    If,
    Switch,
    Loop,
    EarlyExit,
}

impl Remedies {
    pub fn of(&mut self, now: &Moment, here: Actor, there: Actor) -> String {
        let module = now.module;
        let kernel = &module[now.dispatch.kernel];
        let is_over_one =
            matches!(kernel.over[..], [count] if module.constant(count) == Some(&[1]));
        if is_over_one
            && !Builtin::ALL
                .into_iter()
                .any(|builtin| kernel.usage.uses(builtin))
        {
            return "`over 1` is rounded up to a whole workgroup, so add `@workgroup(1)`".into();
        }
        let nodes = [here.node, there.node];
        for [load, store] in [nodes, [there.node, here.node]] {
            if feeds(module, load, store) {
                return atomic_update(module, store);
            }
        }

        let sites = nodes.map(|node| self.site(module, kernel, node));
        let is_one_statement = sites[0].statement.contains(module[there.node].origin)
            || sites[1].statement.contains(module[here.node].origin);
        match nodes.map(|node| Verb::of(module, node)) {
            [Verb::Writes, Verb::Writes] if here.node == there.node => {
                let other_way = match stored(module, here.node) {
                    Element::Value(Type::U32 | Type::I32 | Type::F32) => "use an atomic",
                    _ => "let only one of them write",
                };
                format!("give each invocation an element of its own, or {other_way}")
            }
            _ if now.is_one_group(here, there) => barriers(sites, is_one_statement),
            [Verb::Reads, Verb::Updates] | [Verb::Updates, Verb::Reads] => {
                "read it with `atomic_load`, or in a separate kernel".into()
            }
            _ if is_one_statement => {
                "a barrier does not reach across workgroups, so read from one buffer and write to another".into()
            }
            _ => "a barrier does not reach across workgroups, so do the second access in a separate kernel".into(),
        }
    }

    fn site(&mut self, module: &Module, kernel: &Kernel, node: Id) -> Site {
        if !self.sites.contains_key(&node) {
            let mut survey = Survey {
                module,
                sites: &mut self.sites,
                varying: FxHashSet::default(),
                entered: FxHashSet::default(),
            };
            survey.block(&kernel.body, Site::default());
        }
        *self.sites.entry(node).or_default()
    }
}

fn barriers([a, b]: [Site; 2], is_one_statement: bool) -> String {
    let is_one_loop = a.outermost_loop.is_some() && a.outermost_loop == b.outermost_loop;
    let steps = if is_one_statement {
        "split the statement: read into a `let`, call `barrier();`, write, and call `barrier();` again"
    } else if is_one_loop {
        "put a `barrier();` between the two, and another after both, before the loop comes round"
    } else {
        "put a `barrier();` between the two"
    };
    let way_round = match a.obstacle.max(b.obstacle) {
        None => return steps.into(),
        Some(Obstacle::If) if is_one_statement => {
            "keep both outside the `if`, and make its test once for the read and once for the write"
        }
        Some(Obstacle::If) => "keep it outside the `if`",
        Some(Obstacle::Switch) => "keep it outside the `switch`",
        Some(Obstacle::Loop) => {
            "keep it outside the loop, or give the loop the same bounds in all of them"
        }
        Some(Obstacle::EarlyExit) => "guard the accesses with an `if`, where some now leave early",
    };
    format!("{steps}; every invocation must reach a barrier, so {way_round}")
}

/// What a store writes.
fn stored(module: &Module, store: Id) -> Element {
    match (module[store].kind, module.operands(store)) {
        (Kind::Store(memory), &[.., value]) if module[memory].element != Element::Byte => {
            module[value].ty.into()
        }
        _ => Element::Byte,
    }
}

fn atomic_update(module: &Module, store: Id) -> String {
    let value = module
        .operands(store)
        .last()
        .map(|&value| module.resolve(value));
    let atomic = match value.map(|value| module[value].kind) {
        Some(Kind::Op(Op::Sub)) => Op::AtomicSub,
        Some(Kind::Op(Op::Min)) => Op::AtomicMin,
        Some(Kind::Op(Op::Max)) => Op::AtomicMax,
        Some(Kind::Op(Op::BitOr | Op::Or)) => Op::AtomicOr,
        Some(Kind::Op(Op::BitAnd | Op::And)) => Op::AtomicAnd,
        Some(Kind::Op(Op::BitXor)) => Op::AtomicXor,
        _ => Op::AtomicAdd,
    }
    .spelling();
    let gather_in = |lacking: &str, wider: &str| {
        format!(
            "no atomic takes {lacking}, so gather in {wider} with `{atomic}`, and convert the result afterwards"
        )
    };
    match stored(module, store) {
        Element::Byte => gather_in("a byte", "a u32"),
        Element::Value(ty) if ty.holds(Scalar::F16) => gather_in("an f16", "an f32"),
        Element::Value(ty) if ty.holds(Scalar::Bool) => gather_in("a bool", "a u32"),
        Element::Value(ty) if ty.holds(Scalar::U64) => {
            "no atomic takes a u64, so write each term to an element of its own, and combine them in a later kernel".into()
        }
        Element::Value(ty) if ty.is_scalar() => {
            format!("change it in one step with an atomic, such as `{atomic}`")
        }
        Element::Value(ty) => format!(
            "an atomic takes one number, so change each with its own, as in `{atomic}(xs[i]{}, …)`",
            ty.path_to(0, None)
        ),
    }
}

/// Whether a load feeds a store to the same element, as in `xs[i] = xs[i] + 1`.
fn feeds(module: &Module, load: Id, store: Id) -> bool {
    let (Kind::Store(_), &[index, .., value]) = (module[store].kind, module.operands(store)) else {
        return false;
    };
    let mut is_found = false;
    module.each_node(value, &mut |id| is_found |= module.resolve(id) == load);
    let loaded = module.operands(load)[0];
    is_found && (module.same(loaded, index) || module[loaded].reads)
}

/// Finds the site of each access in one walk. It only words a hint, so it need not be as exact as
/// the checker is about what varies.
struct Survey<'s> {
    module: &'s Module,
    sites: &'s mut FxHashMap<Id, Site>,
    varying: FxHashSet<VarId>,
    entered: FxHashSet<FunctionId>,
}

impl Survey<'_> {
    fn block(&mut self, block: &[Stmt], mut around: Site) {
        for stmt in block {
            let mut site = Site {
                statement: stmt.origin,
                ..around
            };
            let mut varies = false;
            for root in stmt.roots() {
                varies |= self.expression(root, site);
            }
            self.varying
                .extend(stmt.declared_or_assigned().filter(|_| varies));
            if varies {
                site.obstacle = site.obstacle.or(Some(match stmt.kind {
                    StmtKind::Switch { .. } => Obstacle::Switch,
                    StmtKind::For { .. } => Obstacle::Loop,
                    _ => Obstacle::If,
                }));
            }
            if stmt.is_loop() {
                site.outermost_loop = site.outermost_loop.or(Some(stmt.origin));
            }
            // The head of a `while` leaves by a `break`, which keeps some from its body too.
            for inner in stmt.blocks() {
                self.block(inner, site);
                if matches!(stmt.kind, StmtKind::Loop { .. }) && self.parts_ways(inner) {
                    site.obstacle = site.obstacle.or(Some(Obstacle::Loop));
                }
            }
            if varies && Exits::of(std::slice::from_ref(stmt)).any() {
                around.obstacle = around.obstacle.or(Some(Obstacle::EarlyExit));
            }
        }
    }

    fn parts_ways(&self, head: &[Stmt]) -> bool {
        let mut varies = false;
        self.module
            .each_node_in(head, &mut |id| varies |= self.varies(id));
        varies
    }

    /// Also says whether its value may differ within a workgroup.
    fn expression(&mut self, root: Id, site: Site) -> bool {
        let module = self.module;
        let mut varies = false;
        module.each_node(root, &mut |id| {
            varies |= self.varies(id);
            match module[id].kind {
                Kind::Call(callee) if self.entered.insert(callee) => {
                    self.varying
                        .extend(module[callee].params.iter().filter(|_| varies));
                    self.block(&module[callee].body, site);
                }
                _ if module.access(id).is_some() => _ = self.sites.insert(id, site),
                _ => {}
            }
        });
        varies
    }

    fn varies(&self, id: Id) -> bool {
        use Builtin::*;
        match self.module[id].kind {
            Kind::Builtin(builtin) => !matches!(builtin, Wid | Groups | GroupSize | SubgroupSize),
            Kind::Var(var) => self.varying.contains(&var),
            Kind::Load(memory) | Kind::LoadWide(memory) => self.module[memory].is_writable(),
            Kind::Call(callee) => self.module[callee].usage.phase() == Phase::Device,
            kind => matches!(kind, Kind::Atomic(..)),
        }
    }
}
