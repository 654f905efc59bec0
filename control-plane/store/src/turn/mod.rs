//! A turn's transaction. It takes its tenants' [`locks`], reads through [`LockedTables`] while the
//! rules decide, and ends with [`commit()`].

mod addresses;
mod commit;
pub mod due;
mod load;
pub mod locks;
pub mod named;
pub mod queue;
mod tables;

pub use self::addresses::Addresses;
pub use self::commit::commit;
pub use self::load::load;
pub use self::tables::LockedTables;
