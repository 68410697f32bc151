//! Writes the functions of extensions.

use super::{Name, Writer};
use crate::ir::Type;

impl Writer<'_> {
    /// `element` is an index, a view and a length, for an extension with an effect.
    pub(super) fn write_extension(
        &mut self,
        name: &str,
        extension: u32,
        element: Option<(Name, Name, String)>,
    ) {
        let extension = &self.module.extensions[extension as usize];
        // The body is the extension's own, and so are the names in it. They get a block to
        // themselves, where they cannot hide the buffer.
        let own = extension
            .params()
            .iter()
            .map(|&(name, ty)| (Name::from(name), ty));
        let Some((index, view, length)) = element else {
            self.signature(name, &own.collect::<Vec<_>>(), extension.result());
            return self.put(format_args!(
                "    {}\n}}\n",
                extension.wgsl("").trim().replace('\n', "\n    ")
            ));
        };
        let passed: Vec<_> = own
            .clone()
            .map(|(_, ty)| (self.namer.local("passed"), ty))
            .collect();
        self.signature(
            name,
            &[&[(index.clone(), Type::U32)], &passed[..]].concat(),
            extension.result(),
        );
        let nothing = if extension.result() == Type::NONE {
            String::new()
        } else {
            format!(" {}()", self.spelled(extension.result()))
        };
        self.put(format_args!(
            "    if {index} >= {length} {{ return{nothing}; }}\n"
        ));
        let element = self.namer.local("extension_element");
        self.put(format_args!(
            "    let {element} = &{view}[{index}];\n    {{\n"
        ));
        for ((name, _), (passed, _)) in own.zip(&passed) {
            self.put(format_args!("        let {name} = {passed};\n"));
        }
        self.put(format_args!(
            "        {}\n    }}\n}}\n",
            extension
                .wgsl(&format!("(*{element})"))
                .trim()
                .replace('\n', "\n        ")
        ));
    }
}
