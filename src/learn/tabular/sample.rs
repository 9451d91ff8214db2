//! The labelled rows that the search uses as examples.

use itertools::Itertools;

use super::parameters::PathSearchParameters;
use crate::store::{Bitset, Cell, Column, MISSING, Name, create_full_bitset};
use crate::task::RowWeights;

pub struct Sample {
    /// For each example, its row in the target table. Ascending; a weighted row may repeat.
    pub rows: Vec<u32>,
    /// For each example, the index of its class in `classes`.
    pub class_indexes: Vec<usize>,
    /// Rarest first, by total weight.
    pub classes: Vec<SampleClass>,
}

pub struct SampleClass {
    pub name: Name,
    pub examples: Bitset,
    /// The number of rows with this label, sampled or not. With row weights, their effective number.
    pub row_count: usize,
    /// The inverse of the class's sampling rate, scaled so that the smallest is 1, times the
    /// importance of its rows relative to those of the rarest class.
    pub weight: f64,
}

/// The labelled rows of one class.
struct ClassRows {
    code: u32,
    rows: Vec<u32>,
    /// The number of rows or, with row weights, their effective number.
    row_count: usize,
    total_weight: f64,
}

impl ClassRows {
    fn new(code: u32, rows: Vec<u32>, row_weights: Option<&RowWeights>) -> ClassRows {
        let mut row_count = rows.len();
        let mut total_weight = rows.len() as f64;
        if let Some(weights) = row_weights {
            row_count = weights.compute_effective_count(&rows).round() as usize;
            total_weight = weights.sum_weights(rows.iter().copied());
        }
        ClassRows {
            code,
            rows,
            row_count,
            total_weight,
        }
    }

    /// Draws `count` rows, each in proportion to its weight. Systematic sampling rounds a row's
    /// expected number of copies up or down, so it reproduces repeat counts exactly.
    fn draw_rows(
        &self,
        count: usize,
        row_weights: Option<&RowWeights>,
        random: &mut fastrand::Rng,
    ) -> Vec<u32> {
        let Some(weights) = row_weights else {
            return random.choose_multiple(self.rows.iter().copied(), count);
        };
        // In input order, the step could coincide with a period of the data.
        let mut shuffled = self.rows.clone();
        random.shuffle(&mut shuffled);
        let step = self.total_weight / count as f64;
        let mut drawn = Vec::with_capacity(count);
        let mut cumulative_weight = 0.0;
        for row in shuffled {
            cumulative_weight += weights.get_weight(row);
            drawn.resize((cumulative_weight / step).round() as usize, row);
        }
        drawn
    }
}

impl Sample {
    /// Draws about `max_example_count` rows, with an equal quota for each class. A class smaller
    /// than its quota is kept entirely, and the larger classes share the remainder.
    ///
    /// Within a class, `row_weights` become the number of copies of each row, and between classes,
    /// [`SampleClass::weight`]. A method that obeys that weight therefore obeys the row weights.
    pub fn from_labels(
        labels: &Column,
        row_weights: Option<&RowWeights>,
        parameters: &PathSearchParameters,
    ) -> Sample {
        let mut rows_by_code = vec![Vec::new(); labels.values.len() + 1];
        for (row, &code) in (0_u32..).zip(&labels.codes) {
            rows_by_code[code as usize].push(row);
        }
        let mut rarest_first = (0..)
            .zip(rows_by_code)
            .filter(|(code, rows)| *code != MISSING && !rows.is_empty())
            .map(|(code, rows)| ClassRows::new(code, rows, row_weights))
            .sorted_by_key(|class| (class.row_count, class.code))
            .collect_vec();
        if row_weights.is_some_and(RowWeights::has_importances) {
            sort_by_total_weight(&mut rarest_first);
        }

        let mut random = fastrand::Rng::with_seed(parameters.seed);
        let mut remaining_capacity = parameters.max_example_count;
        let mut drawn_rows = Vec::new();
        let mut classes = Vec::new();
        let mut min_inverse_rate = f64::INFINITY;
        for (class_index, class) in rarest_first.iter().enumerate() {
            let quota = remaining_capacity
                .div_ceil(rarest_first.len() - class_index)
                .max(1);
            let example_count = class.row_count.min(quota);
            remaining_capacity = remaining_capacity.saturating_sub(example_count);
            min_inverse_rate = min_inverse_rate.min(class.row_count as f64 / example_count as f64);
            let rows = class.draw_rows(example_count, row_weights, &mut random);
            drawn_rows.extend(rows.into_iter().map(|row| (row, class_index)));
            classes.push(SampleClass {
                name: labels
                    .decode_value(class.code)
                    .and_then(Cell::as_text)
                    .cloned()
                    .unwrap_or_default(),
                examples: Bitset::new(),
                row_count: class.row_count,
                weight: class.total_weight / example_count as f64,
            });
        }

        drawn_rows.sort_unstable();
        let (rows, class_indexes): (Vec<u32>, Vec<usize>) = drawn_rows.into_iter().unzip();
        let importance_unit = rarest_first
            .first()
            .map_or(1.0, |class| class.total_weight / class.row_count as f64);
        for class in &mut classes {
            class.weight /= min_inverse_rate * importance_unit;
            class.examples.grow(rows.len());
        }
        for (example, &class_index) in class_indexes.iter().enumerate() {
            classes[class_index].examples.insert(example);
        }
        Sample {
            rows,
            class_indexes,
            classes,
        }
    }

    pub fn all_examples(&self) -> Bitset {
        create_full_bitset(self.rows.len())
    }

    pub fn get_weight(&self, example: usize) -> f64 {
        self.classes[self.class_indexes[example]].weight
    }

    /// The total weight of each class among `examples`.
    pub fn compute_class_weights(&self, examples: &Bitset) -> Vec<f64> {
        self.classes
            .iter()
            .map(|class| class.weight * class.examples.intersection_count(examples) as f64)
            .collect()
    }

    /// The fraction of the labelled rows that are examples.
    pub fn compute_sampling_fraction(&self) -> f64 {
        let labelled_row_count: usize = self.classes.iter().map(|class| class.row_count).sum();
        self.rows.len() as f64 / labelled_row_count as f64
    }
}

/// Balanced weights give the classes the same total but for rounding errors. Each total is raised by
/// more than those, so that the class with more rows wins every tie.
fn sort_by_total_weight(rarest_first: &mut [ClassRows]) {
    const TIE_MARGIN: f64 = 1e-9;
    for (index, class) in rarest_first.iter_mut().enumerate() {
        class.total_weight *= 1.0 + TIE_MARGIN * index as f64;
    }
    rarest_first.sort_by(|left, right| left.total_weight.total_cmp(&right.total_weight));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::ColumnType;

    #[test]
    fn a_rare_class_leaves_its_quota_to_the_others() {
        let mut labels = Column::new("status".into(), ColumnType::Text);
        labels.values = vec![Cell::Text("good".into()), Cell::Text("late".into())];
        labels.codes = [vec![1; 24], vec![2; 2], vec![MISSING; 5]].concat();
        let parameters = PathSearchParameters {
            max_example_count: 10,
            ..PathSearchParameters::default()
        };
        let sample = Sample::from_labels(&labels, None, &parameters);
        // Both `late` rows, and 8 of the 24 `good` rows with weight 3.
        assert_eq!(
            sample
                .classes
                .iter()
                .map(|class| class.weight)
                .collect_vec(),
            [1.0, 3.0]
        );
        assert_eq!(
            sample.compute_class_weights(&sample.all_examples()),
            [2.0, 24.0]
        );
        assert_eq!(sample.compute_sampling_fraction(), 10.0 / 26.0);
    }

    /// Two rows of `late`, and then four of `good`.
    fn draw_weighted_sample(sample_weights: [f64; 6], class_weights: [f64; 6]) -> Sample {
        let mut labels = Column::new("status".into(), ColumnType::Text);
        labels.values = vec![Cell::Text("good".into()), Cell::Text("late".into())];
        labels.codes = vec![2, 2, 1, 1, 1, 1];
        let weights = RowWeights::new(&sample_weights, &class_weights);
        Sample::from_labels(&labels, weights.as_ref(), &PathSearchParameters::default())
    }

    #[test]
    fn integer_weights_repeat_rows() {
        let sample = draw_weighted_sample([3.0, 4.0, 1.0, 1.0, 2.0, 1.0], [1.0; 6]);
        assert_eq!(sample.rows, [0, 0, 0, 1, 1, 1, 1, 2, 3, 4, 4, 5]);
        assert_eq!(sample.classes[0].name, "good");
        assert_eq!(
            sample.compute_class_weights(&sample.all_examples()),
            [5.0, 7.0]
        );
    }

    #[test]
    fn balanced_class_weights_keep_every_row_and_the_class_order() {
        let sample = draw_weighted_sample([1.0; 6], [1.5, 1.5, 0.75, 0.75, 0.75, 0.75]);
        assert_eq!(sample.rows, [0, 1, 2, 3, 4, 5]);
        assert_eq!(sample.classes[0].name, "late");
        assert!((sample.classes[1].weight - 0.5).abs() < 1e-6);
    }
}
