//! Runs several checks of a request's fields, so that a form can show all its faults at once.

use crate::service::{Error, Flaw};

/// Gathers the errors of several checks into one, which has the first error's message and the
/// faults of all.
#[derive(Default)]
pub struct Checks(Option<Error>);

impl Checks {
    /// Returns the value of a check that passed. For one that failed it returns the default, and
    /// [`Checks::finish`] will refuse.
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

    /// Returns `made` if all checks passed, and otherwise the gathered error.
    pub fn finish<T>(self, made: T) -> Result<T, Error> {
        self.0.map_or(Ok(made), Err)
    }
}
