//! A database that is some way off: a relay that holds everything back for a time. It has threads
//! of its own, since the runtime's timers count whole milliseconds.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use malote_harness::Database;
use reqwest::Url;

/// The same database, by a way with this round trip.
pub fn away(database: &Database, round_trip: Duration) -> Database {
    let mut url = Url::parse(&database.url).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = url.socket_addrs(|| None).unwrap()[0];
    url.set_port(Some(listener.local_addr().unwrap().port()))
        .unwrap();
    thread::spawn(move || -> io::Result<()> {
        loop {
            let near = listener.accept()?.0;
            let far = TcpStream::connect(server)?;
            pass_on(near.try_clone()?, far.try_clone()?, round_trip / 2)?;
            pass_on(far, near, round_trip / 2)?;
        }
    });
    Database { url: url.into() }
}

fn pass_on(mut from: TcpStream, mut to: TcpStream, delay: Duration) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (sender, under_way) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            sender
                .send((Instant::now() + delay, buffer[..length].to_vec()))
                .ok();
        }
    });
    thread::spawn(move || {
        for (due, bytes) in under_way {
            thread::sleep(due - Instant::now());
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Both)
    });
    Ok(())
}
