//! Shows a value with how far a device's floats may lie from it.

use crate::ir::Type;
use crate::ir::value::{Radix, show, show_by};

/// As in `(0.30000001 ± 3e-8, 1.0)`. There is a radius for each word.
pub(super) fn show_bounded(ty: Type, words: &[u32], radii: &[f32]) -> String {
    show_by(ty, 0, &|ty, word| {
        let number = show(ty, &words[word..], Radix::Decimal);
        let is_finite_float = ty.scalar.is_float() && f32::from_bits(words[word]).is_finite();
        match radii[word] {
            radius if radius == 0.0 || !is_finite_float => number,
            f32::INFINITY => format!("{number} ± ∞"),
            radius => format!("{number} ± {:.0e}", rounded_up(radius.into())),
        }
    })
}

/// To one digit, so that the bound that is shown still holds.
fn rounded_up(radius: f64) -> f64 {
    let unit = 10f64.powf(radius.log10().floor());
    (radius / unit).ceil() * unit
}
