//! A bounded cache that forgets what goes unused.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::Hash;
use std::mem;

use crate::limits::CACHE_ENTRIES;

/// Keeps entries in two halves. Use moves one to the young half; ageing drops the old half.
pub struct Cache<K, V> {
    young: HashMap<K, V>,
    old: HashMap<K, V>,
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self { young: HashMap::new(), old: HashMap::new() }
    }
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    /// The value for `key`, made now if it is not there.
    pub fn get_or_make<Q>(&mut self, key: &Q, make: impl FnOnce() -> V) -> V
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
    {
        if let Some(value) = self.young.get(key) {
            return value.clone();
        }
        let (key, value) = self.old.remove_entry(key).unwrap_or_else(|| (key.to_owned(), make()));
        if self.young.len() >= CACHE_ENTRIES {
            self.age();
        }
        self.young.insert(key, value.clone());
        value
    }

    /// Drops what has not been used since the last call.
    pub fn age(&mut self) {
        self.old = mem::take(&mut self.young);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_in_use_stays_while_the_rest_passes_through() {
        let mut cache = Cache::default();
        cache.get_or_make(&0, || "first");
        for key in 1..3 * CACHE_ENTRIES {
            cache.get_or_make(&key, || "first");
            assert_eq!(cache.get_or_make(&0, || "again"), "first");
        }
        assert_eq!(cache.get_or_make(&1, || "again"), "again");
    }
}
