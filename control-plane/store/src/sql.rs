//! Statements, which live in .sql files, and their parameters, which know their PostgreSQL types.

use std::sync::Arc;

use bytes::BytesMut;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::domain::{Day, Ending, Lane, Retention, Seq, ShardNo, TenantId, TenantNo, Time, Version, WebhookNo};

type BoxError = Box<dyn std::error::Error + Sync + Send>;

/// The statement under `-- name: NAME` in `sql/FILE.sql`. A wrong name does not compile.
macro_rules! sql {
    ($file:literal, $name:literal) => {
        const {
            let file = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/store/sql/", $file, ".sql"));
            $crate::store::sql::section(file, concat!("-- name: ", $name, "\n"))
        }
    };
}
pub(crate) use sql;

/// The part of `file` from `heading` to the next heading. The heading stays, and names the statement in server logs.
pub const fn section(file: &'static str, heading: &str) -> &'static str {
    let rest = file.split_at(find(file, heading, 0).expect("the file has no statement of this name")).1;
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

/// A statement's parameter. Since each knows its type, a statement can run without being prepared.
pub trait Param: ToSql + Sync {
    /// Its PostgreSQL type.
    fn sql_type(&self) -> Type;
}

/// A value that can be a parameter, alone or in an array.
pub trait Scalar: ToSql + Sync {
    /// Its PostgreSQL type, and that of an array of it.
    const TYPES: (Type, Type);
}

impl<T: Scalar> Param for T {
    fn sql_type(&self) -> Type {
        T::TYPES.0
    }
}

impl<T: Scalar> Param for Vec<T> {
    fn sql_type(&self) -> Type {
        T::TYPES.1
    }
}

impl<T: Scalar> Param for Option<Vec<T>> {
    fn sql_type(&self) -> Type {
        T::TYPES.1
    }
}

impl<T: Scalar> Scalar for Option<T> {
    const TYPES: (Type, Type) = T::TYPES;
}

impl<T: Scalar> Scalar for &T {
    const TYPES: (Type, Type) = T::TYPES;
}

macro_rules! scalars {
    ($($rust:ty => $one:ident $many:ident),* $(,)?) => {
        $(impl Scalar for $rust {
            const TYPES: (Type, Type) = (Type::$one, Type::$many);
        })*
    };
}

scalars! {
    bool => BOOL BOOL_ARRAY,
    i16 => INT2 INT2_ARRAY,
    i32 => INT4 INT4_ARRAY,
    i64 => INT8 INT8_ARRAY,
    &str => TEXT TEXT_ARRAY,
    String => TEXT TEXT_ARRAY,
    &[u8] => BYTEA BYTEA_ARRAY,
}

/// Stores a domain type as a plainer one: `Type as Plain: |value| to plain, |plain| back to value`.
macro_rules! stored_as {
    ($($rust:ty as $plain:ty: |$value:ident| $to:expr, |$stored:ident| $from:expr;)*) => {$(
        impl Scalar for $rust {
            const TYPES: (Type, Type) = <$plain>::TYPES;
        }

        impl ToSql for $rust {
            fn to_sql(&self, ty: &Type, out: &mut BytesMut) -> Result<IsNull, BoxError> {
                let $value = self;
                <$plain>::to_sql(&$to, ty, out)
            }

            fn accepts(ty: &Type) -> bool {
                <$plain as ToSql>::accepts(ty)
            }

            to_sql_checked!();
        }

        impl FromSql<'_> for $rust {
            fn from_sql(ty: &Type, raw: &[u8]) -> Result<Self, BoxError> {
                let $stored = <$plain>::from_sql(ty, raw)?;
                Ok($from)
            }

            fn accepts(ty: &Type) -> bool {
                <$plain as FromSql>::accepts(ty)
            }
        }
    )*};
}

stored_as! {
    Time as i64: |time| time.0, |ms| Time(ms);
    Day as i64: |day| day.0, |day| Day(day);
    Retention as i64: |retention| retention.ms as i64, |ms| Retention { ms: ms as u64 };
    Seq as i64: |seq| seq.0, |seq| Seq(seq);
    Version as i64: |version| version.0, |stamp| Version(stamp);
    ShardNo as i32: |no| no.0, |no| ShardNo(no);
    TenantNo as i32: |no| no.0, |no| TenantNo(no);
    WebhookNo as i32: |no| no.0, |no| WebhookNo(no);
    TenantId as &str: |id| &*id.0, |id| TenantId(Arc::from(id));
    Lane as i16: |lane| *lane as i16, |no| *Lane::ALL.get(no as usize).ok_or("unknown lane")?;
    Ending as i16: |ending| *ending as i16, |no| [Ending::Succeeded, Ending::Failed, Ending::Cancelled]
        .into_iter().find(|ending| *ending as i16 == no).ok_or("unknown ending")?;
}

/// A value stored as JSON in a text column.
pub struct Json<T>(pub T);

impl<T> std::fmt::Debug for Json<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Json")
    }
}

impl<T: Serialize + Sync> Scalar for Json<T> {
    const TYPES: (Type, Type) = String::TYPES;
}

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, BoxError> {
        out.extend_from_slice(&serde_json::to_vec(&self.0)?);
        Ok(IsNull::No)
    }

    fn accepts(ty: &Type) -> bool {
        *ty == Type::TEXT
    }

    to_sql_checked!();
}

impl<T: DeserializeOwned> FromSql<'_> for Json<T> {
    fn from_sql(_: &Type, raw: &[u8]) -> Result<Self, BoxError> {
        Ok(Self(serde_json::from_slice(raw)?))
    }

    fn accepts(ty: &Type) -> bool {
        *ty == Type::TEXT
    }
}

/// A row's place in its table.
#[derive(Clone, Copy, Debug)]
pub struct Ctid([u8; 6]);

impl Scalar for Ctid {
    const TYPES: (Type, Type) = (Type::TID, Type::TID_ARRAY);
}

impl ToSql for Ctid {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, BoxError> {
        out.extend_from_slice(&self.0);
        Ok(IsNull::No)
    }

    tokio_postgres::types::accepts!(TID);
    to_sql_checked!();
}

impl FromSql<'_> for Ctid {
    fn from_sql(_: &Type, raw: &[u8]) -> Result<Self, BoxError> {
        Ok(Self(raw.try_into()?))
    }

    tokio_postgres::types::accepts!(TID);
}

/// One column of a set-wise statement: an array with an element for each row.
pub fn column<'a, R, T>(rows: &'a [R], field: impl Fn(&'a R) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
}
