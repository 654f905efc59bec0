//! `malote dev`: a private PostgreSQL, a control plane and a dispatcher in one process.

mod data_dir;

pub use self::data_dir::RunningDev;
