//! Turns the options that many commands share into a compiler and its inputs.

use anyhow::{Context, Result, bail};
use warpline::data::{self, Choice, Choices, Loaded, Refusal, Request};
use warpline::ir::{Element, Scalar, Type};
use warpline::{BufferInfo, Code, Compiled, Compiler, Diagnostic, Inputs, Level, Library, limits};

use crate::args::Settings;
use crate::files;
use crate::script::Script;

/// Choices that a hint spells out.
const OFFERS: usize = 6;

fn scalar_named(text: &str) -> Option<Scalar> {
    Type::parse(text, |_| None).map(|ty| ty.scalar)
}

impl Settings {
    pub fn level(&self, default: Level) -> Level {
        self.level.map_or(default, |level| {
            [Level::O0, Level::O1, Level::O2][usize::from(level)]
        })
    }

    pub fn compile(&self, script: &Script, level: Level, library: &Library) -> Result<Compiled> {
        script.or_report(self.compiler(script, level, library).compile(&script.text))
    }

    pub fn compiler<'l>(
        &self,
        script: &Script,
        level: Level,
        library: &'l Library,
    ) -> Compiler<'l> {
        let mut constants: Vec<_> = self.values().collect();
        if !constants.is_empty() {
            let program = warpline::syntax::parse(&script.text).program;
            constants.retain(|(name, _)| program.constants().any(|constant| constant == name));
        }
        let types = self
            .params
            .iter()
            .filter_map(|(name, value)| Some((name.clone(), scalar_named(value)?)));
        Compiler {
            library,
            level,
            types: types.collect(),
            constants,
        }
    }

    /// What `--set` gives that is not a type.
    fn values(&self) -> impl Iterator<Item = (String, String)> {
        self.params
            .iter()
            .filter(|(_, value)| scalar_named(value).is_none())
            .cloned()
    }

    fn param_values(&self, constants: &[String]) -> impl Iterator<Item = (String, String)> {
        self.values().filter(|(name, _)| !constants.contains(name))
    }

    pub fn sets(&self, param: &str) -> bool {
        self.params.iter().any(|(name, _)| name == param)
    }

    /// Whether anything is set that does not change the code.
    pub fn has_inputs(&self, constants: &[String]) -> bool {
        let has_param = self.param_values(constants).next().is_some();
        let has_data = !self.inputs.is_empty()
            || !self.sizes.is_empty()
            || self.all_choices().next().is_some();
        has_param || has_data || self.groups.is_some()
    }

    fn all_choices(&self) -> impl Iterator<Item = &(String, Choice)> {
        [
            &self.formats,
            &self.columns,
            &self.headers,
            &self.separators,
            &self.decimals,
        ]
        .into_iter()
        .flatten()
    }

    pub fn choices(&self, buffer: &str) -> Choices {
        let own = self.all_choices().filter(|(name, _)| name == buffer);
        own.fold(Choices::default(), |choices, (_, choice)| {
            choices.with(choice.clone())
        })
    }

    /// Takes out the choices for a buffer, unless it has a file of `--in` that they are for.
    pub fn take_unused_choices(&mut self, buffer: &str) -> Choices {
        if self.inputs.iter().any(|(name, _)| name == buffer) {
            return Choices::default();
        }
        let choices = self.choices(buffer);
        for list in [
            &mut self.formats,
            &mut self.columns,
            &mut self.headers,
            &mut self.separators,
            &mut self.decimals,
        ] {
            list.retain(|(name, _)| name != buffer);
        }
        choices
    }

    /// Reads the files, and says what each gave.
    pub fn inputs(&self, compiled: &Compiled) -> Result<Inputs> {
        let has_file = |buffer: &String| self.inputs.iter().any(|(name, _)| name == buffer);
        if let Some((name, choice)) = self.all_choices().find(|(name, _)| !has_file(name)) {
            bail!(
                "--{}: no file is given for a buffer `{name}`",
                choice.option()
            );
        }
        let signature = compiled.signature();
        let mut inputs = Inputs {
            params: self.param_values(&signature.constants).collect(),
            sizes: self.sizes.iter().cloned().collect(),
            groups: self.groups,
            ..Inputs::new()
        };
        for (name, path) in &self.inputs {
            if inputs.data.contains_key(name) {
                bail!("--in: `{name}` is given two files");
            }
            // An unknown name is for the planner to report.
            let Some(buffer) = signature.buffers.iter().find(|buffer| buffer.name == *name) else {
                inputs.data.insert(name.clone(), Vec::new());
                continue;
            };
            let loaded = load(path, buffer, &self.choices(name))?;
            inputs.shapes.insert(name.clone(), loaded.shape);
            inputs.data.insert(name.clone(), loaded.bytes);
        }
        Ok(inputs)
    }
}

/// Reads a file as the elements of a buffer, and says what it gave.
pub fn load(path: &str, buffer: &BufferInfo, choices: &Choices) -> Result<Loaded> {
    let file = files::read(path, limits::BUFFER_BYTES).with_context(|| path.to_string())?;
    let name = &buffer.name;
    let request = Request {
        file_name: path,
        buffer: name,
        element: buffer.element,
        is_matrix: buffer.is_matrix,
        choices,
    };
    let script = Script::named(path);
    let loaded = script.or_report(
        data::read(file, request).map_err(|refusal| with_options(refusal, name).into()),
    )?;
    // A filter takes its bytes as they are, and has nothing to say of that.
    if buffer.element != Element::Byte || !loaded.is_raw {
        script.report(&[Diagnostic::note(
            Code::DataRead,
            format!("`{name}` is {}", loaded.summary),
        )]);
    }
    if let Some(loss) = &loaded.loss {
        script.report(&[Diagnostic::note(Code::LostDigits, &**loss)]);
    }
    Ok(loaded)
}

/// Spells the choices that would settle a refusal as options.
fn with_options(Refusal { diagnostic, offers }: Refusal, buffer: &str) -> Diagnostic {
    let spelled = |choice: &Choice| {
        let argument = format!("{buffer}={}", choice.value())
            .escape_debug()
            .to_string();
        let is_plain = argument
            .chars()
            .all(|c| c.is_alphanumeric() || "=,._-#".contains(c));
        let argument = if is_plain {
            argument
        } else {
            format!("'{}'", argument.replace("\\'", "'\\''"))
        };
        format!("`--{} {argument}`", choice.option())
    };
    let Some((last, others)) = offers.split_last() else {
        return *diagnostic;
    };
    let options: Vec<String> = others
        .iter()
        .take(OFFERS - 1)
        .chain([last])
        .map(spelled)
        .collect();
    let lead = diagnostic
        .hint
        .as_ref()
        .map_or("choose with".into(), |hint| format!("{hint}, or use"));
    diagnostic.hint(format!("{lead} {}", options.join(" or ")))
}
