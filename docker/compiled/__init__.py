"""What Go and Rust share: building in a copy of the tree, and running the binaries of tests and benchmarks."""
