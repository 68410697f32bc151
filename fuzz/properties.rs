//! What must hold for any bytes at all. The fuzzers search for a breach, and the tests try quick
//! mutations.

use std::sync::Arc;

use warpline::launch::Cost;
use warpline::link::Link;
use warpline::{Compiler, Inputs, Level, Library, Session, Source, editor, syntax};

/// Nothing panics, formatting is stable and keeps comments, and what the checker accepts is valid
/// WGSL at each level and gives one result.
pub fn text(bytes: &[u8]) {
    let Ok(source) = str::from_utf8(bytes) else {
        return;
    };
    let (library, middle) = (
        Library::standard(),
        source.floor_char_boundary(source.len() / 2) as u32,
    );
    let _ = (
        editor::hover(source, middle, library),
        editor::definition(source, middle, library),
        syntax::highlight(source).count(),
    );
    if let Ok(formatted) = syntax::format(source) {
        assert_eq!(syntax::format(&formatted).unwrap(), formatted);
        assert_eq!(
            syntax::parse(&formatted).comments.len(),
            syntax::parse(source).comments.len()
        );
        assert_eq!(
            warpline::compile(&formatted).is_ok(),
            warpline::compile(source).is_ok()
        );
    }
    let mut outcomes = Vec::new();
    for level in [Level::O0, Level::O1, Level::O2] {
        let compiled = match Compiler::new(library).level(level).compile(source) {
            Ok(compiled) => Arc::new(compiled),
            Err(error) => {
                return assert!(
                    error
                        .0
                        .iter()
                        .flat_map(|error| error.span)
                        .all(|span| source.get(span.range()).is_some())
                );
            }
        };
        let wgsl = compiled.lowered(level != Level::O1).wgsl_for_naga();
        let module = naga::front::wgsl::parse_str(&wgsl)
            .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&wgsl)));
        let validated = naga::valid::Validator::new(
            naga::valid::ValidationFlags::all(),
            naga::valid::Capabilities::all(),
        )
        .validate(&module);
        validated.unwrap_or_else(|error| panic!("{}", error.emit_to_string(&wgsl)));
        let inputs = Inputs::new();
        let is_tiny = |cost: &Cost| {
            cost.total < 1e6 && cost.bytes < 1 << 16 && cost.passes < 100 && cost.commands < 200
        };
        if Session::new(compiled.clone(), Inputs::new())
            .is_ok_and(|session| is_tiny(session.cost()))
        {
            let (checked, findings) = compiled.check_on_cpu(&inputs, 32).unwrap();
            outcomes.push((
                checked,
                compiled.run_on_cpu(&inputs).unwrap(),
                findings,
                compiled,
            ));
        }
    }
    for (checked, plain, findings, compiled) in
        outcomes.iter().filter(|outcome| !outcome.2.has_race())
    {
        assert!(
            !warpline::verify::Verdict::of(&compiled.checked, plain, checked, findings).is_wrong()
        );
    }
    if let Ok(written) = warpline::wire::write(&syntax::parse(source).program, library) {
        let read = warpline::wire::read(&written.file, library).unwrap();
        Compiler::new(library).compile_program(&read).unwrap();
    }
}

/// A file that reads has text, and a sound VIR0 file comes back through that text as it is written
/// directly.
pub fn wire(bytes: &[u8]) {
    let (library, mut file) = (Library::standard(), bytes.to_vec());
    if file.starts_with(b"VYRE") && file.len() >= 40 {
        let checksum = blake3::hash(&file[40..]);
        file[8..40].copy_from_slice(checksum.as_bytes());
    }
    let Ok(Source::Wire(program)) = Source::read(&file, library) else {
        return;
    };
    let (direct, is_sound) = (
        warpline::wire::write(&program, library),
        Compiler::new(library).compile_program(&program).is_ok(),
    );
    let Ok(source) = warpline::wire::text(*program, library) else {
        return;
    };
    let parsed = warpline::parse(&source);
    if let Ok(direct) = direct {
        assert_eq!(
            warpline::wire::write(&parsed.unwrap(), library)
                .unwrap()
                .file,
            direct.file
        );
    }
    assert!(!is_sound || warpline::compile(&source).is_ok());
    text(source.as_bytes());
}

pub fn link(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let made = Link {
        source: text.to_string(),
        view: vec![("tab".into(), "msl".into())],
    };
    for link in [
        Link::read(&text),
        Link::read(&format!("#v1.{text}")),
        Ok(Some(made)),
    ]
    .into_iter()
    .flatten()
    .flatten()
    {
        assert_eq!(Link::read(&link.fragment()).unwrap(), Some(link));
    }
}
