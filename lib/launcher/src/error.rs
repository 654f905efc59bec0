//! Why a server could not be started.

use std::io;
use std::path::{Path, PathBuf};

/// Why a server could not be started.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Another process has the folder.
    #[error("{} is in use by another `malote dev`; stop that one, or choose another \
        --data-dir", .0.display())]
    InUse(PathBuf),
    /// No binaries are installed, and the download failed.
    #[error(
        "no PostgreSQL server is installed, and a download gave none that works ({0}). Install one \
         with `sudo apt install postgresql`, `sudo dnf install postgresql-server` or `brew install \
         postgresql@18`"
    )]
    NotFound(String),
    /// A folder of binaries holds no server that Malote runs on.
    #[error("{} holds no working `postgres` of version 15 or later: {said}", folder.display())]
    Unusable {
        /// The folder.
        folder: PathBuf,
        /// What came of running it, such as the loader's word on a missing library.
        said: String,
    },
    /// The data was written by a version that is not at hand.
    #[error(
        "the data was written by PostgreSQL {0}, which was not found. Install it, name the folder \
         of its binaries in MALOTE_POSTGRES_BIN, or choose another --data-dir"
    )]
    VersionMissing(u32),
    /// One of PostgreSQL's programs failed.
    #[error("{program} failed:\n{output}")]
    Failed {
        /// Its name.
        program: &'static str,
        /// The end of what it said.
        output: String,
    },
    /// A file, folder or program could not be used.
    #[error("cannot use {}: {cause}", path.display())]
    File {
        /// The path of what could not be used.
        path: PathBuf,
        /// The operating system's error.
        cause: io::Error,
    },
}

/// Names the path in an I/O error.
pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::File {
        path: path.to_owned(),
        cause,
    }
}
