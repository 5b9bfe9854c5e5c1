"""CMake projects, built for each version and tested through CTest."""
