"""A strict, stateful fake of GitHub, for replay, the demo, the tests and the benchmarks."""
