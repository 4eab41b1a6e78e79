"""The layouts of rankings in a table. Each module finds its own, and reads it as marks."""
