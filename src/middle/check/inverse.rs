//! WGSL has no matrix inverse, so `inverse` calls a function that is made of determinants.

use super::Checker;
use crate::ir::{Op, Scalar, Span, Type};
use crate::middle::typed::*;

impl Checker<'_> {
    pub(super) fn inverse(&mut self, matrix: Id, span: Span) -> Id {
        let ty = self.ty(matrix);
        let known = self
            .inverses
            .iter()
            .copied()
            .find(|&function| self.module[function].result == ty);
        let function = known.unwrap_or_else(|| self.inverse_function(ty, span));
        self.add(Kind::Call(function), ty, &[matrix], span)
    }

    /// The matrix of cofactors, transposed, over the determinant.
    fn inverse_function(&mut self, ty: Type, span: Span) -> FunctionId {
        let (matrix, size) = (self.module.add_var("m".into(), ty, None), ty.rows);
        let cofactors: Vec<Id> = (0..size * size)
            .map(|at| self.cofactor(matrix, at % size, at / size, span))
            .collect();
        let (whole, one) = (
            self.read(matrix, span),
            self.constant(Type::F32, &[1f32.to_bits()], span),
        );
        let determinant = self.add(Kind::Op(Op::Determinant), Type::F32, &[whole], span);
        let factors = [
            self.add(Kind::Construct, ty, &cofactors, span),
            self.add(Kind::Op(Op::Div), Type::F32, &[one, determinant], span),
        ];
        let (value, origin) = (
            self.add(Kind::Op(Op::Mul), ty, &factors, span),
            self.origin(span),
        );
        let (name, body) = (
            format!("inverse_{ty}").into(),
            vec![Stmt {
                kind: StmtKind::Return(Some(value)),
                origin,
            }],
        );
        let function = FunctionId(self.module.functions.len() as u32);
        self.module.functions.push(Function {
            name,
            params: vec![matrix],
            result: ty,
            body,
            usage: Usage::default(),
            origin,
        });
        self.costs.push(Default::default());
        self.inverses.push(function);
        function
    }

    fn cofactor(&mut self, matrix: VarId, column: u8, row: u8, span: Span) -> Id {
        let size = self.module[matrix].ty.rows;
        let other_rows = std::array::from_fn(|at| at as u8 + u8::from(at as u8 >= row));
        let mut columns = Vec::new();
        for kept in (0..size).filter(|&kept| kept != column) {
            let operands = [
                self.read(matrix, span),
                self.constant(Type::U32, &[kept.into()], span),
            ];
            let whole = self.add(
                Kind::Index,
                Type::vector(Scalar::F32, size),
                &operands,
                span,
            );
            columns.push(self.add(
                Kind::Swizzle(other_rows),
                Type::vector(Scalar::F32, size - 1),
                &[whole],
                span,
            ));
        }
        let minor = if size == 2 {
            columns[0]
        } else {
            let rest = self.add(
                Kind::Construct,
                Type::matrix(size - 1, size - 1),
                &columns,
                span,
            );
            self.add(Kind::Op(Op::Determinant), Type::F32, &[rest], span)
        };
        if (column + row).is_multiple_of(2) {
            minor
        } else {
            self.add(Kind::Op(Op::Negate), Type::F32, &[minor], span)
        }
    }
}
