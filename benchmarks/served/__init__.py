"""What each route and page costs, on made-up stores of several sizes."""
