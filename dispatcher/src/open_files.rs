//! Fits a dispatcher's sockets into its limit on open files.

use rustix::process::{Resource, getrlimit};

use crate::egress::ADDRESSES;

/// Open files that are left for everything but connections to receivers.
const SPARE_FILES: u64 = 128;
/// The pool has room for as many idle connections as there are slots, or for this many if that is
/// more.
const MIN_IDLE_CONNECTIONS: u64 = 1024;

/// How many connections there are files for.
#[derive(Debug, PartialEq)]
pub struct Sockets {
    /// Requests under way.
    pub slots: u32,
    /// Connections in the pool.
    pub idle: usize,
    /// Connections that are tried beside a request's first, to its host's other addresses.
    pub racing: usize,
}

/// Shares out the limit, which the program has raised as far as it goes.
pub fn budget(concurrency: u32) -> Sockets {
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let sockets = share(files, concurrency);
    if sockets.slots < concurrency {
        tracing::warn!(
            files,
            slots = sockets.slots,
            "the open-file limit is too low for --concurrency; raise ulimit -n"
        );
    }
    sockets
}

fn share(files: u64, concurrency: u32) -> Sockets {
    let sockets = files - SPARE_FILES.min(files / 2);
    let slots = (sockets - sockets / 8).clamp(1, concurrency.into());
    let idle = sockets
        .saturating_sub(slots)
        .min(slots.max(MIN_IDLE_CONNECTIONS));
    // Half of the spare files may go to it too.
    let racing = (sockets.saturating_sub(slots + idle) + (files - sockets) / 2)
        .min(slots * ADDRESSES as u64);
    Sockets {
        slots: slots as u32,
        idle: idle as usize,
        racing: racing as usize,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_and_idle_connections_fit_the_open_file_limit() {
        assert_eq!(
            share(1 << 20, 4096),
            Sockets {
                slots: 4096,
                idle: 4096,
                racing: 32_768
            }
        );
        assert_eq!(
            share(1 << 20, 1),
            Sockets {
                slots: 1,
                idle: 1024,
                racing: 8
            }
        );
        assert_eq!(
            share(1024, 4096),
            Sockets {
                slots: 784,
                idle: 112,
                racing: 64
            }
        );
        assert_eq!(
            share(64, 4096),
            Sockets {
                slots: 28,
                idle: 4,
                racing: 16
            }
        );
    }
}
