//! Arrays and structs. Each distinct one is stored once for the whole process, with its layout, so
//! that a [`Type`] stays a small value that needs no table beside it.

use std::num::NonZeroU32;
use std::sync::{LazyLock, PoisonError, RwLock};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Scalar, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Interned(NonZeroU32);

/// A type, spelled out one level deep. This is also the form in which one is serialised.
#[derive(PartialEq, Eq, Hash, Clone, Serialize, Deserialize)]
pub(super) enum Definition {
    Plain {
        scalar: Scalar,
        rows: u8,
        columns: u8,
    },
    Array {
        element: Type,
        length: u32,
    },
    Struct {
        name: String,
        fields: Vec<(String, Type)>,
    },
}

/// Counts saturate, so that an absurd type can be made and then refused.
pub(super) struct Aggregate {
    pub definition: Definition,
    /// Of a struct, by field.
    pub parts: Vec<Part>,
    pub size: usize,
    pub alignment: usize,
    pub words: usize,
    pub depth: usize,
    /// A bit for each [`Scalar`] that it holds.
    pub scalars: u8,
}

/// A field, an element, a column or a component, and where it lies in its whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub ty: Type,
    /// In memory, in bytes.
    pub offset: usize,
    /// Among the words of a value.
    pub word: usize,
}

#[derive(Default)]
struct Table {
    aggregates: Vec<&'static Aggregate>,
    ids: FxHashMap<&'static Definition, Interned>,
}

static TABLE: LazyLock<RwLock<Table>> = LazyLock::new(RwLock::default);

impl Interned {
    pub fn new(definition: Definition) -> Interned {
        // Measuring reads the table, so it comes before the lock.
        let aggregate = Aggregate::measure(definition);
        let mut table = TABLE.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(&known) = table.ids.get(&aggregate.definition) {
            return known;
        }
        let id = Interned(NonZeroU32::MIN.saturating_add(table.aggregates.len() as u32));
        let aggregate: &'static Aggregate = Box::leak(Box::new(aggregate));
        table.aggregates.push(aggregate);
        table.ids.insert(&aggregate.definition, id);
        id
    }

    pub fn get(self) -> &'static Aggregate {
        TABLE
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .aggregates[self.0.get() as usize - 1]
    }
}

impl Aggregate {
    /// By WGSL's rules for storage buffers.
    fn measure(definition: Definition) -> Aggregate {
        let (types, copies) = match &definition {
            Definition::Array { element, length } => (vec![*element], *length as usize),
            Definition::Struct { fields, .. } => (fields.iter().map(|field| field.1).collect(), 1),
            Definition::Plain { .. } => (Vec::new(), 0),
        };
        let aligned =
            |end: usize, alignment| end.checked_next_multiple_of(alignment).unwrap_or(end);
        let mut parts = Vec::new();
        let mut end = 0;
        let mut words = 0;
        for &ty in &types {
            let offset = aligned(end, ty.alignment());
            parts.push(Part {
                ty,
                offset,
                word: words,
            });
            end = offset.saturating_add(ty.size());
            words = ty.words().saturating_add(words);
        }
        let alignment = types.iter().map(|ty| ty.alignment()).max().unwrap_or(1);
        Aggregate {
            definition,
            parts,
            size: aligned(end, alignment).saturating_mul(copies),
            alignment,
            words: words.saturating_mul(copies),
            depth: 1 + types.iter().map(|ty| ty.depth()).max().unwrap_or(0),
            scalars: types
                .iter()
                .fold(0, |scalars, ty| scalars | ty.scalar_bits()),
        }
    }
}
