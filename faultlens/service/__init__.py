"""What only `faultlens serve` and `faultlens publish` need."""
