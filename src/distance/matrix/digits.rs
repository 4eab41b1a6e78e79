//! Distances from a bit or two for each pair of items, packed into digits of four bits.
//!
//! What a digit of one ranking and the same digit of another add to a count is a 16 × 16 table. A
//! row's digit picks a line of it, and one byte shuffle then looks up 32 or 64 columns at once.

use super::{Aligned, Cell, Line};
use crate::rankings::{Rankings, Unlisted};
use crate::runtime::error::Result;
use crate::runtime::{memory, parallel};

/// Rankings stored side by side: as many as leave a tile for 30 items in a level-1 cache.
const LANES: usize = 128;
type Lanes = Aligned<[u8; LANES]>;
/// A digit adds at most 4, so this many cannot overflow a byte.
const DIGITS_A_BYTE: usize = 63;
const UNLISTED: u32 = u32::MAX;

/// About how many vector operations the matrix takes, unless encoding all pairs is out of reach.
pub fn cost(a: &Rankings, b: &Rankings) -> Option<f64> {
    let pairs = (a.n_items() as f64).powi(2) / 2.0;
    let columns = b.len().next_multiple_of(LANES) as f64;
    let encoding = (a.len() as f64 + columns) * pairs;
    let counting = a.len() as f64 * columns * pairs / if are_total(a, b) { 64.0 } else { 32.0 };
    (pairs < 2e6 && encoding < 2e9).then_some(8.0 * encoding + counting)
}

fn are_total(a: &Rankings, b: &Rankings) -> bool {
    [a, b].iter().all(|data| !data.has_ties() && data.length_range().0 == data.n_items())
}

/// What two digits count.
#[derive(Clone, Copy)]
enum Rule {
    /// A digit holds four bits x; count where they differ.
    Differing,
    /// A digit holds two bits x below two bits y; count where one's x meets the other's y.
    Crossed,
}

impl Rule {
    #[inline(always)]
    const fn count(self, ours: u8, theirs: u8) -> u8 {
        match self {
            Self::Differing => (ours ^ theirs).count_ones() as u8,
            Self::Crossed => ((ours >> 2 | ours << 2) & theirs).count_ones() as u8,
        }
    }

    /// Packs bits `(x, y)` into digits.
    fn pack(self, bits: &[(bool, bool)], digits: &mut [u8]) {
        let bit = |set: bool, at: usize| u8::from(set) << at;
        for (digit, bits) in digits.iter_mut().zip(bits.chunks(self.bits_a_digit())) {
            *digit = bits.iter().enumerate().fold(0, |digit, (at, &(x, y))| match self {
                Self::Differing => digit | bit(x, at),
                Self::Crossed => digit | bit(x, at) | bit(y, at + 2),
            });
        }
    }

    fn bits_a_digit(self) -> usize {
        match self {
            Self::Differing => 4,
            Self::Crossed => 2,
        }
    }
}

/// Both data sets as digits, ready to count one thing about each row and column.
struct Counter {
    rule: Rule,
    #[cfg(target_arch = "x86_64")]
    table: [[u8; 16]; 16],
    digits: usize,
    /// Row-major.
    rows: Vec<u8>,
    /// For each tile of `LANES` columns, each digit.
    columns: Vec<Lanes>,
}

impl Counter {
    /// `encode(each item's rank, bits)` pushes the `length` bits of a ranking.
    fn new(
        [a, b]: [&Rankings; 2],
        rule: Rule,
        length: usize,
        encode: impl Fn(&[u32], &mut Vec<(bool, bool)>) + Sync,
    ) -> Result<Self> {
        let digits = length.div_ceil(rule.bits_a_digit()).max(1);
        let of = |data: &Rankings| -> Result<Vec<u8>> {
            let mut packed = memory::zeros(data.len(), digits, "the encoded rankings")?;
            parallel::fill(
                &mut packed,
                digits * parallel::rows_per_task(length),
                |start, block| {
                    let (mut ranks, mut bits) = (vec![UNLISTED; data.n_items()], Vec::new());
                    for (row, digits) in (start / digits..).zip(block.chunks_mut(digits)) {
                        let row = data.row(row);
                        ranks.fill(UNLISTED);
                        (0..row.items.len())
                            .for_each(|at| ranks[row.items[at] as usize] = row.rank(at) as u32);
                        bits.clear();
                        encode(&ranks, &mut bits);
                        rule.pack(&bits, digits);
                    }
                    Ok(())
                },
            )?;
            Ok(packed)
        };
        let (rows, mut columns) =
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
        Ok(Self {
            rule,
            #[cfg(target_arch = "x86_64")]
            table: std::array::from_fn(|ours| {
                std::array::from_fn(|theirs| rule.count(ours as u8, theirs as u8))
            }),
            digits,
            rows,
            columns,
        })
    }

    /// Writes the count for one row against each column of a tile.
    #[inline(always)]
    fn count(&self, row: usize, tile: usize, counts: &mut [u32; LANES]) {
        let ours = &self.rows[row * self.digits..][..self.digits];
        let theirs = &self.columns[tile * self.digits..][..self.digits];
        counts.fill(0);
        for (ours, theirs) in ours.chunks(DIGITS_A_BYTE).zip(theirs.chunks(DIGITS_A_BYTE)) {
            let sums = self.sums(ours, theirs);
            counts.iter_mut().zip(&sums).for_each(|(count, &sum)| *count += u32::from(sum));
        }
    }

    #[inline(always)]
    fn sums(&self, ours: &[u8], theirs: &[Lanes]) -> [u8; LANES] {
        #[cfg(target_arch = "x86_64")]
        if crate::runtime::simd::has_avx512() {
            // SAFETY: the CPU has AVX-512BW, the function's only requirement.
            return unsafe { shuffles::by_64(&self.table, ours, theirs) };
        } else if crate::runtime::simd::has_avx2() {
            // SAFETY: the CPU has AVX2, the function's only requirement.
            return unsafe { shuffles::by_32(&self.table, ours, theirs) };
        }
        let mut sums = [0; LANES];
        for (&ours, theirs) in ours.iter().zip(theirs) {
            sums.iter_mut()
                .zip(&theirs.0)
                .for_each(|(sum, &theirs)| *sum += self.rule.count(ours, theirs));
        }
        sums
    }
}

/// The compiler does not find the shuffle by itself, and is three times slower without it.
#[cfg(target_arch = "x86_64")]
mod shuffles {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{LANES, Lanes};

    macro_rules! sums {
        ($name:ident, $feature:literal, $vector:ty, $zero:ident, $repeat:ident, $shuffle:ident, $add:ident) => {
            #[target_feature(enable = $feature)]
            #[inline]
            pub fn $name(table: &[[u8; 16]; 16], ours: &[u8], theirs: &[Lanes]) -> [u8; LANES] {
                type Vectors = [$vector; LANES / size_of::<$vector>()];
                let mut sums: Vectors = [$zero(); _];
                for (&ours, theirs) in ours.iter().zip(theirs) {
                    let line = $repeat(bytemuck::cast(table[usize::from(ours) % 16]));
                    // SAFETY: both types are plain bytes of the same size.
                    let theirs = unsafe { transmute::<[u8; LANES], Vectors>(theirs.0) };
                    for (sum, theirs) in sums.iter_mut().zip(theirs) {
                        *sum = $add(*sum, $shuffle(line, theirs));
                    }
                }
                // SAFETY: as above.
                unsafe { transmute::<Vectors, [u8; LANES]>(sums) }
            }
        };
    }

    sums!(
        by_32,
        "avx2",
        __m256i,
        _mm256_setzero_si256,
        _mm256_broadcastsi128_si256,
        _mm256_shuffle_epi8,
        _mm256_add_epi8
    );
    sums!(
        by_64,
        "avx512bw",
        __m512i,
        _mm512_setzero_si512,
        _mm512_broadcast_i32x4,
        _mm512_shuffle_epi8,
        _mm512_add_epi8
    );
}

/// Pushes `bits(rank of i, rank of j)` for each pair, or zeros if the ranking is silent on it.
#[inline(always)]
fn push_pairs(
    ranks: &[u32],
    unlisted: Unlisted,
    out: &mut Vec<(bool, bool)>,
    bits: impl Fn(u32, u32) -> (bool, bool),
) {
    for (at, &i) in ranks.iter().enumerate() {
        out.extend(ranks[..at].iter().map(|&j| {
            let (known, (x, y)) = (unlisted == Unlisted::Below || i.max(j) != UNLISTED, bits(i, j));
            (known & x, known & y)
        }));
    }
}

pub struct Digits<'a> {
    a: &'a Rankings,
    b: &'a Rankings,
    p: f64,
    /// Pairs ordered oppositely.
    opposed: Counter,
    /// Only if p > 0: pairs that one ties and the other orders; and items that both list.
    penalty: Option<(Counter, Counter)>,
}

impl<'a> Digits<'a> {
    pub fn new(a: &'a Rankings, b: &'a Rankings, p: f64) -> Result<Self> {
        let (n, unlisted, both) = (a.n_items(), a.unlisted(), [a, b]);
        let (pairs, is_total) = (n * n.saturating_sub(1) / 2, are_total(a, b));
        let rule = if is_total { Rule::Differing } else { Rule::Crossed };
        let opposed = Counter::new(both, rule, pairs, |ranks, out| {
            push_pairs(ranks, unlisted, out, |i, j| (i < j, j < i))
        })?;
        let mut penalty = None;
        if p > 0.0 && !is_total {
            let half_tied = Counter::new(both, rule, pairs, |ranks, out| {
                push_pairs(ranks, unlisted, out, |i, j| (i == j, i != j))
            })?;
            // With x = y an item that both list counts twice.
            let shared = Counter::new(both, rule, n, |ranks, out| {
                out.extend(ranks.iter().map(|&rank| (rank != UNLISTED, rank != UNLISTED)))
            })?;
            penalty = Some((half_tied, shared));
        }
        Ok(Self { a, b, p, opposed, penalty })
    }

    pub(super) fn write<T: Cell>(&self, lines: &mut [Line<T>]) -> Result<()> {
        super::write_tiles(
            lines,
            self.b.len(),
            self.opposed.digits * LANES,
            #[inline(always)]
            |row, tile, values| self.tile(row, tile, values),
        )
    }

    #[inline(always)]
    fn tile<T: Cell>(&self, row: usize, tile: usize, values: &mut [T; LANES]) {
        let mut opposed = [0; LANES];
        self.opposed.count(row, tile, &mut opposed);
        let Some((ties, items)) = &self.penalty else {
            values
                .iter_mut()
                .zip(&opposed)
                .for_each(|(value, &count)| *value = T::from_count(count));
            return;
        };
        let (mut half_tied, mut shared) = ([0; LANES], [0; LANES]);
        ties.count(row, tile, &mut half_tied);
        items.count(row, tile, &mut shared);
        for (lane, column) in (tile * LANES..self.b.len()).take(LANES).enumerate() {
            let mut half_tied = half_tied[lane] as usize;
            if self.a.unlisted() == Unlisted::Below {
                // Not charged: an item that only one lists, paired with an item that neither lists.
                let shared = shared[lane] as usize / 2;
                let either = self.a.row(row).items.len() + self.b.row(column).items.len() - shared;
                half_tied -= (either - shared) * (self.a.n_items() - either);
            }
            values[lane] = T::from_distance(f64::from(opposed[lane]) + self.p * half_tied as f64);
        }
    }
}
