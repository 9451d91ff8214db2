//! Sets of example indexes or row indexes.

use rayon::prelude::*;

pub type Bitset = fixedbitset::FixedBitSet;

/// Minimum number of words per parallel task. With fewer, scheduling costs more than it saves.
const MIN_WORDS_PER_TASK: usize = 64;

/// The set of all indexes below `capacity`.
pub fn create_full_bitset(capacity: usize) -> Bitset {
    let mut set = Bitset::with_capacity(capacity);
    set.insert_range(..);
    set
}

pub fn collect_bitset(capacity: usize, indexes: impl IntoIterator<Item = usize>) -> Bitset {
    let mut set = Bitset::with_capacity(capacity);
    set.extend(indexes);
    set
}

/// The members of `set` that satisfy `predicate`, which is evaluated in parallel.
#[inline]
pub fn filter_bitset(set: &Bitset, predicate: impl Fn(usize) -> bool + Sync) -> Bitset {
    let mut filtered = set.clone();
    filtered
        .as_mut_slice()
        .par_iter_mut()
        .enumerate()
        .with_min_len(MIN_WORDS_PER_TASK)
        .for_each(|(word_index, word)| {
            let mut remaining_bits = std::mem::take(word);
            while remaining_bits != 0 {
                let bit_index = remaining_bits.trailing_zeros() as usize;
                let member = word_index * usize::BITS as usize + bit_index;
                *word |= usize::from(predicate(member)) << bit_index;
                remaining_bits &= remaining_bits - 1;
            }
        });
    filtered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filter_keeps_matching_members_across_words() {
        let set = collect_bitset(200, [0, 1, 63, 64, 130, 199]);
        let even = filter_bitset(&set, |index| index % 2 == 0);
        assert_eq!(even, collect_bitset(200, [0, 64, 130]));
    }
}
