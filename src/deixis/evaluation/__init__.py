"""The papers' benchmarks: their metrics, and runs that go on where they stopped."""
