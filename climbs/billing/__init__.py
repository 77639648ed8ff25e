"""What models and machines cost, the limits on spending, and providers' API keys."""
