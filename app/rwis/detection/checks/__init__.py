"""The checks: `protocol` says what one is, and `table` lists them."""
