//! Connects to the first of a host's addresses that answers, so that a dead one costs a moment (RFC
//! 8305).

use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use malote_proto::lease::OutcomeKind;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::failure::{Failure, is_shortage};

/// The head start that each of a name's addresses has on the next.
const NEXT_ADDRESS: Duration = Duration::from_millis(200);
/// The most addresses tried for one name.
pub const ADDRESSES: usize = 8;
/// The most unsent bytes that the kernel may buffer for a socket. Whatever it holds is outside the
/// byte credit.
const UNSENT_BYTES: u32 = 16 << 10;

/// Starts `connect` on one address after another, each when the one before has failed or had its
/// head start.
///
/// A slot pays for one socket. Each further one needs one of the `spare` files, or names with many
/// silent addresses could take the files of other tenants' requests.
pub async fn race<T, F>(
    addresses: Vec<IpAddr>,
    spare: &Semaphore,
    connect: impl Fn(IpAddr) -> F,
) -> Result<T, Failure>
where
    F: Future<Output = Result<T, Failure>>,
{
    let mut waiting = alternate(addresses).into_iter().enumerate();
    let mut running = FuturesUnordered::new();
    let mut failures = Vec::new();
    let mut borrowed = Vec::new();
    loop {
        if waiting.len() > 0 && running.len() > borrowed.len() {
            borrowed.extend(spare.try_acquire().ok());
        }
        if running.len() <= borrowed.len()
            && let Some((place, address)) = waiting.next()
        {
            let connecting = connect(address);
            running.push(async move { connecting.await.map_err(|failure| (place, failure)) });
        }
        let ended = match waiting.len() {
            0 => Ok(running.next().await),
            _ => timeout(NEXT_ADDRESS, running.next()).await,
        };
        match ended {
            Ok(Some(Ok(connection))) => return Ok(connection),
            Ok(Some(Err(failure))) => failures.push(failure),
            Ok(None) => break,
            Err(_head_start_over) => {}
        }
    }
    // The receiver is not to blame if one of its addresses was never tried.
    let telling = failures
        .into_iter()
        .min_by_key(|(place, failure)| (!failure.is_ours(), *place));
    Err(telling.map_or_else(
        || Failure::new(OutcomeKind::Connect, "no address"),
        |(_, failure)| failure,
    ))
}

/// Alternates between IPv4 and IPv6. IPv4 goes first, since it is the one that receivers test.
fn alternate(addresses: Vec<IpAddr>) -> Vec<IpAddr> {
    let (v4, v6): (Vec<_>, Vec<_>) = addresses.into_iter().partition(IpAddr::is_ipv4);
    (0..ADDRESSES)
        .flat_map(|turn| [v4.get(turn), v6.get(turn)])
        .flatten()
        .take(ADDRESSES)
        .copied()
        .collect()
}

/// Opens one TCP connection.
pub async fn tcp(address: SocketAddr) -> Result<TcpStream, Failure> {
    let socket = TcpStream::connect(address)
        .await
        .and_then(|socket| socket.set_nodelay(true).map(|()| socket));
    // A kernel that lacks the option only buffers more.
    #[cfg(target_os = "linux")]
    if let Ok(socket) = &socket {
        let _ = socket2::SockRef::from(socket).set_tcp_notsent_lowat(UNSENT_BYTES);
    }
    socket.map_err(|error| {
        // In IPv6 the same error also means that this machine has no such address at all.
        let out_of_ports = address.is_ipv4() && error.kind() == ErrorKind::AddrNotAvailable;
        if out_of_ports || is_shortage(&error) {
            Failure::out_of_sockets()
        } else {
            Failure::io(OutcomeKind::Connect, &error)
        }
    })
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::future::pending;

    use super::*;

    fn addresses(list: &str) -> Vec<IpAddr> {
        list.split(' ')
            .map(|address| address.parse().unwrap())
            .collect()
    }

    #[tokio::test]
    async fn a_silent_address_of_either_family_does_not_hold_up_a_live_one() {
        for live in addresses("127.0.0.1 ::1") {
            let connect = |address| async move {
                if address == live {
                    Ok(address)
                } else {
                    pending().await
                }
            };
            assert_eq!(
                race(addresses("::1 127.0.0.1"), &Semaphore::new(1), connect).await,
                Ok(live)
            );
        }
    }

    #[tokio::test]
    async fn an_address_that_could_not_be_tried_clears_the_receiver() {
        let connect = |address: IpAddr| async move {
            let refused = Failure::new(OutcomeKind::Connect, "connection refused");
            Err::<(), _>(if address.is_ipv4() {
                refused
            } else {
                Failure::out_of_sockets()
            })
        };
        assert_eq!(
            race(addresses("127.0.0.1 ::1"), &Semaphore::new(0), connect).await,
            Err(Failure::out_of_sockets())
        );
    }

    #[tokio::test]
    async fn silent_addresses_take_no_more_files_than_are_spare() {
        let spare = Semaphore::new(1);
        let opened = Cell::new(0);
        let connect = |_| {
            opened.set(opened.get() + 1);
            pending::<Result<(), _>>()
        };
        timeout(
            NEXT_ADDRESS * 4,
            race(addresses("::1 ::2 ::3 ::4"), &spare, connect),
        )
        .await
        .unwrap_err();
        assert_eq!((opened.get(), spare.available_permits()), (2, 1));
    }

    #[test]
    fn families_take_turns() {
        assert_eq!(
            alternate(addresses("::1 ::2 ::3 127.0.0.1")),
            addresses("127.0.0.1 ::1 ::2 ::3")
        );
    }
}
