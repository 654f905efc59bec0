//! Puts the failure of a lease stream into words.

use std::error::Error;
use std::iter;

use tonic::{Code, Status};

/// Why a stream failed, for the operator.
pub fn explain(error: &(dyn Error + 'static)) -> String {
    malote_tls::explain(error).unwrap_or_else(|| match error.downcast_ref::<Status>() {
        Some(status)
            if matches!(
                status.code(),
                Code::Unauthenticated | Code::PermissionDenied
            ) =>
        {
            "the token was refused; --dispatcher-token must be one of the control plane's"
                .to_owned()
        }
        Some(status) => format!("{:?}: {}", status.code(), status.message()),
        None => iter::successors(Some(error), |error| (*error).source())
            .last()
            .unwrap_or(error)
            .to_string(),
    })
}
