//! What a program becomes: WGSL, and the other targets.

pub mod export;
pub mod wgsl;

use std::sync::OnceLock;

use self::wgsl::Shader;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::middle::optimize::{Device, Features, Level, optimize, watch_loops};
use crate::middle::typed::Module;

/// An optimised module, and its WGSL.
#[derive(Debug)]
pub struct Lowered {
    pub(crate) module: Module,
    pub(crate) shader: Shader,
    watched: OnceLock<Box<Lowered>>,
}

impl Lowered {
    pub(crate) fn new(mut module: Module, level: Level, features: Features) -> Lowered {
        optimize(
            &mut module,
            level,
            Device::Gpu {
                has_subgroups: features.subgroups,
            },
        );
        Lowered {
            shader: wgsl::lower(&module, features.f16),
            module,
            watched: OnceLock::new(),
        }
    }

    /// The same, but that a kernel fails if the driver has ended any of its loops early.
    pub(crate) fn with_loop_watch(&self) -> &Lowered {
        self.watched.get_or_init(|| {
            let mut module = self.module.clone();
            watch_loops(&mut module);
            Box::new(Lowered {
                shader: wgsl::lower(&module, self.shader.has_f16),
                module,
                watched: OnceLock::new(),
            })
        })
    }

    /// The WGSL, as browsers take it.
    pub fn wgsl(&self) -> &str {
        &self.shader.code
    }

    /// The WGSL as naga and native wgpu take it: without `enable subgroups;`, and with every offset
    /// unchanged.
    pub fn wgsl_for_naga(&self) -> String {
        self.shader.code_for_naga()
    }

    /// Places another compiler's complaint about an offset of the WGSL in the source.
    pub fn blame(&self, message: String, offset: Option<u32>) -> Diagnostic {
        let origin = offset.and_then(|offset| self.shader.origin_at(offset as usize));
        Diagnostic {
            span: origin.map(|origin| self.module.user_span(origin)),
            ..Diagnostic::error(Code::DeviceError, message)
        }
    }
}
