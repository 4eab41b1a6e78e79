//! Pieces of text, each stored once. They cross to Python *packed*: each is followed by a zero byte.
//!
//! Cells are a few bytes long, so the hash table and the byte search work on one word at a time.
//! Splitting a million rows is 10 to 60% slower with hashbrown, and 20 to 90% with memchr too.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::LazyLock;

use crate::runtime::error::Result;
use crate::runtime::parallel;

/// Bytes of text in one parallel task.
pub const BLOCK: usize = 1 << 20;

/// No file can be made to collide, since the hash is seeded. Codes do not depend on it.
static SEED: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(0));

/// Texts, coded in order of first appearance. Code 0 is the empty text.
pub struct Texts {
    packed: Vec<u8>,
    starts: Vec<usize>,
    /// Open addressing, of `(key, code)`; the key 0 marks a free slot.
    slots: Vec<(u64, u32)>,
    seed: u64,
    /// The least slots for each of the first texts.
    spread: usize,
}

impl Default for Texts {
    fn default() -> Self {
        Self::new(true)
    }
}

impl Texts {
    /// A small table that `is_busy` is kept sparse, since each extra probe is a mispredicted branch.
    pub fn new(is_busy: bool) -> Self {
        let (slots, spread) = (vec![(0, 0); 32], if is_busy { 8 } else { 2 });
        Self { packed: vec![0], starts: vec![0, 1], slots, seed: *SEED, spread }
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn packed(&self) -> &[u8] {
        &self.packed
    }

    fn span(&self, code: usize) -> Range<usize> {
        self.starts[code]..self.starts[code + 1] - 1
    }

    fn push(&mut self, text: &[u8]) -> u32 {
        if text.is_empty() {
            return 0;
        }
        self.packed.extend_from_slice(text);
        self.packed.push(0);
        self.starts.push(self.packed.len());
        self.count() as u32 - 1
    }

    /// The code of `data[span]`. The bytes around it let a short text be loaded as one word.
    #[inline(always)]
    pub fn code(&mut self, data: &[u8], span: Range<usize>) -> u32 {
        let key = key(data, span.clone(), self.seed);
        let mut slot = self.home(key);
        loop {
            let (found, code) = self.slots[slot];
            if found == key
                && (span.len() <= 8 || self.packed[self.span(code as usize)] == data[span.clone()])
            {
                return code;
            }
            if found == 0 {
                return self.insert(slot, key, &data[span]);
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
    }

    #[inline(always)]
    fn home(&self, key: u64) -> usize {
        mix(key ^ self.seed) as usize & (self.slots.len() - 1)
    }

    #[inline(never)]
    fn insert(&mut self, slot: usize, key: u64, text: &[u8]) -> u32 {
        let code = self.push(text);
        self.slots[slot] = (key, code);
        let spread = if self.count() < 128 { self.spread } else { 2 };
        if self.count() * spread > self.slots.len() {
            let larger = vec![(0, 0); self.slots.len() * 4];
            for entry in std::mem::replace(&mut self.slots, larger) {
                if entry.0 != 0 {
                    let mut slot = self.home(entry.0);
                    while self.slots[slot].0 != 0 {
                        slot = (slot + 1) & (self.slots.len() - 1);
                    }
                    self.slots[slot] = entry;
                }
            }
        }
        code
    }

    /// Takes in another's texts, and returns their codes here.
    pub fn absorb(&mut self, other: &Self) -> Vec<u32> {
        (0..other.count()).map(|code| self.code(&other.packed, other.span(code))).collect()
    }
}

#[inline(always)]
fn mix(word: u64) -> u64 {
    let product = u128::from(word) * 0x9E37_79B9_7F4A_7C15;
    (product >> 64) as u64 ^ product as u64
}

/// The eight bytes at `at`, padded with zeros past the end.
#[inline(always)]
fn word(data: &[u8], at: usize) -> u64 {
    match data[at..].first_chunk() {
        Some(bytes) => u64::from_le_bytes(*bytes),
        None => data[at..].iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// A text of up to eight bytes itself, or else its hash, with a byte that UTF-8 never holds.
#[inline(always)]
fn key(data: &[u8], span: Range<usize>, seed: u64) -> u64 {
    if span.len() <= 8 {
        let mask = u64::MAX.checked_shr(64 - 8 * span.len() as u32).unwrap_or(0);
        return word(data, span.start) & mask;
    }
    let (mut hash, mut at) = (mix(seed ^ span.len() as u64), span.start);
    while at + 8 < span.end {
        hash = mix(hash ^ word(data, at));
        at += 8;
    }
    mix(hash ^ word(data, span.end - 8)) | 0xFF
}

/// The first place from `at` that holds one of `bytes`, or the end. It tests eight at a time.
#[inline(always)]
pub fn find<const N: usize>(data: &[u8], mut at: usize, bytes: [u8; N]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    while at < data.len() {
        let eight = word(data, at);
        let hits = bytes.iter().fold(0, |hits, &byte| {
            let difference = eight ^ (ONES * u64::from(byte));
            hits | (difference.wrapping_sub(ONES) & !difference & (ONES << 7))
        });
        if hits != 0 {
            return data.len().min(at + hits.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    data.len()
}

/// Visits each place that holds one of `bytes`. They are found 64 bytes at a time, as a mask, so
/// that no branch depends on how far apart they are.
#[inline(always)]
pub fn for_each_place(data: &[u8], [a, b]: [u8; 2], mut visit: impl FnMut(usize)) {
    for (index, chunk) in data.chunks(64).enumerate() {
        let mut hits = [0_u8; 64];
        for (hit, &byte) in hits.iter_mut().zip(chunk) {
            *hit = u8::from((byte == a) | (byte == b));
        }
        // The product gathers the low bits of eight bytes in its top byte.
        let bits = |at: usize| word(&hits, at).wrapping_mul(0x0102_0408_1020_4080) >> 56 << at;
        let mut mask = (0..8).fold(0, |mask, eighth| mask | bits(8 * eighth));
        while mask != 0 {
            visit(64 * index + mask.trailing_zeros() as usize);
            mask &= mask - 1;
        }
    }
}

/// Cuts `data[start..]` into pieces of about a `BLOCK`, each ending just after a `terminator`.
pub fn blocks(data: &[u8], mut start: usize, terminator: u8) -> Vec<Range<usize>> {
    let mut blocks = Vec::new();
    while start < data.len() {
        let end = data.len().min(find(data, start + BLOCK, [terminator]) + 1);
        blocks.push(start..end);
        start = end;
    }
    blocks
}

/// Where each text lies in packed data.
pub fn spans(packed: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let span = start..find(packed, start, [0]);
        start = span.end + 1;
        (span.start < packed.len()).then_some(span)
    })
}

/// The packed texts with the given codes, which must ascend.
pub fn pick<'a>(packed: &'a [u8], codes: &[u32]) -> Vec<&'a [u8]> {
    let (mut at, mut passed) = (0, 0);
    let mut text = |code: u32| {
        for chunk in packed[at..].chunks(128) {
            let ends = u32::from(chunk.iter().fold(0_u8, |ends, &byte| ends + u8::from(byte == 0)));
            if passed + ends >= code {
                break;
            }
            (at, passed) = (at + chunk.len(), passed + ends);
        }
        while passed < code && at < packed.len() {
            (at, passed) = (packed.len().min(find(packed, at, [0]) + 1), passed + 1);
        }
        &packed[at..find(packed, at, [0])]
    };
    codes.iter().map(|&code| text(code)).collect()
}

/// Each packed text after the empty first as an integer, if all are written as a program would.
pub fn integers(packed: &[u8]) -> Option<Vec<i64>> {
    let integer = |span: Range<usize>| {
        let digits = &packed[span];
        let is_plain = matches!(digits, [b'0'] | [b'1'..=b'9', ..]) && digits.len() <= 18;
        digits.iter().try_fold(is_plain.then_some(0)?, |value: i64, digit| {
            digit.is_ascii_digit().then(|| value * 10 + i64::from(digit - b'0'))
        })
    };
    std::iter::once(Some(0)).chain(spans(packed).skip(1).map(integer)).collect()
}

/// Each packed text's code among the distinct ones.
pub fn distinct(packed: &[u8]) -> Result<(Vec<u32>, Texts)> {
    let (mut codes, mut texts) = (Vec::new(), Texts::default());
    for block in blocks(packed, 0, 0) {
        parallel::check()?;
        let data = &packed[block];
        codes.extend(spans(data).map(|span| texts.code(data, span)));
    }
    Ok((codes, texts))
}
