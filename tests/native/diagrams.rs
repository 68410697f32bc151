//! The graph editor's view of a text, and the text that each change gives.

use expect_test::expect;
use warpline::diagram::{Change, Diagram, Kind, Port, Scope, catalog, change, diagram};
use warpline::library::EXAMPLES;
use warpline::{Inputs, Library};

/// A text that is edited through its diagram. Ports go by the title of their node and their own
/// name or number.
struct Sheet {
    text: String,
    scope: Scope,
}

impl Sheet {
    fn new(text: &str, item: Option<&str>) -> Sheet {
        Sheet {
            text: text.into(),
            scope: Scope {
                item: item.map(String::from),
                blocks: Vec::new(),
            },
        }
    }

    fn diagram(&self) -> Diagram {
        diagram(&self.text, &self.scope, Library::standard()).unwrap()
    }

    fn node(&self, title: &str) -> usize {
        self.diagram()
            .nodes
            .iter()
            .position(|node| node.title == title || node.key == title)
            .unwrap_or_else(|| panic!("no {title}"))
    }

    fn input(&self, title: &str, port: &str) -> Port {
        Port(
            self.node(title),
            self.diagram().nodes[self.node(title)]
                .inputs
                .iter()
                .position(|input| input.name == port)
                .unwrap(),
        )
    }

    fn make(&mut self, wanted: Change) -> Result<(), String> {
        self.text = change(&self.text, &self.scope, &wanted, Library::standard())
            .map_err(|error| error.to_string())?;
        Ok(())
    }

    fn add(&mut self, label: &str) {
        self.make(Change::Add(label.into())).unwrap();
    }

    fn connect(&mut self, from: &str, to: &str, port: &str) -> Result<(), String> {
        self.make(Change::Connect(
            Port(self.node(from), 0),
            self.input(to, port),
        ))
    }
}

const KERNEL: &str = "in xs: f32[] = [1.0, 4.0]; // data
out ys: f32[2];

kernel k over 2 {
    let x = xs[gid.x];
    // The result.
    ys[gid.x] = (x + 1.0) * sqrt(x); // beside
    // Twice.
    let late = x * 2.0;
    let whole = u32(late);
}
";

#[test]
fn a_wire_moves_its_source_up_and_keeps_comments_and_what_it_replaced() {
    let mut sheet = Sheet::new(KERNEL, Some("k"));
    sheet.connect("late", "store/2", "a").unwrap();
    sheet.connect("sqrt", "late", "b").unwrap();
    sheet
        .make(Change::Set(sheet.input("+", "b"), Some("2.0 - 1.5".into())))
        .unwrap();
    expect![[r#"
        in xs: f32[] = [1.0, 4.0]; // data
        out ys: f32[2];

        kernel k over 2 {
            let x = xs[gid.x];
            let value = x + (2.0 - 1.5);
            let value2 = sqrt(x);
            // Twice.
            let late = x * value2;
            // The result.
            ys[gid.x] = late * value2; // beside
            let whole = u32(late);
        }
    "#]]
    .assert_eq(&sheet.text);
    assert_eq!(
        warpline::compile(&sheet.text)
            .unwrap()
            .run_on_cpu(&Inputs::new())
            .unwrap()
            .get::<f32>("ys")
            .unwrap(),
        [1.0, 16.0]
    );
}

#[test]
fn a_wrong_change_is_refused_with_its_reason() {
    let mut sheet = Sheet::new(KERNEL, Some("k"));
    assert!(
        sheet
            .connect("whole", "sqrt", "x")
            .unwrap_err()
            .contains("works on f32 or f16, not u32")
    );
    assert!(
        sheet
            .connect("store/2", "+", "a")
            .unwrap_err()
            .contains("cycle")
    );
    assert!(
        sheet
            .connect("xs", "store", "buffer")
            .unwrap_err()
            .contains("read-only")
    );
    assert!(
        sheet
            .make(Change::Set(sheet.input("+", "b"), Some("1; } // ".into())))
            .unwrap_err()
            .contains("is not a value")
    );
    assert!(
        sheet
            .make(Change::Set(sheet.input("store", "buffer"), None))
            .unwrap_err()
            .contains("needs a wire")
    );
    assert!(
        sheet
            .make(Change::Delete(sheet.node("xs")))
            .unwrap_err()
            .contains("outside this block")
    );
    assert_eq!(sheet.text, KERNEL);
}

#[test]
fn deleting_a_node_leaves_zeros_and_its_operands() {
    let mut sheet = Sheet::new(KERNEL, Some("k"));
    ["store/2", "late"]
        .into_iter()
        .for_each(|node| sheet.make(Change::Delete(sheet.node(node))).unwrap());
    expect![[r#"
        in xs: f32[] = [1.0, 4.0]; // data
        out ys: f32[2];

        kernel k over 2 {
            let x = xs[gid.x];
            let value2 = x + 1.0;
            let value3 = sqrt(x);
            // The result.
            ys[gid.x] = 0.0; // beside
            // Twice.
            let whole = u32(0.0);
        }
    "#]]
    .assert_eq(&sheet.text);
}

#[test]
fn an_error_shows_on_its_node_and_a_loop_is_one_block() {
    let sheet = Sheet::new(
        "fn f(x: u32) -> f32 { var n = x; for k in 0..x { n += k; } return 2.0 * sin(n); }",
        Some("f"),
    );
    let nodes = sheet.diagram().nodes;
    let faulty: Vec<_> = nodes
        .iter()
        .filter(|node| !node.errors.is_empty())
        .map(|node| &*node.title)
        .collect();
    let block = &nodes[sheet.node("code")];
    assert_eq!(
        (faulty, &block.code[..], &*block.outputs[0].name),
        (
            vec!["sin"],
            &["for k in 0..x { n += k; }".to_string()][..],
            "n"
        )
    );
    assert_eq!(
        nodes[sheet.node("sin")].inputs[0].wires,
        [Port(sheet.node("code"), 0)]
    );
    assert_eq!(
        Sheet {
            scope: block.opens[0].1.clone(),
            ..sheet
        }
        .diagram()
        .trail
        .len(),
        3
    );
}

#[test]
fn a_pipeline_is_built_from_nothing_in_any_order() {
    let mut sheet = Sheet::new("", None);
    [
        "stats.histogram",
        "string.tokenize_gpu",
        "decode.base64",
        "kernel",
    ]
    .into_iter()
    .for_each(|label| sheet.add(label));
    assert!(
        sheet
            .connect("out data", "stats.histogram", "xs")
            .unwrap_err()
            .contains("needs a buffer of u32")
    );
    sheet
        .connect("out data", "string.tokenize_gpu", "source")
        .unwrap();
    sheet
        .connect("string.tokenize_gpu", "stats.histogram", "xs")
        .unwrap();
    sheet
        .make(Change::Set(
            sheet.input("stats.histogram", "bins"),
            Some("8".into()),
        ))
        .unwrap();
    assert!(
        sheet
            .make(Change::Delete(sheet.node("in text")))
            .unwrap_err()
            .contains("still in use")
    );
    ["kernel map", "in xs", "in source"]
        .into_iter()
        .for_each(|node| sheet.make(Change::Delete(sheet.node(node))).unwrap());
    expect![[r#"
        @view(plot) out counts: u32[];
        out classes: u32[];
        in text: bytes = "TWFueSBoYW5kcyBt\nYWtlIGxpZ2h0IHdvcms/Pg==\n";
        out data: bytes;

        run {
            decode.base64(text, data);
            string.tokenize_gpu(data, classes);
            stats.histogram(classes, counts, bins: 8);
        }

    "#]]
    .assert_eq(&sheet.text);
    // "Many hands make light work?>" has 22 letters, 2 operators and 4 spaces.
    let outcome = warpline::compile(&sheet.text)
        .unwrap()
        .run_on_cpu(&Inputs::new())
        .unwrap();
    assert_eq!(
        outcome.get::<u32>("counts").unwrap(),
        [0, 22, 0, 0, 0, 2, 4, 0]
    );
}

#[test]
fn every_entry_of_the_catalog_compiles() {
    let program =
        "@view(image(2)) in image: u32[4]; out text: bytes[8]; out ys: u32[4]; shared tile: u32[4];
        struct Pair { key: u32, parts: f16[2] }
        fn half(x: f32) -> u32 { return 1; }
        fn find(xs: &u32[], pair: Pair, grid: i32[2][2]) -> u32 { return xs[pair.key]; }
        @workgroup(4) kernel k over 4 {}
        fragment f() -> (colour: vec4f) {}";
    let compiles = |item, label: &str| {
        let mut sheet = Sheet::new(program, item);
        sheet.make(Change::Add(label.into())).is_ok() && warpline::compile(&sheet.text).is_ok()
    };
    let labels = |item| {
        catalog(program, &Sheet::new("", item).scope, Library::standard())
            .into_iter()
            .map(|entry| entry.label)
    };
    let in_bodies =
        labels(Some("k")).chain(labels(Some("f")).filter(|label| label.ends_with(" =")));
    let mut failed: Vec<_> = in_bodies
        .filter(|label| {
            !["k", "f", "half"]
                .into_iter()
                .any(|item| compiles(Some(item), label))
        })
        .collect();
    failed.extend(labels(None).filter(|label| !compiles(None, label)));
    assert!(
        failed.is_empty() && labels(Some("k")).count() > 150,
        "{failed:?}"
    );
}

#[test]
fn no_nodes_of_the_gallery_overlap_and_no_change_spoils_the_syntax() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (name, source) in EXAMPLES {
        let pipeline = Sheet::new(source, None).diagram();
        for scope in pipeline
            .nodes
            .iter()
            .flat_map(|node| &node.opens)
            .map(|opened| opened.1.clone())
            .chain([Scope::default()])
        {
            let mut sheet = Sheet {
                text: source.to_string(),
                scope,
            };
            for _ in 0..12 {
                let nodes = sheet.diagram().nodes;
                let meet = |a: usize, b: usize| {
                    (0..2).all(|axis| {
                        nodes[a].at[axis] < nodes[b].at[axis] + nodes[b].size()[axis]
                            && nodes[b].at[axis] < nodes[a].at[axis] + nodes[a].size()[axis]
                    })
                };
                assert!(
                    (0..nodes.len()).all(|a| (0..a).all(|b| !meet(a, b))),
                    "{name}"
                );
                let [from, to] = [(); 2].map(|()| Port(rng.usize(..=nodes.len()), rng.usize(..2)));
                let wanted = rng
                    .choice([
                        Change::Connect(from, to),
                        Change::Connect(Port(from.0, 0), to),
                        Change::Set(to, None),
                        Change::Delete(from.0),
                    ])
                    .unwrap();
                let takes_code = match wanted {
                    Change::Delete(at) => nodes.get(at).is_some_and(|node| {
                        matches!(node.kind, Kind::Code | Kind::Step | Kind::Buffer)
                    }),
                    _ => false,
                };
                let comments = sheet.text.matches("//").count();
                let _ = sheet.make(wanted.clone());
                assert!(
                    warpline::parse(&sheet.text).is_ok(),
                    "{name}: {wanted:?}\n{}",
                    sheet.text
                );
                assert!(
                    takes_code || sheet.text.matches("//").count() == comments,
                    "{name}: {wanted:?}"
                );
            }
        }
    }
}

#[test]
fn a_change_never_alters_what_other_nodes_give() {
    let sheet = |body: &str| {
        let globals = "inout xs: u32[2] = [5, 7]; out ys: u32[2]; shared tile: u32[2]; \
            fn peek() -> u32 { return xs[0]; }";
        Sheet::new(
            &format!("{globals} @workgroup(2) kernel k over 2 {{ {body} }}"),
            Some("k"),
        )
    };
    let wire = |body, from, port| sheet(body).connect(from, "max", port).unwrap_err();
    let delete = |body, node| {
        let mut sheet = sheet(body);
        sheet
            .make(Change::Delete(sheet.node(node)))
            .map(|()| sheet.text)
    };
    let skipped = "ys[0] = gid.x > 5 ? atomic_add(xs[0], 1) : 3; let m = max(1, 2);";
    let refusals = [
        wire(
            "let m = max(1, 2); xs[0] = 100; ys[0] = xs[0] * 2;",
            "*",
            "a",
        ),
        wire(
            "let m = max(1, 2); xs[0] = 100; ys[0] = peek();",
            "peek",
            "a",
        ),
        wire(
            "let m = max(1, 2); workgroup_barrier(); ys[0] = tile[1] + 10;",
            "+",
            "a",
        ),
        wire(
            "ys[0] = atomic_add(xs[0], 1) + xs[0]; let m = max(1, 2);",
            "load",
            "a",
        ),
        wire("var a = gid.x * 2; a = a + 5; ys[0] = max(1, 2);", "*", "a"),
        wire(skipped, "atomic_add", "a"),
        delete(skipped, "?:").unwrap_err(),
        delete("var a = xs[0]; a += 1;", "a").unwrap_err(),
    ];
    expect![[r#"
        that would run `load` before `store`, which it follows
        that would run `peek` before `store`, which it follows
        that would run `load` before `workgroup_barrier`, which it follows
        that would run `load` before `atomic_add`, which it follows
        `a` has another value by then
        `atomic_add` would always run, and now `?:` may skip it
        `atomic_add` would always run, and now `?:` may skip it
        a later statement changes `a`, so delete that first"#]]
    .assert_eq(&refusals.join("\n"));
    assert!(
        !delete(skipped, "atomic_add")
            .unwrap()
            .contains("atomic_add")
    );
    sheet("let m = max(1, 2); ys[0] = 100; ys[1] = xs[0] * 2;")
        .connect("*", "max", "a")
        .unwrap();
}

#[test]
fn a_vertex_stage_feeds_its_fragment_stage() {
    let sheet = Sheet::new(include_str!("../../examples/torus.warp"), None);
    let Port(fragment, input) = sheet.input("fragment picture", "triangles");
    assert_eq!(
        sheet.diagram().nodes[fragment].inputs[input].wires,
        [Port(sheet.node("vertex place"), 0)]
    );
}

#[test]
fn a_name_stands_for_what_the_checker_takes_it_for() {
    let ports = |body: &str| {
        let sheet = Sheet::new(
            &format!("out ys: u32[2]; kernel k over 1 {{ let a = 1; {body} }}"),
            Some("k"),
        );
        let node = sheet.diagram().nodes.pop().unwrap();
        let inputs: Vec<String> = node.inputs.into_iter().map(|input| input.name).collect();
        let outputs: Vec<String> = node.outputs.into_iter().map(|output| output.name).collect();
        format!("{}: {inputs:?} -> {outputs:?}", node.title)
    };
    // A local array hides the buffer, and an inner `a` hides the outer one only in its own block.
    assert_eq!(
        ports("var ys: u32[2]; ys[0] = 1;"),
        r#"code: ["ys"] -> ["ys"]"#
    );
    assert_eq!(
        ports("{ { let a = 2; } ys[0] = a; }"),
        r#"code: ["ys", "a"] -> []"#
    );
    // The checker never looks at the arguments of a call that has too many.
    assert_eq!(
        ports("for k in 0..2 { let b = abs(k, a, ys[0]); }"),
        r#"code: ["a", "ys"] -> []"#
    );
}

#[test]
fn the_effects_of_an_op_and_of_a_quoted_name_keep_their_order() {
    for body in [
        "`y s`[0] = 1; let v = `y s`[0];",
        "barrier(); let v = workgroup.max(gid.x);",
    ] {
        let text = format!("out `y s`: u32[2]; kernel k over 1 {{ let m = max(1, 2); {body} }}");
        warpline::compile(&text).unwrap();
        let refusal = Sheet::new(&text, Some("k"))
            .connect("v", "max", "a")
            .unwrap_err();
        assert!(refusal.contains("which it follows"), "{refusal}");
    }
}

const PLACES: &str = "struct P { force: vec3f, hits: u32[2] }
    inout ps: P[2] = P(); out grid: f32[2][4];";

fn in_function(body: &str) -> Sheet {
    let text = format!(
        "{PLACES} fn peek(xs: &P[]) -> u32 {{ return xs[0].hits[0]; }}
        fn f(all: &P[], i: u32) {{ {body} }}"
    );
    warpline::compile(&text).unwrap();
    Sheet::new(&text, Some("f"))
}

#[test]
fn a_place_has_a_port_for_each_index_and_a_struct_for_each_field() {
    let mut sheet = in_function(
        "let j = i + 1; grid[i][j] = 2.0; atomic_add(all[i].hits[j], 1);
        let p = P(hits: [j, 0], force: vec3f()); ps[0].force.x = p.force.y;",
    );
    let ports = |title| {
        let inputs = sheet.diagram().nodes.remove(sheet.node(title)).inputs;
        let ports = inputs
            .iter()
            .map(|port| format!("{}: {}", port.name, port.ty));
        ports.collect::<Vec<_>>().join(", ")
    };
    assert_eq!(
        ["store []", "atomic_add .hits[]", "P", ".force"].map(ports),
        [
            "buffer: f32[][4], index: u32, index 2: u32, value: f32",
            "buffer: &P[], i: u32, i 2: u32, value: u32",
            "hits: u32[2], force: vec3f",
            "struct: P",
        ]
    );
    sheet.connect("j", "store .force.x", "index").unwrap();
    sheet.connect("i", "atomic_add .hits[]", "i 2").unwrap();
    for node in ["j", "p"] {
        sheet.make(Change::Delete(sheet.node(node))).unwrap();
        warpline::compile(&sheet.text).unwrap();
    }
    for kept in [
        "atomic_add(all[i].hits[i], 1);",
        "ps[0].force.x = P().force.y;",
    ] {
        assert!(sheet.text.contains(kept), "{}", sheet.text);
    }
    let mut pipeline = Sheet::new(PLACES, None);
    pipeline.add("kernel");
    assert!(pipeline.text.contains("out mapped: f32[len(grid)][4];"));
}

#[test]
fn no_load_passes_a_store_to_a_place_or_through_a_reference() {
    let stores = [
        "ps[0].hits[0] = 1;",
        "all[0].hits[0] = 1;",
        "all[0].hits[0] += 1;",
        "atomic_add(ps[0].hits[0], 1);",
        "while i > 9 { switch i { case 10 { ps[0] = P(); } } }",
    ];
    for store in stores {
        for load in ["ps[0].hits[0]", "all[0].hits[0]", "peek(all)", "peek(ps)"] {
            let mut sheet = in_function(&format!("let m = max(1, 2); {store} let v = {load};"));
            let refusal = sheet.connect("v", "max", "a").unwrap_err();
            assert!(
                refusal.contains("which it follows"),
                "{store} {load}: {refusal}"
            );
        }
    }
    in_function("let m = max(1, 2); grid[0][1] = 1.0; let v = ps[0].hits[0];")
        .connect("v", "max", "a")
        .unwrap();
}

#[test]
fn a_while_and_each_case_can_be_opened_and_changed() {
    let mut sheet = in_function(
        "var n = i; while n > 0 { switch n { case 1, 2 { n = 0; } default { n = 1; } } }",
    );
    let mut titles = Vec::new();
    for _ in 0..2 {
        let opens = sheet.diagram().nodes.remove(sheet.node("code")).opens;
        sheet.scope = opens.last().unwrap().1.clone();
        titles.extend(opens.into_iter().map(|opened| opened.0));
    }
    assert_eq!(titles, ["while", "case 1, 2", "default"]);
    sheet.connect("i", "n =", "value").unwrap();
    assert!(sheet.text.contains("{ n = 0; } default { n = i; }"));
}
