//! How far a device may be from the true result of a float operator.

use std::fmt;

/// The sum of an error in units of the result's last place, and an absolute one. Each may grow with
/// the size of the operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Accuracy {
    pub ulps: f32,
    pub ulps_per_unit: f32,
    pub absolute: f32,
    pub absolute_per_unit: f32,
}

impl Accuracy {
    pub(super) const fn ulps(ulps: f32) -> Accuracy {
        Accuracy {
            ulps,
            ulps_per_unit: 0.0,
            absolute: 0.0,
            absolute_per_unit: 0.0,
        }
    }

    pub(super) const EXPONENTIAL: Accuracy = Accuracy {
        ulps_per_unit: 2.0,
        ..Accuracy::ulps(3.0)
    };
    pub(super) const LOGARITHM: Accuracy = Accuracy {
        absolute: 1.0 / 2097152.0,
        ..Accuracy::ulps(3.0)
    };
    /// WGSL promises nothing past π. Devices reduce the angle with a few roundings of its own size.
    pub(super) const WAVE: Accuracy = Accuracy {
        absolute: 1.0 / 2048.0,
        absolute_per_unit: 1.0 / 2097152.0,
        ..Accuracy::ulps(0.0)
    };
    pub(super) const INVERSE_WAVE: Accuracy = Accuracy {
        absolute: 6.81e-5,
        ..Accuracy::ulps(4096.0)
    };
    pub(super) const TANH: Accuracy = Accuracy {
        absolute: 1e-5,
        ..Accuracy::ulps(0.0)
    };
}

impl fmt::Display for Accuracy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let terms = [
            (self.ulps, format!("{} ULP", self.ulps)),
            (
                self.ulps_per_unit,
                format!("{} |x| ULP", self.ulps_per_unit),
            ),
            (self.absolute, format!("{:.1e}", self.absolute)),
            (
                self.absolute_per_unit,
                format!("{:.1e} |x|", self.absolute_per_unit),
            ),
        ];
        let present = terms.into_iter().filter(|(size, _)| *size > 0.0);
        f.write_str(
            &present
                .map(|(_, term)| term)
                .collect::<Vec<_>>()
                .join(" + "),
        )
    }
}
