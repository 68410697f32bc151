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

#[test]
fn a_built_program_has_structs_places_references_and_every_loop() {
    use warpline::builder::Parameter;
    let b = Builder::new();
    let peak = Type::structure("Peak", [("value", Type::F32), ("at", Type::U32)]);
    let walk = Type::structure("Walk", [("peak", peak), ("steps", Type::U32)]);
    let row = Type::array(Type::F16, 2);
    let starts = b.input("starts", Type::U32);
    let walks = b.output("walks", walk, 2);
    let rows = b.output("rows", row, 2);
    let tile = b.shared("tile", Type::array(Type::U32, 3), 2);
    let first = b.param("first", peak, b.construct(peak, &[]));
    let params = [
        ("xs", Parameter::Reference(Type::U32.into())),
        ("i", Parameter::Value(Type::U32)),
    ];
    b.function_with("at", params, Type::U32, |[xs, i]| {
        b.return_(Some(xs.load(i)))
    });
    b.kernel_with("walk", &[2], &[b.literal(2)], || {
        let i = b.let_("i", b.gid().x());
        let n = b.var("n", b.call("at", &[starts, i]));
        let best = b.zeroed("best", peak);
        b.while_(n.ne(1), || {
            b.switch(n % 2, || {
                b.case(&[0], || n.set(n / 2));
                b.default_case(|| n.set(3 * n + 1));
            });
            let step = b.let_(
                "step",
                walks.load(i).field("steps").atomically(Op::AtomicAdd, 1),
            );
            b.if_(n.cast(Type::F32).gt(best.field("value")), || {
                best.set(b.construct(peak, &[n.cast(Type::F32), step + first.field("at")]))
            });
        });
        walks.load(i).field("peak").set(best);
        b.for_by("k", 4, 0, -2, |k| tile.load(i).store(k / 2, k));
        rows.store(i, b.construct(row, &[tile.load(i).load(2), b.half(0.1)]));
    });
    b.run(|| {
        b.while_(walks.load(0).field("steps").lt(20), || {
            b.invoke("walk", &[])
        })
    });
    let text = syntax::print(&b.program()).unwrap();
    expect![[r#"
        in starts: u32[];

        struct Peak {
            value: f32,
            at: u32,
        }

        struct Walk {
            peak: Peak,
            steps: u32,
        }

        out walks: Walk[2];
        out rows: f16[2][2];
        shared tile: u32[2u][3];
        param first: Peak = Peak();

        fn at(xs: &u32[], i: u32) -> u32 {
            return xs[i];
        }

        @workgroup(2u)
        kernel walk over 2 {
            let i = gid.x;
            var n = at(starts, i);
            var best: Peak;
            while n != 1 {
                switch n % 2 {
                    case 0 {
                        n = n / 2;
                    }
                    default {
                        n = 3 * n + 1;
                    }
                }
                let step = atomic_add(walks[i].steps, 1);
                if f32(n) > best.value {
                    best = Peak(f32(n), step + first.at);
                }
            }
            walks[i].peak = best;
            for k in 4..0 by -2 {
                tile[i][k / 2] = k;
            }
            rows[i] = [f16(tile[i][2]), f16(0.1h)];
        }

        run {
            while walks[0].steps < 20 {
                walk();
            }
        }
    "#]]
    .assert_eq(&text);
    assert_eq!(
        syntax::print(&warpline::parse(&text).unwrap()).unwrap(),
        text
    );
    // From 6, the fourth of 8 steps reaches 16. From 7, the fifth of 16 reaches 52.
    let expected = [
        16f32.to_bits(),
        2 * 8 + 3,
        3 * 8,
        52f32.to_bits(),
        2 * 16 + 4,
        3 * 16,
    ];
    for compiled in [b.compile().unwrap(), warpline::compile(&text).unwrap()] {
        let inputs = Inputs::new().with("starts", &[6u32, 7]);
        let outcome = compiled.run_on_cpu(&inputs).unwrap();
        let bytes = |name| &outcome.buffer(name).unwrap().bytes;
        assert_eq!(*bytes("walks"), expected.map(u32::to_le_bytes).concat());
        assert_eq!(*bytes("rows"), [0x00, 0x44, 0x66, 0x2e].repeat(2));
    }
}

#[test]
fn a_builder_does_not_confuse_types() {
    let b = Builder::new();
    for (name, ty) in [("xs", Type::U32), ("ys", Type::F32)] {
        b.output(name, Type::structure("Item", [("value", ty)]), 1);
    }
    b.constant(
        "short",
        b.construct(Type::array(Type::U32, 3), &[b.literal(1)]),
    );
    let error = b.compile().unwrap_err().to_string();
    assert!(
        error.contains("`Item` is declared twice") && error.contains("u32[3]"),
        "{error}"
    );
}

#[test]
fn visitors_see_while_switch_and_each_case() {
    struct Heads(Vec<String>);

    impl Heads {
        fn see(&mut self, head: String) -> ControlFlow<()> {
            self.0.push(head);
            ControlFlow::Continue(())
        }
    }

    impl Visitor for Heads {
        type Break = ();

        fn repeat_while(&mut self, program: &Program, _: StmtId, test: ExprId) -> ControlFlow<()> {
            self.see(format!("while {}", program.path(test).unwrap()))
        }

        fn switch(&mut self, program: &Program, _: StmtId, on: ExprId) -> ControlFlow<()> {
            self.see(format!("switch {}", program.path(on).unwrap()))
        }

        fn case(&mut self, _: &Program, _: StmtId, values: &[ExprId]) -> ControlFlow<()> {
            self.see(format!("case of {}", values.len()))
        }

        fn name(&mut self, _: &Program, _: ExprId, name: &str) -> ControlFlow<()> {
            self.see(name.into())
        }
    }

    let source = "struct S { f: u32[A] }
        kernel k { while b { switch c { case D, E { } default { for i in 0..9 by f { } } } } }";
    let (program, mut heads) = (warpline::parse(source).unwrap(), Heads(Vec::new()));
    assert!(visit(&program, Order::Pre, &mut heads).is_continue());
    assert_eq!(
        heads.0.join(", "),
        "A, while b, b, switch c, c, case of 2, D, E, case of 0, f"
    );
}

#[test]
fn laws_take_halves_and_padded_buffers_and_refuse_other_aggregates() {
    let test = |source: &str| {
        let tested = laws::test(source, Library::standard()).map_err(|error| error.to_string())?;
        Ok::<Vec<_>, String>(tested.into_iter().map(|law| law.counterexample).collect())
    };
    let found = test(
        "type T = f32 | f16; fn mirror(v: vec3h) -> vec3h { return -v.zyx; }
        fn absorbs(x: T) -> bool { return abs(x) < 10000 && x + 1 == x; }
        fn count(x: T) -> u32 { return absorbs(x); }
        law involution(mirror); law bounded(count, 0, 0);",
    );
    let lost = "count(2048.0) is 1, above 0".to_string();
    assert_eq!(found.unwrap(), [None, None, None, Some(lost)]);
    let flip = |element: &str, change: &str, laws: &str| {
        test(&format!(
            "op my.flip; struct P {{ n: u64, v: vec3h, on: bool }}
            in xs: {element}[]; out ys: {element}[len(xs)];
            kernel k over len(xs) {{ var x = xs[gid.x]; {change} ys[gid.x] = x; }} {laws}"
        ))
        .unwrap()
    };
    let laws = "law involution(my.flip); law bounded(my.flip, -1000, 1000);";
    assert_eq!(flip("vec3f", "x = x.zyx;", laws), [None, None]);
    assert!(
        flip("vec3f", "x.z = 1001.0;", laws)
            .iter()
            .all(Option::is_some)
    );
    let laws = "law involution(my.flip); law idempotent(my.flip);";
    assert!(matches!(
        flip("P", "x.v = -x.v;", laws)[..],
        [None, Some(_)]
    ));
    for (function, wanted) in [
        ("fn f(p: P) -> P { return p; }", "its parameters must"),
        ("fn f(p: T[2]) -> T[2] { return p; }", "its parameters must"),
        ("fn f(p: &T[]) -> T { return p[0]; }", "its parameters must"),
        ("fn f(x: T) -> P { return P(x); }", "its result must"),
    ] {
        let source =
            format!("type T = u32 | f16; struct P {{ a: T }} {function} law involution(f);");
        let error = test(&source).unwrap_err();
        assert!(error.contains(wanted), "{error}");
    }
}
