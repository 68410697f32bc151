//! Resolves the names of types, and declares structs and makes values of them.

use super::exprs::Ids;
use super::unit::{Global, Namespace};
use super::{Check, Checker};
use crate::base::diagnostic::{Code, Diagnostic, counted, quoted};
use crate::base::limits;
use crate::ir::{Element, ExprId, ExprKind, Ident, Item, ItemKind, Span, Type, TypeName};
use crate::middle::typed::*;

impl Checker<'_> {
    /// A type that needs no declaration, or a generic one.
    pub(super) fn named_type(&self, text: &str) -> Option<Type> {
        Type::parse(text, |name| {
            self.unit()
                .generics
                .iter()
                .find(|generic| generic.0 == name)
                .map(|generic| generic.1)
        })
    }

    pub(super) fn base_type(&mut self, name: Ident) -> Check<Type> {
        let text: &str = self.text(name.name);
        if let Some(ty) = self.named_type(text) {
            return Ok(ty);
        }
        if let Some(Global::Struct(ty)) = self
            .global(Namespace::Struct, name.name, name.span)
            .transpose()?
        {
            return Ok(ty);
        }
        let program = self.frame.program;
        let structs = program
            .items
            .iter()
            .filter(|item| matches!(item.kind, ItemKind::Struct { .. }));
        let known = structs
            .map(|item| &program[item.name.name])
            .chain(Type::COMMON);
        let error = Diagnostic::error(
            Code::UnknownName,
            format!("{} is not a type of value", quoted(text)),
        )
        .suggest(text, known);
        let error = match text {
            "bytes" | "u8" => {
                error.hint("a buffer can be `bytes`, and each of its elements is read as a `u32`")
            }
            "int" | "uint" | "float" | "half" | "f64" => {
                error.hint("the numbers are u32, i32, u64, f32 and f16")
            }
            _ => error,
        };
        Err(self.report(error, name.span))
    }

    pub(super) fn value_type(&mut self, name: TypeName) -> Check<Type> {
        if name.is_reference {
            let message = "only a parameter of a function can be a reference";
            return self.fail_with(
                Code::Misplaced,
                message,
                "use the buffer by its name",
                name.base.span,
            );
        }
        let mut ty = self.base_type(name.base)?;
        for &length in self.frame.program[name.lengths].iter().rev() {
            let count = self.constant_u32(length, "an array's length")?;
            ty = self.array_of(ty, count as usize, self.span(length))?;
        }
        Ok(ty)
    }

    /// The element of a buffer, or of a reference to one.
    pub(super) fn element(&mut self, name: TypeName) -> Check<Element> {
        if &**self.text(name.base.name) == "bytes" && name.lengths.is_empty() {
            return Ok(Element::Byte);
        }
        self.value_type(TypeName {
            is_reference: false,
            ..name
        })
        .map(Element::Value)
    }

    pub(super) fn array_of(&mut self, element: Type, length: usize, span: Span) -> Check<Type> {
        if length == 0 {
            self.fail(
                Code::InvalidDeclaration,
                "an array has at least one element",
                span,
            )
        } else if length > limits::ARRAY_LENGTH as usize {
            let error = Diagnostic::past_limit("this array's length", limits::ARRAY_LENGTH);
            Err(self.report(error.hint("use a buffer"), span))
        } else {
            self.within_limits(Type::array(element, length as u32), span)
        }
    }

    fn within_limits(&mut self, ty: Type, span: Span) -> Check<Type> {
        let error = if ty.depth() > limits::TYPE_DEPTH {
            Diagnostic::past_limit("the nesting of arrays and structs", limits::TYPE_DEPTH)
        } else if ty.size() > limits::TYPE_BYTES {
            let what = format!("the size of {ty}, {} bytes,", ty.size());
            Diagnostic::past_limit(&what, limits::TYPE_BYTES).hint("use a buffer")
        } else {
            return Ok(ty);
        };
        Err(self.report(error, span))
    }

    pub(super) fn struct_item(&mut self, item: &Item, fields: &[(Ident, TypeName)]) -> Check<Type> {
        let (name, span): (&str, _) = (self.text(item.name.name), item.name.span);
        let is_callable = self
            .unit()
            .items
            .contains_key(&(Namespace::Callable, item.name.name));
        if is_callable || name == "bytes" || self.named_type(name).is_some() {
            let other = if is_callable {
                "a function or a kernel"
            } else {
                "a type"
            };
            return self.fail(
                Code::DuplicateName,
                format!("{} is already {other}", quoted(name)),
                span,
            );
        } else if fields.is_empty() {
            return self.fail(
                Code::InvalidDeclaration,
                "a struct has at least one field",
                span,
            );
        } else if fields.len() > limits::FIELDS {
            return Err(self.report(
                Diagnostic::past_limit("the number of fields", limits::FIELDS),
                span,
            ));
        }
        let mut checked = Vec::new();
        for (position, &(field, ty)) in fields.iter().enumerate() {
            let text: &str = self.text(field.name);
            if let Some((first, _)) = fields[..position]
                .iter()
                .find(|other| other.0.name == field.name)
            {
                let error = Diagnostic::error(
                    Code::DuplicateName,
                    format!("{} is declared twice", quoted(text)),
                );
                return Err(
                    self.report(error.related(first.span, "first declared here"), field.span)
                );
            }
            let ty = self
                .value_type(ty)
                .inspect(|&ty| self.note_value(field.span, ty));
            checked.push(ty.map(|ty| (text, ty)));
        }
        let checked: Vec<_> = checked.into_iter().collect::<Check<_>>()?;
        self.within_limits(Type::structure(name, checked), span)
    }

    /// The position of a struct's field.
    pub(super) fn field_number(&mut self, ty: Type, wanted: &str, span: Span) -> Check<usize> {
        let names: Vec<&str> = field_names(ty).collect();
        names
            .iter()
            .position(|name| *name == wanted)
            .ok_or_else(|| {
                let error = Diagnostic::error(
                    Code::UnknownName,
                    format!("{ty} has no field {}", quoted(wanted)),
                )
                .hint(format!("it has {}", listed(&names)));
                self.report(error.suggest(wanted, names), span)
            })
    }

    /// `Pair(1, 2)`, or `Pair(value: 2, key: 1)`.
    pub(super) fn construct_struct(&mut self, ty: Type, args: &[ExprId], span: Span) -> Check<Id> {
        let program = self.frame.program;
        let mut numbers = Vec::new();
        let mut values = Vec::new();
        for (position, &arg) in args.iter().enumerate() {
            let (number, value) = match program[arg].kind {
                ExprKind::Named(label) => (
                    self.field_number(ty, &program[label], self.span(arg))?,
                    program.operands(arg)[0],
                ),
                _ => (position, arg),
            };
            if numbers.contains(&number) {
                return self.fail(Code::Arguments, "this field is given twice", self.span(arg));
            }
            numbers.push(number);
            values.push(value);
        }
        let names: Vec<&str> = field_names(ty).collect();
        if args.len() != names.len() {
            let message = format!(
                "{ty} has {}, but is given {}",
                counted(names.len(), "field"),
                args.len()
            );
            let hint = format!("give {}, or write `{ty}()` for zeros", listed(&names));
            return self.fail_with(Code::Arguments, message, hint, span);
        }
        let types: Vec<Type> = numbers
            .iter()
            .filter_map(|&at| Some(ty.part(at as u32)?.ty))
            .collect();
        let ids = self.arguments(&values, &types)?;
        let mut ordered: Ids = ids.clone();
        for (number, id) in numbers.into_iter().zip(ids) {
            ordered[number] = id;
        }
        Ok(self.add(Kind::Construct, ty, &ordered, span))
    }
}

fn field_names(ty: Type) -> impl Iterator<Item = &'static str> {
    ty.as_struct()
        .into_iter()
        .flat_map(|(_, fields)| fields)
        .map(|(name, _)| name.as_str())
}

fn listed(names: &[&str]) -> String {
    let shown: Vec<String> = names.iter().take(12).map(|name| quoted(name)).collect();
    shown.join(", ")
        + if names.len() > shown.len() {
            " and more"
        } else {
            ""
        }
}
