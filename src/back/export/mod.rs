//! Targets other than WGSL: shading languages, and vyre's VIR0.

#[cfg(feature = "targets")]
pub mod targets;
pub mod vir0;
