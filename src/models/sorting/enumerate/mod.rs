//! Exact sums over every completion of a list, by meeting in the middle.
//!
//! A completion is a *head* and a *tail* of at most five items each. Given which items are in the
//! head, the score is the head's own, plus the tail's own, plus one term for each tail item that
//! depends only on the head and that item's place. So a completion costs five additions and one
//! exponential, and eight heads go side by side. Scores stay in logs, so that none can overflow.

mod sampler;

pub use sampler::Sampler;

use super::Distribution;
use crate::numeric::lanes::{self, LANES, Lanes};
use crate::runtime::error::Result;
use crate::runtime::{parallel, simd};

pub const MAX_ITEMS: usize = 10;
const HALF: usize = MAX_ITEMS / 2;
pub const FACTORIAL: [usize; MAX_ITEMS + 1] =
    [1, 1, 2, 6, 24, 120, 720, 5_040, 40_320, 362_880, 3_628_800];

/// The orderings of five. For each t, the first t! of them move only the first t entries.
static ORDERS: [[u8; HALF]; FACTORIAL[HALF]] = {
    let (mut orders, mut index) = ([[0, 1, 2, 3, 4]; FACTORIAL[HALF]], 0);
    while index < orders.len() {
        let mut place = 1;
        while place < HALF {
            orders[index].swap(place, place - index / FACTORIAL[place] % (place + 1));
            place += 1;
        }
        index += 1;
    }
    orders
};

type Square = [[f64; MAX_ITEMS]; MAX_ITEMS];
/// A value for each place in the tail, and each of its items.
type Cross = [[Lanes; HALF]; HALF];

/// The items that a list leaves out, numbered from 0, and the places left for them.
pub struct Rest<'a> {
    law: &'a Distribution,
    list: &'a [u32],
    items: &'a [u32],
    head: usize,
    tail: usize,
    scores: Square,
    /// The score of the pairs that an item at a place forms with the list.
    field: Square,
}

/// Masses, in units of `e^shift`: in all, by pair and weighted by its gap, and by item and place.
pub struct Tally {
    shift: f64,
    mass: f64,
    pairs: Square,
    places: Square,
}

/// One choice of the head's items.
struct Split {
    heads: [u8; HALF],
    tails: [u8; HALF],
}

/// Room for the scores of eight heads with every tail, which is too large to clear for each list.
pub struct Scratch {
    tail_scores: Vec<f64>,
    tail_masses: Vec<Lanes>,
    leaves: Vec<Lanes>,
}

impl Scratch {
    pub const fn new() -> Self {
        Self { tail_scores: Vec::new(), tail_masses: Vec::new(), leaves: Vec::new() }
    }
}

impl Tally {
    const EMPTY: Self = {
        let zeros = [[0.0; MAX_ITEMS]; MAX_ITEMS];
        Self { shift: f64::NEG_INFINITY, mass: 0.0, pairs: zeros, places: zeros }
    };

    fn cells(&mut self) -> impl Iterator<Item = &mut f64> {
        let (pairs, places) = (self.pairs.as_flattened_mut(), self.places.as_flattened_mut());
        pairs.iter_mut().chain(places).chain([&mut self.mass])
    }

    /// Changes to a greater unit, and returns the factor that this took.
    fn raise(&mut self, shift: f64) -> f64 {
        let factor = (std::mem::replace(&mut self.shift, shift) - shift).exp();
        if self.mass > 0.0 {
            self.cells().for_each(|cell| *cell *= factor);
        }
        factor
    }

    fn plus(mut self, mut other: Self) -> Self {
        let shift = self.shift.max(other.shift);
        self.raise(shift);
        other.raise(shift);
        self.cells().zip(other.cells()).for_each(|(cell, other)| *cell += *other);
        self
    }
}

impl<'a> Rest<'a> {
    /// The completions of the first `k` items of `ordering`, which leave at most `MAX_ITEMS`.
    pub fn new(law: &'a Distribution, ordering: &'a [u32], k: usize) -> Self {
        let (list, items) = ordering.split_at(k);
        let (mut scores, mut field) = (Tally::EMPTY.pairs, Tally::EMPTY.places);
        for (i, &item) in items.iter().enumerate() {
            for (j, &other) in items.iter().enumerate() {
                scores[i][j] = law.row(item)[other as usize];
            }
            for (a, &listed) in list.iter().enumerate() {
                let score = law.row(listed)[item as usize];
                let gaps = &law.gaps[k - a..][..items.len()];
                field[i].iter_mut().zip(gaps).for_each(|(field, gap)| *field += gap * score);
            }
        }
        // A head of three has six orders, which nearly fill the lanes.
        let tail = items.len().saturating_sub(3).min(HALF);
        Self { law, list, items, head: items.len() - tail, tail, scores, field }
    }

    fn splits(&self) -> impl Iterator<Item = Split> {
        let sets =
            (0..1_u32 << self.items.len()).filter(|set| set.count_ones() == self.head as u32);
        sets.map(|set| {
            let members = |side: u32| {
                let mut found = (0..self.items.len() as u8).filter(|item| set >> item & 1 == side);
                std::array::from_fn(|_| found.next().unwrap_or(0))
            };
            Split { heads: members(1), tails: members(0) }
        })
    }

    /// The score of a head or a tail that starts at the place `first`, without the other.
    #[inline(always)]
    fn own_score(&self, half: &[usize], first: usize) -> f64 {
        let mut total = 0.0;
        for (a, &item) in half.iter().enumerate() {
            let later = half[a + 1..].iter().zip(&self.law.gaps[1..]);
            let pairs: f64 = later.map(|(&other, gap)| gap * self.scores[item][other]).sum();
            total += self.field[item][first + a] + pairs;
        }
        total
    }

    #[inline(always)]
    fn tally_own(&self, half: &[usize], first: usize, mass: f64, tally: &mut Tally) {
        for (a, &item) in half.iter().enumerate() {
            tally.places[item][first + a] += mass;
            for (&other, gap) in half[a + 1..].iter().zip(&self.law.gaps[1..]) {
                tally.pairs[item][other] += gap * mass;
            }
        }
    }

    /// Calls `visit(heads, leaves)` for each batch of heads, with a row of scores for each tail.
    #[inline(always)]
    fn score_leaves(
        &self,
        split: &Split,
        tail_scores: &mut Vec<f64>,
        leaves: &mut Vec<Lanes>,
        mut visit: impl FnMut(&[[usize; HALF]], &mut [Lanes]),
    ) {
        let tails = &ORDERS[..FACTORIAL[self.tail]];
        tail_scores.clear();
        for order in tails {
            tail_scores.push(self.own_score(&arrange(&split.tails, order)[..self.tail], self.head));
        }
        leaves.resize(tails.len(), [0.0; LANES]);
        for orders in ORDERS[..FACTORIAL[self.head]].chunks(LANES) {
            let (mut heads, mut own) = ([[0; HALF]; LANES], [f64::NEG_INFINITY; LANES]);
            for (lane, order) in orders.iter().enumerate() {
                heads[lane] = arrange(&split.heads, order);
                own[lane] = self.own_score(&heads[lane][..self.head], 0);
            }
            let cross = self.cross_scores(split, &heads);
            for ((leaf, order), tail_score) in leaves.iter_mut().zip(tails).zip(&*tail_scores) {
                let mut score = lanes::each(|lane| own[lane] + tail_score);
                for (by_item, &item) in cross.iter().zip(order) {
                    lanes::add(&mut score, &by_item[item as usize]);
                }
                *leaf = score;
            }
            visit(&heads[..orders.len()], leaves);
        }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "`a` picks a place in every head")]
    fn cross_scores(&self, split: &Split, heads: &[[usize; HALF]; LANES]) -> Cross {
        let mut cross = [[[0.0; LANES]; HALF]; HALF];
        for (j, &item) in split.tails[..self.tail].iter().enumerate() {
            for a in 0..self.head {
                let scores = lanes::each(|lane| self.scores[heads[lane][a]][item as usize]);
                for (by_item, &gap) in cross.iter_mut().zip(self.gaps_to_tail(a)) {
                    lanes::add_scaled(&mut by_item[j], gap, &scores);
                }
            }
        }
        cross
    }

    /// The weights of the gaps from place `a` of the head to each place of the tail.
    #[inline(always)]
    fn gaps_to_tail(&self, a: usize) -> &[f64] {
        &self.law.gaps[self.head - a..][..self.tail]
    }

    /// The reverse of `cross_scores`: hands the masses back to the pairs that they came from.
    #[inline(always)]
    fn tally_cross(
        &self,
        split: &Split,
        heads: &[[usize; HALF]],
        cross: &Cross,
        tally: &mut Tally,
    ) {
        for (j, &item) in split.tails[..self.tail].iter().enumerate() {
            for a in 0..self.head {
                let mut masses = [0.0; LANES];
                for (by_item, &gap) in cross.iter().zip(self.gaps_to_tail(a)) {
                    lanes::add_scaled(&mut masses, gap, &by_item[j]);
                }
                for (head, mass) in heads.iter().zip(masses) {
                    tally.pairs[head[a]][item as usize] += mass;
                }
            }
        }
    }

    #[inline(always)]
    fn tally_split(&self, split: &Split, scratch: &mut Scratch, tally: &mut Tally) {
        let Scratch { tail_scores, tail_masses, leaves } = scratch;
        tail_masses.clear();
        tail_masses.resize(FACTORIAL[self.tail], [0.0; LANES]);
        self.score_leaves(
            split,
            tail_scores,
            leaves,
            #[inline(always)]
            |heads, leaves| {
                let highest = lanes::highest(leaves);
                if highest > tally.shift {
                    let factor = tally.raise(highest);
                    tail_masses.as_flattened_mut().iter_mut().for_each(|mass| *mass *= factor);
                }
                lanes::exponentiate(leaves, tally.shift);
                let (mut own, mut cross) = ([0.0; LANES], [[[0.0; LANES]; HALF]; HALF]);
                for ((&leaf, order), tail) in leaves.iter().zip(&ORDERS).zip(&mut *tail_masses) {
                    lanes::add(&mut own, &leaf);
                    lanes::add(tail, &leaf);
                    for (by_item, &item) in cross.iter_mut().zip(order) {
                        lanes::add(&mut by_item[item as usize], &leaf);
                    }
                }
                tally.mass += lanes::sum(&own);
                self.tally_cross(split, heads, &cross, tally);
                for (head, mass) in heads.iter().zip(own) {
                    self.tally_own(&head[..self.head], 0, mass, tally);
                }
            },
        );
        for (order, masses) in ORDERS.iter().zip(tail_masses) {
            let tail = arrange(&split.tails, order);
            self.tally_own(&tail[..self.tail], self.head, lanes::sum(masses), tally);
        }
    }

    pub fn tally(&self, scratch: &mut Scratch) -> Result<Tally> {
        let splits: Vec<Split> = self.splits().collect();
        let tally_all = |splits: &[Split], scratch: &mut Scratch| {
            let mut tally = Tally::EMPTY;
            simd::dispatch(
                #[inline(always)]
                || {
                    for split in splits {
                        self.tally_split(split, scratch, &mut tally);
                    }
                },
            );
            tally
        };
        if self.items.len() < 9 {
            return Ok(tally_all(&splits, scratch));
        }
        let parts =
            parallel::map(splits.chunks(9), |part| Ok(tally_all(part, &mut Scratch::new())))?;
        Ok(parts.into_iter().fold(Tally::EMPTY, Tally::plus))
    }

    pub fn log_mass(&self, tally: &Tally) -> f64 {
        self.law.score(self.list) + tally.shift + tally.mass.ln()
    }

    /// Adds `weight` times the mean counts of the completions.
    pub fn count(&self, tally: &Tally, weight: f64, counts: &mut [f64]) {
        let (law, k, share) = (self.law, self.list.len(), weight / tally.mass);
        law.count_leading(self.list, k, weight, counts);
        for (i, &item) in self.items.iter().enumerate() {
            for (&other, mass) in self.items.iter().zip(tally.pairs[i]) {
                counts[item as usize * law.n + other as usize] += share * mass;
            }
            for (a, &listed) in self.list.iter().enumerate() {
                let gaps = law.gaps[k - a..][..self.items.len()].iter().zip(tally.places[i]);
                let mass: f64 = gaps.map(|(gap, mass)| gap * mass).sum();
                counts[listed as usize * law.n + item as usize] += share * mass;
            }
        }
    }
}

#[inline(always)]
fn arrange(items: &[u8; HALF], order: &[u8; HALF]) -> [usize; HALF] {
    let at = |place: usize| usize::from(items[usize::from(order[place])]);
    [at(0), at(1), at(2), at(3), at(4)]
}
