//! Conditions on an event's data.

/// A webhook's conditions, all of which must hold.
#[derive(Clone, Debug)]
pub struct Filter;

impl Filter {
    /// Reads a filter from its JSON text.
    pub fn parse(_json: &str) -> Result<Self, String> {
        Err("filters are not supported".into())
    }

    /// Whether the data meets every condition.
    pub fn matches(&self, _data: &[u8]) -> bool {
        true
    }
}
