"""Input distributions, designs, finite differences and the runner."""
