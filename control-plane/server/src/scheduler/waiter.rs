//! Who is told when an input has been carried out.

use std::sync::Arc;

use malote_rules::decisions::{Answer, Input};
use tokio::sync::oneshot;

use super::error::Error;
use super::receipt::Receipt;

/// Who waits for the result of an input.
pub enum Waiter {
    /// A caller that publishes. It gets its input back with the result, in case the events have to
    /// be matched again.
    Publisher(oneshot::Sender<(Input, Result<Answer, Error>)>),
    /// A dispatcher's report, of which this input is one tenant's outcomes.
    Reporter(Arc<Receipt>),
}
