//! The stages of a few lists side by side, with no overflow or cancellation however far apart the worths are.

use crate::numeric::lanes::{self, LANES, Lanes, each};
use crate::rankings::Rankings;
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

/// A place of each list.
#[derive(Clone, Copy, Default)]
pub struct Stage {
    pub items: [u32; LANES],
    /// The item's plain worth, or where there are none its log-worth.
    pub worth: Lanes,
    rank: [u32; LANES],
    /// The chances that it was taken here, and was not. They sum to 1.
    pub chosen: Lanes,
    pub passed: Lanes,
    /// Its worth over that of the best unlisted item if it ranks below that one, and else 0.
    pub in_tail: Lanes,
}

/// The unlisted items of top-k lists.
#[derive(Clone, Copy)]
pub struct Tail {
    /// The rank of the best of them, and its worth as a `Stage` has it.
    pub rank: [u32; LANES],
    worth: Lanes,
    /// Their total worth, in units of the best one's.
    pub relative_sum: Lanes,
}

/// What `walk` found for the last lists. The lanes beyond those hold nothing of meaning.
#[derive(Default)]
pub struct Stages {
    pub stages: Vec<Stage>,
    pub tail: Option<Tail>,
    is_listed: Vec<bool>,
}

/// Cuts `rows` into those that can be walked together: of one length, and one for each lane.
pub fn batches<'a>(data: &Rankings, rows: &'a [usize]) -> impl Iterator<Item = &'a [usize]> {
    let length = |row: usize| data.offsets().span(row..row + 1).len();
    rows.chunk_by(move |&a, &b| length(a) == length(b)).flat_map(|run| run.chunks(LANES))
}

impl Stages {
    /// Returns the log-probabilities of a batch. From last place to first, each `D_j` extends the last.
    #[inline(always)]
    pub fn walk(&mut self, worths: &Worths, data: &Rankings, batch: &[usize]) -> Lanes {
        self.gather(worths, data, batch);
        if worths.plain.is_none() {
            let mut log_probs = [0.0; LANES];
            (0..batch.len()).for_each(|lane| log_probs[lane] = self.walk_wide(lane));
            return log_probs;
        }
        let mut rest =
            self.tail.map_or([0.0; LANES], |tail| each(|l| tail.relative_sum[l] * tail.worth[l]));
        // One logarithm serves many stages. `1 − product` is kept too, for lists nearly certain.
        let [mut log_probs, mut product, mut complement] =
            [[0.0; LANES], [1.0; LANES], [0.0; LANES]];
        for Stage { worth, chosen, passed, .. } in self.stages.iter_mut().rev() {
            let scale: Lanes = each(|l| 1.0 / (rest[l] + worth[l]));
            (*chosen, *passed) = (each(|l| worth[l] * scale[l]), each(|l| rest[l] * scale[l]));
            lanes::add(&mut rest, worth);
            complement = each(|l| complement[l] + product[l] * passed[l]);
            product = each(|l| product[l] * chosen[l]);
            if product.iter().fold(false, |any, &product| any | (product < 1e-100)) {
                let is_low = product.map(|product| product < 1e-100);
                log_probs =
                    each(|l| log_probs[l] + if is_low[l] { lanes::ln(product[l]) } else { 0.0 });
                complement = each(|l| if is_low[l] { 0.0 } else { complement[l] });
                product = each(|l| if is_low[l] { 1.0 } else { product[l] });
            }
        }
        for lane in 0..LANES {
            let (is_near, rounded) = (complement[lane] < 0.5, 1.0 - complement[lane]);
            let lost = if is_near { ((1.0 - rounded) - complement[lane]) / rounded } else { 0.0 };
            log_probs[lane] += lanes::ln(if is_near { rounded } else { product[lane] }) + lost;
        }
        log_probs
    }

    /// The same with each `D_j` held as `e^unit · sum`, where `unit` is its greatest log-worth.
    fn walk_wide(&mut self, lane: usize) -> f64 {
        let split = |tail: Tail| (tail.worth[lane], tail.relative_sum[lane]);
        let (mut unit, mut sum) = self.tail.map_or((f64::NEG_INFINITY, 0.0), split);
        let mut log_prob = 0.0;
        for stage in self.stages.iter_mut().rev() {
            let log = stage.worth[lane];
            let high = unit.max(log);
            let (worth, rest) = ((log - high).exp(), sum * (unit - high).exp());
            (unit, sum) = (high, worth + rest);
            (stage.chosen[lane], stage.passed[lane]) = (worth / sum, rest / sum);
            log_prob += if log == high { -rest.ln_1p() } else { log - high - sum.ln() };
        }
        log_prob
    }

    /// Lays the lists out in the lanes, and finds their tails.
    ///
    /// The total less the listed worths would cancel when the list holds the heavy items. Starting
    /// from the best unlisted item, what is taken off is at most k times what is left.
    #[inline(always)]
    fn gather(&mut self, worths: &Worths, data: &Rankings, batch: &[usize]) {
        let (k, values) =
            (data.row(batch[0]).items.len(), worths.plain.as_deref().unwrap_or(worths.log));
        self.stages.resize(k, Stage { worth: [1.0; LANES], ..Stage::default() });
        for (lane, &row) in (0..LANES).zip(batch) {
            for (stage, &item) in self.stages.iter_mut().zip(data.row(row).items) {
                (stage.items[lane], stage.worth[lane]) = (item, values[item as usize]);
            }
        }
        self.tail = None;
        if !worths.has_tails() || k == values.len() {
            return;
        }
        let mut near = [0_u32; LANES];
        for stage in &mut self.stages {
            for (lane, near) in near.iter_mut().enumerate() {
                stage.rank[lane] = worths.ranks[stage.items[lane] as usize];
                *near |= 1 << stage.rank[lane].min(31);
            }
        }
        let mut tail = Tail { rank: [0; LANES], worth: [1.0; LANES], relative_sum: [1.0; LANES] };
        for (lane, near) in near.iter().enumerate().take(batch.len()) {
            let mut rank = near.trailing_ones() as usize;
            if rank >= 31 {
                self.is_listed.clear();
                self.is_listed.resize(k + 1, false);
                for stage in &self.stages {
                    self.is_listed[k.min(stage.rank[lane] as usize)] = true;
                }
                rank = self.is_listed.iter().position(|&listed| !listed).unwrap_or(k);
            }
            (tail.rank[lane], tail.relative_sum[lane]) = (rank as u32, worths.relative_sum(rank));
            tail.worth[lane] = values[worths.at_rank(rank) as usize];
        }
        let mut listed = [0.0; LANES];
        for Stage { worth, rank, in_tail, .. } in &mut self.stages {
            let ratios: Lanes = match worths.plain {
                Some(_) => each(|l| worth[l] / tail.worth[l]),
                None => each(|l| (worth[l] - tail.worth[l]).exp()),
            };
            *in_tail = each(|l| if rank[l] > tail.rank[l] { ratios[l] } else { 0.0 });
            lanes::add(&mut listed, in_tail);
        }
        tail.relative_sum = each(|l| tail.relative_sum[l] - listed[l]);
        self.tail = Some(tail);
    }
}
