//! Statements, which live in the .sql files of `sql/`.

/// The statement under `-- name: NAME` in `sql/FILE.sql`. A wrong name does not compile.
macro_rules! sql {
    ($file:literal, $name:literal) => {
        const {
            let file = include_str!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/src/sql/",
                $file,
                ".sql"
            ));
            $crate::sql::section(file, concat!("-- name: ", $name, "\n"))
        }
    };
}
pub(crate) use sql;

/// The part of `file` from `heading` to the next heading. The heading stays, and names the statement in server logs.
pub const fn section(file: &'static str, heading: &str) -> &'static str {
    let rest = file
        .split_at(find(file, heading, 0).expect("the file has no statement of this name"))
        .1;
    match find(rest, "-- name: ", 1) {
        Some(end) => rest.split_at(end).0,
        None => rest,
    }
}

const fn find(text: &str, part: &str, mut at: usize) -> Option<usize> {
    let (text, part) = (text.as_bytes(), part.as_bytes());
    while at + part.len() <= text.len() {
        let mut same = 0;
        while same < part.len() && text[at + same] == part[same] {
            same += 1;
        }
        if same == part.len() {
            return Some(at);
        }
        at += 1;
    }
    None
}

/// One column of a set-wise statement: an array with an element for each row.
pub fn column<'a, R, T>(rows: &'a [R], field: impl Fn(&'a R) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
}
