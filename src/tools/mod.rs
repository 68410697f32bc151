//! What the command and the page offer around a run.

pub mod data;
pub mod debug;
pub mod diagram;
pub mod editor;
pub mod html;
pub mod laws;
pub mod lessons;
