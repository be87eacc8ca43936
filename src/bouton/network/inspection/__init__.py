"""Looking inside a network: traces, ablation tests, error surfaces and decision regions."""
