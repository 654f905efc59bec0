//! The catalog's rows.
