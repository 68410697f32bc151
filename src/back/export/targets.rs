//! SPIR-V, MSL, HLSL and GLSL, made from our WGSL by naga.

use naga::back::{glsl, hlsl, msl, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use rspirv::binary::Disassemble;
use serde::{Deserialize, Serialize};

use crate::back::{Lowered, wgsl};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    Spirv,
    Msl,
    Hlsl,
    Glsl,
}

const METAL_BUFFERS: u8 = 31;

fn refusal(error: impl std::error::Error) -> Diagnostic {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
        error.source()
    });
    Diagnostic::error(
        Code::Unsupported,
        format!(
            "naga: {}",
            causes
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join(": ")
        ),
    )
}

impl Lowered {
    /// SPIR-V comes as bytes, and the others as UTF-8. HLSL and GLSL get the form without native
    /// `f16`.
    pub fn translate(&self, target: Target) -> Result<Vec<u8>> {
        // naga has no `f16` in GLSL, and HLSL's `half` takes four bytes unless a flag says otherwise.
        if self.shader.has_f16 && matches!(target, Target::Hlsl | Target::Glsl) {
            let without_f16 = Lowered {
                shader: wgsl::lower(&self.module, false),
                module: self.module.clone(),
                watched: Default::default(),
            };
            return without_f16.translate(target);
        }
        let wgsl = self.shader.code_for_naga();
        let module = naga::front::wgsl::parse_str(&wgsl).map_err(|error| {
            let offset = error.location(&wgsl).map(|at| at.offset);
            self.blame(refusal(error).message, offset)
        })?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&module)
            .map_err(|error| {
                let offset = error
                    .spans()
                    .last()
                    .and_then(|span| span.0.to_range())
                    .map(|range| range.start as u32);
                self.blame(refusal(error).message, offset)
            })?;
        Ok(write(module, info, target)?)
    }
}

fn write(module: naga::Module, info: ModuleInfo, target: Target) -> Result<Vec<u8>, Diagnostic> {
    let text = match target {
        Target::Spirv => {
            // Subgroups came with 1.3.
            let options = spv::Options {
                lang_version: (1, 3),
                flags: spv::WriterFlags::DEBUG
                    | spv::WriterFlags::LABEL_VARYINGS
                    | spv::WriterFlags::ADJUST_COORDINATE_SPACE,
                ..Default::default()
            };
            return spv::write_vec(&module, &info, &options, None)
                .map(|words| bytemuck::cast_slice(&words).to_vec())
                .map_err(refusal);
        }
        Target::Msl => metal(&module, &info)?,
        Target::Hlsl => {
            let options = hlsl::Options {
                shader_model: hlsl::ShaderModel::V6_0,
                ..Default::default()
            };
            let pipeline = Default::default();
            let mut text = String::new();
            hlsl::Writer::new(&mut text, &options, &pipeline)
                .write(&module, &info, None)
                .map_err(refusal)?;
            text
        }
        Target::Glsl => module
            .entry_points
            .iter()
            .map(|entry| open_gl(&module, &info, entry))
            .collect::<Result<Vec<_>, _>>()?
            .join("\n"),
    };
    Ok(text.into_bytes())
}

/// SPIR-V from [`Lowered::translate`], as assembly.
pub fn disassemble(spirv: &[u8]) -> Result<String, Diagnostic> {
    rspirv::dr::load_bytes(spirv)
        .map(|module| module.disassemble())
        .map_err(refusal)
}

fn slot(binding: naga::ResourceBinding, count: u8, language: &str) -> Result<u8, Diagnostic> {
    let what = || format!("in {language}, binding {}", binding.binding);
    binding
        .binding
        .try_into()
        .ok()
        .filter(|&slot| slot < count)
        .ok_or_else(|| Diagnostic::past_limit(&what(), count - 1))
}

/// Buffers keep their binding numbers, and the sizes that Metal needs come after the last. Textures
/// count from 0.
fn metal(module: &naga::Module, info: &ModuleInfo) -> Result<String, Diagnostic> {
    let bound = module
        .global_variables
        .iter()
        .filter_map(|(_, variable)| Some((variable.binding?, variable.ty)));
    let mut resources = msl::EntryPointResources::default();
    let mut textures = 0..=u8::MAX;
    let mut buffers = 0;
    for (binding, ty) in bound {
        let mut target = msl::BindTarget {
            mutable: true,
            ..Default::default()
        };
        match module.types[ty].inner {
            naga::TypeInner::Image { .. } => target.texture = textures.next(),
            naga::TypeInner::Sampler { .. } => {
                target.sampler = Some(msl::BindSamplerTarget::Resource(0))
            }
            _ => {
                let slot = slot(binding, METAL_BUFFERS - 1, "MSL")?;
                (target.buffer, buffers) = (Some(slot), buffers.max(slot + 1));
            }
        }
        resources.resources.insert(binding, target);
    }
    resources.sizes_buffer = Some(buffers);
    let per_entry_point_map = module
        .entry_points
        .iter()
        .map(|entry| (entry.name.clone(), resources.clone()))
        .collect();
    let options = msl::Options {
        lang_version: (2, 4),
        per_entry_point_map,
        fake_missing_bindings: false,
        ..Default::default()
    };
    let (text, translated) =
        msl::write_string(module, info, &options, &Default::default()).map_err(refusal)?;
    translated
        .entry_point_names
        .into_iter()
        .try_for_each(|name| name.map(drop).map_err(refusal))
        .map(|()| text)
}

/// GLSL has one entry point to a file, so each kernel becomes a file's worth of text.
fn open_gl(
    module: &naga::Module,
    info: &ModuleInfo,
    entry: &naga::EntryPoint,
) -> Result<String, Diagnostic> {
    let bindings = module
        .global_variables
        .iter()
        .filter_map(|(_, variable)| variable.binding);
    let binding_map = bindings
        .map(|binding| Ok((binding, slot(binding, u8::MAX, "GLSL")?)))
        .collect::<Result<_, Diagnostic>>()?;
    let options = glsl::Options {
        version: glsl::Version::Desktop(450),
        binding_map,
        ..Default::default()
    };
    let pipeline = glsl::PipelineOptions {
        shader_stage: entry.stage,
        entry_point: entry.name.clone(),
        multiview: None,
    };
    let mut text = if module.entry_points.len() > 1 {
        format!("// ---- {} ----\n", entry.name)
    } else {
        String::new()
    };
    glsl::Writer::new(
        &mut text,
        module,
        info,
        &options,
        &pipeline,
        Default::default(),
    )
    .and_then(|mut writer| writer.write())
    .map_err(refusal)?;
    Ok(text)
}
