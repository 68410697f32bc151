//! Names types in a program that is being built, and declares each struct where it is first used.

use crate::base::limits;
use crate::ir::*;

/// Those declared so far. Two of one name are both declared, which the checker refuses.
#[derive(Default)]
pub(super) struct Structs(Vec<Type>);

impl Structs {
    pub fn type_name(&mut self, program: &mut Program, ty: Type, span: Span) -> TypeName {
        let (base, lengths) = ty.dimensions();
        let name = ident(program, &base.to_string(), span);
        if let Some((_, fields)) = base.as_struct().filter(|_| !self.0.contains(&base)) {
            self.0.push(base);
            let field = |(name, ty): &(String, Type)| {
                (
                    ident(program, name, span),
                    self.type_name(program, *ty, span),
                )
            };
            let fields = fields.iter().map(field).collect();
            let kind = ItemKind::Struct { fields };
            program.items.push(Item { kind, name, span });
        }
        let literal = |length: u32| {
            let kind = ExprKind::Literal(Literal::Integer(length.into()));
            program.add_expr(kind, &[], span)
        };
        let lengths: Vec<ExprId> = lengths.into_iter().map(literal).collect();
        TypeName {
            lengths: program.add_exprs(&lengths),
            ..name.into()
        }
    }

    pub fn element_name(&mut self, program: &mut Program, of: Element, span: Span) -> TypeName {
        match of {
            Element::Byte => ident(program, "bytes", span).into(),
            Element::Value(ty) => self.type_name(program, ty, span),
        }
    }

    /// A value from its parts, or zero without any.
    pub fn construct(
        &mut self,
        program: &mut Program,
        ty: Type,
        parts: &[ExprId],
        span: Span,
    ) -> ExprId {
        let Some((element, length)) = ty.as_array() else {
            let name = self.type_name(program, ty, span).base.name;
            return program.add_expr(ExprKind::Construct(name), parts, span);
        };
        let elements: Vec<ExprId> = if parts.is_empty() && ty.size() <= limits::TYPE_BYTES {
            vec![self.construct(program, element, &[], span); length as usize]
        } else if parts.len() != length as usize {
            // No constructor has this name, so the checker refuses it.
            let name = program.names.intern(&ty.to_string());
            return program.add_expr(ExprKind::Construct(name), parts, span);
        } else if element.is_aggregate() {
            parts.into()
        } else {
            // A list has no type of its own.
            let cast = |&part: &ExprId| self.construct(program, element, &[part], span);
            parts.iter().map(cast).collect()
        };
        program.add_expr(ExprKind::List, &elements, span)
    }
}

fn ident(program: &mut Program, name: &str, span: Span) -> Ident {
    Ident {
        name: program.names.intern(name),
        span,
    }
}
