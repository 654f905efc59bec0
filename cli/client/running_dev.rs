//! How a `malote dev` tells the commands that run beside it where it is.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};

/// The name of the folder of `malote dev`, unless `--data-dir` says otherwise.
pub const DATA_DIR: &str = ".malote";

/// How to reach a running `malote dev`, so that commands run beside it need no flags.
#[derive(Deserialize, Serialize)]
pub struct RunningDev {
    /// Its gRPC URL.
    pub server: String,
    /// Its admin token.
    pub token: String,
    /// The roots that vouch for it, if it serves TLS.
    pub ca_file: Option<PathBuf>,
}

impl RunningDev {
    const FILE: &str = "dev.json";

    /// The `malote dev` of `MALOTE_DATA_DIR`, or of the current folder, if it still runs. Once it
    /// has stopped, its port may belong to another program.
    pub fn find() -> Option<Self> {
        let folder = std::env::var_os("MALOTE_DATA_DIR")
            .filter(|folder| !folder.is_empty())
            .unwrap_or(DATA_DIR.into());
        let file = File::open(Path::new(&folder).join(Self::FILE)).ok()?;
        let is_held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        serde_json::from_reader(file).ok().filter(|_| is_held)
    }

    /// Lets [`find`](Self::find) find it for as long as the returned file, which is locked, stays
    /// open.
    pub fn announce(&self, folder: &Path) -> anyhow::Result<File> {
        let path = folder.join(Self::FILE);
        let write = || {
            // A new file, since another `dev` with a database of its own may hold the old one.
            let _ = fs::remove_file(&path);
            let file = File::options()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(&path)?;
            file.lock()?;
            serde_json::to_writer_pretty(&file, self)?;
            anyhow::Ok(file)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}
