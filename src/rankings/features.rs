//! Numbers beside each listed item, such as an answer's length. They follow their item wherever its
//! row is copied, cut or reordered.

use std::ops::Range;
use std::sync::Arc;

use super::{MISSING, Rankings};
use crate::runtime::error::{Error, Result, require};
use crate::runtime::{memory, parallel};

/// The feature that holds the slot, from 1, in which an item was shown.
pub const SHOWN_AT: &str = "shown_at";
/// The feature that is derived from it: 1 in the first slot, and 0 in the others.
const FIRST: &str = "first";

#[derive(Default)]
pub struct Features {
    pub names: Vec<String>,
    /// For each cell in turn, a value for each name.
    pub values: Vec<f64>,
}

impl Rankings {
    pub fn feature_names(&self) -> &[String] {
        &self.features.names
    }

    /// For each of `flat_items` in turn, its value of each feature.
    pub fn flat_features(&self) -> &[f64] {
        &self.features.values
    }

    /// A row's part of `flat_features`.
    #[inline(always)]
    pub fn row_features(&self, row: usize) -> &[f64] {
        let (cells, width) = (self.offsets().span(row..row + 1), self.features.names.len());
        &self.features.values[cells.start * width..cells.end * width]
    }

    /// The same lists with other features.
    pub fn with_features(&self, features: Features) -> Result<Self> {
        require!(
            features.values.len() == self.flat_items().len() * features.names.len(),
            "each listed item needs one value of each feature"
        );
        Ok(Self { features: Arc::new(features), ..self.clone() })
    }

    /// The same lists with these features alone, in this order.
    pub fn select_features(&self, names: Vec<String>) -> Result<Self> {
        let own = self.feature_names();
        if own == names {
            return Ok(self.clone());
        }
        let find = |name: &str| own.iter().position(|other| other == name);
        let source = |name: &String| {
            let derived = || find(SHOWN_AT).filter(|_| name == FIRST).map(|column| (column, true));
            let found = find(name).map(|column| (column, false)).or_else(derived);
            found.ok_or_else(|| Error::Invalid(format!("the data has no feature {name:?}")))
        };
        let sources = names.iter().map(source).collect::<Result<Vec<_>>>()?;
        let width = names.len().max(1);
        let mut values = memory::zeros(self.flat_items().len(), names.len(), "the features")?;
        parallel::fill(&mut values, width << 16, |start, block| {
            let given = self.flat_features()[start / width * own.len()..].chunks(own.len());
            for (cell, given) in block.chunks_mut(width).zip(given) {
                for (value, &(column, is_first)) in cell.iter_mut().zip(&sources) {
                    *value = if is_first { f64::from(given[column] == 1.0) } else { given[column] };
                }
            }
            Ok(())
        })?;
        self.with_features(Features { names, values })
    }

    /// Gives each item the features that it had in the cells from which its row was made:
    /// `cells(row)` are those, and `code(cell)` is the item's code here, or `MISSING`.
    pub fn inherit(
        self,
        features: &Features,
        cells: &(dyn Fn(usize) -> Range<usize> + Sync),
        code: &(dyn Fn(usize) -> u32 + Sync),
    ) -> Result<Self> {
        let width = features.names.len();
        if width == 0 {
            return Ok(self);
        }
        let blocks = parallel::ranges(self.len(), self.rows_per_task());
        let blocks = blocks.map(|rows| (rows.clone(), self.offsets().span(rows).len() * width));
        let (values, _) = memory::filled(blocks, "the features", |rows, block: &mut [f64]| {
            let (mut cell_of, mut output) = (vec![0; self.n_items], block.chunks_mut(width));
            for row in rows {
                for (cell, item) in cells(row).map(|cell| (cell, code(cell))) {
                    if item != MISSING {
                        cell_of[item as usize] = cell;
                    }
                }
                for (&item, values) in self.row(row).items.iter().zip(&mut output) {
                    let start = cell_of[item as usize] * width;
                    values.copy_from_slice(&features.values[start..start + width]);
                }
            }
            Ok(())
        })?;
        self.with_features(Features { names: features.names.clone(), values })
    }

    /// These lists as new orders of the items in the same rows of `source`: with its features, its
    /// weights and its meaning of unlisted items.
    pub fn reordering(&self, source: &Self) -> Result<Self> {
        require!(
            self.n_items == source.n_items
                && self.offsets().lengths().eq(source.offsets().lengths()),
            "a new order needs the items of the old one"
        );
        Self { lists: self.lists.clone(), ..source.clone() }.inherit_from(source)
    }

    /// `inherit` from the same row of `source`, whose items have the same codes.
    pub(super) fn inherit_from(self, source: &Self) -> Result<Self> {
        let cells = |row| source.offsets().span(row..row + 1);
        self.inherit(&source.features, &cells, &|cell| source.flat_items()[cell])
    }
}
