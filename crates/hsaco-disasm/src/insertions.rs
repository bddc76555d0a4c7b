//! Short texts that go into a long one, which is moved only once for them all.

#[derive(Default)]
pub struct Insertions {
    texts: Vec<u8>,
    /// For each, its place in the long text, and its start in `texts`.
    places: Vec<(usize, usize)>,
}

impl Insertions {
    /// What is now appended to the result will go in at `place`. Places must not go back.
    #[inline]
    pub fn at(&mut self, place: usize) -> &mut Vec<u8> {
        self.places.push((place, self.texts.len()));
        &mut self.texts
    }

    /// Afterwards there are none.
    pub fn apply(&mut self, long: &mut Vec<u8>) {
        let (mut unmoved_end, mut end) = (long.len(), self.texts.len());
        long.resize(long.len() + self.texts.len(), 0);
        for (place, start) in self.places.drain(..).rev() {
            long.copy_within(place..unmoved_end, place + end);
            long[place + start..place + end].copy_from_slice(&self.texts[start..end]);
            (unmoved_end, end) = (place, start);
        }
        self.texts.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn those_at_one_place_keep_their_order() {
        let (mut insertions, mut long) = (Insertions::default(), b"abcd".to_vec());
        for (place, text) in [(0, "1"), (2, "22"), (2, ""), (2, "3"), (4, "4444")] {
            insertions.at(place).extend(text.bytes());
        }
        insertions.apply(&mut long);
        insertions.apply(&mut long);
        assert_eq!(long, b"1ab223cd4444");
    }
}
