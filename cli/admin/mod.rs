//! The admin commands: one module for each noun, and in it one function for each verb.

pub mod changes;
mod delivery;
mod event;
mod fleet;
mod job;
mod key;
mod lines;
mod pages;
mod policy;
mod session;
mod tenant;
pub mod values;
mod webhook;

use clap::{Args, Subcommand};

use session::{SessionFlags, TenantFlag};

/// A noun.
#[derive(Subcommand)]
pub enum Admin {
    /// Manage tenants, the customers whose events are delivered
    #[command(alias = "tenants", after_help = tenant::EXAMPLES)]
    Tenant(Verb<tenant::Command>),
    /// Manage API keys
    #[command(alias = "keys", after_help = key::EXAMPLES)]
    Key(TenantVerb<key::Command>),
    /// Manage policies: how a tenant's events are retried, ordered and paced
    #[command(alias = "policies", after_help = policy::EXAMPLES)]
    Policy(Verb<policy::Command>),
    /// Manage, test, replay, import and export webhooks
    #[command(alias = "webhooks", after_help = webhook::EXAMPLES)]
    Webhook(TenantVerb<webhook::Command>),
    /// Publish and erase events
    #[command(alias = "events", after_help = event::EXAMPLES)]
    Event(TenantVerb<event::Command>),
    /// Follow deliveries, find out why one is late, and send it again
    #[command(alias = "deliveries", after_help = delivery::EXAMPLES)]
    Delivery(TenantVerb<delivery::Command>),
    /// Show the dispatchers and the backlog, or hold all sending
    #[command(after_help = fleet::EXAMPLES)]
    Fleet {
        #[command(subcommand)]
        command: Option<fleet::Command>,
        #[command(flatten)]
        flags: SessionFlags,
    },
}

/// A verb, with the flags that all verbs take.
#[derive(Args)]
#[command(arg_required_else_help = true)]
pub struct Verb<C: Subcommand> {
    #[command(subcommand)]
    command: C,
    #[command(flatten)]
    flags: SessionFlags,
}

/// A verb that acts on a tenant.
#[derive(Args)]
pub struct TenantVerb<C: Subcommand> {
    #[command(flatten)]
    tenant: TenantFlag,
    #[command(flatten)]
    verb: Verb<C>,
}

impl Admin {
    /// Connects, and runs the verb.
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Tenant(Verb { command, flags }) => command.run(&flags.open().await?).await,
            Self::Policy(Verb { command, flags }) => command.run(&flags.open().await?).await,
            Self::Fleet { command, flags } => command.unwrap_or_default().run(&flags.open().await?).await,
            Self::Key(TenantVerb { tenant, verb }) => verb.command.run(&verb.flags.open_on(tenant).await?).await,
            Self::Webhook(TenantVerb { tenant, verb }) => verb.command.run(&verb.flags.open_on(tenant).await?).await,
            Self::Event(TenantVerb { tenant, verb }) => verb.command.run(&verb.flags.open_on(tenant).await?).await,
            Self::Delivery(TenantVerb { tenant, verb }) => verb.command.run(&verb.flags.open_on(tenant).await?).await,
        }
    }
}
