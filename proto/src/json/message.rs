//! Reads a message of the API from JSON.

use serde::Serialize;

use super::{Invalid, Members, RawValue, Schema};

/// A message of the API.
pub trait Message: Default + Serialize {
    /// Its fields, with their documentation.
    const SCHEMA: &'static Schema;

    /// Sets a field from JSON. `null` clears it, and a read-only field takes anything.
    fn set(&mut self, name: &str, value: &RawValue) -> Result<(), Invalid>;

    /// Reads the message from a JSON object.
    fn from_json(json: &RawValue) -> Result<Self, Invalid> {
        let mut message = Self::default();
        for (name, value) in Members::of(json)? {
            message.set(&name, value)?;
        }
        Ok(message)
    }
}
