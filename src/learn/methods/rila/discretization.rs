//! Merges quantile bins into intervals by Fayyad and Irani's entropy method.
//!
//! A range `S` is split where the class entropy of its halves `S1` and `S2` is lowest, if
//!
//! ```text
//! |S| H(S) - |S1| H(S1) - |S2| H(S2) > log2(b - 1) + log2(3^k - 2) - k H(S) + k1 H(S1) + k2 H(S2)
//! ```
//!
//! where `k` counts the classes present and `b` the bins. Both halves are then split recursively.

/// Caps the exponent of `3^k`, which would overflow an `f64`.
const MAX_CLASS_EXPONENT: f64 = 500.0;

/// `|S| H(S)`: the bits needed to encode the labels of rows with these class counts.
pub fn compute_label_bits(class_counts: &[usize]) -> f64 {
    let row_count = class_counts.iter().sum::<usize>() as f64;
    class_counts
        .iter()
        .filter(|&&count| count > 0)
        .map(|&count| count as f64 * (row_count / count as f64).log2())
        .sum()
}

/// The indexes of the bins after which to cut, ascending. `bins` has the class counts of each bin.
pub fn find_cuts(bins: &[Vec<usize>], max_depth: usize) -> Vec<usize> {
    if max_depth == 0 {
        return Vec::new();
    }
    let Some(cut) = find_significant_cut(bins) else {
        return Vec::new();
    };
    let (lower_bins, upper_bins) = bins.split_at(cut + 1);
    let mut cuts = find_cuts(lower_bins, max_depth - 1);
    cuts.push(cut);
    cuts.extend(
        find_cuts(upper_bins, max_depth - 1)
            .into_iter()
            .map(|index| index + lower_bins.len()),
    );
    cuts
}

/// A cut after the bin `index`, with the class counts on each side.
struct BinaryPartition {
    index: usize,
    lower: Vec<usize>,
    upper: Vec<usize>,
    label_bits: f64,
}

/// The cut with the lowest entropy, if it passes the MDL criterion.
fn find_significant_cut(bins: &[Vec<usize>]) -> Option<usize> {
    let class_count = bins[0].len();
    let total: Vec<usize> = (0..class_count)
        .map(|class| bins.iter().map(|bin| bin[class]).sum())
        .collect();
    let mut lower = vec![0; class_count];
    let mut upper = total.clone();
    let mut best: Option<BinaryPartition> = None;
    for (index, bin) in bins[..bins.len() - 1].iter().enumerate() {
        for (class, count) in bin.iter().enumerate() {
            lower[class] += count;
            upper[class] -= count;
        }
        let label_bits = compute_label_bits(&lower) + compute_label_bits(&upper);
        if best
            .as_ref()
            .is_none_or(|best| label_bits.total_cmp(&best.label_bits).is_lt())
        {
            best = Some(BinaryPartition {
                index,
                lower: lower.clone(),
                upper: upper.clone(),
                label_bits,
            });
        }
    }
    let best = best?;
    let present_class_count = count_present_classes(&total);
    if present_class_count < 2.0 {
        return None;
    }
    let choice_bits = ((bins.len() - 1) as f64).log2()
        + (3_f64.powf(present_class_count.min(MAX_CLASS_EXPONENT)) - 2.0).log2();
    let cost_bits = choice_bits - compute_codebook_bits(&total)
        + compute_codebook_bits(&best.lower)
        + compute_codebook_bits(&best.upper);
    (compute_label_bits(&total) - best.label_bits > cost_bits).then_some(best.index)
}

fn count_present_classes(class_counts: &[usize]) -> f64 {
    class_counts.iter().filter(|&&count| count > 0).count() as f64
}

/// `k H(S)`.
fn compute_codebook_bits(class_counts: &[usize]) -> f64 {
    let row_count = class_counts.iter().sum::<usize>().max(1) as f64;
    count_present_classes(class_counts) * compute_label_bits(class_counts) / row_count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn label_bits_are_rows_times_entropy() {
        assert_eq!(compute_label_bits(&[4, 4]), 8.0);
        assert_eq!(compute_label_bits(&[2, 1, 1, 0]), 6.0);
    }

    #[test]
    fn a_cut_must_save_more_bits_than_it_costs() {
        // It saves 8 - 8 H(1/4) = 1.51 bits, and costs log2(7) - 2 + 4 H(1/4) = 4.05.
        assert!(find_cuts(&[vec![3, 1], vec![1, 3]], 4).is_empty());
        // With ten times the rows it saves 15.1 bits.
        assert_eq!(find_cuts(&[vec![30, 10], vec![10, 30]], 4), [0]);
    }

    #[test]
    fn recursion_stops_at_pure_ranges_and_at_the_depth_limit() {
        let bins = [vec![20, 0], vec![20, 0], vec![0, 40], vec![20, 0]];
        assert_eq!(find_cuts(&bins, 4), [1, 2]);
        assert_eq!(find_cuts(&bins, 1), [1]);
    }
}
