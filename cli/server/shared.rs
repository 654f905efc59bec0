//! The flags that control plane and dispatcher both take.

use std::net::IpAddr;

use anyhow::Context;
use clap::Args;
use malote_addresses::{Allowed, IpNet};

use crate::flags;

/// What the two servers must agree on.
#[derive(Args)]
#[command(next_help_heading = "Control plane and dispatcher")]
pub struct SharedFlags {
    /// The dispatchers' credential, 16 characters or more. A control plane accepts any of a list; a dispatcher sends
    /// the first
    #[arg(
        long,
        env = "MALOTE_DISPATCHER_TOKEN",
        value_name = "TOKEN,…",
        value_delimiter = ',',
        required = true
    )]
    #[arg(allow_hyphen_values = true)]
    pub dispatcher_token: Vec<String>,
    /// Allow webhooks with plain http:// URLs
    #[arg(long, env = "MALOTE_ALLOW_HTTP")]
    allow_http: bool,
    /// Allow webhooks in these networks, beside the public internet
    #[arg(
        long,
        env = "MALOTE_ALLOW_NETWORK",
        value_name = "CIDR,…",
        value_delimiter = ','
    )]
    allow_network: Vec<String>,
}

impl SharedFlags {
    /// Where webhooks may point.
    pub fn allowed(&self) -> anyhow::Result<Allowed> {
        let network = |text: &String| {
            let network = text
                .parse::<IpNet>()
                .ok()
                .or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from));
            network.with_context(|| {
                format!("--allow-network: {text:?} is not a network such as 10.0.0.0/8")
            })
        };
        let networks = flags::items(&self.allow_network)
            .iter()
            .map(network)
            .collect::<Result<_, _>>()?;
        Ok(Allowed {
            http: self.allow_http,
            networks,
        })
    }
}
