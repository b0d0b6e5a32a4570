"""Drivers: workloads in Go, Rust, C or C++, compiled against a built library. docs/compiled.md gives their format."""
