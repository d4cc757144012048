"""A GitHub that remembers, is strict and needs no network: for replay, the demo, the tests and the benchmarks."""
