use std::collections::BTreeMap;

/// What the host gives a run. Whatever it leaves out comes from the program's own declarations.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// Little-endian contents, which replace a buffer's initialiser and its length.
    pub data: BTreeMap<String, Vec<u8>>,
    /// For data that has several axes, the length of each, outermost first.
    pub shapes: BTreeMap<String, Vec<u32>>,
    /// Sizes in bytes, which replace a buffer's length.
    pub sizes: BTreeMap<String, u64>,
    /// Values as text, read by each param's type.
    pub params: BTreeMap<String, String>,
    /// Workgroups to launch, in place of `over`.
    pub groups: Option<[u32; 3]>,
}

impl Inputs {
    pub fn new() -> Inputs {
        Inputs::default()
    }

    pub fn with<T: bytemuck::NoUninit>(mut self, buffer: &str, data: &[T]) -> Inputs {
        self.data
            .insert(buffer.into(), bytemuck::cast_slice(data).to_vec());
        self
    }

    pub fn shaped(mut self, buffer: &str, shape: &[u32]) -> Inputs {
        self.shapes.insert(buffer.into(), shape.into());
        self
    }

    pub fn sized(mut self, buffer: &str, bytes: u64) -> Inputs {
        self.sizes.insert(buffer.into(), bytes);
        self
    }

    pub fn set(mut self, param: &str, value: impl ToString) -> Inputs {
        self.params.insert(param.into(), value.to_string());
        self
    }

    pub fn groups(self, groups: [u32; 3]) -> Inputs {
        Inputs {
            groups: Some(groups),
            ..self
        }
    }
}
