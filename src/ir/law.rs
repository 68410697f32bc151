//! The laws that a program may declare.

use super::{ExprId, ExprKind, Program};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, counted, quoted};

/// A law's name, how many functions or ops it is about, how many values follow them, and what it
/// says.
pub const LAWS: [(&str, usize, usize, &str); 13] = [
    ("commutative", 1, 0, "f(a, b) == f(b, a)"),
    ("associative", 1, 0, "f(f(a, b), c) == f(a, f(b, c))"),
    ("identity", 1, 1, "f(a, e) == a and f(e, a) == a"),
    ("right_identity", 1, 1, "f(a, e) == a"),
    ("absorbing", 1, 1, "f(a, z) == z and f(z, a) == z"),
    ("idempotent", 1, 0, "f(a, a) == a, or f(f(a)) == f(a)"),
    ("involution", 1, 0, "f(f(a)) == a"),
    ("self_inverse", 1, 1, "f(a, a) == e"),
    ("distributive", 2, 0, "f(a, g(b, c)) == g(f(a, b), f(a, c))"),
    ("de_morgan", 3, 0, "n(f(a, b)) == g(n(a), n(b))"),
    (
        "monotone",
        1,
        0,
        "a larger argument never gives a smaller result",
    ),
    ("bounded", 1, 2, "low <= f(…) <= high"),
    ("inverse_of", 2, 0, "f(g(a)) == a, or f(g(a, b), b) == a"),
];

pub(crate) struct Law<'p> {
    pub name: &'p str,
    pub subjects: &'p [ExprId],
    pub values: &'p [ExprId],
}

impl<'p> Law<'p> {
    pub fn read(program: &'p Program, expr: ExprId) -> Result<Law<'p>, Diagnostic> {
        let ExprKind::Call(name) = program[expr].kind else {
            return Err(
                Diagnostic::error(Code::InvalidLaw, "a law names what it is about")
                    .hint("write it as in `law commutative(gcd);`"),
            );
        };
        let (name, args) = (&program[name], program.operands(expr));
        let Some(&(_, subjects, values, meaning)) = LAWS.iter().find(|law| law.0 == name) else {
            return Err(Diagnostic::error(
                Code::InvalidLaw,
                format!("there is no law {}", quoted(name)),
            )
            .suggest(name, LAWS.map(|law| law.0)));
        };
        if args.len() != subjects + values
            || args[..subjects]
                .iter()
                .any(|&subject| program.path(subject).is_none())
        {
            let message = format!(
                "`{name}` takes {} and then {}",
                counted(subjects, "function"),
                counted(values, "value")
            );
            return Err(
                Diagnostic::error(Code::InvalidLaw, message).hint(format!("it says: {meaning}"))
            );
        }
        Ok(Law {
            name,
            subjects: &args[..subjects],
            values: &args[subjects..],
        })
    }
}
