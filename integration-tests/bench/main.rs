//! The benchmark: real processes and PostgreSQL with fsync on, measured at the receiver. Linux only.
//!
//! docs/performance.md has the method and the current figures.

mod backlog;
mod chart;
mod latency;
mod limit;
mod portal;
mod publisher;
mod receiver;
mod report;
mod stage;
mod svix;
mod targets;
mod throughput;
mod usage;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use crate::report::Report;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures Malote, and checks each figure against its reference in the same run.
#[derive(Parser)]
struct Flags {
    /// What to run; all of them if none is named
    scenarios: Vec<Scenario>,
    /// How often to run each; the median counts
    #[arg(long, default_value_t = 3)]
    rounds: u32,
    /// The events of a run
    #[arg(long, default_value_t = 200_000)]
    events: usize,
    /// The events of a run at scale
    #[arg(long, default_value_t = 1_000_000)]
    many: usize,
    /// A Svix server on this machine to compare with, such as http://127.0.0.1:8071
    #[arg(long, requires = "svix_token")]
    svix_url: Option<String>,
    /// Its token, from `svix-server jwt generate`
    #[arg(long)]
    svix_token: Option<String>,
    /// Where to draw the rates, as SVG
    #[arg(long)]
    chart: Option<PathBuf>,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Scenario {
    /// Bare POSTs and bare inserts: the least that a delivery can cost
    Limit,
    /// gRPC batches for 100 tenants
    Plain,
    /// One event a request, over REST
    Rest,
    /// The same through Svix, given --svix-url
    Svix,
    /// 1,000 ordering keys and callers' ids
    Keys,
    /// Receivers over HTTPS
    Https,
    /// Two replicas
    Replicas,
    /// 100 events a second, and then one ordering key
    Latency,
    /// 10,000 tenants, idle and then busy
    Tenants,
    /// 100,000 ordering keys
    ManyKeys,
    /// A million events
    Million,
    /// A million pending behind a dead webhook, which is then paused, reactivated and deleted
    Dead,
    /// Draining a backlog of a million
    Drain,
    /// The same while another connection holds a snapshot
    Snapshot,
    /// 500 receivers that take a second
    Slow,
    /// Ten webhooks for each event
    FanOut,
    /// The portal, with a hundred deliveries in a webhook's log and with a million
    Portal,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<()> {
    let flags = Flags::parse();
    usage::raise_open_file_limit()?;
    let scenarios = if flags.scenarios.is_empty() { Scenario::value_variants() } else { &flags.scenarios };
    let mut report = Report::default();
    for round in 1..=flags.rounds {
        for &scenario in scenarios {
            eprintln!("round {round}: {scenario:?}");
            run(scenario, &flags, &mut report).await;
        }
    }
    println!("{}\n{}", report.table(), targets::table(&report));
    flags.chart.map_or(Ok(()), |path| std::fs::write(path, chart::draw(&report)))
}

async fn run(scenario: Scenario, flags: &Flags, report: &mut Report) {
    let &Flags { events, many, .. } = flags;
    match scenario {
        Scenario::Limit => limit::measure(events, report).await,
        Scenario::Plain => throughput::plain(events, report).await,
        Scenario::Rest => throughput::rest(events / 2, report).await,
        Scenario::Svix => {
            if let Some((url, token)) = flags.svix_url.as_ref().zip(flags.svix_token.as_ref()) {
                svix::measure(url, token, events / 10, report).await;
            }
        }
        Scenario::Keys => throughput::keys("1,000 keys, callers' ids", 1000, true, events, report).await,
        Scenario::ManyKeys => throughput::keys("100,000 keys", 100_000, false, events, report).await,
        Scenario::Https => throughput::https(events, report).await,
        Scenario::Replicas => throughput::two_replicas(events, report).await,
        Scenario::Tenants => throughput::many_tenants(events, report).await,
        Scenario::Million => throughput::million(many, report).await,
        Scenario::FanOut => throughput::fan_out(events / 10, report).await,
        Scenario::Portal => portal::measure(many, report).await,
        Scenario::Latency => latency::calm(report).await,
        Scenario::Slow => latency::slow_receivers(report).await,
        Scenario::Dead => backlog::behind_dead_webhook(many, events, report).await,
        Scenario::Drain => backlog::drain("draining a million", false, many, report).await,
        Scenario::Snapshot => backlog::drain("draining under a snapshot", true, many, report).await,
    }
}
