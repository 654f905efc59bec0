//! What `malote dev` keeps in its folder, beside the database: the secrets that it made up.

use std::fs::{self, DirBuilder, File};
use std::io::{Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use anyhow::Context;
use base64::prelude::*;
use serde::{Deserialize, Serialize};

/// The secrets that stand in for flags that were not given.
#[derive(Deserialize, Serialize)]
pub struct Secrets {
    pub admin_token: String,
    pub dispatcher_token: String,
    pub encryption_key: String,
}

impl Secrets {
    /// Reads the secrets in `folder`, or creates the folder and generates them.
    pub fn of(folder: &Path) -> anyhow::Result<Self> {
        let path = folder.join("secrets.json");
        let read_or_make = || {
            if !folder.exists() {
                DirBuilder::new()
                    .recursive(true)
                    .mode(0o700)
                    .create(folder)?;
                fs::write(folder.join(".gitignore"), "*\n")?;
            }
            let mut file = File::options()
                .read(true)
                .append(true)
                .create(true)
                .mode(0o600)
                .open(&path)?;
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
        Self {
            admin_token: token("admin"),
            dispatcher_token: token("dispatcher"),
            encryption_key,
        }
    }
}
