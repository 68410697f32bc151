//! The native harness. It needs a wgpu adapter, and fails without one.

#[path = "../common/agree.rs"]
mod agree;
#[path = "../common/generator/mod.rs"]
mod generator;
#[path = "../common/gpu.rs"]
mod gpu;
#[path = "../../fuzz/properties.rs"]
mod properties;

mod api;
mod cli;
mod data;
mod debugging;
mod devices;
mod diagnostics;
mod diagrams;
mod editor;
mod exactness;
mod findings;
mod graphs;
mod inexact;
mod insertion;
mod judging;
mod layout;
mod lessons;
mod library;
mod loops;
mod manual;
mod misuse;
mod promises;
mod remedies;
mod round_trips;
mod runner;
mod saving;
mod shaders;
mod shell;
mod stages;
mod targets;
mod types;
mod verdicts;
mod vyre;
mod wire;
