"""The layouts of a table. Each has a `detect`, which proposes options, and a strict `read`."""
