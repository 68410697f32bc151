//! What an editor asks of the compiler, as plain data. Spans are bytes; [`Positions`] turns them into an editor's own.

mod assist;
mod edits;
mod listing;
mod positions;

pub use assist::{Completion, Definition, Hover, complete, definition, hover};
pub use edits::{Edit, Filling, fill, insert_call};
pub(crate) use edits::{declare, run_op};
pub use listing::Listing;
pub use positions::Positions;
use serde::{Deserialize, Serialize};

use crate::eval::evaluate;
use crate::ir::{Element, Scalar};
use crate::typed::{Init, Module, Patterns};
use crate::value::{Radix, number, show};

/// What a program takes from its user.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub params: Vec<Slider>,
    pub inputs: Vec<(String, Element)>,
    /// The buffers that start as the table for some patterns.
    pub patterns: Vec<(String, Patterns)>,
    pub has_laws: bool,
    /// It has a fragment stage.
    pub draws: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slider {
    pub name: String,
    pub scalar: Scalar,
    /// Where it is constant.
    pub default: Option<String>,
    /// The least and the greatest value.
    pub range: Option<(f64, f64)>,
}

impl Signature {
    pub fn of(module: &Module) -> Signature {
        let slider = |param: &crate::typed::Param| {
            let (scalar, constant) = (param.ty.scalar, |id| evaluate(module, id, &mut ()));
            // As they were written: the f32 nearest to 0.1 is not the f64 nearest to it.
            let end = |id| {
                constant(id)
                    .map(|words| show(param.ty, &words, Radix::Decimal).parse().unwrap_or(number(scalar, &words)))
            };
            let range = param.range.and_then(|(low, high, inclusive)| {
                let (low, high): (f64, f64) = (end(low)?, end(high)?);
                Some((
                    low,
                    high - if inclusive {
                        0.0
                    } else if scalar == Scalar::F32 {
                        (high - low) / 1000.0
                    } else {
                        1.0
                    },
                ))
            });
            let default = param.default.and_then(constant).map(|words| show(param.ty, &words, Radix::Decimal));
            Slider { name: param.name.to_string(), scalar, default, range }
        };
        let inputs = module.buffers().filter(|(_, _, buffer)| buffer.role.is_input());
        let patterns = module.buffers().filter_map(|(_, memory, buffer)| match &module[buffer.init?] {
            Init::Patterns(patterns) => Some((memory.name.to_string(), patterns.clone())),
            _ => None,
        });
        Signature {
            patterns: patterns.collect(),
            has_laws: module.has_laws,
            draws: module.stage_pairs().next().is_some(),
            params: module.params.iter().filter(|param| param.is_public).map(slider).collect(),
            inputs: inputs.map(|(_, memory, _)| (memory.name.to_string(), memory.element)).collect(),
        }
    }
}
