#![no_main]

pub mod properties;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| properties::link(bytes));
