//! The builder, visitors, extensions and laws.

use std::ops::ControlFlow;
use std::sync::Arc;

use expect_test::expect;
use warpline::gpu::block_on;
use warpline::ir::visit::{Order, Visitor, visit};
use warpline::ir::*;
use warpline::{Builder, Compiler, Inputs, Library, laws, syntax};

use crate::agree::LEVELS;
use crate::gpu::gpu;

#[test]
fn a_built_program_prints_and_runs() {
    let b = Builder::new();
    let (xs, scale) = (b.input("xs", Type::I32), b.param("scale", Type::I32, -2));
    let (scaled, totals) = (
        b.buffer(Role::Temp, "scaled", Type::I32, Some(xs.len())),
        b.buffer(Role::Out, "totals", Type::I32, None),
    );
    b.function("times", [("x", Type::I32)], Type::I32, |[x]| x * scale);
    b.kernel("scale_all", xs.len(), || {
        let (i, sum) = (
            b.let_("i", b.gid().x()),
            b.var("sum", b.literal(0).cast(Type::I32)),
        );
        b.for_("k", 0, 9, |k| {
            b.if_else(
                k.ge(2),
                || b.break_(),
                || sum.set(sum + b.call("times", &[xs.load(i)])),
            )
        });
        scaled.store(i, sum.lt(0).select(1 - sum, sum));
    });
    b.run(|| {
        b.invoke("scale_all", &[]);
        b.invoke("scan.inclusive", &[scaled, totals]);
    });
    let text = syntax::print(&b.program()).unwrap();
    expect![[r#"
        in xs: i32[];
        param scale: i32 = -2;
        temp scaled: i32[len(xs)];
        out totals: i32[];

        fn times(x: i32) -> i32 {
            return x * scale;
        }

        kernel scale_all over len(xs) {
            let i = gid.x;
            var sum = i32(0);
            for k in 0..9 {
                if k >= 2 {
                    break;
                } else {
                    sum = sum + times(xs[i]);
                }
            }
            scaled[i] = sum < 0 ? 1 - sum : sum;
        }

        run {
            scale_all();
            scan.inclusive(scaled, totals);
        }
    "#]]
    .assert_eq(&text);
    for compiled in [b.compile().unwrap(), warpline::compile(&text).unwrap()] {
        assert_eq!(
            block_on(gpu().run(&compiled, &Inputs::new().with("xs", &[1, -2, 3])))
                .unwrap()
                .get::<i32>("totals")
                .unwrap(),
            [5, 13, 26]
        );
    }
}

#[derive(Default)]
struct Trace(Vec<String>, usize);

impl Visitor for Trace {
    type Break = usize;

    fn expr(&mut self, _: &Program, _: ExprId) -> ControlFlow<usize> {
        self.1 += 1;
        ControlFlow::Continue(())
    }

    fn op(&mut self, _: &Program, _: ExprId, op: Op) -> ControlFlow<usize> {
        self.0.push(op.spelling().into());
        ControlFlow::Continue(())
    }

    fn opaque(&mut self, _: &Program, _: ExprId, extension: &dyn Extension) -> ControlFlow<usize> {
        self.0.push(extension.name().into());
        ControlFlow::Continue(())
    }

    fn exit(&mut self, _: &Program, _: StmtId) -> ControlFlow<usize> {
        ControlFlow::Break(self.1)
    }
}

#[test]
fn visitors_go_in_order_stop_early_and_reach_any_depth() {
    let program =
        warpline::parse("kernel k { let x = (1 + 2) * -3; return; let y = 4 / 5; }").unwrap();
    for (order, expected) in [
        (Order::Pre, ["*", "+", "-"]),
        (Order::Post, ["+", "-", "*"]),
    ] {
        let mut trace = Trace::default();
        assert_eq!(
            (visit(&program, order, &mut trace), trace.0),
            (ControlFlow::Break(3), expected.map(String::from).into())
        );
    }
    let (b, mut trace) = (Builder::new(), Trace::default());
    b.kernel("deep", 1, || {
        _ = b.let_("x", (0..1_000_000).fold(b.literal(1), |value, _| -value))
    });
    assert_eq!(
        (visit(&b.program(), Order::Post, &mut trace), trace.0.len()),
        (ControlFlow::Continue(()), 1_000_000)
    );
    assert!(
        b.compile().unwrap_err().to_string().contains("depth")
            && syntax::print(&b.program()).is_err()
    );
}

/// A statement that adds a float to an element as one step.
#[derive(Debug)]
struct AddFloat;

impl Extension for AddFloat {
    fn name(&self) -> &str {
        "add_float"
    }

    fn params(&self) -> &[(&str, Type)] {
        &[("i", Type::F32)]
    }

    fn result(&self) -> Type {
        Type::NONE
    }

    fn effect(&self) -> Effect {
        Effect::Atomic(Type::U32)
    }

    fn wgsl(&self, element: &str) -> String {
        format!(
            "loop {{\nlet old = atomicLoad(&{element});\n\
             if atomicCompareExchangeWeak(&{element}, old, bitcast<u32>(bitcast<f32>(old) + \
             i)).exchanged {{ break; }}\n}}"
        )
    }

    fn evaluate(&self, element: &mut [u32], args: &[u32], _: &mut [u32]) {
        element[0] = (f32::from_bits(element[0]) + f32::from_bits(args[0])).to_bits();
    }
}

#[test]
fn an_opaque_statement_is_seen_kept_and_run() {
    let (b, mut trace, mut library) = (
        Builder::new(),
        Trace::default(),
        Library::standard().clone(),
    );
    let sums = b.output("sums", Type::U32, 2);
    b.kernel("add", 64, || {
        b.opaque(
            Arc::new(AddFloat),
            &[sums.load(b.gid().x() % 3), b.literal(0.5f32)],
        )
        .eval()
    });
    assert!(
        visit(&b.program(), Order::Pre, &mut trace).is_continue()
            && trace.0.contains(&"add_float".into())
    );
    library.add_extension(Arc::new(AddFloat));
    for level in LEVELS {
        let compiler = Compiler::new(&library).level(level);
        for compiled in [
            compiler.compile_program(&b.program()).unwrap(),
            compiler
                .compile(&syntax::print(&b.program()).unwrap())
                .unwrap(),
        ] {
            let (on_cpu, findings) = compiled.check_on_cpu(&Inputs::new(), 32).unwrap();
            assert_eq!(
                (on_cpu.get::<f32>("sums").unwrap(), findings.has_race()),
                (vec![11.0, 10.5], false)
            );
            assert_eq!(
                block_on(gpu().run(&compiled, &Inputs::new())).unwrap(),
                on_cpu
            );
        }
    }
}

#[test]
fn a_registered_op_is_called_like_any_other() {
    let mut library = Library::standard().clone();
    library
        .add(
            "op my.mean as mean; in a: u32[]; @value fn of(a: u32, b: u32) -> u32 { return gcd(a, \
             a) / 2 + b / 2; }",
        )
        .unwrap();
    library
        .add("op my.totals; in xs: u32[]; out ys: u32[]; run { scan.inclusive(xs, ys); }")
        .unwrap();
    let source = "temp t: u32[2]; out y: u32[]; kernel k over 2 { t[gid.x] = mean(4, 8); } \
        run { k(); my.totals(t, y); }";
    assert_eq!(
        Compiler::new(&library)
            .compile(source)
            .unwrap()
            .run_on_cpu(&Inputs::new())
            .unwrap()
            .get::<u32>("y")
            .unwrap(),
        [6, 12]
    );
}

#[test]
fn each_kind_of_false_law_gets_a_small_counterexample() {
    let source = "fn sub(a: u32, b: u32) -> u32 { return a - b; } \
        fn next(a: u32) -> u32 { return a + 1; } fn odd(a: u32) -> u32 { return a % 1000 == 777; }
        law commutative(sub); law associative(sub); law identity(sub, 0); \
            law right_identity(sub, 1); law absorbing(sub, 0); law idempotent(next);
        law involution(next); law self_inverse(sub, 1); law distributive(sub, min); \
            law de_morgan(next, min, max); law monotone(next);
        law bounded(odd, 0, 0); law inverse_of(next, next); law involution(sort.radix); \
            law inverse_of(decode.hex, encode.base64); law right_identity(sub, 0);";
    let tested = laws::test(source, Library::standard()).unwrap();
    expect![[r#"
        commutative(sub): sub(1, 0) is 1, not sub(0, 1), which is 4294967295
        associative(sub): sub(sub(0, 0), 1) is 4294967295, not sub(0, sub(0, 1)), which is 1
        identity(sub, 0): sub(0, 1) is 4294967295, not 1
        right_identity(sub, 1): sub(0, 1) is 4294967295, not 0
        absorbing(sub, 0): sub(1, 0) is 1, not 0
        idempotent(next): next(next(0)) is 2, not next(0), which is 1
        involution(next): next(next(0)) is 2, not 0
        self_inverse(sub, 1): sub(0, 0) is 0, not 1
        distributive(sub, min): sub(1, min(1, 0)) is 1, not min(sub(1, 1), sub(1, 0)), which is 0
        de_morgan(next, min, max): next(min(1, 0)) is 1, not max(next(1), next(0)), which is 2
        monotone(next): next(0) is 1, above next(4294967295), which is 0
        bounded(odd, 0, 0): odd(4202695777) is 1, above 0
        inverse_of(next, next): next(next(0)) is 2, not 0
        involution(sort.radix): sort.radix(sort.radix([74, 44])) is [44, 74], not [74, 44]
        inverse_of(decode.hex, encode.base64): decode.hex(encode.base64([27])) fails: invalid hex at offset 0: `G`
        right_identity(sub, 0): holds
    "#]]
    .assert_eq(
        &tested
            .iter()
            .map(|law| {
                let found = law.counterexample.as_deref().unwrap_or("holds");
                format!("{}: {found}\n", law.law)
            })
            .collect::<String>(),
    );
}

#[test]
fn a_built_kernel_leaves_early() {
    let b = Builder::new();
    let ys = b.output("ys", Type::U32, 3);
    b.kernel("sum_odd", 3, || {
        let i = b.let_("i", b.gid().x());
        b.if_(i.eq(1), || b.return_(None));
        b.for_("k", 0, i + 4, |k| {
            b.if_((k % 2).eq(0), || b.continue_());
            ys.store(i, ys.load(i) + k);
        });
    });
    let outcome = b.compile().unwrap().run_on_cpu(&Inputs::new()).unwrap();
    assert_eq!(outcome.get::<u32>("ys").unwrap(), [1 + 3, 0, 1 + 3 + 5]);
}

#[test]
fn a_short_name_is_found_however_it_is_spaced() {
    let mut library = warpline::Library::default();
    library
        .add("op my.times_three as\n  triple ;\n@value fn f(x: u32) -> u32 { return 3 * x; }")
        .unwrap();
    let compiled = warpline::Compiler::new(&library)
        .compile("out y: u32[1]; kernel k over 1 { y[0] = triple(5); }");
    assert_eq!(
        compiled
            .unwrap()
            .run_on_cpu(&Inputs::new())
            .unwrap()
            .get::<u32>("y")
            .unwrap(),
        [15]
    );
}

#[test]
fn patterns_know_unicode_classes() {
    let source = r#"in text: bytes = "1é2"; in table: u32[] = patterns("(?u)\\pL+"); out m: u32[];
        run { match.dfa_scan(text, table, m); }"#;
    let found = warpline::compile(source)
        .unwrap()
        .run_on_cpu(&Inputs::new())
        .unwrap()
        .get::<u32>("m")
        .unwrap();
    // The two bytes of `é`, and the number of the pattern.
    assert_eq!(found, [1, 3, 0]);
}
