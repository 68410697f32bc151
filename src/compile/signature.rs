//! What a program takes from its user, and what it gives back.

use serde::{Deserialize, Serialize};

use super::Compiled;
use crate::ir::value::{Radix, fields, number, show};
use crate::ir::{Element, Part, Role, Scalar, Type};
use crate::middle::eval::evaluate;
use crate::middle::typed::{self, Init, Module, ParamRange, Patterns};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub params: Vec<ParamInfo>,
    /// Those that the host can reach, and then the pictures, as outputs.
    pub buffers: Vec<BufferInfo>,
    /// The names that [`Compiler::with_constant`](super::Compiler::with_constant) takes.
    pub constants: Vec<String>,
    pub has_laws: bool,
    /// Whether it has any that is not a stage.
    pub has_kernels: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BufferInfo {
    pub name: String,
    pub role: Role,
    pub element: Element,
    /// `@shape` gives it two axes, which params take from its data.
    pub is_matrix: bool,
    /// It starts as the table for these.
    pub patterns: Option<Patterns>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ParamInfo {
    pub name: String,
    pub ty: Type,
    pub scalar: Scalar,
    /// Where it is constant.
    pub default: Option<String>,
    /// The least and the greatest value.
    pub range: Option<(f64, f64)>,
    /// Data with a shape gives it its value.
    pub is_axis: bool,
}

impl Signature {
    pub fn inputs(&self) -> impl Iterator<Item = &BufferInfo> {
        self.buffers.iter().filter(|buffer| buffer.role.is_input())
    }

    pub fn outputs(&self) -> impl Iterator<Item = &BufferInfo> {
        self.buffers.iter().filter(|buffer| buffer.role.is_output())
    }
}

impl Compiled {
    pub fn signature(&self) -> Signature {
        let module = &self.checked;
        let public = module
            .buffers()
            .filter(|(_, _, buffer)| buffer.role.is_public());
        let axes = || module.params.iter().flat_map(|param| &param.axes);
        let buffers = public.map(|(id, memory, buffer)| BufferInfo {
            is_matrix: axes().any(|axis| axis.memory == id && axis.rank == 2 && axis.is_declared),
            name: memory.name.to_string(),
            role: buffer.role,
            element: memory.element,
            patterns: match buffer.init.map(|init| &module[init]) {
                Some(Init::Patterns(patterns)) => Some(patterns.clone()),
                _ => None,
            },
        });
        let pictures = module.stage_pairs().map(|(_, fragment)| BufferInfo {
            name: module[fragment].name.to_string(),
            role: Role::Out,
            element: Type::U32.into(),
            is_matrix: false,
            patterns: None,
        });
        Signature {
            params: module
                .params
                .iter()
                .filter(|param| param.is_public)
                .flat_map(|param| describe(module, param))
                .collect(),
            buffers: buffers.chain(pictures).collect(),
            constants: self.constants.clone(),
            has_laws: module.has_laws,
            has_kernels: module
                .kernels
                .iter()
                .any(|kernel| kernel.interface.is_none()),
        }
    }
}

/// A struct is described field by field.
fn describe(module: &Module, param: &typed::Param) -> Vec<ParamInfo> {
    let scalar = param.ty.scalar;
    let constant = |id| evaluate(module, id, &mut ());
    // As they were written: the f32 nearest to 0.1 is not the f64 nearest to it.
    let end = |id| {
        constant(id).map(|words| {
            show(param.ty, &words, Radix::Decimal)
                .parse()
                .unwrap_or(number(scalar, &words))
        })
    };
    let range = param.range.and_then(
        |ParamRange {
             low,
             high,
             inclusive,
         }| {
            let (low, high): (f64, f64) = (end(low)?, end(high)?);
            let step = if scalar.is_float() {
                (high - low) / 1000.0
            } else {
                1.0
            };
            Some((low, if inclusive { high } else { high - step }))
        },
    );
    let default = param.default.and_then(constant);
    let of_field = |(name, part): (String, Part)| ParamInfo {
        name,
        ty: part.ty,
        scalar: part.ty.scalar,
        default: default
            .as_ref()
            .map(|words| show(part.ty, &words[part.word..], Radix::Decimal)),
        range,
        is_axis: !param.axes.is_empty(),
    };
    fields(&param.name, param.ty)
        .into_iter()
        .map(of_field)
        .collect()
}
