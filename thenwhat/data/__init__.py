"""Public datasets: the catalogue, and downloading those that are openly available."""
