//! The tools' work for the studio: diagrams, lessons and the debugger.

use std::cell::RefCell;

use warpline::debug::{Debugger, Position, Program};
use warpline::editor::Positions;
use warpline::launch::Plan;
use warpline::lessons::Lesson;
use warpline::link::Link;
use warpline::{Code, Compiled, Compiler, Diagnostic, Inputs, Library, Result, Subgroups, diagram};
use wasm_bindgen::JsValue;

use crate::protocol::{Case, Goal, Judged, Stop, Studio};
use crate::rpc::to_js;

/// A worker debugs one program and is then ended, so what the debugger borrows is leaked.
struct Session {
    program: Program<'static>,
    compiled: &'static Compiled,
    inputs: &'static Inputs,
    debugger: Option<Debugger<'static>>,
}

thread_local! {
    static SESSION: RefCell<Option<Session>> = RefCell::default();
}

pub fn answer(request: Studio) -> Result<JsValue> {
    let library = Library::standard();
    Ok(match request {
        Studio::Diagram(source, scope) => to_js(&diagram::diagram(&source, &scope, library)?),
        Studio::Catalog(source, scope) => to_js(&diagram::catalog(&source, &scope, library)),
        Studio::Change(source, scope, change) => {
            to_js(&diagram::change(&source, &scope, &change, library)?)
        }
        Studio::Judge(source) => to_js(&Lesson::of(&source).map(|lesson| {
            Judged {
                goal: lesson.goal(),
                fault: lesson
                    .judge(&source)
                    .err()
                    .map(|error| error.0[0].message.clone()),
                solution: Link {
                    source: lesson.solution.into(),
                    view: vec![("title".into(), "Solution".into())],
                }
                .fragment(),
                next: Lesson::all()
                    .find(|next| next.name > lesson.name)
                    .map(|next| next.name.into()),
            }
        })),
        Studio::Debug(case) => {
            let session = Session::new(case)?;
            let passes = to_js(&session.program.passes().collect::<Vec<_>>());
            SESSION.set(Some(session));
            passes
        }
        Studio::Move(goal, watched) => {
            to_js(&in_session(|session| session.go(goal, watched.as_deref()))?)
        }
        Studio::Profile => to_js(&in_session(|session| session.program.profile())?),
    })
}

fn in_session<T>(work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
    SESSION.with_borrow_mut(|session| {
        work(
            session.as_mut().ok_or_else(|| {
                Diagnostic::error(Code::NotReached, "no program is being debugged")
            })?,
        )
    })
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

impl Session {
    fn new(
        Case {
            job,
            data,
            subgroup_size,
        }: Case,
    ) -> Result<Session> {
        let (compiler, inputs) = (leak(Compiler::default()), leak(super::inputs(&job, data)));
        let compiled = leak(compiler.compile(&job.source)?);
        // As in the check, so that its findings are found again.
        let subgroup_size = subgroup_size.unwrap_or(Subgroups::default().size);
        let (module, source) = (&compiled.checked, job.source.leak());
        let program = Program {
            source,
            compiler,
            module,
            plan: leak(Plan::new(module, inputs)?.settled(module, subgroup_size)?),
            subgroup_size,
        };
        Ok(Session {
            program,
            compiled,
            inputs,
            debugger: None,
        })
    }

    /// A race gives two stops. The debugger is left at the first.
    fn go(&mut self, goal: Goal, watched: Option<&str>) -> Result<Vec<Stop>> {
        let positions = match (goal, &mut self.debugger) {
            (Goal::At(position), _) => vec![position],
            (Goal::Output(buffer, index), _) => {
                vec![self.program.writer_of_output(&buffer, index)?]
            }
            (Goal::Finding(finding), _) => self.causes(&finding)?,
            (Goal::Step(motion, breakpoints), Some(debugger)) => debugger
                .step(motion, &breakpoints)
                .map(|()| vec![debugger.position()])?,
            (Goal::Source(element), Some(debugger)) => vec![debugger.writer_of(element)?],
            (_, None) => vec![Position::default()],
        };
        let mut stops = Vec::new();
        for position in positions.into_iter().rev() {
            let debugger = match &mut self.debugger {
                Some(debugger) => debugger.go_to(position).map(|()| debugger)?,
                empty => empty.insert(Debugger::new(self.program, position)?),
            };
            let state = debugger.state(watched)?;
            let op = state.step.as_ref().and_then(|step| {
                Some(
                    Library::standard()
                        .get(step.place.op.as_ref()?)?
                        .source
                        .to_string(),
                )
            });
            stops.insert(0, Stop { state, op });
        }
        Ok(stops)
    }

    /// The page keeps only what a finding says, so the check is run again for the rest.
    fn causes(&self, shown: &Diagnostic) -> Result<Vec<Position>> {
        let (outcome, findings) = self
            .compiled
            .check_on_cpu(self.inputs, self.program.subgroup_size)?;
        let positions = Positions::new(self.program.source);
        let found = findings
            .list
            .iter()
            .find(|finding| positions.diagnostic(finding.diagnostic.clone()) == *shown);
        match (found, outcome.failure) {
            (Some(finding), _) => self.program.causes_of(finding),
            (None, Some(failure)) => self.program.cause_of_failure(&failure),
            (None, None) => Err(Diagnostic::error(
                Code::NotReached,
                "this does not happen when the CPU runs the program",
            )
            .into()),
        }
    }
}
