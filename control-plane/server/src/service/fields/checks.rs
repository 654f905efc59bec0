//! Runs several checks of a request's fields, so that a form can show all its faults at once.

use crate::service::{Error, Flaw};

/// Gathers the refusals of several checks into one, which has the first one's message and every fault.
#[derive(Default)]
pub struct Checks(Option<Error>);

impl Checks {
    /// The value that passed a check. If it did not, the default stands in, and [`Checks::finish`] refuses.
    pub fn take<T: Default>(&mut self, checked: Result<T, Error>) -> T {
        checked.unwrap_or_else(|error| {
            let error = if error.faults.is_empty() {
                error.because(Flaw::Invalid)
            } else {
                error
            };
            match &mut self.0 {
                Some(first) => first.faults.extend(error.faults),
                None => self.0 = Some(error),
            }
            T::default()
        })
    }

    /// What was made of the checked values, if all passed.
    pub fn finish<T>(self, made: T) -> Result<T, Error> {
        self.0.map_or(Ok(made), Err)
    }
}
