//! Orderings, places and inversions.

use crate::runtime::error::{Result, require};

/// Each item's place in `ordering`, which must hold each of `0..n` once.
pub fn places(ordering: &[u32], n: usize) -> Result<Vec<u32>> {
    require!(ordering.len() == n, "an ordering of {n} items has {} entries", ordering.len());
    let mut places = vec![u32::MAX; n];
    for (place, &item) in ordering.iter().enumerate() {
        require!(
            places.get(item as usize) == Some(&u32::MAX),
            "an ordering must hold each of its {n} items once"
        );
        places[item as usize] = place as u32;
    }
    Ok(places)
}

/// The number of pairs `a < b` with `values[a] > values[b]`. May reorder `values`.
///
/// Comparing all pairs vectorises, and beats the O(k log k) merge count on short runs.
#[inline(always)]
pub fn inversions(values: &mut [u32], scratch: &mut Vec<u32>) -> u64 {
    match values.len() {
        len if len <= REGISTER => in_registers(values),
        len if len <= SHORT_RUN => all_pairs(values),
        _ => merge_count(values, scratch),
    }
}

const REGISTER: usize = 16;
const SHORT_RUN: usize = 64;

/// Each value meets all the lanes, of which those still to be filled are 0, and so never greater.
#[inline(always)]
fn in_registers(values: &[u32]) -> u64 {
    static ONE_HOT: [[u32; REGISTER]; REGISTER] = {
        let (mut masks, mut at) = ([[0; REGISTER]; REGISTER], 0);
        while at < REGISTER {
            (masks[at][at], at) = (u32::MAX, at + 1);
        }
        masks
    };
    let (mut earlier, mut counts) = ([0; REGISTER], [0_u32; REGISTER]);
    for (&value, mask) in values.iter().zip(&ONE_HOT) {
        for lane in 0..REGISTER {
            counts[lane] += u32::from(earlier[lane] > value);
            earlier[lane] |= value & mask[lane];
        }
    }
    u64::from(counts.iter().sum::<u32>())
}

#[inline(always)]
fn all_pairs(values: &[u32]) -> u64 {
    let after = |(a, &value): (usize, &u32)| {
        values[a + 1..].iter().map(|&v| u32::from(v < value)).sum::<u32>()
    };
    u64::from(values.iter().enumerate().map(after).sum::<u32>())
}

/// Sorts `values` and counts the inversions undone (Knight 1966).
fn merge_count(values: &mut [u32], scratch: &mut Vec<u32>) -> u64 {
    if values.len() <= SHORT_RUN / 2 {
        let count = all_pairs(values);
        values.sort_unstable();
        return count;
    }
    let (left, right) = values.split_at_mut(values.len() / 2);
    let mut count = merge_count(left, scratch) + merge_count(right, scratch);
    scratch.clear();
    scratch.extend_from_slice(left);
    let (mut a, mut b) = (0, scratch.len());
    while a < scratch.len() && b < values.len() {
        let take_right = values[b] < scratch[a];
        values[a + b - scratch.len()] = if take_right { values[b] } else { scratch[a] };
        count += if take_right { (scratch.len() - a) as u64 } else { 0 };
        a += usize::from(!take_right);
        b += usize::from(take_right);
    }
    values[a + b - scratch.len()..b].copy_from_slice(&scratch[a..]);
    count
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;

    #[test]
    fn places_invert_an_ordering_and_refuse_anything_else() {
        assert_eq!(places(&[2, 0, 1], 3), Ok(vec![1, 2, 0]));
        for wrong in [&[0, 1][..], &[0, 1, 1], &[0, 1, 3]] {
            assert!(places(wrong, 3).is_err());
        }
    }

    #[test]
    fn inversions_equal_a_count_of_pairs_at_any_length_and_with_ties() {
        let mut rng = crate::runtime::random::stream(0, 0);
        for length in [0, 1, 2, REGISTER, REGISTER + 1, SHORT_RUN, SHORT_RUN + 1, 333] {
            for distinct in [3, u32::MAX] {
                let mut values: Vec<u32> =
                    (0..length).map(|_| rng.random_range(0..distinct)).collect();
                let pairs = (0..length).flat_map(|b| (0..b).map(move |a| (a, b)));
                let expected = pairs.filter(|&(a, b)| values[a] > values[b]).count();
                assert_eq!(inversions(&mut values, &mut Vec::new()), expected as u64);
            }
        }
    }
}
