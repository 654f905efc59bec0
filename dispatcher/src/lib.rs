//! Malote's dispatcher: sends leased requests and reports their outcomes.
