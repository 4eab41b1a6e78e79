"""How sure a fit is, and whether its model describes the data."""
