//! From lists to their stage codes (inversion vectors, Lehmer codes), and back.

use crate::models::mallows::stage_code::Decoder;
use crate::numeric::permutation;
use crate::rankings::{Offsets, Rankings};
use crate::runtime::error::{Result, require};
use crate::runtime::{memory, parallel, simd};

/// Up to this length, comparing all pairs beats the tree.
const SHORT_LIST: usize = 128;

/// The inverse of `Decoder`: takes from each value the number of smaller values before it.
pub struct Encoder {
    n: usize,
    /// A Fenwick tree over the values, made for the first long list and all zero between lists.
    tree: Vec<u32>,
}

impl Encoder {
    pub fn new(n: usize) -> Self {
        Self { n, tree: Vec::new() }
    }

    /// Encodes, in place, distinct values below `n`, in O(k log n) at worst.
    #[inline(always)]
    pub fn encode(&mut self, values: &mut [u32]) {
        if self.n <= 64 {
            let mut unused = u64::MAX;
            for value in values {
                let bit = 1 << (*value % 64);
                *value = (unused & (bit - 1)).count_ones();
                unused ^= bit;
            }
        } else if values.len() <= SHORT_LIST {
            for last in (1..values.len()).rev() {
                let value = values[last];
                values[last] -= values[..last].iter().map(|&v| u32::from(v < value)).sum::<u32>();
            }
        } else {
            self.encode_long(values);
        }
    }

    fn encode_long(&mut self, values: &mut [u32]) {
        let n = self.n;
        self.tree.resize(n, 0);
        let covering = |value: u32| {
            std::iter::successors(Some(value as usize), |&at| Some(at | (at + 1)))
                .take_while(move |&at| at < n)
        };
        for &value in values.iter() {
            covering(value).for_each(|at| self.tree[at] += 1);
        }
        for value in values.iter_mut().rev() {
            covering(*value).for_each(|at| self.tree[at] -= 1);
            let mut end = *value as usize;
            while end > 0 {
                *value -= self.tree[end - 1];
                end &= end - 1;
            }
        }
    }

    /// Writes the code of the list `items`, given each item's place in the consensus.
    #[inline(always)]
    pub fn encode_list(&mut self, items: &[u32], places: &[u32], code: &mut [u32]) {
        code.iter_mut().zip(items).for_each(|(value, &item)| *value = places[item as usize]);
        self.encode(code);
    }
}

/// Every row's code, end to end.
pub fn encode(data: &Rankings, consensus: &[u32]) -> Result<Vec<u32>> {
    require!(!data.has_ties() && !data.has_subsets(), "only untied top-k lists have a code");
    let places = permutation::places(consensus, data.n_items())?;
    let mut codes = memory::zeros(data.flat_items().len(), 1, "the inversion vectors")?;
    parallel::map(data.offsets().split(&mut codes), |(rows, mut block)| {
        let mut encoder = Encoder::new(places.len());
        simd::dispatch(
            #[inline(always)]
            || {
                for items in rows.map(|row| data.row(row).items) {
                    let code =
                        block.split_off_mut(..items.len()).expect("the block holds its rows");
                    encoder.encode_list(items, &places, code);
                }
            },
        );
        Ok(())
    })?;
    Ok(codes)
}

/// The lists whose codes lie end to end in `codes`.
pub fn decode(codes: &[i64], lengths: &[u32], consensus: &[u32]) -> Result<Rankings> {
    let (n, offsets) = (consensus.len(), Offsets::from_lengths(lengths));
    permutation::places(consensus, n)?;
    require!(offsets.total() == codes.len(), "the lengths do not add up to the codes");
    let mut items = memory::zeros(codes.len(), 1, "the decoded rankings")?;
    parallel::map(offsets.split(&mut items), |(rows, block)| {
        let mut lists = parallel::split(block, rows.clone().map(|row| lengths[row] as usize));
        let mut decoder = Decoder::default();
        for (row, list) in rows.zip(&mut lists) {
            read_code(row, &codes[offsets.span(row..row + 1)], n, list)?;
            decoder.decode(list);
            list.iter_mut().for_each(|item| *item = consensus[*item as usize]);
        }
        Ok(())
    })?;
    Ok(Rankings::from_valid(n, items, offsets))
}

fn read_code(row: usize, code: &[i64], n: usize, output: &mut [u32]) -> Result<()> {
    let k = code.len();
    require!(k <= n, "row {row} has {k} entries, but there are {n} items; give from 0 to {n}");
    for (stage, (&value, output)) in code.iter().zip(output).enumerate() {
        let most = n - 1 - stage;
        require!(
            (0..=most as i64).contains(&value),
            "row {row} holds {value} at index {stage}; with {n} items, give a whole number from 0 \
             to {most} there"
        );
        *output = value as u32;
    }
    Ok(())
}
