"""Part I: minimum-norm fits, and how far they move when one row is removed."""
