//! What else a program can become: other shading languages, and a page that runs it.

pub mod html;
#[cfg(feature = "targets")]
pub mod targets;
