//! Finds PostgreSQL's server binaries.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Error, download};

const OLDEST: u32 = 15;
const NEWEST: u32 = 18;

/// Where packages put a version's binaries, off the `PATH`.
const PACKAGED: [&str; 6] = [
    "/usr/lib/postgresql/{}/bin",
    "/usr/pgsql-{}/bin",
    "/usr/libexec/postgresql{}",
    "/opt/homebrew/opt/postgresql@{}/bin",
    "/usr/local/opt/postgresql@{}/bin",
    "/Applications/Postgres.app/Contents/Versions/{}/bin",
];

/// A folder with a working `postgres` and its tools.
#[derive(Clone, Debug)]
pub struct Binaries {
    folder: PathBuf,
    major: u32,
}

impl Binaries {
    /// Finds PostgreSQL's binaries: in `MALOTE_POSTGRES_BIN`, else among those installed, else by a
    /// download. They are of version `major`, if that is given.
    pub async fn find(major: Option<u32>) -> Result<Self, Error> {
        let fits = |found: u32| major.is_none_or(|major| major == found);
        let found = if let Some(folder) = variable("MALOTE_POSTGRES_BIN") {
            Some(Self::at(Path::new(&folder))?)
        } else if let Some(installed) = installed().find(|binaries| fits(binaries.major)) {
            Some(installed)
        } else if fits(download::MAJOR) {
            let mirror = variable("MALOTE_POSTGRES_MIRROR");
            Some(
                Self::download(
                    mirror.as_deref().unwrap_or(download::RELEASES),
                    &download::cache(),
                )
                .await?,
            )
        } else {
            None
        };
        found
            .filter(|binaries| fits(binaries.major))
            .ok_or(Error::VersionMissing(major.unwrap_or_default()))
    }

    /// The pinned release, fetched from `mirror` into `cache` unless it is there already.
    pub async fn download(mirror: &str, cache: &Path) -> Result<Self, Error> {
        let release = download::fetch(mirror, cache)
            .await
            .map_err(|cause| Error::NotFound(cause.to_string()))?;
        Self::at(&release.join("bin")).map_err(|error| Error::NotFound(error.to_string()))
    }

    fn at(folder: &Path) -> Result<Self, Error> {
        let unusable = |said: String| Error::Unusable {
            folder: folder.to_owned(),
            said,
        };
        // The tools are beside the real file, not beside a link to it.
        let postgres = folder
            .join("postgres")
            .canonicalize()
            .map_err(|error| unusable(error.to_string()))?;
        let output = Command::new(&postgres)
            .arg("--version")
            .output()
            .map_err(|error| unusable(error.to_string()))?;
        let [version, complaint] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        match major_version(&version).filter(|major| *major >= OLDEST) {
            Some(major) => Ok(Self {
                folder: postgres.parent().unwrap_or(folder).to_owned(),
                major,
            }),
            None => Err(unusable(format!(
                "{}{}, {}",
                version.trim(),
                complaint.trim(),
                output.status
            ))),
        }
    }

    /// The path of one of the programs.
    pub fn program(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }
}

fn installed() -> impl Iterator<Item = Binaries> {
    let packaged = (OLDEST..=NEWEST)
        .rev()
        .flat_map(|major| PACKAGED.map(|at| at.replace("{}", &major.to_string())));
    let path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    packaged
        .map(PathBuf::from)
        .chain(path)
        .filter_map(|folder| Binaries::at(&folder).ok())
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// The first number in `postgres (PostgreSQL) 15.4 (Debian …)`, or in a data folder's `PG_VERSION`.
pub(crate) fn major_version(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit())
        .find_map(|digits| digits.parse().ok())
}
