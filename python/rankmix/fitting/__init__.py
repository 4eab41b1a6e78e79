"""What every model shares: its interface, its fit, and how sure that fit is."""
