//! The catalog of event types.

use std::time::Duration;

/// The event types in the catalog.
pub const CATALOG_TYPES: usize = 10_000;
/// The size of all their descriptions, schemas and examples.
pub const CATALOG_BYTES: usize = 32 << 20;
/// The size of an event type's description.
pub const DESCRIPTION_BYTES: usize = 16 << 10;
/// The characters of a description that the index keeps.
pub const SUMMARY_CHARS: i32 = 200;
/// The size of its schema.
pub const SCHEMA_BYTES: usize = 512 << 10;
/// The size of its example.
pub const EXAMPLE_BYTES: usize = 256 << 10;
/// The levels of lists and objects in either.
pub const SCHEMA_DEPTH: usize = 64;
/// The size at which a page of event types ends. With one more type it still fits gRPC's usual 4 MiB.
pub const EVENT_TYPE_PAGE_BYTES: i64 = 2 << 20;

// What a schema may cost.

/// The objects in a schema.
pub const SCHEMA_OBJECTS: usize = 20_000;
/// The length of the JSON pointer to any of them.
pub const SCHEMA_POINTER_BYTES: usize = 2 << 10;
/// The subschemas that apply to one value through `$ref`, `allOf` and the like, each as often as it is reached.
pub const SUBSCHEMAS_PER_VALUE: usize = 10_000;
/// How many of those may lead to one another in a row.
pub const SUBSCHEMAS_IN_A_ROW: usize = 32;
/// The different patterns of a schema.
pub const SCHEMA_PATTERNS: usize = 200;
/// The memory of a compiled pattern, which also bounds its work for each byte of text.
pub const PATTERN_BYTES: usize = 1 << 20;
/// The memory of all of a schema's patterns, of which each gets an equal share.
pub const PATTERNS_BYTES: usize = 32 << 20;
/// The looks at its parts that checking any data may take.
pub const CHECK_STEPS: usize = 1_000_000;
/// The further ones that each of its bytes earns.
pub const CHECK_STEPS_PER_BYTE: usize = 16;
/// The steps that describing a mismatch counts for, which bounds the memory of all those in an `anyOf`.
pub const MISMATCH_STEPS: usize = 100;
/// How much of the library's account of a mismatch an error repeats.
pub const MISMATCH_BYTES: usize = 300;

// A replica's work on the catalog.

/// The threads that compile schemas, check data and write the OpenAPI document.
pub const CATALOG_THREADS: usize = 2;
/// The stack of each: enough for [`SUBSCHEMAS_IN_A_ROW`] at every level of the deepest data.
pub const CATALOG_STACK_BYTES: usize = 64 << 20;
/// How long a call waits for one of them.
pub const CATALOG_WAIT: Duration = Duration::from_secs(10);
/// The memory for compiled schemas.
pub const CACHED_SCHEMAS_BYTES: u64 = 64 << 20;
/// The memory for OpenAPI documents, of which there is one for each shape of body.
pub const CACHED_DOCUMENTS_BYTES: u64 = 96 << 20;
/// The likeliest types that are compared letter by letter with one that the catalog lacks.
pub const NEAREST_CANDIDATES: usize = 16;
