"""What changed functions do with the tests' calls and with inputs near them, in each version."""
