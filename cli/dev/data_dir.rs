//! What `malote dev` keeps in its folder, beside the database: the secrets it made up, and how to reach it.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::Context;
use base64::prelude::*;
use serde::{Deserialize, Serialize};

/// The folder's name unless `--data-dir` says otherwise.
pub const DEFAULT: &str = ".malote";

/// The secrets that stand in for flags that were not given.
#[derive(Deserialize, Serialize)]
pub struct Secrets {
    pub admin_token: String,
    pub dispatcher_token: String,
    pub encryption_key: String,
}

impl Secrets {
    /// Reads those of `folder`, or creates the folder and makes them up.
    pub fn of(folder: &Path) -> anyhow::Result<Self> {
        let path = folder.join("secrets.json");
        let read_or_make = || {
            if !folder.exists() {
                DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
                fs::write(folder.join(".gitignore"), "*\n")?;
            }
            let mut file = File::options().read(true).append(true).create(true).mode(0o600).open(&path)?;
            file.lock()?;
            let mut json = Vec::new();
            if file.read_to_end(&mut json)? == 0 {
                json = serde_json::to_vec_pretty(&Self::make_up())?;
                file.write_all(&json)?;
                file.sync_all()?;
            }
            anyhow::Ok(serde_json::from_slice(&json)?)
        };
        read_or_make().with_context(|| format!("cannot use {}", path.display()))
    }

    fn make_up() -> Self {
        let random = || {
            let mut bytes = [0; 32];
            aws_lc_rs::rand::fill(&mut bytes).expect("the system has a source of randomness");
            bytes
        };
        let token = |kind| format!("{kind}_{}", BASE64_URL_SAFE_NO_PAD.encode(&random()[..18]));
        let encryption_key = BASE64_STANDARD.encode(random());
        Self { admin_token: token("admin"), dispatcher_token: token("dispatcher"), encryption_key }
    }
}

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

    /// The one of `MALOTE_DATA_DIR`, or of the current folder, if it still runs. Its port may be anyone's otherwise.
    pub fn find() -> Option<Self> {
        let folder = std::env::var_os("MALOTE_DATA_DIR").filter(|folder| !folder.is_empty()).unwrap_or(DEFAULT.into());
        let file = File::open(Path::new(&folder).join(Self::FILE)).ok()?;
        let is_held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        serde_json::from_reader(file).ok().filter(|_| is_held)
    }

    /// Lets [`find`](Self::find) find it for as long as the returned file, which is locked, stays open.
    pub(super) fn announce(&self, folder: &Path) -> anyhow::Result<File> {
        let path = folder.join(Self::FILE);
        let write = || {
            // A new file, since another `dev` with a database of its own may hold the old one.
            let _ = fs::remove_file(&path);
            let file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
            file.lock()?;
            serde_json::to_writer_pretty(&file, self)?;
            anyhow::Ok(file)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}
