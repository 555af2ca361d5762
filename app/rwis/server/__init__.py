"""One HTTP server for the API and the dashboard, which know nothing of each other."""
