//! Counts over the bits of two rankings, which are packed into digits of four bits.
//!
//! What a digit of one ranking and the same digit of another add to a count is a 16 × 16 table. A
//! row's digit picks a line of it, and one byte shuffle then looks up 32 or 64 columns at once. A
//! term needs only half a byte, so each shuffle serves two rows.

use super::Aligned;
use crate::rankings::Rankings;
use crate::runtime::error::Result;
use crate::runtime::{memory, parallel, simd};

/// Rankings stored side by side: as many as leave a tile for 30 items in a level-1 cache.
pub const LANES: usize = 128;
type Lanes = Aligned<[u8; LANES]>;
/// For a row and the next, the count against each column of a tile.
pub type Counts = [[u32; LANES]; 2];
/// A term is at most 2, so this many cannot overflow half a byte, and a whole one.
const DIGITS_A_HALF: usize = 7;
const DIGITS_A_BYTE: usize = 126;
pub const UNLISTED: u32 = u32::MAX;

/// The bits x and y of a pair or an item, where a digit's first entry has them.
#[inline(always)]
pub fn entry(x: bool, y: bool) -> u8 {
    u8::from(x) | u8::from(y) << 2
}

/// What two digits count.
#[derive(Clone, Copy)]
pub enum Rule {
    /// A digit holds four bits x; count where they differ.
    Differing,
    /// A digit holds two bits x below two bits y; count where one's x meets the other's y. No entry
    /// has both.
    Crossed,
}

impl Rule {
    /// Two digits count `(term << shift) + parity(ours) − parity(theirs)`.
    ///
    /// The number of bits that differ, up to 4, is odd just where the digits' parities differ. Those
    /// are summed once for each ranking, so the table holds only the half of what remains.
    #[inline(always)]
    fn term(self, ours: u8, theirs: u8) -> u8 {
        match self {
            Self::Differing => {
                ((ours ^ theirs).count_ones() as u8 + self.parity(theirs) - self.parity(ours)) / 2
            }
            Self::Crossed => ((ours >> 2 | ours << 2) & theirs).count_ones() as u8,
        }
    }

    #[inline(always)]
    fn shift(self) -> u8 {
        u8::from(matches!(self, Self::Differing))
    }

    #[inline(always)]
    fn parity(self, digit: u8) -> u8 {
        (digit ^ digit >> 1 ^ digit >> 2 ^ digit >> 3) & self.shift()
    }

    #[inline(always)]
    fn pack(self, entries: &[u8], digits: &mut [u8]) {
        match self {
            Self::Differing => {
                for (digit, [a, b, c, d]) in digits.iter_mut().zip(entries.as_chunks().0) {
                    *digit = a & 1 | (b & 1) << 1 | (c & 1) << 2 | (d & 1) << 3;
                }
            }
            Self::Crossed => {
                for (digit, [a, b]) in digits.iter_mut().zip(entries.as_chunks().0) {
                    *digit = a | b << 1;
                }
            }
        }
    }

    fn entries_a_digit(self) -> usize {
        match self {
            Self::Differing => 4,
            Self::Crossed => 2,
        }
    }
}

/// Both data sets as digits, ready to count one thing about each row and column.
pub struct Counter {
    rule: Rule,
    /// For the digits of two rows, the two terms against each digit, in the halves of a byte.
    #[cfg(target_arch = "x86_64")]
    table: Box<[[u8; 16]; 256]>,
    pub digits: usize,
    /// Row-major. The high half of a byte repeats the next row's digit.
    rows: Vec<u8>,
    /// For each tile of `LANES` columns, each digit.
    columns: Vec<Lanes>,
    /// The summed parities of each row and of each column, padded with zeros to whole tiles.
    parities: [Vec<u32>; 2],
}

impl Counter {
    /// `encode(each item's rank, entries)` writes the `length` entries of a ranking.
    pub fn new(
        [a, b]: [&Rankings; 2],
        rule: Rule,
        length: usize,
        encode: &(dyn Fn(&[u32], &mut [u8]) + Sync),
    ) -> Result<Self> {
        let digits = length.div_ceil(rule.entries_a_digit()).max(1).next_multiple_of(DIGITS_A_HALF);
        let of = |data: &Rankings| -> Result<Vec<u8>> {
            let mut packed = memory::zeros(data.len(), digits, "the encoded rankings")?;
            parallel::fill(
                &mut packed,
                digits * parallel::rows_per_task(length),
                |start, block| {
                    let mut ranks = vec![UNLISTED; data.n_items()];
                    let mut entries = vec![0; digits * rule.entries_a_digit()];
                    for (row, digits) in (start / digits..).zip(block.chunks_mut(digits)) {
                        let row = data.row(row);
                        ranks.fill(UNLISTED);
                        (0..row.items.len())
                            .for_each(|at| ranks[row.items[at] as usize] = row.rank(at) as u32);
                        encode(&ranks, &mut entries);
                        rule.pack(&entries, digits);
                    }
                    Ok(())
                },
            )?;
            Ok(packed)
        };
        let (mut rows, mut columns) =
            (of(a)?, memory::zeros(b.len().div_ceil(LANES), digits, "the encoded rankings")?);
        let theirs = if std::ptr::eq(a, b) { &rows } else { &of(b)? };
        parallel::fill(
            &mut columns,
            digits * parallel::rows_per_task(digits * LANES),
            |start, block: &mut [Lanes]| {
                for (column, digits_of) in theirs[start * LANES..]
                    .chunks(digits)
                    .take(block.len() / digits * LANES)
                    .enumerate()
                {
                    let tile = &mut block[column / LANES * digits..];
                    tile.iter_mut()
                        .zip(digits_of)
                        .for_each(|(lanes, &digit)| lanes.0[column % LANES] = digit);
                }
                Ok(())
            },
        )?;
        let parities = [&rows, theirs].map(|packed| {
            let sum = |row: &[u8]| row.iter().map(|&digit| u32::from(rule.parity(digit))).sum();
            packed.chunks(digits).map(sum).chain([0; LANES]).collect()
        });
        for row in 1..a.len() {
            let (before, after) = rows[(row - 1) * digits..].split_at_mut(digits);
            before.iter_mut().zip(after).for_each(|(byte, next)| *byte |= *next << 4);
        }
        Ok(Self {
            rule,
            #[cfg(target_arch = "x86_64")]
            table: Box::new(std::array::from_fn(|ours| {
                let term = |ours: usize, theirs: usize| rule.term(ours as u8, theirs as u8);
                std::array::from_fn(|theirs| term(ours % 16, theirs) | term(ours / 16, theirs) << 4)
            })),
            digits,
            rows,
            columns,
            parities,
        })
    }

    pub fn count(&self, row: usize, tile: usize, counts: &mut Counts) {
        let ours = self.rows[row * self.digits..][..self.digits].chunks(DIGITS_A_BYTE);
        let theirs = self.columns[tile * self.digits..][..self.digits].chunks(DIGITS_A_BYTE);
        simd::dispatch(
            #[inline(always)]
            || {
                let columns = &self.parities[1][tile * LANES..][..LANES];
                for (run, (ours, theirs)) in ours.zip(theirs).enumerate() {
                    for (which, sums) in self.sums(ours, theirs).iter().enumerate() {
                        let (counts, own) = (&mut counts[which], self.parities[0][row + which]);
                        for lane in 0..LANES {
                            let before = if run == 0 {
                                own.wrapping_sub(columns[lane])
                            } else {
                                counts[lane]
                            };
                            counts[lane] =
                                before.wrapping_add(u32::from(sums[lane]) << self.rule.shift());
                        }
                    }
                }
            },
        )
    }

    #[inline(always)]
    fn sums(&self, ours: &[u8], theirs: &[Lanes]) -> [[u8; LANES]; 2] {
        #[cfg(target_arch = "x86_64")]
        if simd::has_avx512() {
            // SAFETY: the CPU has AVX-512BW, the function's only requirement.
            return unsafe { shuffles::by_64(&self.table, ours, theirs) };
        } else if simd::has_avx2() {
            // SAFETY: the CPU has AVX2, the function's only requirement.
            return unsafe { shuffles::by_32(&self.table, ours, theirs) };
        }
        let mut sums = [[0; LANES]; 2];
        for (&ours, theirs) in ours.iter().zip(theirs) {
            for (sums, ours) in sums.iter_mut().zip([ours % 16, ours / 16]) {
                let lanes = sums.iter_mut().zip(&theirs.0);
                lanes.for_each(|(sum, &theirs)| *sum += self.rule.term(ours, theirs));
            }
        }
        sums
    }
}

/// The compiler does not find the shuffle by itself, and is several times slower without it.
#[cfg(target_arch = "x86_64")]
mod shuffles {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{DIGITS_A_HALF, LANES, Lanes};

    #[rustfmt::skip]
    macro_rules! sums {
        ($name:ident, $feature:literal, $vector:ty,
         $splat:ident, $repeat:ident, $shuffle:ident, $add:ident, $shift:ident, $and:ident) => {
            #[target_feature(enable = $feature)]
            #[inline]
            pub fn $name(table: &[[u8; 16]; 256], ours: &[u8], theirs: &[Lanes]) -> [[u8; LANES]; 2] {
                const VECTORS: usize = LANES / size_of::<$vector>();
                let (mut wholes, mut highs) = ([$splat(0); VECTORS], [$splat(0); VECTORS]);
                let (ours, theirs) = (ours.as_chunks::<DIGITS_A_HALF>(), theirs.as_chunks::<DIGITS_A_HALF>());
                for (ours, theirs) in ours.0.iter().zip(theirs.0) {
                    let mut halves = [$splat(0); VECTORS];
                    for (&ours, theirs) in ours.iter().zip(theirs) {
                        let line = $repeat(bytemuck::cast(table[usize::from(ours)]));
                        // SAFETY: both types are plain bytes of the same size.
                        let theirs = unsafe { transmute::<[u8; LANES], [$vector; VECTORS]>(theirs.0) };
                        for at in 0..VECTORS {
                            halves[at] = $add(halves[at], $shuffle(line, theirs[at]));
                        }
                    }
                    for at in 0..VECTORS {
                        wholes[at] = $add(wholes[at], halves[at]);
                        highs[at] = $add(highs[at], $and($shift::<4>(halves[at]), $splat(15)));
                    }
                }
                // SAFETY: as above.
                let [mut lows, highs]: [[u8; LANES]; 2] = unsafe { transmute([wholes, highs]) };
                // The whole bytes have wrapped around, but the sum of the low halves fits in one.
                for (low, high) in lows.iter_mut().zip(&highs) {
                    *low = low.wrapping_sub(high << 4);
                }
                [lows, highs]
            }
        };
    }

    sums! { by_32, "avx2", __m256i, _mm256_set1_epi8, _mm256_broadcastsi128_si256,
    _mm256_shuffle_epi8, _mm256_add_epi8, _mm256_srli_epi16, _mm256_and_si256 }
    sums! { by_64, "avx512bw", __m512i, _mm512_set1_epi8, _mm512_broadcast_i32x4,
    _mm512_shuffle_epi8, _mm512_add_epi8, _mm512_srli_epi16, _mm512_and_si512 }
}
