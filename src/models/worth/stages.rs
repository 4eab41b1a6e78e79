//! The stages of one list, with no overflow or cancellation however far apart the worths are.

use crate::runtime::error::{Result, require};

/// Log-worths that span no more than this can be used as plain worths, and squared.
const NARROW_SPAN: f64 = 400.0;

/// A model's worths, and the sums over its worst items that top-k lists need.
pub struct Worths<'a> {
    pub log: &'a [f64],
    /// `e^θ`, centred on the middle of their span. `None` if that is too wide.
    pub plain: Option<Vec<f64>>,
    /// The items by falling worth, as far as rank `depth`. Empty where no list has a tail.
    by_rank: Vec<u32>,
    /// Each item's rank, or `depth + 1` if it is worse.
    ranks: Vec<u32>,
    /// Entry r sums the worths from rank r down, in units of the worth at rank r.
    relative_sums: Vec<f64>,
}

impl<'a> Worths<'a> {
    /// `longest` is the greatest length of a list whose unlisted items count, if there is one.
    pub fn new(log: &'a [f64], longest: Option<usize>) -> Result<Self> {
        require!(!log.is_empty(), "a Plackett-Luce model needs an item");
        require!(log.iter().all(|value| value.abs() <= 1e300), "a log-worth must be finite");
        let high = log.iter().copied().fold(f64::MIN, f64::max);
        let span = high - log.iter().copied().fold(f64::MAX, f64::min);
        let plain = (span <= NARROW_SPAN)
            .then(|| log.iter().map(|value| (value - high + span / 2.0).exp()).collect());
        let mut worths = Self { log, plain, by_rank: vec![], ranks: vec![], relative_sums: vec![] };
        if let Some(longest) = longest {
            worths.rank_items(longest.min(log.len() - 1));
        }
        Ok(worths)
    }

    fn rank_items(&mut self, depth: usize) {
        let better = |a: &u32, b: &u32| {
            self.log[*b as usize].total_cmp(&self.log[*a as usize]).then(a.cmp(b))
        };
        let mut items: Vec<u32> = (0..self.log.len() as u32).collect();
        let (head, &mut last, rest) = items.select_nth_unstable_by(depth, better);
        head.sort_unstable_by(better);
        let mut sums = vec![1.0; depth + 1];
        sums[depth] += rest.iter().map(|&item| self.ratio(item, last)).sum::<f64>();
        for rank in (0..depth).rev() {
            sums[rank] += sums[rank + 1] * self.ratio(items[rank + 1], items[rank]);
        }
        items.truncate(depth + 1);
        self.ranks = vec![depth as u32 + 1; self.log.len()];
        (0..).zip(&items).for_each(|(rank, &item)| self.ranks[item as usize] = rank);
        (self.by_rank, self.relative_sums) = (items, sums);
    }

    /// The worst rank that a list's best unlisted item can have.
    pub fn depth(&self) -> usize {
        self.by_rank.len().saturating_sub(1)
    }

    pub fn has_tails(&self) -> bool {
        !self.by_rank.is_empty()
    }

    #[inline(always)]
    pub fn rank(&self, item: u32) -> usize {
        self.ranks[item as usize] as usize
    }

    #[inline(always)]
    pub fn at_rank(&self, rank: usize) -> u32 {
        self.by_rank[rank]
    }

    pub fn relative_sum(&self, rank: usize) -> f64 {
        self.relative_sums[rank]
    }

    /// The worth of `item` over that of `other`.
    #[inline(always)]
    pub fn ratio(&self, item: u32, other: u32) -> f64 {
        match &self.plain {
            Some(plain) => plain[item as usize] / plain[other as usize],
            None => (self.log[item as usize] - self.log[other as usize]).exp(),
        }
    }

    /// The worth of `item` over that of the item at `rank` if it ranks below that one, else 0.
    #[inline(always)]
    pub fn share_below(&self, item: u32, rank: usize) -> f64 {
        // Arithmetic in place of a branch, which would be as hard to predict as the voters.
        let ratio = self.ratio(item, self.at_rank(rank)).min(1.0);
        f64::from(self.rank(item) > rank) * ratio
    }

    /// `charges[r]` falls on the item at rank r, and in proportion to their worths on all that are
    /// worse. Calls `pay(item, total)` for each item.
    pub fn spread(&self, charges: &mut [f64], mut pay: impl FnMut(usize, f64)) {
        for rank in 1..self.by_rank.len() {
            charges[rank] +=
                charges[rank - 1] * self.ratio(self.at_rank(rank), self.at_rank(rank - 1));
        }
        for (item, &rank) in self.ranks.iter().enumerate() {
            let rank = self.depth().min(rank as usize);
            pay(item, charges[rank] * self.ratio(item as u32, self.at_rank(rank)));
        }
    }
}

/// The chances that the item listed at a place was taken there, and was not. They sum to 1.
#[derive(Clone, Copy, Default)]
pub struct Stage {
    pub chosen: f64,
    pub passed: f64,
}

/// The unlisted items of a top-k list.
#[derive(Clone, Copy)]
pub struct Tail {
    /// The rank of the best of them.
    pub rank: usize,
    /// Their total worth, in units of the best one's.
    pub relative_sum: f64,
}

/// What `walk` found for the last list.
#[derive(Default)]
pub struct Stages {
    pub stages: Vec<Stage>,
    pub tail: Option<Tail>,
    is_listed: Vec<bool>,
}

impl Stages {
    /// Returns the list's log-probability. From last place to first, each `D_j` extends the last.
    #[inline(always)]
    pub fn walk(&mut self, worths: &Worths, items: &[u32]) -> f64 {
        self.find_tail(worths, items);
        self.stages.resize(items.len(), Stage::default());
        let Some(plain) = &worths.plain else { return self.walk_wide(worths, items) };
        let total = |tail: Tail| tail.relative_sum * plain[worths.at_rank(tail.rank) as usize];
        let mut rest = self.tail.map_or(0.0, total);
        // One logarithm serves many stages. `1 − product` is kept too, for lists nearly certain.
        let (mut log_prob, mut product, mut complement) = (0.0, 1.0, 0.0);
        for (&item, stage) in items.iter().zip(&mut self.stages).rev() {
            let worth = plain[item as usize];
            let scale = 1.0 / (rest + worth);
            *stage = Stage { chosen: worth * scale, passed: rest * scale };
            rest += worth;
            complement += product * stage.passed;
            product *= stage.chosen;
            if product < 1e-100 {
                log_prob += f64::ln(product);
                (product, complement) = (1.0, 0.0);
            }
        }
        log_prob + if complement < 0.5 { f64::ln_1p(-complement) } else { f64::ln(product) }
    }

    /// The same with each `D_j` held as `e^unit · sum`, where `unit` is its greatest log-worth.
    fn walk_wide(&mut self, worths: &Worths, items: &[u32]) -> f64 {
        let split =
            |tail: Tail| (worths.log[worths.at_rank(tail.rank) as usize], tail.relative_sum);
        let (mut unit, mut sum) = self.tail.map_or((f64::NEG_INFINITY, 0.0), split);
        let mut log_prob = 0.0;
        for (&item, stage) in items.iter().zip(&mut self.stages).rev() {
            let log = worths.log[item as usize];
            let high = unit.max(log);
            let (worth, rest) = ((log - high).exp(), sum * (unit - high).exp());
            (unit, sum) = (high, worth + rest);
            *stage = Stage { chosen: worth / sum, passed: rest / sum };
            log_prob += if log == high { -rest.ln_1p() } else { log - high - sum.ln() };
        }
        log_prob
    }

    /// The total less the listed worths would cancel when the list holds the heavy items. Starting
    /// from the best unlisted item, what is taken off is at most k times what is left.
    #[inline(always)]
    fn find_tail(&mut self, worths: &Worths, items: &[u32]) {
        self.tail = None;
        if !worths.has_tails() || items.len() == worths.log.len() {
            return;
        }
        let near = items.iter().fold(0_u64, |near, &item| near | 1 << worths.rank(item).min(63));
        let mut rank = near.trailing_ones() as usize;
        if rank >= 63 {
            self.is_listed.clear();
            self.is_listed.resize(items.len() + 1, false);
            for &item in items {
                self.is_listed[worths.rank(item).min(items.len())] = true;
            }
            rank = self.is_listed.iter().position(|&listed| !listed).unwrap_or(items.len());
        }
        let listed: f64 = items.iter().map(|&item| worths.share_below(item, rank)).sum();
        self.tail = Some(Tail { rank, relative_sum: worths.relative_sum(rank) - listed });
    }
}
