//! Every op of the library, against an independent implementation.

mod harness;

mod arrays;
mod compression;
mod examples;
mod graphs;
mod hashes;
mod matching;
mod text;
mod values;

use warpline::{Inputs, Library, laws};

#[test]
fn every_declared_law_holds() {
    let library = Library::standard();
    let tested: Vec<_> = library
        .ops()
        .flat_map(|op| laws::test(&op.source, library).unwrap())
        .collect();
    let refuted: Vec<_> = tested
        .iter()
        .filter(|law| law.counterexample.is_some())
        .collect();
    assert!(tested.len() > 150 && refuted.is_empty(), "{refuted:#?}");
}

#[test]
fn every_op_runs_as_it_stands() {
    for op in Library::standard().ops() {
        assert_eq!(
            harness::op(&op.id).run(&Inputs::new()).failure,
            None,
            "{}",
            op.id
        );
    }
}
