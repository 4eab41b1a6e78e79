//! Delimited text, as people save it: rows of any length, any line ending, and stray quotes.
//!
//! A general CSV reader would refuse these, could not say on which line a row began, and would
//! store each of a million equal cells.

use std::ops::Range;

use super::texts::{self, Texts, find};
use crate::runtime::error::{Error, Result, require};
use crate::runtime::{memory, parallel};

pub const MAX_COLUMNS: usize = 50_000;

const NEARLY_EMPTY: &str = "the rows differ so much in length that the table is nearly all empty; \
                            remove the stray cells, or save a row for each voter and item";

/// How many cells, empty ones included, so many bytes may span.
fn max_cells(bytes: usize) -> usize {
    (1 << 24) + 20 * bytes
}

/// The rows that are not blank.
pub struct Grid {
    pub columns: Vec<Cells>,
    /// The line on which each row begins, from 1.
    pub lines: Vec<u32>,
    /// How many cells each row has, empty ones included.
    pub widths: Vec<u32>,
}

struct Column {
    codes: Vec<u32>,
    texts: Texts,
    /// Most cells differ, as ids do, so that looking them up is not worth its time. They are then
    /// left where they are in the file, and their codes have the bit `IN_FILE`.
    is_varied: bool,
    in_file: Vec<Range<u32>>,
}

const IN_FILE: u32 = 1 << 31;
/// Bytes that are tried as regular rows at a time. They and their cells' places stay in the cache.
const STRETCH: usize = 1 << 14;

impl Column {
    #[inline(always)]
    fn push(&mut self, data: &[u8], span: Range<usize>) {
        if self.is_varied && !span.is_empty() {
            self.codes.push(IN_FILE | self.in_file.len() as u32);
            self.in_file.push(span.start as u32..span.end as u32);
        } else {
            self.codes.push(self.texts.code(data, span));
        }
    }

    fn pop(&mut self) {
        if self.codes.pop().is_some_and(|code| code >= IN_FILE) {
            self.in_file.pop();
        }
    }
}

/// The rows that begin in one stretch of the text.
#[derive(Default)]
struct Block {
    columns: Vec<Column>,
    lines: Vec<u32>,
    widths: Vec<u32>,
    /// Where reading has got to, and how many line ends it has passed.
    at: usize,
    line: u32,
    max_cells: usize,
    /// Why reading stopped on `line`.
    fault: Option<String>,
}

struct Reader<'a> {
    data: &'a [u8],
    /// A space stands for any run of spaces and tabs.
    separator: u8,
}

impl Reader<'_> {
    fn block(&self, start: usize, end: usize, max_rows: usize) -> Result<Block> {
        let max_cells = max_cells(end.saturating_sub(start));
        let mut block = Block { at: start, max_cells, ..Block::default() };
        let (mut unquoted, mut checked_cells) = (Vec::new(), 1 << 22);
        let (mut ends, mut irregular_until) = (Vec::new(), 0);
        while block.at < end && block.lines.len() < max_rows && block.fault.is_none() {
            let stretch = end.min(block.at + STRETCH);
            let is_tried = block.lines.len() > 512 && max_rows == usize::MAX;
            if !is_tried || block.at < irregular_until {
                self.row(&mut block, &mut unquoted);
            } else if !self.regular_rows(&mut block, stretch, &mut ends) {
                irregular_until = stretch;
            }
            let rows = block.lines.len();
            if rows == 512 {
                for column in &mut block.columns {
                    column.is_varied = column.texts.count() > 500;
                    column
                        .codes
                        .reserve((end - start).min(texts::BLOCK) / (block.at - start) * 540);
                }
            }
            require!(rows * block.columns.len() <= max_cells, "{NEARLY_EMPTY}");
            if rows * block.columns.len() > checked_cells {
                parallel::check()?;
                checked_cells *= 2;
                let blocks = (self.data.len() / (end - start)).max(1);
                memory::ensure(8.0 * checked_cells as f64 * blocks as f64, "the table")?;
            }
        }
        Ok(block)
    }

    /// Does what `row` would up to `stop`, a column at a time, if no row there has a quote, an empty
    /// first cell, or another width or line ending than the rest. Otherwise it reads nothing.
    fn regular_rows(&self, block: &mut Block, stop: usize, ends: &mut Vec<u32>) -> bool {
        let (data, start, width) = (self.data, block.at, block.columns.len());
        let Some(last) = data[start..stop].iter().rposition(|&byte| byte == b'\n') else {
            return false;
        };
        let text = &data[start..=start + last];
        let count = |wanted: u8| -> usize {
            let hits =
                |chunk: &[u8]| chunk.iter().map(|&byte| u8::from(byte == wanted)).sum::<u8>();
            text.chunks(128).map(|chunk| usize::from(hits(chunk))).sum()
        };
        if self.separator == b' ' || count(b'"') > 0 {
            return false;
        }
        // Each cell lies between one of these places and the next.
        ends.clear();
        ends.push(start as u32 - 1);
        texts::for_each_place(text, [self.separator, b'\n'], |at| ends.push((start + at) as u32));
        let (rows, returns) = (count(b'\n'), count(b'\r'));
        let each_row = || ends.windows(width + 1).step_by(width);
        let is_regular = |row: &[u32]| {
            let (first, end) = (row[0] as usize + 1, row[width] as usize);
            let is_filled = data[first] > b' ' && data[first] != self.separator;
            is_filled && data[end] == b'\n' && (returns == 0 || data[end - 1] == b'\r')
        };
        let is_even = ends.len() == rows * width + 1 && (returns == 0 || returns == rows);
        if !(is_even && each_row().all(is_regular)) {
            return false;
        }
        for (index, column) in block.columns.iter_mut().enumerate() {
            let cut = usize::from(returns > 0 && index + 1 == width);
            for row in each_row() {
                column.push(data, row[index] as usize + 1..row[index + 1] as usize - cut);
            }
        }
        block.lines.extend(block.line..block.line + rows as u32);
        block.widths.resize(block.lines.len(), width as u32);
        (block.at, block.line) = (start + text.len(), block.line + rows as u32);
        true
    }

    #[inline(always)]
    fn row(&self, block: &mut Block, unquoted: &mut Vec<u8>) {
        let (data, line) = (self.data, block.line);
        let (mut at, mut width, mut is_blank) = (block.at, 0, true);
        loop {
            if width == block.columns.len() && !block.widen() {
                return;
            }
            let mut first = at;
            while data.get(first).is_some_and(|&byte| self.is_padding(byte)) {
                first += 1;
            }
            let mut end = None;
            if data.get(first) == Some(&b'"') {
                end = self.quoted(first + 1, unquoted, block);
                if block.fault.is_some() {
                    return;
                }
            }
            if let Some(end) = end {
                is_blank &= unquoted.trim_ascii().is_empty();
                let (column, inside) = (&mut block.columns[width], first + 1..end - 1);
                if inside.len() == unquoted.len() {
                    column.push(data, inside);
                } else {
                    column.codes.push(column.texts.code(unquoted, 0..unquoted.len()));
                }
                at = end;
            } else {
                let (start, end) = if self.separator == b' ' {
                    (first, find(data, first, [b' ', b'\t', b'\n', b'\r']))
                } else {
                    (at, find(data, first, [self.separator, b'\n', b'\r']))
                };
                is_blank &= first == end;
                block.columns[width].push(data, start..end);
                at = end;
            }
            width += 1;
            if matches!(data.get(at), None | Some(b'\n' | b'\r')) {
                break;
            }
            at += 1;
        }
        block.at = data.len().min(at + 1 + usize::from(data[at..].starts_with(b"\r\n")));
        block.line += 1;
        if is_blank {
            block.columns[..width].iter_mut().for_each(Column::pop);
        } else {
            block.columns[width..].iter_mut().for_each(|column| column.codes.push(0));
            block.lines.push(line);
            block.widths.push(width as u32);
        }
    }

    #[inline(always)]
    fn is_padding(&self, byte: u8) -> bool {
        byte == b' ' || (byte == b'\t' && self.separator != b'\t')
    }

    /// Reads a quoted cell into `text` and returns its end, or nothing where the quotes are part of
    /// the cell, as in `"Big" Jim`.
    fn quoted(&self, mut at: usize, text: &mut Vec<u8>, block: &mut Block) -> Option<usize> {
        let (data, mut lines) = (self.data, 0);
        text.clear();
        loop {
            let stop = find(data, at, [b'"', b'\n']);
            text.extend_from_slice(&data[at..stop]);
            at = stop + 1;
            match (data.get(stop), data.get(at)) {
                (None, _) => break,
                (Some(b'\n'), _) => {
                    text.push(b'\n');
                    lines += 1;
                }
                (_, Some(b'"')) => {
                    text.push(b'"');
                    at += 1;
                }
                _ => {
                    let padding = data[at..].iter().take_while(|&&b| self.is_padding(b)).count();
                    let next = data.get(at + padding).copied().unwrap_or(b'\n');
                    let is_spaced = self.separator == b' ' && padding > 0;
                    if is_spaced || [self.separator, b'\n', b'\r'].contains(&next) {
                        block.line += lines;
                        return Some(if is_spaced { at } else { at + padding });
                    }
                    if lines == 0 {
                        return None;
                    }
                    break;
                }
            }
        }
        block.fault = Some(
            "opens a quote that is never closed; close it, or save the file again if it was cut \
             short"
                .to_owned(),
        );
        None
    }
}

impl Block {
    fn widen(&mut self) -> bool {
        if self.columns.len() == MAX_COLUMNS {
            self.fault = Some(format!(
                "has over {MAX_COLUMNS} cells, which is the limit; save a row for each voter and item"
            ));
            return false;
        }
        if self.columns.len() * self.lines.len() > self.max_cells {
            self.fault = Some(format!("is far longer than those before: {NEARLY_EMPTY}"));
            return false;
        }
        // The tables of a wide file would not stay in the cache anyway.
        let (codes, texts) = (vec![0; self.lines.len()], Texts::new(self.columns.len() < 256));
        self.columns.push(Column { codes, texts, is_varied: false, in_file: Vec::new() });
        true
    }
}

/// Splits text into cells: at most `max_rows` rows, after the first `skip`.
pub fn split(data: &[u8], separator: u8, skip: usize, max_rows: Option<usize>) -> Result<Grid> {
    require!(data.len() < u32::MAX as usize, "the text is over 4 GB; convert it to Parquet");
    memory::ensure(4.0 * data.len() as f64, "reading the file")?;
    let reader = Reader { data, separator };
    let skipped = reader.block(0, data.len(), skip)?;
    let (mut at, mut line) = (skipped.at, skipped.line + 1);
    let spans = match max_rows {
        Some(_) => std::iter::once(at..data.len()).collect(),
        None => texts::blocks(data, at, b'\n'),
    };
    // Each block assumes that it begins a row. The few that begin inside quotes are read again.
    let max_rows = max_rows.unwrap_or(usize::MAX);
    let mut blocks = parallel::map(&spans, |span| reader.block(span.start, span.end, max_rows))?;
    for (block, span) in blocks.iter_mut().zip(&spans) {
        if span.start != at {
            parallel::check()?;
            *block = reader.block(at, span.end, max_rows)?;
        }
        if let Some(fault) = &block.fault {
            return Err(Error::Invalid(format!("line {} {fault}", line + block.line)));
        }
        block.lines.iter_mut().for_each(|relative| *relative += line);
        (at, line) = (block.at, line + block.line);
    }
    let rows: usize = blocks.iter().map(|block| block.lines.len()).sum();
    let width = blocks.iter().flat_map(|block| &block.widths).max().map_or(0, |&w| w as usize);
    require!(rows * width <= max_cells(data.len()), "{NEARLY_EMPTY}");
    memory::ensure(4.0 * rows as f64 * width as f64, "the table")?;
    Ok(Grid {
        columns: parallel::map(0..width, |index| join(&blocks, index, rows))?,
        lines: blocks.iter().map(|block| &block.lines[..]).collect::<Vec<_>>().concat(),
        widths: blocks.iter().map(|block| &block.widths[..]).collect::<Vec<_>>().concat(),
    })
}

/// Joins the blocks' parts of one column.
fn join(blocks: &[Block], index: usize, rows: usize) -> Result<Cells> {
    let mut codes = memory::zeros(rows, 1, "the table")?;
    let outputs = parallel::split(&mut codes, blocks.iter().map(|block| block.lines.len()));
    let parts = || blocks.iter().map(|block| block.columns.get(index));
    let (mut texts, mut in_file) = (Texts::new(false), Vec::new());
    let mut tables = Vec::new();
    for part in parts().flatten() {
        parallel::check()?;
        tables.push(texts.absorb(&part.texts));
    }
    let present = parts().zip(outputs).filter_map(|(part, output)| Some((part?, output)));
    for ((part, output), table) in present.zip(tables) {
        let first = (texts.count() + in_file.len()) as u32;
        for (output, &code) in output.iter_mut().zip(&part.codes) {
            *output = if code < IN_FILE { table[code as usize] } else { first + (code - IN_FILE) };
        }
        in_file.extend_from_slice(&part.in_file);
    }
    Ok(Cells { codes, texts, in_file })
}

/// One column: each row's code among texts, which may repeat.
pub struct Cells {
    pub codes: Vec<u32>,
    texts: Texts,
    /// The texts that follow those, as parts of the file.
    in_file: Vec<Range<u32>>,
}

impl Cells {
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
