use std::fmt::Debug;

use super::Type;

/// A node that Warpline does not know: it brings its own type, effect, WGSL and CPU evaluation.
///
/// It is an expression if it has a result, and a statement otherwise. Visitors see it, and passes
/// leave it intact. [`Builder::opaque`](crate::Builder::opaque) has an example.
pub trait Extension: Debug + Send + Sync {
    fn name(&self) -> &str;

    /// The names and types of its values. The buffer element of a node with an effect is not one of
    /// them.
    fn params(&self) -> &[(&str, Type)];

    /// [`Type::NONE`] for a statement.
    fn result(&self) -> Type;

    fn effect(&self) -> Effect {
        Effect::Pure
    }

    /// The body of a WGSL function of [`Extension::params`]. With an effect, `element` is the WGSL
    /// reference to the buffer element, known to be in bounds.
    fn wgsl(&self, element: &str) -> String;

    /// Runs it for one invocation. Values are 32-bit words, one parameter after another. `element`
    /// is empty without an effect.
    fn evaluate(&self, element: &mut [u32], args: &[u32], result: &mut [u32]);

    /// How far each float that a device gives may lie from that of [`Extension::evaluate`], where
    /// each word of `args` may be off by its radius. Without an answer, a check leaves them
    /// undecided where they differ.
    fn radius(&self, _args: &[u32], _radii: &[f32]) -> Option<f32> {
        None
    }
}

/// What an [`Extension`] does besides giving a value. With an effect, its first operand is an
/// element of a buffer of the given type, and out of bounds it does nothing and gives zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Pure,
    /// Reads and writes the element.
    Updates(Type),
    /// The element is a WGSL `atomic`, so invocations may share it.
    Atomic(Type),
}
