//! Lists written in a cell: `a > b = c`, `a;b;`, `1,{2,3}`, `["a", ["b", "c"]]`.

use std::ops::Range;

use super::texts::{self, Texts, find};
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel};

/// The entries of some lists, end to end.
#[derive(Default)]
pub struct Lists {
    pub lengths: Vec<u32>,
    /// Each entry's code in `texts`. An entry keeps its quotes.
    pub entries: Vec<u32>,
    /// The entries that tie with the one before.
    pub tied: Vec<u32>,
    /// The lists whose brackets or quotes do not close, or nest too deeply.
    pub broken: Vec<u32>,
    pub texts: Texts,
}

/// What stands between entries. A tie can always be written in braces.
#[derive(Clone, Copy)]
pub struct Syntax {
    pub separator: u8,
    /// Stands between tied entries.
    pub tie: Option<u8>,
    /// The list may be in brackets, as Python, JSON and R write it, and then a tie may be too.
    pub brackets: bool,
}

impl Syntax {
    /// Appends the list in `data[span]`, and tells whether it is well formed.
    #[inline(always)]
    fn parse(self, data: &[u8], span: Range<usize>, lists: &mut Lists) -> bool {
        let Range { start: mut at, mut end } = trim(data, span);
        let mut in_brackets = false;
        if self.brackets && at < end {
            at += usize::from(data[at..end].starts_with(b"c("));
            if let Some(closer) = closer_of(data[at]).filter(|&closer| closer != b'}') {
                if data[end - 1] != closer {
                    return false;
                }
                (at, end, in_brackets) = (at + 1, end - 1, true);
            }
        }
        let tie = self.tie.unwrap_or(self.separator);
        let (mut closer, mut is_tied) = (None, false);
        while at < end {
            let first = data[at];
            if first.is_ascii_whitespace() {
                at += 1;
                continue;
            }
            if first == b'{' || (in_brackets && closer_of(first).is_some()) {
                if closer.is_some() {
                    return false;
                }
                (closer, at) = (closer_of(first), at + 1);
                continue;
            }
            let mut stop = at;
            if first == b'"' || (in_brackets && first == b'\'') {
                match closing_quote(&data[..end], at) {
                    Some(quote) => stop = quote,
                    None if in_brackets => return false,
                    None => {}
                }
            }
            stop = end.min(find(data, stop, [self.separator, tie, closer.unwrap_or(0), 0]));
            if is_tied {
                lists.tied.push(lists.entries.len() as u32);
            }
            lists.entries.push(lists.texts.code(data, trim(data, at..stop)));
            if stop < end && Some(data[stop]) == closer {
                closer = None;
                stop = trim(data, stop + 1..end).start;
                stop -= usize::from(stop < end && data[stop] != self.separator);
                is_tied = false;
            } else {
                is_tied = closer.is_some() || (stop < end && Some(data[stop]) == self.tie);
            }
            at = stop + 1;
        }
        closer.is_none()
    }

    /// Tells whether packed lists have no brackets, quotes or ties, and a visible separator.
    fn is_plain(self, data: &[u8]) -> bool {
        let tie = self.tie.unwrap_or(b'{');
        let is_special = |byte: u8| (byte == b'{') | (byte == b'"') | (byte == tie);
        !self.brackets
            && !self.separator.is_ascii_whitespace()
            && !data.iter().fold(false, |found, &byte| found | is_special(byte))
    }

    /// Does what `parse` would for each of some plain lists, with no search for an entry's end.
    fn parse_plain(self, data: &[u8], lists: &mut Lists) {
        let (mut start, mut before) = (0, 0);
        lists.entries.reserve(data.len() / 4);
        texts::for_each_place(data, [self.separator, 0], |end| {
            let (entry, is_last) = (trim(data, start..end), data[end] == 0);
            if !(is_last && entry.is_empty()) {
                lists.entries.push(lists.texts.code(data, entry));
            }
            if is_last {
                lists.lengths.push((lists.entries.len() - before) as u32);
                before = lists.entries.len();
            }
            start = end + 1;
        });
    }
}

fn closer_of(opener: u8) -> Option<u8> {
    match opener {
        b'[' => Some(b']'),
        b'(' => Some(b')'),
        b'{' => Some(b'}'),
        _ => None,
    }
}

fn closing_quote(data: &[u8], open: usize) -> Option<usize> {
    let mut at = open + 1;
    loop {
        at = find(data, at, [data[open], b'\\']);
        if *data.get(at)? != b'\\' {
            return Some(at);
        }
        at += 2;
    }
}

#[inline(always)]
fn trim(data: &[u8], Range { mut start, mut end }: Range<usize>) -> Range<usize> {
    while start < end && data[start].is_ascii_whitespace() {
        start += 1;
    }
    while start < end && data[end - 1].is_ascii_whitespace() {
        end -= 1;
    }
    start..end
}

/// Splits each packed text into its entries.
pub fn split(packed: &[u8], syntax: Syntax) -> Result<Lists> {
    require!(packed.len() < u32::MAX as usize, "the lists are over 4 GB; convert them to Parquet");
    memory::ensure(4.0 * packed.len() as f64, "splitting the lists")?;
    let blocks = parallel::map(texts::blocks(packed, 0, 0), |block| {
        let (data, mut lists) = (&packed[block], Lists::default());
        if data.ends_with(&[0]) && syntax.is_plain(data) {
            syntax.parse_plain(data, &mut lists);
            return Ok(lists);
        }
        for span in texts::spans(data) {
            let before = lists.entries.len();
            if !syntax.parse(data, span, &mut lists) {
                lists.broken.push(lists.lengths.len() as u32);
            }
            lists.lengths.push((lists.entries.len() - before) as u32);
        }
        Ok(lists)
    })?;
    let sizes = || blocks.iter().map(|block| block.entries.len());
    let entries = memory::zeros(sizes().sum(), 1, "splitting the lists")?;
    let (mut all, mut tables, mut before) = (Lists { entries, ..Lists::default() }, Vec::new(), 0);
    for block in &blocks {
        parallel::check()?;
        tables.push(all.texts.absorb(&block.texts));
        all.tied.extend(block.tied.iter().map(|entry| entry + before));
        all.broken.extend(block.broken.iter().map(|list| list + all.lengths.len() as u32));
        all.lengths.extend(&block.lengths);
        before += block.entries.len() as u32;
    }
    let outputs = parallel::split(&mut all.entries, sizes());
    parallel::map(blocks.iter().zip(tables).zip(outputs), |((block, table), output)| {
        output.iter_mut().zip(&block.entries).for_each(|(out, &code)| *out = table[code as usize]);
        Ok(())
    })?;
    Ok(all)
}
