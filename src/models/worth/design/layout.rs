//! Where each row's parameters meet in a sparse symmetric matrix.

use crate::rankings::MISSING;
use crate::runtime::error::Result;
use crate::runtime::{memory, parallel};

/// Lists, end to end, and where each starts.
struct Lists {
    values: Vec<u32>,
    starts: Vec<usize>,
}

impl Lists {
    fn new() -> Self {
        Self { values: Vec::new(), starts: vec![0] }
    }

    fn push(&mut self, values: impl IntoIterator<Item = u32>) {
        self.values.extend(values);
        self.starts.push(self.values.len());
    }

    #[inline(always)]
    fn get(&self, index: usize) -> &[u32] {
        &self.values[self.starts[index]..self.starts[index + 1]]
    }

    /// For each of `size` values, the lists that hold it.
    fn transposed(&self, size: usize) -> Self {
        let (mut starts, mut values) = (vec![0; size + 2], vec![0; self.values.len()]);
        self.values.iter().for_each(|&value| starts[value as usize + 2] += 1);
        (2..starts.len()).for_each(|value| starts[value] += starts[value - 1]);
        for list in 0..self.starts.len() - 1 {
            for &value in self.get(list) {
                values[starts[value as usize + 1]] = list as u32;
                starts[value as usize + 1] += 1;
            }
        }
        starts.pop();
        Self { values, starts }
    }
}

pub struct Layout {
    /// How many distinct parameters each row has.
    counts: Vec<u32>,
    /// For each of a row's entries, its index among those, in ascending order.
    indices: Lists,
    /// For each pair of a row's parameters, by columns of the upper triangle, its index in `pattern`.
    positions: Lists,
    /// The upper triangle of the matrix, by columns.
    pattern: Lists,
}

impl Layout {
    /// `entries` lists a row's parameters, and `links` are further pairs. All are under `size`.
    /// `None` if the pattern would have more than `most` entries.
    pub fn new(
        size: usize,
        rows: usize,
        entries: impl Fn(usize, &mut Vec<u32>),
        links: &[u32],
        most: usize,
    ) -> Result<Option<Self>> {
        let (mut parameters, mut indices, mut counts) = (Lists::new(), Lists::new(), Vec::new());
        let (mut given, mut own) = (Vec::new(), Vec::new());
        let (mut starts, mut at) = (vec![0], vec![0; size]);
        for row in 0..rows {
            parallel::check_every(1024, row)?;
            entries(row, &mut given);
            own.clone_from(&given);
            own.sort_unstable();
            own.dedup();
            (0..).zip(&own).for_each(|(index, &parameter)| at[parameter as usize] = index);
            indices.push(given.iter().map(|&parameter| at[parameter as usize]));
            parameters.push(own.iter().copied());
            counts.push(own.len() as u32);
            starts.push(starts[row] + own.len() * (own.len() + 1) / 2);
        }
        links
            .chunks_exact(2)
            .for_each(|ends| parameters.push([ends[0].min(ends[1]), ends[0].max(ends[1])]));
        let values = memory::zeros(starts[rows], 1, "the pairs of parameters that meet in a row")?;
        let (mut positions, mut pattern) = (Lists { values, starts }, Lists::new());
        let (holders, mut seen_in) = (parameters.transposed(size), vec![MISSING; size]);
        // How many of each row's parameters are at or before the column.
        let mut passed = vec![0; parameters.starts.len()];
        for column in 0..size as u32 {
            parallel::check_every(64, column as usize)?;
            holders.get(column as usize).iter().for_each(|&row| passed[row as usize] += 1);
            let earlier = |row: u32| &parameters.get(row as usize)[..passed[row as usize]];
            own.clear();
            own.push(column);
            seen_in[column as usize] = column;
            for &row in holders.get(column as usize) {
                for &other in earlier(row) {
                    if seen_in[other as usize] != column {
                        seen_in[other as usize] = column;
                        own.push(other);
                    }
                }
            }
            own.sort_unstable();
            let first = pattern.values.len();
            if first + own.len() > most {
                return Ok(None);
            }
            (first as u32..).zip(&own).for_each(|(position, &other)| at[other as usize] = position);
            pattern.push(own.iter().copied());
            for &row in
                holders.get(column as usize).iter().take_while(|&&row| (row as usize) < rows)
            {
                let (others, start) = (earlier(row), positions.starts[row as usize]);
                let into = &mut positions.values[start + others.len() * (others.len() - 1) / 2..];
                into.iter_mut()
                    .zip(others)
                    .for_each(|(position, &other)| *position = at[other as usize]);
            }
        }
        Ok(Some(Self { counts, indices, positions, pattern }))
    }

    pub fn n_entries(&self) -> usize {
        self.pattern.values.len()
    }

    /// Where each column of the upper triangle starts, and the entries' rows.
    pub fn pattern(&self) -> (&[usize], &[u32]) {
        (&self.pattern.starts, &self.pattern.values)
    }

    #[inline(always)]
    pub fn count(&self, row: usize) -> usize {
        self.counts[row] as usize
    }

    #[inline(always)]
    pub fn indices(&self, row: usize) -> &[u32] {
        self.indices.get(row)
    }

    #[inline(always)]
    pub fn positions(&self, row: usize) -> &[u32] {
        self.positions.get(row)
    }
}
