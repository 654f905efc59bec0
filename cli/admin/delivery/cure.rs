//! Advice for each way in which an attempt can fail.

use malote_proto::v1::{Attempt, ErrorKind};

/// What would help against this attempt's error.
pub fn for_attempt(attempt: &Attempt) -> &'static str {
    match (attempt.error_kind(), attempt.status_code()) {
        (ErrorKind::HttpStatus, 300..=399) => {
            "Redirects are never followed: give the webhook the final URL"
        }
        (ErrorKind::HttpStatus, 401 | 403) => {
            "Check the secret and the credentials that the receiver expects"
        }
        (ErrorKind::HttpStatus, 404 | 405 | 410) => "Check that the URL is right and takes a POST",
        (ErrorKind::HttpStatus, 429) => {
            "Give the webhook a --rate-limit, or raise the receiver's limit"
        }
        (ErrorKind::HttpStatus | ErrorKind::Unspecified, _) => {
            "Look in the receiver's log for the cause"
        }
        (ErrorKind::Timeout, _) => "Have the receiver answer first and do its work afterwards",
        (ErrorKind::Dns, _) => "Check the host's name in the URL",
        (ErrorKind::Connect, _) => {
            "Check that the receiver is running, and that no firewall is in the way"
        }
        (ErrorKind::Tls, _) => {
            "Fix the receiver's certificate, or give the webhook its --ca-certificate"
        }
        (ErrorKind::Protocol, _) => {
            "Check that the receiver speaks HTTP on that port, and did not crash"
        }
        (ErrorKind::BlockedAddress, _) => {
            "Use a public address, or start the servers with --allow-network"
        }
        (ErrorKind::Auth, _) => "Check the webhook's OAuth 2.0 token URL and client credentials",
        (ErrorKind::Template, _) => "Have the webhook's --template repeat less of the event's data",
        (ErrorKind::LeaseLost, _) => "Find out why dispatchers stop while they are sending",
        (ErrorKind::BreakerOpen, _) => "Get the receiver to answer again",
        (ErrorKind::WaitingForOrder, _) => {
            "Fix what fails the earlier delivery with its ordering key"
        }
    }
}
