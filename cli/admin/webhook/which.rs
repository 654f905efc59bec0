//! The argument that names a webhook, which most of its commands take.

use clap::Args;

use crate::admin::values;

#[derive(Args)]
pub struct Which {
    /// The webhook's id
    #[arg(value_parser = values::id)]
    pub id: String,
}
