//! What the page asks of the compiler.

use warpline::Library;
use warpline::editor::{self, Definition, Edit, Filling, Positions};
use warpline::ir::Type;

const SOURCE: &str = "// The prices.\nin xs: f32[] = [1, 2];\n\
    kernel k over 1 {\n    let near = gcd(4, 6);\n    if near > 0 { let hidden = 1; }\n    let \
    last = sqrt(xs[near]);\n}\n";

fn at(text: &str) -> u32 {
    SOURCE.rfind(text).unwrap() as u32
}

#[test]
fn hover_and_definition_know_names_builtins_and_ops() {
    let hover = |text| {
        editor::hover(SOURCE, at(text), Library::standard())
            .map(|hover| format!("{} / {}", hover.code, hover.help))
            .unwrap()
    };
    assert_eq!(hover("near]"), "near: u32 / ");
    assert_eq!(hover("xs[near"), "in xs: f32[] / The prices.");
    assert_eq!(
        hover("sqrt"),
        "sqrt(x) -> f32 / The square root. In f32, a GPU is within 4.5 ULP."
    );
    assert!(hover("gcd").starts_with("gcd(a: u32, b: u32) -> u32 / The greatest common divisor"));
    let near = editor::definition(SOURCE, at("near]"), Library::standard());
    assert!(matches!(near, Some(Definition::Here(span)) if span.start == at("near =")));
    assert_eq!(
        editor::definition(SOURCE, at("gcd"), Library::standard()),
        Some(Definition::Op("primitive.math.gcd".into()))
    );
}

#[test]
fn completion_offers_what_is_in_view() {
    let (start, options) = editor::complete(SOURCE, at("qrt"), Library::standard());
    let has = |label| options.iter().any(|option| option.label == label);
    assert!(
        start == at("sqrt")
            && has("near")
            && has("xs")
            && has("scan.inclusive")
            && has("gid.x")
            && !has("hidden")
            && !has("last")
    );
    assert!(
        editor::complete(SOURCE, at("prices"), Library::standard())
            .1
            .is_empty()
    );
}

#[test]
fn filling_rewrites_only_the_data() {
    let fill = |filling| {
        editor::fill(SOURCE, "xs", Type::F32.into(), &filling)
            .map(|edits| Edit::apply(&edits, SOURCE))
    };
    assert_eq!(
        fill(Filling::Typed("0.5; -3\n".into())).unwrap(),
        SOURCE.replace("[1, 2]", "[0.5, -3.0]")
    );
    assert_eq!(
        fill(Filling::Random(9)).unwrap(),
        SOURCE.replace("[] = [1, 2]", "[9] = random()")
    );
    assert_eq!(
        fill(Filling::Typed("1\n2 ];kernel".into()))
            .unwrap_err()
            .to_string(),
        "row 2, column 2: `kernel` is not a valid f32"
    );
}

#[test]
fn positions_count_as_browsers_do() {
    let (text, positions) = ("aé\n🦀数b", Positions::new("aé\n🦀数b"));
    for (offset, _) in text.char_indices() {
        let units = text[..offset].encode_utf16().count() as u32;
        assert_eq!(
            (positions.units(offset as u32), positions.offset(units)),
            (units, offset as u32)
        );
    }
    assert_eq!((positions.line(3), positions.line(4)), (1, 2));
}

const STRUCTS: &str = "struct Inner { weight: f16, at: vec3f }
// One walker.
struct Walk { steps: u32, inner: Inner, seen: u32[2][3] }
param first: Walk = Walk();
out walks: Walk[4];
fn total(rows: &f32[][4], all: &Walk[]) -> f32 { return rows[0][1] + f32(all[0].steps); }
kernel k over 4 {
    let made = Inner(1.5h, vec3f(f32(gid.x)));
    while made.at.x < 0.0 { switch 1 { case 1 { let deep = walks[0].inner; } } }
}
";

#[test]
fn a_dot_offers_the_fields_of_what_is_before_it() {
    // `typed` goes in after `anchor`, and leaves its statement unfinished.
    let offered = |anchor: &str, typed: &str| {
        let head = format!("{anchor}{typed}");
        let source = STRUCTS.replace(anchor, &format!("{head}\n"));
        let cursor = source.find(&head).unwrap() + head.len();
        let (start, options) = editor::complete(&source, cursor as u32, Library::standard());
        let labels: Vec<String> = options.into_iter().map(|option| option.label).collect();
        format!("{}|{}", &source[start as usize..cursor], labels.join(" "))
    };
    let (kernel, case) = ("vec3f(f32(gid.x)));", "walks[0].inner;");
    for (anchor, typed, expected) in [
        (kernel, " walks[gid.x + 1].", "|steps inner seen"),
        (kernel, " let w = 2.0 * walks[0].inner.we", "we|weight at"),
        (kernel, " if first.inner.at.", "|x y z"),
        (kernel, " /* ; */ for i in 0..made.", "|weight at"),
        (case, " deep.", "|weight at"),
        ("-> f32 {", " all[0].", "|steps inner seen"),
        ("Walk[4];", " out more: u32[first.", "|steps inner seen"),
    ] {
        assert_eq!(offered(anchor, typed), expected, "{typed}");
    }
    assert!(offered(kernel, " scan.").contains(" scan.inclusive "));
    let anywhere = offered(case, " ") + " ";
    for word in "Walk made while switch case default by f16 vec4h local_index pack4x_u8".split(' ')
    {
        assert!(anywhere.contains(&format!(" {word} ")), "{word}");
    }
    assert!(anywhere.starts_with("|deep "));
}

#[test]
fn hover_knows_structs_fields_and_references() {
    let at = |text: &str| STRUCTS.rfind(text).unwrap() as u32;
    let hover = |text| {
        let hover = editor::hover(STRUCTS, at(text), Library::standard()).unwrap();
        format!("{} / {}", hover.code, hover.help)
    };
    assert_eq!(
        hover("Walk[4]"),
        "// 80 bytes, aligned to 16\nstruct Walk {\n    steps: u32, // at byte 0\n    \
         inner: Inner, // at byte 16\n    seen: u32[2][3], // at byte 48\n} / One walker."
    );
    assert_eq!(hover("at.x"), "at: vec3f / A field of `Inner`, at byte 16.");
    assert_eq!(
        hover("seen"),
        "seen: u32[2][3] / A field of `Walk`, at byte 48."
    );
    assert_eq!(hover("rows[0]"), "rows: &f32[][4] / ");
    assert_eq!(hover("all: "), "all: &Walk[] / ");
    assert!(hover("1.5h").starts_with("f16 / A float of 16 bits"));
    assert!(hover("Inner(").contains("struct Inner"));
    let field = editor::definition(STRUCTS, at("teps)"), Library::standard());
    assert!(matches!(field, Some(Definition::Here(span)) if span.start == at("steps:")));
}

#[test]
fn filling_keeps_inner_lengths_and_spells_any_element() {
    let filled = |ty: &str, filling: Filling| {
        let source =
            format!("struct P {{ a: f16, n: u64, v: vec2i }} const N = 2; inout xs: {ty};");
        let compiled = warpline::compile(&source)?;
        let element = compiled.signature().buffers[0].element;
        let edits = editor::fill(&source, "xs", element, &filling)?;
        let outcome = warpline::compile(&Edit::apply(&edits, &source))?
            .run_on_cpu(&warpline::Inputs::new())?;
        let output = &outcome.buffers[0];
        let last = warpline::ir::value::show_element(element, &output.bytes, output.length() - 1);
        Ok::<_, warpline::Error>(format!("{} ending {last}", output.length()))
    };
    let typed = |text: &str| Filling::Typed(text.into());
    for (ty, filling, expected) in [
        ("f16[]", typed("1 2 0.1"), "3 ending 0.1"),
        ("vec3f[]", typed("1 2 3 4 5 6"), "2 ending (4.0, 5.0, 6.0)"),
        ("i32[][N]", typed("1 2 3 -4"), "2 ending [3, -4]"),
        (
            "P[]",
            typed("0.5 5000000000 -1 2"),
            "1 ending P(a: 0.5, n: 5000000000, v: (-1, 2))",
        ),
        ("f16[][N]", Filling::Ones(3), "3 ending [1.0, 1.0]"),
        (
            "P[]",
            Filling::Ones(3),
            "3 ending P(a: 1.0, n: 1, v: (1, 1))",
        ),
        ("P[][N]", Filling::Random(5), "5 ending [P("),
        ("u32[][N]", Filling::Random(5), "5 ending ["),
    ] {
        let found = filled(ty, filling).unwrap();
        assert!(found.starts_with(expected), "{found}");
    }
    let refusal = |filling| filled("P[]", filling).unwrap_err().to_string();
    assert_eq!(refusal(typed("1 2 3")), "each P takes 4 numbers");
    assert_eq!(
        refusal(Filling::Count(3)),
        "counting fills single numbers, not P"
    );
}
