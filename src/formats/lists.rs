//! Lists written in a cell: `a > b = c`, `a;b;`, `1,{2,3}`, `["a", ["b", "c"]]`.

use std::ops::Range;

use super::texts::{self, BLOCK, STRETCH, Texts, find};
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, simd};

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
    #[inline(always)]
    fn is_plain(self, data: &[u8]) -> bool {
        let tie = self.tie.unwrap_or(b'{');
        let is_special = |byte: u8| (byte == b'{') | (byte == b'"') | (byte == tie);
        !self.brackets
            && !self.separator.is_ascii_whitespace()
            && !data.iter().fold(false, |found, &byte| found | is_special(byte))
    }

    /// Does what `parse` would for each of some plain lists, but leaves the entries their spaces.
    #[inline(always)]
    fn parse_plain(self, data: &[u8], starts: &[u32], lists: &mut Lists) {
        let span = |at: usize| starts[at] as usize..starts[at + 1] as usize - 1;
        let (start, count) = (lists.entries.len(), starts.len() - 1);
        lists.entries.resize(start + count, 0);
        let entries = &mut lists.entries[start..];
        lists.texts.code_all(data, span, entries);
        // A list's last entry is none if it is blank.
        let (mut first, mut used) = (0, 0);
        for last in (0..count).filter(|&at| data[span(at).end] == 0) {
            let length = last + usize::from(!trim(data, span(last)).is_empty()) - first;
            if used < first {
                entries.copy_within(first..first + length, used);
            }
            lists.lengths.push(length as u32);
            (first, used) = (last + 1, used + length);
        }
        lists.entries.truncate(start + used);
    }

    #[inline(always)]
    fn parse_all(self, data: &[u8]) -> Lists {
        let (mut lists, mut room) = (Lists::default(), Vec::new());
        lists.entries.reserve(data.len() / 4);
        for span in texts::pieces(data, 0, STRETCH, 0) {
            let own = &data[span.clone()];
            if own.ends_with(&[0]) && self.is_plain(own) {
                let starts = texts::starts(data, span, [self.separator, 0], &mut room);
                self.parse_plain(data, starts, &mut lists);
                continue;
            }
            for span in texts::spans(own) {
                let before = lists.entries.len();
                if !self.parse(own, span, &mut lists) {
                    lists.broken.push(lists.lengths.len() as u32);
                }
                lists.lengths.push((lists.entries.len() - before) as u32);
            }
        }
        lists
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
    let mut all = Lists::default();
    for spans in texts::waves(&texts::pieces(packed, 0, BLOCK, 0)) {
        let blocks = parallel::map(spans, |span| {
            Ok(simd::dispatch(
                #[inline(always)]
                || syntax.parse_all(&packed[span.clone()]),
            ))
        })?;
        let (mut end, mut tasks) = (all.entries.len(), Vec::new());
        for block in &blocks {
            tasks.push(((block, all.texts.absorb(&block.texts, trim)), block.entries.len()));
            all.tied.extend(block.tied.iter().map(|entry| entry + end as u32));
            all.broken.extend(block.broken.iter().map(|list| list + all.lengths.len() as u32));
            all.lengths.extend(&block.lengths);
            end += block.entries.len();
        }
        if all.entries.capacity() < end {
            let room = end * packed.len() / spans[spans.len() - 1].end;
            memory::reserve(&mut all.entries, room + room / 16, "splitting the lists")?;
        }
        memory::extend(
            &mut all.entries,
            tasks,
            "splitting the lists",
            |(block, table), output| {
                output
                    .iter_mut()
                    .zip(&block.entries)
                    .for_each(|(out, &code)| *out = table[code as usize]);
                Ok(())
            },
        )?;
    }
    Ok(all)
}
