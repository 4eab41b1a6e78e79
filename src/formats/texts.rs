//! Pieces of text, each stored once. They cross to Python *packed*: each is followed by a zero byte.
//!
//! Cells are a few bytes long, so the hash table and the byte search work on one word at a time.
//! Splitting a million rows is 10 to 60% slower with hashbrown, and 20 to 90% with memchr too.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::LazyLock;

use wide::u8x16;

use crate::runtime::error::Result;
use crate::runtime::{memory, parallel, simd};

pub type Span = Range<usize>;

/// Bytes of text in one parallel task.
pub const BLOCK: usize = 1 << 20;
/// Bytes that are cut up at a time. They and their cells' places stay in the cache.
pub const STRETCH: usize = 1 << 14;

/// A word with 1 in each byte.
const ONES: u64 = u64::MAX / 255;

/// No file can be made to collide, since the hash is seeded. Codes do not depend on it.
static SEED: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(0));

/// A text of up to `WHOLE` bytes itself, or else its hash and a word that no text has.
pub type Key = [u64; 2];
const WHOLE: usize = size_of::<Key>();

/// Texts, coded in order of first appearance. Code 0 is the empty text.
pub struct Texts {
    packed: Vec<u8>,
    starts: Vec<usize>,
    /// Open addressing, of `(key, code)`; the empty text's marks a free slot.
    slots: Vec<(Key, u32)>,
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
        let (slots, spread) = (vec![([0; 2], 0); 32], if is_busy { 16 } else { 2 });
        Self { packed: vec![0], starts: vec![0, 1], slots, seed: *SEED, spread }
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn packed(&self) -> &[u8] {
        &self.packed
    }

    fn span(&self, code: usize) -> Span {
        self.starts[code]..self.starts[code + 1] - 1
    }

    pub fn text(&self, code: u32) -> &[u8] {
        &self.packed[self.span(code as usize)]
    }

    fn push(&mut self, text: &[u8]) -> u32 {
        self.packed.extend_from_slice(text);
        self.packed.push(0);
        self.starts.push(self.packed.len());
        self.count() as u32 - 1
    }

    /// The code of `data[span]`. The bytes after it let a short text be loaded as two words.
    #[inline(always)]
    pub fn code(&mut self, data: &[u8], span: Span) -> u32 {
        let key = key(data, span.clone(), self.seed);
        let (found, code) = self.slots[self.home(key)];
        let is_found = (found[0] ^ key[0]) | (found[1] ^ key[1]) == 0 && span.len() <= WHOLE;
        if is_found { code } else { self.search(key, &data[span]) }
    }

    /// Writes the code of each of some spans. The texts that are short, known and in their first
    /// slot take a loop of their own, which keeps the table's bounds in registers.
    #[inline(always)]
    pub fn code_all(&mut self, data: &[u8], span: impl Fn(usize) -> Span, codes: &mut [u32]) {
        let mut at = 0;
        while at < codes.len() {
            let (slots, seed) = (&self.slots[..], self.seed);
            while let Some(code) = codes.get_mut(at) {
                let Some(key) = short_key(data, span(at)) else { break };
                let (found, own) = slots[home(key, seed, slots.len())];
                if (found[0] ^ key[0]) | (found[1] ^ key[1]) != 0 {
                    break;
                }
                (*code, at) = (own, at + 1);
            }
            if let Some(code) = codes.get_mut(at) {
                (*code, at) = (self.code(data, span(at)), at + 1);
            }
        }
    }

    fn home(&self, key: Key) -> usize {
        home(key, self.seed, self.slots.len())
    }

    #[inline(never)]
    fn search(&mut self, key: Key, text: &[u8]) -> u32 {
        let mut slot = self.home(key);
        while let (found, code @ 1..) = self.slots[slot] {
            if found == key && (text.len() <= WHOLE || self.text(code) == text) {
                return code;
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        if text.is_empty() { 0 } else { self.insert(slot, key, text) }
    }

    fn insert(&mut self, slot: usize, key: Key, text: &[u8]) -> u32 {
        let code = self.push(text);
        self.slots[slot] = (key, code);
        let spread = if self.count() < 128 { self.spread } else { 2 };
        if self.count() * spread > self.slots.len() {
            let larger = vec![([0; 2], 0); self.slots.len() * 4];
            for entry in std::mem::replace(&mut self.slots, larger) {
                if entry.1 != 0 {
                    let mut slot = self.home(entry.0);
                    while self.slots[slot].1 != 0 {
                        slot = (slot + 1) & (self.slots.len() - 1);
                    }
                    self.slots[slot] = entry;
                }
            }
        }
        code
    }

    /// Takes in the part of each of another's texts that `kept` gives, and returns their codes here.
    pub fn absorb(&mut self, other: &Self, kept: impl Fn(&[u8], Span) -> Span) -> Vec<u32> {
        let data = &other.packed;
        (0..other.count()).map(|code| self.code(data, kept(data, other.span(code)))).collect()
    }
}

#[inline(always)]
fn home([low, high]: Key, seed: u64, slots: usize) -> usize {
    let product = u128::from(low ^ seed) * u128::from(high ^ seed.rotate_left(29));
    ((product >> 64) as usize ^ product as usize) & (slots - 1)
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

/// The key of a text that is its own key.
#[inline(always)]
pub fn short_key(data: &[u8], span: Span) -> Option<Key> {
    /// The bytes of a text of each length. Shifts would take a branch.
    const MASKS: [Key; WHOLE + 1] = {
        let (mut masks, mut length) = ([[0; 2]; WHOLE + 1], WHOLE);
        while length > 0 {
            let mask = u128::MAX >> (8 * (WHOLE - length));
            (masks[length], length) = ([mask as u64, (mask >> 64) as u64], length - 1);
        }
        masks
    };
    let [low, high] = MASKS.get(span.end - span.start)?;
    Some(match data.get(span.start..span.start + WHOLE) {
        Some(own) => [word(own, 0) & low, word(own, 8) & high],
        None => [word(data, span.start) & low, word(data, data.len().min(span.start + 8)) & high],
    })
}

#[inline(always)]
fn key(data: &[u8], span: Span, seed: u64) -> Key {
    if let Some(key) = short_key(data, span.clone()) {
        return key;
    }
    let (mut hash, mut at) = (mix(seed ^ span.len() as u64), span.start);
    while at + 8 < span.end {
        hash = mix(hash ^ word(data, at));
        at += 8;
    }
    [mix(hash ^ word(data, span.end - 8)), u64::MAX]
}

/// The first place from `at` that holds one of `bytes`, or the end. It tests eight at a time.
#[inline(always)]
pub fn find<const N: usize>(data: &[u8], mut at: usize, bytes: [u8; N]) -> usize {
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

/// How many bytes are `wanted`.
#[inline(always)]
pub fn count(data: &[u8], wanted: u8) -> usize {
    let hits = |chunk: &[u8]| chunk.iter().map(|&byte| u8::from(byte == wanted)).sum::<u8>();
    let (chunks, rest) = data.as_chunks::<128>();
    chunks.iter().map(|chunk| usize::from(hits(chunk))).sum::<usize>() + usize::from(hits(rest))
}

/// Returns where `data[span]` begins, and then the place after each of its `marks`, in `room`.
///
/// They are found 64 bytes at a time, as a mask, and written eight at a time, so that few branches
/// depend on how far apart they are.
#[inline(always)]
pub fn starts<'a>(data: &[u8], span: Span, [a, b]: [u8; 2], room: &'a mut Vec<u32>) -> &'a [u32] {
    room.resize(room.len().max(span.len() + 9), 0);
    room[0] = span.start as u32;
    let mut used = 1;
    let (chunks, rest) = data[span.clone()].as_chunks::<64>();
    let mut last = [0xFF; 64]; // No mark, since those are ASCII.
    last[..rest.len()].copy_from_slice(rest);
    for (index, chunk) in chunks.iter().chain([&last]).enumerate() {
        let mask = chunk.as_chunks().0.iter().rev().map(|&part| u8x16::new(part)).map(|part| {
            (part.simd_eq(u8x16::splat(a)) | part.simd_eq(u8x16::splat(b))).to_bitmask()
        });
        let mut mask = mask.fold(0, |mask, part| mask << 16 | u64::from(part));
        let (first, end) =
            ((span.start + 64 * index + 1) as u32, used + mask.count_ones() as usize);
        while used < end {
            for start in &mut room[used..used + 8] {
                *start = first.wrapping_add(mask.trailing_zeros());
                mask &= mask.wrapping_sub(1);
            }
            used += 8;
        }
        used = end;
    }
    &room[..used]
}

/// Cuts `data[start..]` into pieces of about a `size`, each ending just after a `terminator`.
pub fn pieces(data: &[u8], mut start: usize, size: usize, terminator: u8) -> Vec<Span> {
    let mut pieces = Vec::new();
    while start < data.len() {
        let end = data.len().min(find(data, start + size, [terminator]) + 1);
        pieces.push(start..end);
        start = end;
    }
    pieces
}

/// Groups blocks to be read together, one a thread. Each wave reuses the memory of the last, which
/// spares a page fault for each 4 kB that the blocks make. The allocator would give back more.
pub fn waves(blocks: &[Span]) -> impl Iterator<Item = &[Span]> {
    blocks.chunks(parallel::threads())
}

/// Where each text lies in packed data.
pub fn spans(packed: &[u8]) -> impl Iterator<Item = Span> {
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
        for size in [1 << 12, 1 << 7] {
            for chunk in packed[at..].chunks(size) {
                let ends = simd::dispatch(
                    #[inline(always)]
                    || count(chunk, 0),
                ) as u32;
                if passed + ends >= code {
                    break;
                }
                (at, passed) = (at + chunk.len(), passed + ends);
            }
        }
        while passed < code && at < packed.len() {
            (at, passed) = (packed.len().min(find(packed, at, [0]) + 1), passed + 1);
        }
        &packed[at..find(packed, at, [0])]
    };
    codes.iter().map(|&code| text(code)).collect()
}

/// The integer in `data[span]`, if it is written as a program would. It reads eight digits at once.
#[inline(always)]
fn integer(data: &[u8], span: Span) -> Option<i64> {
    const POWERS: [u64; 9] =
        [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
    let mut is_plain =
        span.len() == 1 || ((2..=18).contains(&span.len()) && data[span.start] != b'0');
    let (mut value, mut at) = (0, span.start);
    while at < span.end && is_plain {
        let count = (span.end - at).min(8);
        let digits = (word(data, at) ^ (ONES * 0x30)) << (64 - 8 * count);
        is_plain = (digits | digits.wrapping_add(ONES * 0x76)) & (ONES << 7) == 0;
        let twos = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
        let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
        value = value * POWERS[count] + (fours.wrapping_mul(10_000 << 32 | 1) >> 32);
        at += count;
    }
    is_plain.then_some(value as i64)
}

/// Each packed text after the empty first as an integer, if all are.
pub fn integers(packed: &[u8]) -> Result<Option<Vec<i64>>> {
    if spans(packed).skip(1).take(100).any(|span| integer(packed, span).is_none()) {
        return Ok(None);
    }
    let blocks = pieces(packed, 0, BLOCK / 4, 0);
    let tasks = blocks.into_iter().map(|block| (block.clone(), count(&packed[block], 0)));
    let (integers, faults) = memory::filled(tasks, "the ids", |block, output| {
        let mut room = Vec::new();
        let starts = starts(packed, block, [0, 0], &mut room).windows(2);
        Ok(output.iter_mut().zip(starts).any(|(own, ends)| {
            let found = integer(packed, ends[0] as usize..ends[1] as usize - 1);
            *own = found.unwrap_or(0);
            found.is_none() && ends[0] > 0
        }))
    })?;
    Ok((!faults.contains(&true)).then_some(integers))
}

/// Each packed text's code among the distinct ones.
pub fn distinct(packed: &[u8]) -> Result<(Vec<u32>, Texts)> {
    let (mut codes, mut texts) = (Vec::new(), Texts::default());
    for block in pieces(packed, 0, BLOCK, 0) {
        parallel::check()?;
        let data = &packed[block];
        codes.extend(spans(data).map(|span| texts.code(data, span)));
    }
    Ok((codes, texts))
}
