//! A column of a delimited file, as it is read and as it crosses to Python.

use std::ops::Range;

use super::texts::{self, Key, Texts};
use crate::runtime::error::Result;
use crate::runtime::{memory, parallel};

/// One column: each row's code among texts, which may repeat.
pub struct Cells {
    pub codes: Vec<u32>,
    pub texts: Texts,
    /// Cells seldom come again, unless at once, as ids do, so that looking them up is not worth its
    /// time. They are then left where they are in the file, and follow the `texts`.
    pub is_varied: bool,
    in_file: Vec<Range<u32>>,
    /// The last of those, if it is short.
    last: Option<Key>,
}

/// The bit of a code among the texts in the file, until the others are all known.
const IN_FILE: u32 = 1 << 31;

impl Cells {
    pub fn new(rows: usize, is_busy: bool) -> Self {
        let (codes, texts) = (vec![0; rows], Texts::new(is_busy));
        Self { codes, texts, is_varied: false, in_file: vec![], last: None }
    }

    /// Tells by the rows so far whether the column is varied.
    pub fn settle(&mut self) {
        let (count, rows) = (self.texts.count(), self.codes.len());
        self.is_varied = count > rows - rows / 40 || (count > rows / 32 && self.codes.is_sorted());
    }

    #[inline(always)]
    pub fn push(&mut self, data: &[u8], span: Range<usize>) {
        if !self.is_varied || span.is_empty() {
            return self.codes.push(self.texts.code(data, span));
        }
        let key = texts::short_key(data, span.clone());
        if key.is_none() || key != self.last {
            self.in_file.push(span.start as u32..span.end as u32);
            self.last = key;
        }
        self.codes.push(IN_FILE | (self.in_file.len() as u32 - 1));
    }

    /// Adds the blocks' parts of a column, each from its first row, and fills it up to `rows`.
    pub fn joined(
        all: Option<Self>,
        parts: Vec<(usize, Self)>,
        rows: usize,
        room: usize,
    ) -> Result<Self> {
        let mut parts = parts.into_iter().peekable();
        let all = all.or_else(|| Some(parts.next_if(|part| part.0 == 0)?.1));
        let mut all = all.unwrap_or_else(|| Self::new(0, false));
        if all.codes.capacity() < rows {
            memory::reserve(&mut all.codes, room + room / 16, "the table")?;
        }
        for (first, part) in parts {
            let table = all.texts.absorb(&part.texts, |_, whole| whole);
            let shift = all.in_file.len() as u32;
            let moved = |&code: &u32| table.get(code as usize).copied().unwrap_or(code + shift);
            all.codes.resize(first, 0);
            all.codes.extend(part.codes.iter().map(moved));
            all.in_file.extend(part.in_file);
        }
        all.codes.resize(rows, 0);
        Ok(all)
    }

    /// Gives the texts in the file their codes.
    pub fn finish(&mut self) {
        let shift = (self.texts.count() as u32).wrapping_sub(IN_FILE);
        if !self.in_file.is_empty() {
            self.codes
                .iter_mut()
                .for_each(|code| *code = code.wrapping_add(shift * (*code / IN_FILE)));
        }
    }

    pub fn packed_size(&self) -> usize {
        self.texts.packed().len() + packed_size(&self.in_file)
    }

    /// The packed texts, unless some are still in the file.
    pub fn packed(&self) -> Option<&[u8]> {
        self.in_file.is_empty().then(|| self.texts.packed())
    }

    /// Packs the texts into `output`, of `packed_size` bytes.
    pub fn pack(&self, data: &[u8], output: &mut [u8]) -> Result<()> {
        let (stored, rest) = output.split_at_mut(self.texts.packed().len());
        stored.copy_from_slice(self.texts.packed());
        let blocks = || self.in_file.chunks(1 << 15);
        let outputs = parallel::split(rest, blocks().map(packed_size));
        parallel::map(blocks().zip(outputs), |(spans, mut output)| {
            for span in spans {
                let (text, rest) = output.split_at_mut(span.len() + 1);
                text[..span.len()].copy_from_slice(&data[span.start as usize..span.end as usize]);
                text[span.len()] = 0;
                output = rest;
            }
            Ok(())
        })
        .map(drop)
    }
}

fn packed_size(spans: &[Range<u32>]) -> usize {
    spans.iter().map(|span| span.len() + 1).sum()
}
