//! The CPU and memory that processes have used, from /proc.

use std::fs::read_to_string;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The CPU seconds of a process and of all its children, living or not.
pub fn cpu_seconds_with_children(pid: u32) -> f64 {
    let children = read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
    seconds(pid, 4)
        + children
            .split_whitespace()
            .filter_map(|child| child.parse().ok())
            .map(cpu_seconds)
            .sum::<f64>()
}

/// The CPU seconds of a process.
pub fn cpu_seconds(pid: u32) -> f64 {
    seconds(pid, 2)
}

/// Adds up the first few of: user time, system time, and the same of children that have ended.
fn seconds(pid: u32, fields: usize) -> f64 {
    let stat = read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let after_name = stat.rsplit(") ").next().unwrap_or_default();
    let ticks: f64 = after_name
        .split(' ')
        .skip(11)
        .take(fields)
        .filter_map(|field| field.parse::<f64>().ok())
        .sum();
    ticks / rustix::param::clock_ticks_per_second() as f64
}

/// The most memory that a process has had, in MiB.
pub fn peak_mib(pid: u32) -> f64 {
    let status = read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
}

/// The receiver needs a socket for each request in flight.
pub fn raise_open_file_limit() -> std::io::Result<()> {
    let maximum = getrlimit(Resource::Nofile).maximum;
    Ok(setrlimit(
        Resource::Nofile,
        Rlimit {
            current: maximum,
            maximum,
        },
    )?)
}
