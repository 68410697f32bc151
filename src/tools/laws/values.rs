//! Tests a law of a function: it becomes an `assert`, which one invocation tries for each case.

use super::{Subject, Trial, samples};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result, counted};
use crate::compile::Compiled;
use crate::compile::Compiler;
use crate::front::syntax::name_text;
use crate::ir::value::element_words;
use crate::ir::{Element, Function, Program, Scalar, Type, TypeName};
use crate::run::launch::Inputs;

const RANDOM_CASES: usize = 10_000;
const EDGE_CASES: usize = 8_000;

/// An expression, and how a message shows it: as a format, and the values for its holes.
#[derive(Clone)]
struct Term {
    code: String,
    shown: String,
    values: Vec<String>,
}

pub(super) fn test(
    subject: &Subject,
    (home, _, function): (&Program, &str, &Function),
) -> Result<Trial> {
    let params = parameters(subject, home, function)?;
    for &other in &subject.law.subjects[1..] {
        if let Some((home, _, function)) = subject.function(other) {
            parameters(subject, home, function)?;
        }
    }
    let (types, claims) = claims(subject, &params)?;
    let compiled = harness(subject, &types, &claims)?;
    let cases = cases(&types);
    let Some((mut case, mut message)) = first_failure(&compiled, &cases)? else {
        return Ok((cases.len(), None));
    };
    let scalars: Vec<Scalar> = types
        .iter()
        .flat_map(|ty| vec![ty.scalar; ty.words()])
        .collect();
    for _ in 0..200 {
        let with = |at: usize, word| [&case[..at], &[word], &case[at + 1..]].concat();
        let simpler: Vec<_> = (0..case.len())
            .flat_map(|at| {
                samples::simpler(scalars[at], case[at])
                    .into_iter()
                    .map(move |word| with(at, word))
            })
            .collect();
        let Some(smaller) = first_failure(&compiled, &simpler)? else {
            break;
        };
        (case, message) = smaller;
    }
    Ok((cases.len(), Some(message)))
}

/// The types that a function takes, if a law can range over those and compare its results.
fn parameters(subject: &Subject, home: &Program, function: &Function) -> Result<Vec<Type>> {
    let plain = |name: TypeName, what: &str| {
        let is_bare = name.lengths.is_empty() && !name.is_reference;
        subject
            .ty(home, &home[name.base.name])
            .filter(|ty| is_bare && ty.is_plain())
            .ok_or_else(|| Diagnostic::error(Code::InvalidLaw, what).into())
    };
    let params = function.params.iter();
    let params = params
        .map(|param| plain(param.1, "its parameters must be scalars or vectors"))
        .collect::<Result<_>>()?;
    if let Some(result) = function.result {
        plain(result, "its result must be a scalar or a vector")?;
    }
    Ok(params)
}

/// The types of the variables that a law ranges over, and its assertions about them.
fn claims(subject: &Subject, params: &[Type]) -> Result<(Vec<Type>, String)> {
    let plain = |code: String| Term {
        shown: "{}".into(),
        values: vec![code.clone()],
        code,
    };
    let variable = |number: usize| plain(format!("law_{number}"));
    let value = |number: usize| Term {
        shown: String::new(),
        ..plain(format!("({})", subject.text(subject.law.values[number])))
    };
    let call = |number: usize, args: &[&Term]| {
        let (expr, joined) = (subject.law.subjects[number], |part: fn(&Term) -> &str| {
            args.iter()
                .map(|arg| part(arg))
                .collect::<Vec<_>>()
                .join(", ")
        });
        let own = subject
            .function(expr)
            .filter(|found| std::ptr::eq(found.0, subject.program))
            .map(|found| name_text(found.1));
        let name: String = subject
            .text(expr)
            .chars()
            .filter(|c| c.is_alphanumeric() || "_.".contains(*c))
            .collect();
        Term {
            code: format!(
                "{}({})",
                own.as_deref().unwrap_or(subject.text(expr)),
                joined(|arg| &arg.code)
            ),
            shown: format!(
                "{name}({})",
                joined(|arg| if arg.shown.is_empty() {
                    "{}"
                } else {
                    &arg.shown
                })
            ),
            values: args.iter().flat_map(|arg| arg.values.clone()).collect(),
        }
    };
    // A law's own value takes the type of a parameter.
    let typed = |number: usize, ty: Type| plain(format!("{ty}{}", value(number).code));
    let claim = |holds: String, left: &Term, relation: &str, right: &Term| {
        let is_call = right.shown.contains('(');
        let right_shown = if is_call {
            format!("{}, which is {{}}", right.shown)
        } else {
            "{}".into()
        };
        let values = [
            &left.values[..],
            std::slice::from_ref(&left.code),
            if is_call { &right.values } else { &[] },
            std::slice::from_ref(&right.code),
        ]
        .concat();
        format!(
            "assert({holds}, \"{} is {{}}, {relation} {right_shown}\", {});\n",
            left.shown,
            values.join(", ")
        )
    };
    let equal = |left: &Term, right: &Term| {
        let (l, r) = (&left.code, &right.code);
        claim(
            format!("all({l} == {r}) || (any({l} != {l}) && any({r} != {r}))"),
            left,
            "not",
            right,
        )
    };
    let ([a, b, c], f) = (&[0, 1, 2].map(variable), |args: &[&Term]| call(0, args));
    let all: Vec<Term> = (0..params.len()).map(variable).collect();
    let whole = f(&all.iter().collect::<Vec<_>>());
    Ok(match (subject.law.name, params) {
        ("commutative", [_, _]) => (params.into(), equal(&f(&[a, b]), &f(&[b, a]))),
        ("associative", &[ty, _]) => (
            vec![ty; 3],
            equal(&f(&[&f(&[a, b]), c]), &f(&[a, &f(&[b, c])])),
        ),
        ("identity", &[ty, _]) => (
            vec![ty],
            equal(&f(&[a, &typed(0, ty)]), a) + &equal(&f(&[&typed(0, ty), a]), a),
        ),
        ("right_identity", &[ty, other]) => (vec![ty], equal(&f(&[a, &typed(0, other)]), a)),
        ("absorbing", &[ty, _]) => (
            vec![ty],
            equal(&f(&[a, &typed(0, ty)]), &value(0)) + &equal(&f(&[&typed(0, ty), a]), &value(0)),
        ),
        ("idempotent", &[ty, _]) => (vec![ty], equal(&f(&[a, a]), a)),
        ("idempotent", [_]) => (params.into(), equal(&f(&[&f(&[a])]), &f(&[a]))),
        ("involution", [_]) => (params.into(), equal(&f(&[&f(&[a])]), a)),
        ("self_inverse", &[ty, _]) => (vec![ty], equal(&f(&[a, a]), &value(0))),
        ("distributive", &[ty, _]) => (
            vec![ty; 3],
            equal(
                &f(&[a, &call(1, &[b, c])]),
                &call(1, &[&f(&[a, b]), &f(&[a, c])]),
            ),
        ),
        ("de_morgan", &[ty]) => (
            vec![ty; 2],
            equal(&f(&[&call(1, &[a, b])]), &call(2, &[&f(&[a]), &f(&[b])])),
        ),
        ("inverse_of", [_]) => {
            let (home, _, inner) = subject
                .function(subject.law.subjects[1])
                .ok_or_else(|| Diagnostic::error(Code::InvalidLaw, "both must be functions"))?;
            let ty = parameters(subject, home, inner)?.first().copied();
            (
                vec![ty.unwrap_or(params[0])],
                equal(&f(&[&call(1, &[a])]), a),
            )
        }
        ("inverse_of", [_, _]) => (params.into(), equal(&f(&[&call(1, &[a, b]), b]), a)),
        ("bounded", _) => {
            let within = |relation, sign, bound: Term| {
                claim(
                    format!("all({} {sign} {})", whole.code, bound.code),
                    &whole,
                    relation,
                    &bound,
                )
            };
            (
                params.into(),
                within("below", ">=", value(0)) + &within("above", "<=", value(1)),
            )
        }
        ("monotone", _) => {
            let raise = |at: usize| {
                let larger = variable(params.len() + at);
                let raised = f(&all
                    .iter()
                    .enumerate()
                    .map(|(position, arg)| if position == at { &larger } else { arg })
                    .collect::<Vec<_>>());
                claim(
                    format!(
                        "any({} > {}) || !any({} > {})",
                        all[at].code, larger.code, whole.code, raised.code
                    ),
                    &whole,
                    "above",
                    &raised,
                )
            };
            (params.repeat(2), (0..params.len()).map(raise).collect())
        }
        (name, _) => {
            return Err(Diagnostic::error(
                Code::InvalidLaw,
                format!(
                    "`{name}` says nothing of a function of {}",
                    counted(params.len(), "parameter")
                ),
            )
            .into());
        }
    })
}

/// A program that reads cases as words, and fails at the first that refutes the claims.
fn harness(subject: &Subject, types: &[Type], claims: &str) -> Result<Compiled> {
    let mut args = Vec::new();
    let mut params = Vec::new();
    let mut next = 0..;
    let size: usize = types.iter().map(|ty| ty.words()).sum();
    for (number, ty) in types.iter().enumerate() {
        let words: Vec<String> = next
            .by_ref()
            .take(ty.words())
            .map(|at| format!("cases[gid.x * {size} + {at}]"))
            .collect();
        let bits = format!(
            "{}({})",
            Type::vector(Scalar::U32, ty.words() as u8),
            words.join(", ")
        );
        args.push(match ty.scalar {
            Scalar::Bool => format!("{ty}({bits})"),
            Scalar::F16 => format!("{ty}(bitcast<{}>({bits}))", ty.of(Scalar::F32)),
            _ => format!("bitcast<{ty}>({bits})"),
        });
        params.push(format!("law_{number}: {ty}"));
    }
    // The claims join the program's own text, so that they see its names. A last parameter chooses
    // its generic type.
    if let Some((name, scalar)) = subject.generic {
        args.push(format!("{}()", scalar.name()));
        params.push(format!("law_type: {name}"));
    }
    let mut library = subject.library.clone();
    library.add_as(
        "law.under_test",
        format!(
            "{}\nfn law_claims({}) {{\n{claims}}}",
            subject.source,
            params.join(", ")
        ),
    );
    let count = format!("len(cases) / {}", size.max(1));
    Compiler::new(&library).compile(&format!(
        "in cases: u32[]; kernel try over {count} {{ if gid.x < {count} \
         {{ law.under_test.law_claims({}); }} }}",
        args.join(", ")
    ))
}

/// Combinations of edge cases, then random values, small ones before large.
fn cases(types: &[Type]) -> Vec<Vec<u32>> {
    let each = (EDGE_CASES as f64).powf(1.0 / types.len().max(1) as f64) as usize;
    let mut cases = vec![Vec::new()];
    for &ty in types {
        let edges = samples::edges(ty);
        cases = edges
            .iter()
            .take(each)
            .flat_map(|edge| cases.iter().map(move |case| [&case[..], edge].concat()))
            .collect();
    }
    for small in [true, false] {
        let columns: Vec<_> = (1..)
            .zip(types)
            .map(|(seed, &ty)| {
                (
                    Element::from(ty),
                    samples::random(ty.into(), RANDOM_CASES / 2, seed, small),
                )
            })
            .collect();
        cases.extend((0..RANDOM_CASES / 2).map(|row| {
            columns
                .iter()
                .flat_map(|(element, bytes)| element_words(*element, bytes, row))
                .collect()
        }));
    }
    for case in cases.iter_mut().filter(|case| case.is_empty()) {
        case.push(0);
    }
    cases
}

fn first_failure(compiled: &Compiled, cases: &[Vec<u32>]) -> Result<Option<(Vec<u32>, String)>> {
    let failure = compiled
        .run_on_cpu(&Inputs::new().with("cases", &cases.concat()))?
        .failure;
    Ok(failure.map(|failure| {
        (
            cases[failure.by.gid[0] as usize].clone(),
            failure.diagnostic.message,
        )
    }))
}
