"""One module for each provider. `settings` lists them."""
