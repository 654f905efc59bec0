//! Which URLs and addresses Malote may send to.
