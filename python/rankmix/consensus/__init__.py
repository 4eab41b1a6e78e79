"""One ordering that stands for many rankings."""
