//! The exchange with the supervisor, which src/ecosystems/sampling.ts describes.

use std::fs::File;
use std::io::{Read, Write};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;

fn number<T: std::str::FromStr>(variable: &str) -> Option<T> {
    std::env::var(variable).ok()?.parse().ok()
}

fn pipe(variable: &str) -> Option<ManuallyDrop<File>> {
    // The supervisor opened it for this process, and it is never closed.
    number(variable).map(|descriptor| ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) }))
}

fn mark(letter: u8) {
    if let (Some(mut marks), Some(mut answers)) = (pipe("PERFMINE_MARKS"), pipe("PERFMINE_ANSWERS")) {
        marks.write_all(&[letter]).and_then(|()| answers.read_exact(&mut [0])).expect("the clock has gone");
    }
}

pub fn iterations() -> u64 {
    number("PERFMINE_ITERATIONS").unwrap_or(1)
}

pub fn start() -> u64 {
    let count = iterations();
    mark(b'P');
    mark(b'S');
    count
}

pub fn stop() {
    mark(b'R');
    std::process::exit(0);
}
