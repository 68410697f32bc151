//! What each value and each point of control may depend on, as a graph.
//!
//! It says whether a barrier is reached by a whole workgroup, and is at least as cautious as the
//! uniformity analysis of Chrome's compiler.

use rustc_hash::FxHashMap;

use super::*;
use crate::base::sorting::Sorting;
use crate::ir::Rule;

/// A vertex of the graph. Vertex 0 depends on nothing.
pub(crate) type Vertex = u32;

pub(crate) struct Flow<'m> {
    module: &'m Module,
    /// From a cause to what it affects.
    edges: Vec<(Vertex, Vertex)>,
    vertices: u32,
    /// Each evaluation of a node that is not a plain variable or constant.
    pub values: Vec<(Id, Vertex)>,
    /// Each barrier and subgroup operation, with the control that reaches it.
    pub gatherings: Vec<(Id, Vertex)>,
    vars: FxHashMap<VarId, Vertex>,
    control: Vertex,
    /// The open loops and switches.
    targets: Vec<Target>,
    result: Vertex,
}

/// Where a `break` goes.
struct Target {
    is_loop: bool,
    /// The variables that it changes, with their values at a loop's head or after a switch.
    merged: Vec<(VarId, Vertex)>,
}

impl<'m> Flow<'m> {
    pub fn new(module: &'m Module) -> Flow<'m> {
        Flow {
            module,
            edges: Vec::new(),
            vertices: 1,
            values: Vec::new(),
            gatherings: Vec::new(),
            vars: FxHashMap::default(),
            control: 0,
            targets: Vec::new(),
            result: 0,
        }
    }

    pub fn kernel(&mut self, kernel: &Kernel) {
        (self.control, self.result) = (0, self.vertex([]));
        self.block(&kernel.body);
    }

    fn link(&mut self, cause: Vertex, affected: Vertex) {
        if cause != 0 {
            self.edges.push((cause, affected));
        }
    }

    /// For each vertex, one of the causes that reach it.
    pub fn spread<T: Copy>(
        &mut self,
        causes: impl IntoIterator<Item = (T, Vertex)>,
    ) -> Vec<Option<T>> {
        self.edges.sort_unstable();
        let mut reached = vec![None; self.vertices as usize];
        let mut pending: std::collections::VecDeque<_> = causes.into_iter().collect();
        while let Some((cause, vertex)) = pending.pop_front() {
            if reached[vertex as usize].is_none() {
                reached[vertex as usize] = Some(cause);
                let edges = &self.edges[self.edges.partition_point(|edge| edge.0 < vertex)..];
                pending.extend(
                    edges
                        .iter()
                        .take_while(|edge| edge.0 == vertex)
                        .map(|edge| (cause, edge.1)),
                );
            }
        }
        reached
    }

    fn vertex(&mut self, causes: impl IntoIterator<Item = Vertex>) -> Vertex {
        let vertex = self.vertices;
        self.vertices += 1;
        for cause in causes {
            self.link(cause, vertex);
        }
        vertex
    }

    fn var(&self, var: VarId) -> Vertex {
        self.vars.get(&var).copied().unwrap_or(0)
    }

    fn assign(&mut self, var: VarId, causes: impl IntoIterator<Item = Vertex>) {
        let vertex = self.vertex(causes.into_iter().chain([self.control]));
        self.vars.insert(var, vertex);
    }

    /// The variables that a statement changes, with their values before it.
    fn changed_by(&self, stmt: &Stmt) -> Vec<(VarId, Vertex)> {
        let mut changed = Vec::new();
        each_stmt(std::slice::from_ref(stmt), &mut |stmt| {
            changed.extend(stmt.assigned().map(|var| (var, self.var(var))))
        });
        changed.order_by(|&one| one);
        changed.dedup();
        changed
    }

    fn block(&mut self, block: &[Stmt]) -> Exits {
        block
            .iter()
            .map(|stmt| self.stmt(stmt))
            .fold(Exits::default(), Exits::union)
    }

    fn stmt(&mut self, stmt: &Stmt) -> Exits {
        let roots: smallvec::SmallVec<[Vertex; 2]> =
            stmt.roots().map(|root| self.value(root)).collect();
        let causes = roots.iter().copied().chain([self.control]);
        match &stmt.kind {
            StmtKind::Let(var, _) | StmtKind::Assign(var, _) | StmtKind::AssignPart { var, .. } => {
                self.assign(*var, causes)
            }
            StmtKind::Eval(_) => {}
            StmtKind::If { .. } | StmtKind::Assert { .. } | StmtKind::Switch { .. } => {
                let inside = self.vertex(causes);
                return self.branches(stmt, inside);
            }
            StmtKind::For { .. } | StmtKind::Loop { .. } => {
                let head = self.vertex(causes);
                return self.repeat(stmt, head);
            }
            StmtKind::Break | StmtKind::Continue => {
                let is_break = matches!(stmt.kind, StmtKind::Break);
                let target = self
                    .targets
                    .iter()
                    .rfind(|target| is_break || target.is_loop);
                self.merge_into(
                    &target
                        .map(|target| target.merged.clone())
                        .unwrap_or_default(),
                );
            }
            StmtKind::Return(_) => {
                for cause in causes {
                    self.link(cause, self.result);
                }
            }
        }
        Exits::default().out_of(stmt)
    }

    /// `inside` decides which block runs.
    fn branches(&mut self, stmt: &Stmt, inside: Vertex) -> Exits {
        let before = self.control;
        let changed = self.changed_by(stmt);
        let joined = self.vertex([]);
        let merged: Vec<_> = changed
            .iter()
            .map(|&(var, _)| (var, self.vertex([])))
            .collect();
        let outer = self.targets.len();
        if let StmtKind::Switch { .. } = stmt.kind {
            self.targets.push(Target {
                is_loop: false,
                merged: merged.clone(),
            });
        }
        let mut exits = Exits::default();
        // An assertion also has the path on which it holds.
        let passing = matches!(stmt.kind, StmtKind::Assert { .. }).then_some(&[][..]);
        for block in stmt.blocks().chain(passing) {
            self.vars.extend(changed.iter().copied());
            self.control = inside;
            exits = exits.union(self.block(block));
            self.merge_into(&merged);
            self.link(self.control, joined);
        }
        self.targets.truncate(outer);
        self.vars.extend(merged);
        exits = exits.out_of(stmt);
        self.control = if exits.any() { joined } else { before };
        exits
    }

    /// `head` decides whether there is another pass.
    fn repeat(&mut self, stmt: &Stmt, head: Vertex) -> Exits {
        let before = self.control;
        let changed = self.changed_by(stmt).into_iter();
        let merged: Vec<_> = changed
            .map(|(var, value)| (var, self.vertex([value])))
            .collect();
        self.vars.extend(merged.iter().copied());
        if let StmtKind::For { var, .. } = stmt.kind {
            self.vars.insert(var, head);
        }
        self.control = head;
        self.targets.push(Target {
            is_loop: true,
            merged: merged.clone(),
        });
        let exits = stmt
            .blocks()
            .map(|block| self.block(block))
            .fold(Exits::default(), Exits::union);
        self.targets.pop();
        self.merge_into(&merged);
        self.link(self.control, head);
        self.vars.extend(merged);
        self.control = if exits.returns { head } else { before };
        exits.out_of(stmt)
    }

    fn merge_into(&mut self, merged: &[(VarId, Vertex)]) {
        for &(var, vertex) in merged.iter() {
            self.link(self.var(var), vertex);
        }
    }

    fn value(&mut self, id: Id) -> Vertex {
        let module = self.module;
        match module[id].kind {
            Kind::Const(_) | Kind::Param(_) => return 0,
            Kind::Var(var) => return self.var(var),
            _ => {}
        }
        let operands: smallvec::SmallVec<[Vertex; 4]> = module
            .operands(id)
            .iter()
            .map(|&operand| self.value(operand))
            .collect();
        if let Kind::Call(callee) = module[id].kind {
            return self.call(&module[callee], &operands);
        }
        let vertex = self.vertex(operands.iter().copied());
        self.values.push((id, vertex));
        if module.is_barrier(id) {
            // What a uniform load reads must be the same for all, too.
            self.gatherings.extend(
                operands
                    .iter()
                    .chain([&self.control])
                    .map(|&cause| (id, cause)),
            );
        } else if matches!(module[id].kind, Kind::Op(op) if matches!(op.rule(), Rule::Subgroup(_)))
        {
            self.gatherings.push((id, self.control));
        }

        vertex
    }

    fn call(&mut self, callee: &Function, args: &[Vertex]) -> Vertex {
        let control = self.control;
        let outer = self.result;
        let result = self.vertex([]);
        self.vars
            .extend(callee.params.iter().copied().zip(args.iter().copied()));
        self.result = result;
        self.block(&callee.body);
        (self.control, self.result) = (control, outer);
        result
    }
}
