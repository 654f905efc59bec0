//! A compact set for a filter's list of values, which can have thousands. It takes two allocations,
//! and a lookup is a binary search.

/// Terminates each key. This byte never occurs in UTF-8, so no key is a prefix of another.
pub const END_OF_KEY: u8 = 0xFF;

/// A set of scalars. Each is stored as its key: bytes that are the same exactly when the values are
/// equal.
#[derive(Clone, Debug, PartialEq)]
pub struct Set {
    /// The keys, concatenated in the order in which they were listed.
    keys: Box<[u8]>,
    /// Where each key starts, sorted by key.
    starts: Box<[u32]>,
}

impl Set {
    /// Builds the set from concatenated keys.
    pub fn new(keys: Vec<u8>) -> Self {
        let mut sorted = Vec::new();
        let mut start = 0;
        for key in keys.split_inclusive(|byte| *byte == END_OF_KEY) {
            sorted.push((key, start));
            start += key.len() as u32;
        }
        sorted.sort_unstable();
        Self {
            starts: sorted.iter().map(|(_, start)| *start).collect(),
            keys: keys.into(),
        }
    }

    /// Whether the set has the value with this key.
    pub fn contains(&self, key: &[u8]) -> bool {
        let compare = |start: &u32| {
            let rest = &self.keys[*start as usize..];
            rest[..key.len().min(rest.len())].cmp(key)
        };
        self.starts.binary_search_by(compare).is_ok()
    }

    /// Its size on the heap.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.keys) + size_of_val(&*self.starts)
    }
}
