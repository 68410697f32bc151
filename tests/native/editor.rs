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
    assert_eq!(hover("sqrt"), "sqrt(x) -> f32 / The square root.");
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
