//! Files and folders that last for one test run.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

/// The run's folder, and a shell that removes it once this process, and so its servers, have gone.
static ROOT: LazyLock<(PathBuf, Child)> = LazyLock::new(|| {
    let root = tempfile::Builder::new()
        .prefix("malote-test-")
        .tempdir()
        .unwrap()
        .keep();
    let mut janitor = Command::new("/bin/sh");
    janitor
        .args(["-c", r#"read -r _; sleep 2; rm -rf "$0""#])
        .arg(&root)
        .process_group(0);
    (
        root,
        janitor
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    )
});

/// A new, empty folder.
pub fn scratch_folder() -> PathBuf {
    tempfile::tempdir_in(&ROOT.0).unwrap().keep()
}

/// The path of a new file with these contents, as text for a flag.
pub fn scratch_file(contents: impl AsRef<[u8]>) -> String {
    let path = scratch_folder().join("file");
    std::fs::write(&path, contents).unwrap();
    path.display().to_string()
}
