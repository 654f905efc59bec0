//! Starts a private PostgreSQL for Malote's development mode and tests.
