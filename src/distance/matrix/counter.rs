//! Counts over the bits of two rankings, for many columns at once.
//!
//! A *plane* holds one bit of each of a tile's columns. A row picks the planes of the bits that it
//! has set, and carry-save adders sum those, five operations a plane (Muła, Kurz & Lemire 2018).

use bytemuck::Zeroable;

use crate::rankings::{Rankings, Row};
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, simd};

/// Rankings stored side by side. Column `c` of a tile is bit `c / BYTES` of byte `c % BYTES`.
pub const LANES: usize = 8 * BYTES;
const BYTES: usize = 32;
/// Planes that the adders take at a time, and how many times they can before a byte overflows.
const GROUP: usize = 16;
const GROUPS_A_BYTE: usize = 15;
/// The columns that say what is usual.
const SAMPLE: usize = 63;
pub const UNLISTED: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Plane([u64; BYTES / 8]);

// SAFETY: the only field is itself valid when all zeros.
unsafe impl Zeroable for Plane {}

impl Plane {
    #[inline(always)]
    fn with(mut self, other: Self, join: impl Fn(u64, u64) -> u64) -> Self {
        for word in 0..BYTES / 8 {
            self.0[word] = join(self.0[word], other.0[word]);
        }
        self
    }

    /// Adds two more bits to each of these, and returns the carries.
    #[inline(always)]
    fn add(&mut self, a: Self, b: Self) -> Self {
        let odd = a.with(b, |a, b| a ^ b);
        let carries = a.with(b, |a, b| a & b).with(odd.with(*self, |a, b| a & b), |a, b| a | b);
        *self = self.with(odd, |a, b| a ^ b);
        carries
    }
}

/// The bits x and y of a pair or an item.
#[inline(always)]
pub fn entry(x: bool, y: bool) -> u8 {
    u8::from(x) | u8::from(y) << 1
}

/// What the entries of two rankings count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// Where their x differ: those that each has set, less twice those that both have. A bit is
    /// set where it is unusual, so that rankings near a consensus pick few planes.
    Differing,
    /// Where one's x meets the other's y.
    Crossed,
}

/// `encode(each item's rank, entries)` writes the entries of a ranking.
type Encode<'a> = Box<dyn Fn(&[u32], &mut [u8]) + Sync + 'a>;

/// The planes that a row picks, as ascending offsets in bytes and padded with the empty one; and
/// how many they are.
pub struct Picks(Vec<u32>, u32);

/// The columns as planes, ready to count one thing about each of them and any row.
pub struct Counter<'a> {
    rule: Rule,
    encode: Encode<'a>,
    n_items: usize,
    /// For each entry, the usual x under `Rule::Differing`, and else 0.
    usual: Vec<u8>,
    /// For each tile, the planes of the x, those of the y if they count, and an empty one.
    planes: Vec<Plane>,
    /// For each tile, how many bits each column has set.
    sizes: Vec<[u32; LANES]>,
}

impl<'a> Counter<'a> {
    /// A ranking has `length` entries.
    pub fn new(columns: &Rankings, rule: Rule, length: usize, encode: Encode<'a>) -> Result<Self> {
        require!(length < 1 << 25, "there are too many pairs to encode");
        let (n_items, usual) = (columns.n_items(), vec![0; length]);
        let mut counter = Self { rule, encode, n_items, usual, planes: vec![], sizes: vec![] };
        if rule == Rule::Differing {
            let sample = (0..columns.len()).step_by(columns.len().div_ceil(SAMPLE).max(1));
            let (half, mut votes) = (sample.len() as u8 / 2, vec![0_u8; length]);
            for column in sample {
                let bits = counter.bits(columns.row(column))?;
                votes.iter_mut().zip(bits).for_each(|(votes, bit)| *votes += bit);
            }
            counter.usual = votes.into_iter().map(|votes| u8::from(votes > half)).collect();
        }
        let tiles = parallel::ranges(columns.len(), LANES).map(|tile| (tile, counter.depth()));
        (counter.planes, counter.sizes) =
            memory::filled(tiles, "the encoded rankings", |tile, planes: &mut [Plane]| {
                let mut sizes = [0; LANES];
                for byte in 0..BYTES.min(tile.len()) {
                    let mut packed = vec![0_u8; planes.len()];
                    for lane in (byte..tile.len()).step_by(BYTES) {
                        let bits = counter.bits(columns.row(tile.start + lane))?;
                        sizes[lane] = bits.iter().map(|&bit| u32::from(bit)).sum();
                        packed
                            .iter_mut()
                            .zip(bits)
                            .for_each(|(to, bit)| *to |= bit << (lane / BYTES));
                    }
                    for (plane, packed) in planes.iter_mut().zip(packed) {
                        bytemuck::bytes_of_mut(&mut plane.0)[byte] = packed;
                    }
                }
                Ok(sizes)
            })?;
        Ok(counter)
    }

    /// The planes of a tile.
    fn depth(&self) -> usize {
        self.usual.len() * if self.rule == Rule::Crossed { 2 } else { 1 } + 1
    }

    pub fn tile_bytes(&self) -> usize {
        self.depth() * BYTES
    }

    /// A ranking's bit in each plane but the empty one.
    fn bits(&self, row: Row) -> Result<Vec<u8>> {
        parallel::check()?;
        let (mut ranks, mut bits) = (vec![UNLISTED; self.n_items], vec![0; self.depth() - 1]);
        (0..row.items.len()).for_each(|at| ranks[row.items[at] as usize] = row.rank(at) as u32);
        let (xs, ys) = bits.split_at_mut(self.usual.len());
        (self.encode)(&ranks, xs);
        ys.iter_mut().zip(&*xs).for_each(|(y, entry)| *y = entry >> 1);
        xs.iter_mut().zip(&self.usual).for_each(|(x, usual)| *x = *x & 1 ^ usual);
        Ok(bits)
    }

    pub fn picks(&self, row: Row) -> Result<Picks> {
        let mut bits = self.bits(row)?;
        if self.rule == Rule::Crossed {
            bits.rotate_left(self.usual.len());
        }
        let size = bits.iter().map(|&bit| u32::from(bit)).sum::<u32>();
        let (mut planes, mut end) = (vec![0; size as usize + GROUP], 0);
        for (plane, &bit) in bits.iter().enumerate() {
            planes[end] = (plane * BYTES) as u32;
            end += usize::from(bit);
        }
        planes.truncate(end);
        planes.resize(end.next_multiple_of(GROUP).max(GROUP), (bits.len() * BYTES) as u32);
        Ok(Picks(planes, size))
    }

    /// Gives `write(lane, count)` a row's count against each column of a tile.
    #[inline(always)]
    pub fn count(
        &self,
        Picks(picks, size): &Picks,
        tile: usize,
        mut write: impl FnMut(usize, u32),
    ) {
        let planes = &self.planes[tile * self.depth()..][..self.depth()];
        let (first, more) = picks.as_chunks().0.split_at(GROUPS_A_BYTE.min(picks.len() / GROUP));
        let (first, sizes) = (sums(planes, first), &self.sizes[tile]);
        let (is_differing, size) = (self.rule == Rule::Differing, *size);
        let mut write = |lane: usize, shared: u32| {
            write(lane, if is_differing { size + sizes[lane] - 2 * shared } else { shared })
        };
        if more.is_empty() {
            for (lane, &shared) in first.iter().enumerate() {
                write(lane, shared.into());
            }
            return;
        }
        let mut shared = first.map(u32::from);
        for sums in more.chunks(GROUPS_A_BYTE).map(|run| sums(planes, run)) {
            (0..LANES).for_each(|lane| shared[lane] += u32::from(sums[lane]));
        }
        for (lane, &shared) in shared.iter().enumerate() {
            write(lane, shared);
        }
    }
}

/// For each column, how many of the picked planes have its bit set.
#[inline(never)]
fn sums(planes: &[Plane], groups: &[[u32; GROUP]]) -> [u8; LANES] {
    assert!(groups.as_flattened().last().is_none_or(|&last| (last as usize) < size_of_val(planes)));
    // SAFETY: `picks` makes offsets of whole planes that ascend, and the last is within `planes`.
    let plane = |offset: u32| unsafe { *planes.as_ptr().byte_add(offset as usize) };
    simd::dispatch(
        #[inline(always)]
        || {
            let [mut ones, mut twos, mut fours, mut eights] = [Plane::default(); 4];
            let mut higher = [Plane::default(); 4];
            for group in groups {
                macro_rules! add {
                    ($at:expr) => {
                        ones.add(plane(group[$at]), plane(group[$at + 1]))
                    };
                }
                let low = fours.add(twos.add(add!(0), add!(2)), twos.add(add!(4), add!(6)));
                let high = fours.add(twos.add(add!(8), add!(10)), twos.add(add!(12), add!(14)));
                let mut carries = eights.add(low, high);
                for digit in &mut higher {
                    carries = digit.add(carries, Plane::default());
                }
            }
            let [a, b, c, d] = higher;
            transposed([ones, twos, fours, eights, a, b, c, d])
        },
    )
}

/// Turns the eight binary digits of each column's sum into a byte, by swapping blocks of bits.
#[inline(always)]
fn transposed(mut digits: [Plane; 8]) -> [u8; LANES] {
    for (shift, mask, lows) in
        [(4, 0x0f, [0, 1, 2, 3]), (2, 0x33, [0, 1, 4, 5]), (1, 0x55, [0, 2, 4, 6])]
    {
        let mask = u64::from_ne_bytes([mask; 8]);
        for low in lows {
            let change = digits[low].with(digits[low + shift], |a, b| (a >> shift ^ b) & mask);
            digits[low] = digits[low].with(change, |a, change| a ^ change << shift);
            digits[low + shift] = digits[low + shift].with(change, |b, change| b ^ change);
        }
    }
    let [a, b, c, d, e, f, g, h] = digits;
    bytemuck::cast([a.0, b.0, c.0, d.0, e.0, f.0, g.0, h.0])
}
