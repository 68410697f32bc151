//! The manual and the library's files are true and tidy.

use warpline::library::{EXAMPLES, reference};
use warpline::{Inputs, Library, syntax};

#[test]
fn every_program_in_the_manual_runs() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut programs = 0;
    for page in std::fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")])
    {
        let text = std::fs::read_to_string(&page).unwrap_or_default();
        for source in text
            .split("```warp\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap())
        {
            let ran = warpline::compile(source)
                .and_then(|compiled| compiled.check_on_cpu(&Inputs::new(), 32));
            assert!(
                ran.as_ref().is_ok_and(
                    |(outcome, findings)| outcome.failure.is_none() && !findings.has_race()
                ),
                "{page:?}: {source}\n{:?}",
                ran.err()
            );
            programs += 1;
        }
    }
    assert!(programs > 5);
}

#[test]
fn the_reference_is_that_of_the_library() {
    expect_test::expect_file!["../../docs/operations.md"]
        .assert_eq(&reference(&Library::standard().ops().collect::<Vec<_>>()));
}

#[test]
fn every_file_is_canonical_and_described() {
    for (name, source) in EXAMPLES
        .iter()
        .copied()
        .chain(Library::standard().ops().map(|op| (&*op.id, &*op.source)))
    {
        assert!(
            syntax::format(source).unwrap() == source && !syntax::description(source).is_empty(),
            "{name}"
        );
    }
    Library::standard()
        .ops()
        .for_each(|op| assert_eq!(op.program().op_id(), Some(&*op.id)));
}
