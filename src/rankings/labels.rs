//! From a column of strings to item codes.

use rustc_hash::FxHashMap;

use super::MISSING;
use crate::runtime::error::{Error, Result, require};
use crate::runtime::{memory, parallel, simd};

/// Cells in a task. Its own codes then fit 16 bits, with one to spare for a null.
const BLOCK: usize = u16::MAX as usize;
const NULL: u16 = u16::MAX;
const RECENT_BITS: u32 = 12;
const WHAT: &str = "the items' codes";

/// A run of strings in Arrow's view layout, as polars stores them.
///
/// A view is a length of 4 bytes, then the string itself if it fits 12 bytes, or else 4 bytes of it,
/// the index of a buffer and an offset into that.
#[derive(Default)]
pub struct StringViews<'a> {
    pub views: &'a [[u8; 16]],
    pub buffers: Vec<&'a [u8]>,
    /// A bit for each cell, 0 for a null, and the first cell's index among them.
    pub validity: Option<(&'a [u8], usize)>,
}

impl<'a> StringViews<'a> {
    fn is_null(&self, cell: usize) -> bool {
        self.validity
            .is_some_and(|(bits, first)| bits[(first + cell) / 8] >> ((first + cell) % 8) & 1 == 0)
    }

    pub fn text(&self, view: &'a [u8; 16]) -> Option<&'a [u8]> {
        let field = |at: usize| {
            u32::from_ne_bytes([view[at], view[at + 1], view[at + 2], view[at + 3]]) as usize
        };
        let bytes = if field(0) <= 12 {
            &view[4..]
        } else {
            self.buffers.get(field(8))?.get(field(12)..)?
        };
        bytes.get(..field(0))
    }

    /// Numbers the strings of some cells in order of appearance, and returns them.
    ///
    /// Equal views are equal strings, so a table of recent views spares most of the hashing.
    fn number(&self, first: usize, codes: &mut [u16]) -> Result<Vec<&'a [u8]>> {
        let mut labels = Labels::default();
        let recent = &mut [[u64::MAX; 2]].repeat(1 << RECENT_BITS)[..1 << RECENT_BITS];
        let mut recent_codes = [NULL; 1 << RECENT_BITS];
        let mut code_of = |view: &'a [u8; 16]| {
            simd::prefetch_at(view, 128);
            let key: [u64; 2] = bytemuck::cast(*view);
            let mixed = key[0].wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ key[1];
            let slot = (mixed.wrapping_mul(0xd6e8_feb8_6659_fd93) >> (64 - RECENT_BITS)) as usize;
            if (recent[slot][0] ^ key[0]) | (recent[slot][1] ^ key[1]) != 0 {
                (recent[slot], recent_codes[slot]) = (key, labels.code(self, view)?);
            }
            Some(recent_codes[slot])
        };
        let damaged = || Error::Invalid("a column of strings is damaged".into());
        let (views, has_nulls) = (&self.views[first..][..codes.len()], self.validity.is_some());
        for at in 0..views.len() {
            let is_null = has_nulls && self.is_null(first + at);
            codes[at] = if is_null { NULL } else { code_of(&views[at]).ok_or_else(damaged)? };
        }
        Ok(labels.texts)
    }
}

/// The distinct strings of a task, in order of appearance.
#[derive(Default)]
struct Labels<'a> {
    texts: Vec<&'a [u8]>,
    code_of: FxHashMap<&'a [u8], u16>,
}

impl<'a> Labels<'a> {
    /// Out of line, so that the loop over recent views keeps its values in registers.
    #[cold]
    #[inline(never)]
    fn code(&mut self, strings: &StringViews<'a>, view: &'a [u8; 16]) -> Option<u16> {
        let text = strings.text(view)?;
        Some(*self.code_of.entry(text).or_insert_with(|| {
            self.texts.push(text);
            (self.texts.len() - 1) as u16
        }))
    }
}

/// A string that sorts as its bytes do, and is quick to compare: the first 16 are one number.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct SortKey<'a> {
    head: [u64; 2],
    tail: Option<&'a [u8]>,
    /// Tells a zero byte from the head's padding.
    len: usize,
}

impl<'a> SortKey<'a> {
    pub fn of(text: &'a [u8]) -> Self {
        let (mut head, shown) = ([0; 16], text.len().min(16));
        head[..shown].copy_from_slice(&text[..shown]);
        let head = u128::from_be_bytes(head);
        let tail = (text.len() > shown).then(|| &text[shown..]);
        Self { head: [(head >> 64) as u64, head as u64], tail, len: text.len() }
    }
}

/// Bytes where they suffice, because the codes are copied once more.
pub enum Codes {
    Narrow(Vec<u8>),
    Wide(Vec<u32>),
}

/// The index of the first cell with each distinct string, in ascending order of string; and each
/// cell's code among those, or `MISSING` for a null.
pub fn encode(chunks: &[StringViews]) -> Result<(Vec<i64>, Codes)> {
    let blocks = || {
        chunks.iter().flat_map(|chunk| {
            let cells = parallel::ranges(chunk.views.len(), BLOCK);
            cells.map(move |cells| ((chunk, cells.start), cells.len()))
        })
    };
    let (mut local, found) =
        memory::filled(blocks(), WHAT, |(chunk, first), codes| chunk.number(first, codes))?;
    let parts = parallel::split(&mut local, blocks().map(|(_, size)| size));

    let (mut slot_of, mut firsts, mut tables, mut start) =
        (FxHashMap::default(), Vec::new(), Vec::new(), 0);
    for (labels, codes) in found.into_iter().zip(&parts) {
        parallel::check()?;
        // A block's codes first appear in ascending order, so one cursor finds them all.
        let mut cursor = 0;
        let slots = labels.into_iter().zip(0..).map(|(text, code)| {
            *slot_of.entry(text).or_insert_with(|| {
                cursor += codes[cursor..].iter().take_while(|&&other| other != code).count();
                firsts.push((text, (start + cursor) as i64, firsts.len()));
                firsts.len() as u32 - 1
            })
        });
        tables.push(slots.collect::<Vec<u32>>());
        start += codes.len();
        require!(
            firsts.len() <= MAX_LABELS,
            "there are over {MAX_LABELS} different items; leave out the rarest"
        );
    }
    firsts.sort_unstable();
    let mut code_of_slot = vec![0; firsts.len()];
    firsts.iter().zip(0..).for_each(|(&(_, _, slot), code)| code_of_slot[slot] = code);
    tables.iter_mut().flatten().for_each(|slot| *slot = code_of_slot[*slot as usize]);

    let codes = if firsts.len() <= 256 && chunks.iter().all(|chunk| chunk.validity.is_none()) {
        Codes::Narrow(translate(&parts, &tables, |code| code as u8)?)
    } else {
        Codes::Wide(translate(&parts, &tables, |code| code)?)
    };
    Ok((firsts.into_iter().map(|(_, cell, _)| cell).collect(), codes))
}

/// Stops a column of free text before its table takes all the memory.
const MAX_LABELS: usize = 50_000_000;

fn translate<T: Copy + bytemuck::Zeroable + Send>(
    parts: &[&mut [u16]],
    tables: &[Vec<u32>],
    narrow: impl Fn(u32) -> T + Sync,
) -> Result<Vec<T>> {
    let tasks = parts.iter().zip(tables).map(|(part, table)| ((part, table), part.len()));
    let (codes, _) = memory::filled(tasks, WHAT, |(part, table), codes| {
        // A place for every local code spares a check of bounds for each cell.
        let mut every = [narrow(MISSING)].repeat(1 << u16::BITS);
        let every = &mut every[..1 << u16::BITS];
        every.iter_mut().zip(table).for_each(|(to, &code)| *to = narrow(code));
        codes.iter_mut().zip(part.iter()).for_each(|(code, &at)| *code = every[usize::from(at)]);
        Ok(())
    })?;
    Ok(codes)
}
