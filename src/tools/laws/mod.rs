//! Tests the laws that a program declares, on edge cases and random values, and shrinks what
//! refutes one.

mod buffers;
mod samples;
mod values;

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::compile::Compiler;
use crate::front::library::Library;
use crate::front::syntax;
use crate::ir::{ExprId, Function, ItemKind, Law, Program, Scalar, Span, Type};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tested {
    /// As it is written, with the generic type that it was tested for.
    pub law: String,
    pub span: Span,
    pub cases: usize,
    pub counterexample: Option<String>,
}

/// How many cases were tried, and what refutes the law, if anything does.
type Trial = (usize, Option<String>);

/// One law of one program, for one choice of its generic type.
struct Subject<'a> {
    source: &'a str,
    program: &'a Program,
    library: &'a Library,
    law: &'a Law<'a>,
    generic: Option<(&'a str, Scalar)>,
}

/// Tests each law in some text, for every choice of its generic type.
pub fn test(source: &str, library: &Library) -> Result<Vec<Tested>> {
    Compiler::new(library).compile(source)?;
    let program = &syntax::parse(source).program;
    let mut generics: Vec<_> = program.generic().map_or(Vec::new(), |(name, choices)| {
        choices
            .into_iter()
            .map(|scalar| Some((name, scalar)))
            .collect()
    });
    generics.resize(generics.len().max(1), None);
    let mut tested = Vec::new();
    for item in &program.items {
        let ItemKind::Law(expr) = item.kind else {
            continue;
        };
        let (law, span) = (&Law::read(program, expr)?, program[expr].span);
        for &generic in &generics {
            let subject = Subject {
                source,
                program,
                library,
                law,
                generic,
            };
            let trial = subject.function(law.subjects[0]).map_or_else(
                || buffers::test(&subject),
                |function| values::test(&subject, function),
            );
            let (cases, counterexample) = trial.map_err(|error| {
                Diagnostic::error(
                    Code::InvalidLaw,
                    format!(
                        "this law cannot be tested: {}",
                        error.0[0]
                            .message
                            .trim_start_matches("in `law.under_test`: ")
                    ),
                )
                .at(span)
            })?;
            let choice = generic.map_or(String::new(), |(name, scalar)| {
                format!(" for {name} = {}", scalar.name())
            });
            tested.push(Tested {
                law: format!("{}{choice}", &source[span.range()]),
                span,
                cases,
                counterexample,
            });
        }
    }
    Ok(tested)
}

impl Subject<'_> {
    fn text(&self, expr: ExprId) -> &str {
        &self.source[self.program[expr].span.range()]
    }

    /// The program that a law's subject names: this one, or an op.
    fn home(&self, subject: ExprId) -> &Program {
        let path = self.program.path(subject).unwrap_or_default();
        let is_own =
            self.program.is_named(&path) || self.program.function(|name, _| name == path).is_some();
        self.library
            .get(&path)
            .filter(|_| !is_own)
            .map_or(self.program, |op| op.program())
    }

    /// The function that a subject names, with its program and its name there, unless it is an op
    /// on buffers.
    fn function(&self, subject: ExprId) -> Option<(&Program, &str, &Function)> {
        let (home, path) = (self.home(subject), self.program.path(subject)?);
        let (item, function) = home.function(|name, function| {
            if home.is_named(&path) {
                function.is_value
            } else {
                name == path
            }
        })?;
        Some((home, &home[home.items[item].name.name], function))
    }

    /// A type of `home`, whose generic type follows this program's. A struct gives nothing.
    fn ty(&self, home: &Program, name: &str) -> Option<Type> {
        Type::parse(name, |_| {
            self.generic
                .map(|generic| generic.1)
                .or(home.generic()?.1.first().copied())
        })
        .filter(|_| !home.has_struct(name))
    }
}
