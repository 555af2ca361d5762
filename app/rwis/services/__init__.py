"""What operators can ask and do; the API and the dashboard both call these."""
