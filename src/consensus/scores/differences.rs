//! Whether groups of voters score the items differently.
//!
//! With p a group's share of the weight, its surplus S is its total less p times everyone's. If the
//! groups are alike, `|S|²` has the mean `V = (1 − p)² E + p² E′`, where E and E′ sum the squared
//! deviations of its voters and of the others. The statistic is `Σ (1 − p) |S|² / V`. Dividing by V
//! keeps the test's level where the weights, or the voters' noise, differ between the groups.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::{Scores, Voters, ratings, simulate};
use crate::numeric::centre;
use crate::rankings::Rankings;
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel};

/// A deviation below this share of a voter's squares is rounding error.
const PRECISION: f64 = 1e-12;

pub struct Differences {
    scores: Scores,
    /// Each voter's squared deviation from the mean of all.
    deviations: Vec<f64>,
    /// For subsets, each item's expected net wins in one game against an average rival.
    edges: Vec<f64>,
}

/// A voter of `Scores`, standing for `count` people.
#[derive(Clone, Copy)]
pub struct Member {
    pub voter: u32,
    pub group: u32,
    pub count: f64,
}

/// A group's weight, `|S|²` and E.
#[derive(Clone, Copy, Default)]
struct Group {
    mass: f64,
    surplus: f64,
    deviation: f64,
}

impl Differences {
    pub fn of(data: &Rankings, voters: &Voters, counts: &[f64]) -> Result<Self> {
        let ratings = data.has_subsets().then(|| ratings::fit(data)).transpose()?;
        let scores = Scores::of(data, voters, ratings.as_deref())?;
        let mut mean = scores.total(counts)?;
        let mass: f64 = scores.masses.iter().zip(counts).map(|(mass, count)| mass * count).sum();
        mean.iter_mut().for_each(|mean| *mean /= mass);
        let length: f64 = mean.iter().map(|mean| mean * mean).sum();
        let deviation = |(voter, mass): (usize, &f64)| {
            let span = scores.span(voter);
            let cells = scores.cells.items[span.clone()].iter().zip(&scores.cells.wins[span]);
            let shared: f64 = cells.map(|(&item, wins)| wins * mean[item as usize]).sum();
            let squares = scores.squares(voter);
            (squares - 2.0 * mass * shared + mass * mass * length).max(PRECISION * squares)
        };
        let deviations = scores.masses.iter().enumerate().map(deviation).collect();
        let edges = ratings.iter().flatten().map(|rating| rating.tanh()).collect();
        Ok(Self { scores, deviations, edges })
    }

    pub fn n_items(&self) -> usize {
        self.scores.n_items
    }

    /// The number of groups, after checking that the members are these voters.
    fn count_groups(&self, members: &[Member]) -> Result<usize> {
        let is_known = |member: &Member| (member.voter as usize) < self.scores.len();
        require!(members.iter().all(is_known), "a voter is out of range");
        Ok(members.iter().map(|member| member.group as usize + 1).max().unwrap_or(0))
    }

    /// The statistic, and the share of the voters' variation that lies between the groups, beyond
    /// what chance puts there.
    pub fn observed(&self, members: &[Member]) -> Result<(f64, f64)> {
        let mut sums = self.table(self.count_groups(members)?)?;
        let groups = self.sum(members, members.iter().map(|member| member.group), &mut sums);
        let (mut between, mut chance) = (0.0, 0.0);
        for (group, _, variance) in with_variances(&groups) {
            between += group.surplus / group.mass;
            chance += variance / group.mass;
        }
        let variation = |&Member { voter, count, .. }: &Member| {
            count * self.deviations[voter as usize] / self.scores.masses[voter as usize]
        };
        let total: f64 = members.iter().map(variation).sum();
        let effect = if between > chance { (between - chance) / (total - chance) } else { 0.0 };
        Ok((statistic(&groups), effect.min(1.0)))
    }

    /// The statistic after each of `draws` shuffles of the groups among the members.
    pub fn permuted(&self, members: &[Member], draws: usize, seed: u64) -> Result<Vec<f64>> {
        let count = self.count_groups(members)?;
        simulate((draws, 1), 8 * members.len() + count * self.n_items(), seed, &|rng, output| {
            let mut sums = self.table(count)?;
            let mut labels = Vec::from_iter(members.iter().map(|member| member.group));
            for value in output {
                parallel::check()?;
                labels.shuffle(rng);
                *value = statistic(&self.sum(members, labels.iter().copied(), &mut sums));
            }
            Ok(())
        })
    }

    /// Room for each group's totals, and then everyone's.
    fn table(&self, groups: usize) -> Result<Vec<f64>> {
        memory::zeros(groups + 1, self.n_items(), "a score for each group and item")
    }

    fn sum(
        &self,
        members: &[Member],
        labels: impl Iterator<Item = u32>,
        sums: &mut [f64],
    ) -> Vec<Group> {
        let (scores, n) = (&self.scores, self.n_items());
        sums.fill(0.0);
        let (sums, everyone) = sums.split_at_mut(sums.len() - n);
        let mut groups = vec![Group::default(); sums.len() / n];
        for (&Member { voter, count, .. }, label) in members.iter().zip(labels) {
            let (voter, label) = (voter as usize, label as usize);
            scores.add(&scores.cells.wins, voter, count, &mut sums[label * n..][..n]);
            groups[label].mass += count * scores.masses[voter];
            groups[label].deviation += count * self.deviations[voter];
        }
        for own in sums.chunks_mut(n) {
            centre(own);
            everyone.iter_mut().zip(own).for_each(|(all, own)| *all += *own);
        }
        let mass: f64 = groups.iter().map(|group| group.mass).sum();
        for (group, own) in groups.iter_mut().zip(sums.chunks(n)) {
            let share = group.mass / mass;
            group.surplus = own.iter().zip(&*everyone).map(|(a, b)| (a - share * b).powi(2)).sum();
        }
        groups
    }

    /// Row-major: each item's share of its comparisons won among the members, a tie being half; and
    /// the same in each of `draws` resamples of them. It is NaN for an item that they never compare.
    pub fn win_shares(&self, members: &[Member], draws: usize, seed: u64) -> Result<Vec<f64>> {
        self.count_groups(members)?;
        let n = self.n_items();
        let mut shares = vec![0.0; n];
        self.write_shares(&mut members.iter(), &mut shares);
        shares.extend(simulate((draws, n), 8 * members.len() + n, seed, &|rng, output| {
            for row in output.chunks_mut(n) {
                parallel::check()?;
                let mut drawn =
                    members.iter().map(|_| &members[rng.random_range(0..members.len())]);
                self.write_shares(&mut drawn, row);
            }
            Ok(())
        })?);
        Ok(shares)
    }

    fn write_shares(&self, members: &mut dyn Iterator<Item = &Member>, wins: &mut [f64]) {
        let scores = &self.scores;
        let (mut games, mut mass) = (vec![0.0; self.edges.len()], 0.0);
        for &Member { voter, count, .. } in members {
            scores.add(&scores.cells.wins, voter as usize, count, wins);
            if scores.are_subsets {
                scores.add(&scores.cells.games, voter as usize, count, &mut games);
            }
            mass += count * scores.masses[voter as usize];
        }
        if scores.are_subsets {
            for ((wins, games), edge) in wins.iter_mut().zip(games).zip(&self.edges) {
                *wins = (1.0 + edge + *wins / games) / 2.0;
            }
        } else {
            centre(wins);
            let games = mass * (self.n_items() - 1) as f64;
            wins.iter_mut().for_each(|wins| *wins = (1.0 + *wins / games) / 2.0);
        }
    }
}

/// Each group that has any weight, with the others' share of the weight, and V.
fn with_variances(groups: &[Group]) -> impl Iterator<Item = (&Group, f64, f64)> {
    let (mass, all) = groups.iter().fold((0.0, 0.0), |(m, e), g| (m + g.mass, e + g.deviation));
    groups.iter().filter(|group| group.mass > 0.0).map(move |group| {
        let (share, own) = (group.mass / mass, group.deviation);
        (group, 1.0 - share, (1.0 - share).powi(2) * own + share.powi(2) * (all - own))
    })
}

fn statistic(groups: &[Group]) -> f64 {
    let varied = with_variances(groups).filter(|&(.., variance)| variance > 0.0);
    varied.map(|(group, others, variance)| others * group.surplus / variance).sum()
}
