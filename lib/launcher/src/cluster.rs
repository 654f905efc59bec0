//! A server's folder: its lock, password, log and data, and running PostgreSQL's programs on it.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::geteuid;

use crate::binaries::major_version;
use crate::error::at;
use crate::{Binaries, Error, Tethered, tethered};

/// The superuser's name.
pub(crate) const USER: &str = "malote";
/// The user and group that own the data when the launcher is root, which PostgreSQL refuses to run
/// as.
const NOBODY: u32 = 65534;

/// A folder that this process has to itself.
#[derive(Debug)]
pub(crate) struct Cluster {
    home: PathBuf,
    pub binaries: Binaries,
    pub password: String,
    /// Environment variables for PostgreSQL's programs, beside those of this process.
    pub variables: Vec<(String, String)>,
    _lock: File,
}

impl Cluster {
    /// Locks `home`, creating it if need be. Without `binaries`, it finds binaries that fit the
    /// data.
    pub async fn open(home: &Path, binaries: Option<Binaries>) -> Result<Self, Error> {
        let home = std::path::absolute(home).map_err(at(home))?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&home)
            .map_err(at(&home))?;
        let lock = File::create(home.join("lock")).map_err(at(&home))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::InUse(home.clone()),
            TryLockError::Error(cause) => at(&home)(cause),
        })?;
        let major = fs::read_to_string(home.join("data/PG_VERSION"))
            .ok()
            .and_then(|text| major_version(&text));
        let binaries = match binaries {
            Some(binaries) => binaries,
            None => Binaries::find(major).await?,
        };
        let file = home.join("password");
        let password = if major.is_some() {
            fs::read_to_string(&file).map_err(at(&file))?
        } else {
            new_password()
        };
        Ok(Self {
            home,
            binaries,
            password,
            variables: Vec::new(),
            _lock: lock,
        })
    }

    pub fn data(&self) -> PathBuf {
        self.home.join("data")
    }

    /// Fills the data folder with `initdb` or `pg_basebackup`. It works aside and renames, so that
    /// an interrupted run leaves nothing half-made.
    pub async fn create(
        &self,
        program: &'static str,
        arguments: impl Fn(&mut Command, &Path),
    ) -> Result<(), Error> {
        let staging = self.home.join("staging");
        let prepare = || {
            let _ = fs::remove_dir_all(&staging);
            DirBuilder::new().mode(0o700).create(&staging)?;
            fs::write(self.home.join("password"), &self.password)?;
            fs::write(staging.join("password"), &self.password)?;
            if geteuid().is_root() {
                chown(staging.join("password"), Some(NOBODY), Some(NOBODY))?;
                chown(&staging, Some(NOBODY), Some(NOBODY))?;
            }
            Ok(())
        };
        prepare().map_err(at(&staging))?;
        let mut process = self.spawn(program, &staging, |command, staging| {
            arguments(command.arg("-D").arg(staging.join("data")), staging);
        })?;
        if !process.exited().await.success() {
            return Err(self.failure(program));
        }
        fs::rename(staging.join("data"), self.data())
            .and_then(|()| fs::remove_dir_all(&staging))
            .map_err(at(&staging))
    }

    /// Starts a program as the owner of `folder`. `arguments` gets the path by which the program
    /// can reach that folder.
    pub fn spawn(
        &self,
        program: &str,
        folder: &Path,
        arguments: impl FnOnce(&mut Command, &Path),
    ) -> Result<Tethered, Error> {
        let spawn = || {
            let log = File::create(self.home.join("log"))?;
            let mut command = tethered(self.binaries.program(program), "QUIT");
            command
                .stdout(log.try_clone()?)
                .stderr(log)
                .env("LC_ALL", "C")
                .envs(self.variables.clone());
            let opened = File::open(folder)?;
            if geteuid().is_root() {
                // The owner may be unable to walk down to the folder (through /root, say). An open
                // descriptor leads there without the walk, and without any change to the
                // permissions on the way.
                let owner = opened.metadata()?;
                command
                    .uid(owner.uid())
                    .gid(owner.gid())
                    .current_dir(format!("/proc/self/fd/{}", opened.as_raw_fd()));
                arguments(&mut command, Path::new("/proc/self/fd/9"));
            } else {
                arguments(command.current_dir(folder), folder);
            }
            Tethered::spawn(&mut command)
        };
        spawn().map_err(at(folder))
    }

    /// What the latest program has said.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.home.join("log")).unwrap_or_default()).into_owned()
    }

    /// The failure of the latest program, with its last words.
    pub fn failure(&self, program: &'static str) -> Error {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        Error::Failed {
            program,
            output: lines[lines.len().saturating_sub(10)..].join("\n"),
        }
    }
}

fn new_password() -> String {
    let mut bytes = [0; 16];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a source of randomness");
    format!("{:032x}", u128::from_ne_bytes(bytes))
}
