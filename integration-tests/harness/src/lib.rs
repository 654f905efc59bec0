//! Real processes, databases and receivers for Malote's tests and benchmark.
