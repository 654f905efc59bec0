//! Malote's PostgreSQL schema, and the code that applies it.
