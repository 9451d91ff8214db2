//! A sequence of variable-length lists in one allocation (compressed sparse row layout).

#[derive(Clone, Debug)]
pub struct JaggedArray<T> {
    /// List `i` is `items[offsets[i]..offsets[i + 1]]`. The first offset is 0.
    offsets: Vec<u32>,
    /// The concatenation of all lists.
    pub items: Vec<T>,
}

impl<T> Default for JaggedArray<T> {
    fn default() -> JaggedArray<T> {
        JaggedArray {
            offsets: vec![0],
            items: Vec::new(),
        }
    }
}

impl<T> JaggedArray<T> {
    /// The number of lists.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[T] {
        &self.items[self.offsets[index] as usize..self.offsets[index + 1] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[T]> {
        (0..self.len()).map(|index| self.get(index))
    }

    #[inline]
    pub fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.offsets.push(self.items.len() as u32);
    }
}

impl JaggedArray<u32> {
    /// Distributes `(list index, item)` pairs over `list_count` lists by a stable counting sort.
    pub fn from_grouped_items(
        pairs: impl Iterator<Item = (u32, u32)> + Clone,
        list_count: usize,
    ) -> JaggedArray<u32> {
        // The lengths are shifted by two, so that after the prefix sum `offsets[i + 1]` is the
        // start of list `i`. It serves as the write cursor, and finishes as the end of list `i`.
        let mut offsets = vec![0; list_count + 2];
        for (list_index, _) in pairs.clone() {
            offsets[list_index as usize + 2] += 1;
        }
        for index in 1..offsets.len() {
            offsets[index] += offsets[index - 1];
        }
        let mut items = vec![0; offsets[list_count + 1] as usize];
        for (list_index, item) in pairs {
            let cursor = &mut offsets[list_index as usize + 1];
            items[*cursor as usize] = item;
            *cursor += 1;
        }
        offsets.pop();
        JaggedArray { offsets, items }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grouping_is_stable_and_keeps_empty_lists() {
        let array = JaggedArray::from_grouped_items([(2, 9), (0, 7), (2, 3)].into_iter(), 4);
        let expected: [&[u32]; 4] = [&[7], &[], &[9, 3], &[]];
        assert_eq!(array.iter().collect::<Vec<_>>(), expected);
    }
}
