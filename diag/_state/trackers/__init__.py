"""Each module keeps one kind of summary for the causes to read."""
