"""The methods that train a controller."""
